"""Trying the quick scikit-optimize path against the stock one, on the installed libraries."""

import functools
import warnings
from typing import Any, NamedTuple

import numpy as np
import skopt
from scipy.optimize import fmin_l_bfgs_b
from sklearn.ensemble import GradientBoostingRegressor
from skopt.space import Categorical, Integer
from skopt.utils import cook_estimator
from threadpoolctl import threadpool_limits

from hpsearch.searchers.skopt_gbrt import QuantileRegressor

# Lazy, so that an import that fails does so inside the check.
lazy from hpsearch.searchers.skopt_quick import QuickOptimizer

_TRIALS = 12
# Enough for the quick path to predict only the distinct ones.
_CANDIDATES = 64


class Problem(NamedTuple):
    model: str
    categorical: list[int]
    """How many values each categorical parameter has. `ordered` has the same for the others."""
    ordered: list[int]
    acq_func: str = "EI"
    acq_optimizer: str = "sampling"
    noise: str | float = "gaussian"


PROBLEMS = [
    Problem("GP", [2, 3, 4], [], "LCB"),
    Problem("GP", [2, 3], [6], acq_optimizer="lbfgs"),
    # NumPy sums eight or more columns in another order.
    Problem("GP", [], [6] * 9, "EIps", noise=0.01),
    Problem("RF", [2, 3], [6]),
    Problem("ET", [2, 3], [6]),
    Problem("GBRT", [2, 3], [6], "LCB"),
]


@functools.cache
def quickest_optimizer() -> Any:
    """Return the quick `Optimizer` class if it gives the stock one's numbers, or else the stock."""
    try:
        # A replay has one thread, and BLAS may round differently with more.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            for problem in PROBLEMS:
                if numbers(QuickOptimizer, problem) != numbers(skopt.Optimizer, problem):
                    return skopt.Optimizer
    except Exception:
        return skopt.Optimizer
    return QuickOptimizer


def numbers(optimizer_class: Any, problem: Problem) -> list[bytes]:
    """Take one step of a search, and return the bits of all that it drew, predicted and chose.

    Trials alone would not do: a search can hide a difference in rounding for hundreds of them.
    """
    dimensions = [Categorical(range(size)) for size in problem.categorical]
    dimensions += [Integer(0, size - 1) for size in problem.ordered]
    rng = np.random.RandomState(0)
    optimizer = optimizer_class(
        dimensions,
        _small_model(problem, dimensions),
        n_initial_points=_TRIALS,
        acq_func=problem.acq_func,
        acq_optimizer=problem.acq_optimizer,
        acq_optimizer_kwargs={"n_points": _CANDIDATES, "n_restarts_optimizer": 2},
        random_state=rng,
    )
    tried = np.asarray(optimizer.space.rvs(_TRIALS, rng))
    losses = np.sin(tried).sum(axis=1) + rng.uniform(size=_TRIALS)
    per_second = problem.acq_func.endswith("ps")
    results = np.column_stack([losses, 1 + tried[:, 0]]) if per_second else losses
    optimizer.tell(tried.tolist(), results.tolist())

    candidates = optimizer.space.transform(optimizer.space.rvs(_CANDIDATES, rng))
    arrays = [tried, candidates, optimizer.next_xs_, optimizer.ask()]
    models = optimizer.models[-1].estimators_ if per_second else optimizer.models
    for model in models:
        arrays += model.predict(candidates, return_std=True)
    return [np.asarray(array, float).tobytes() for array in arrays]


def _small_model(problem: Problem, dimensions: list[Any]) -> Any:
    if problem.model == "GP":
        model = cook_estimator("GP", dimensions, noise=problem.noise, random_state=0)
        return model.set_params(optimizer=_descend_briefly, n_restarts_optimizer=0)
    if problem.model == "GBRT":
        trees = GradientBoostingRegressor(n_estimators=2, loss="quantile")
        return QuantileRegressor(base_estimator=trees, random_state=0)
    return cook_estimator(problem.model, n_estimators=2, random_state=0)


def _descend_briefly(objective: Any, theta: Any, bounds: Any) -> Any:
    """Return a kernel's parameters and their loss after two steps along its gradient."""
    return fmin_l_bfgs_b(objective, theta, bounds=bounds, maxiter=2)[:2]
