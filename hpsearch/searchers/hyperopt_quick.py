"""Sparing hyperopt's TPE repeated work. It gives the stock numbers to the last bit.

This rests on hyperopt's internals, so it is compared with the stock way before any use.
"""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

import hyperopt
import numpy as np
from hyperopt import hp, pyll, tpe

type Suggest = Callable[..., list[dict[str, Any]]]


def quick_tpe() -> Suggest:
    """Return a `tpe.suggest` for one search, which builds its expression once."""
    # A copy with globals of its own leaves hyperopt as it is for the user's other code.
    names = vars(tpe) | {"build_posterior_wrapper": functools.cache(_quick_posterior)}
    return FunctionType(tpe.suggest.__code__, names, argdefs=tpe.suggest.__defaults__)


def _quick_posterior(*arguments: Any) -> Any:
    *observations, posterior = tpe.build_posterior_wrapper(*arguments)
    posterior = pyll.as_apply(posterior)
    for node in pyll.dfs(posterior):
        if node.name == "GMM1_lpdf":
            node.name = rounded_log_density.__name__
    return *observations, posterior


def rounded_log_density(
    samples: Any, weights: Any, mus: Any, sigmas: Any, low: float, high: float, q: float
) -> Any:
    """Do as `tpe.GMM1_lpdf` does for `hp.quniform`, without a loop over the earlier trials."""
    if not len(samples):
        return np.asarray([])
    in_range = weights * (tpe.normal_cdf(high, mus, sigmas) - tpe.normal_cdf(low, mus, sigmas))
    values, positions = np.unique(samples, return_inverse=True)
    edges = np.clip([values + q / 2, values - q / 2], low, high)[..., None]
    above, below = weights * tpe.normal_cdf(edges, mus, sigmas)
    # cumsum adds from left to right, as the loop does.
    chances = np.cumsum(above - below, axis=1)[:, -1]
    return (np.log(chances) - np.log(np.sum(in_range)))[positions]


# pyll finds a node's function by its name.
pyll.scope.define_if_new(rounded_log_density)


@functools.cache
def agrees_with_stock() -> bool:
    """Tell whether the quick way gives the installed hyperopt's densities and trials."""
    rng = np.random.default_rng(0)
    mixture = rng.dirichlet(np.ones(30)), rng.uniform(0, 9, 30), rng.uniform(0.1, 9, 30)
    arguments = np.arange(10.0), *mixture, 0, 9, 1
    try:
        same_bits = np.array_equal(rounded_log_density(*arguments), tpe.GMM1_lpdf(*arguments))
        return same_bits and _trials(quick_tpe()) == _trials(tpe.suggest)
    except Exception:
        return False


def _trials(suggest: Suggest) -> Any:
    trials = hyperopt.Trials()
    space = [hp.quniform("ordered", 0, 9, 1), hp.choice("category", [0, 1, 2])]
    algorithm = functools.partial(suggest, n_startup_jobs=3)
    rng = np.random.default_rng(0)
    hyperopt.fmin(sum, space, algorithm, 8, trials=trials, rstate=rng, verbose=False)
    return trials.vals
