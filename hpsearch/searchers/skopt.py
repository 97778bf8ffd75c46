"""scikit-optimize's `Optimizer`, built as `gp_minimize` and its siblings build it."""

import inspect
import math
import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import skopt
from skopt.space import Categorical, Integer
from skopt.utils import cook_estimator, normalize_dimensions

from hpsearch.searchers.keywords import KnownOptions, keyword_options
from hpsearch.searchers.protocol import Outcome, Pending, Proposal
from hpsearch.searchers.skopt_check import quickest_optimizer
from hpsearch.searchers.skopt_gbrt import QuantileRegressor
from hpsearch.space import Space

_OPTIONS = {"n_initial_points", "initial_point_generator", "n_points", "xi", "kappa"}
_MAX_SEED = np.iinfo(np.int32).max
# The per-second acquisitions take the logarithm of a run's time.
_LEAST_SECONDS = 1e-6

# A replay loads this module off the searchers' clocks, so none of them pays for the check.
quickest_optimizer()


class SkoptSearcher:
    """It has no failed state and no conditional spaces: it proposes inactive parameters too."""

    entry_point: ClassVar[Callable[..., Any]]
    more_options: ClassVar[set[str]] = {"acq_func"}
    fixed: ClassVar[dict[str, Any]] = {}
    # Where its optimizer ends between categories, it takes the first.
    needs_order = True

    def __init__(self, space: Space, seed: int, stock: bool = False, **options: Any) -> None:
        defaults = inspect.signature(type(self).entry_point).parameters
        settings = {name: default.default for name, default in defaults.items()}
        settings |= self.fixed | options
        dimensions = [
            Integer(0, len(p.values) - 1)
            if p.ordered and len(p.values) > 1
            else Categorical(range(len(p.values)))
            for p in space.parameters
        ]
        rng = np.random.RandomState(seed)
        self.needs_seconds = settings["acq_func"].endswith("ps")
        self.startup_trials = settings["n_initial_points"]
        self.swaps = 0
        self._pending: Pending[list[int]] = Pending()
        optimizer_class = skopt.Optimizer if stock else quickest_optimizer()
        self.accelerated = optimizer_class is not skopt.Optimizer
        self._optimizer = optimizer_class(
            **self._surrogate(dimensions, rng, settings),
            n_initial_points=settings["n_initial_points"],
            initial_point_generator=settings["initial_point_generator"],
            acq_func=settings["acq_func"],
            acq_func_kwargs={name: settings[name] for name in ("xi", "kappa")},
            acq_optimizer_kwargs={
                name: settings[name]
                for name in ("n_points", "n_restarts_optimizer")
                if name in settings
            },
            random_state=rng,
            model_queue_size=1,
        )

    @classmethod
    def options(cls, given: dict[str, Any]) -> KnownOptions:
        known = keyword_options(cls.entry_point, without=cls.fixed)
        passed_on = {name: known[name] for name in known if name in _OPTIONS | cls.more_options}
        return passed_on | keyword_options(SkoptSearcher)

    def _surrogate(
        self, dimensions: list[Any], rng: np.random.RandomState, settings: dict[str, Any]
    ) -> dict[str, Any]:
        estimator = settings["base_estimator"]
        if isinstance(estimator, str):
            estimator = cook_estimator(estimator, random_state=rng.randint(0, _MAX_SEED), n_jobs=1)
        return {"dimensions": dimensions, "base_estimator": estimator, "acq_optimizer": "sampling"}

    def ask(self) -> Proposal:
        optimizer = self._with_lies() if self._pending.all() else self._optimizer
        with warnings.catch_warnings(record=True, action="always") as caught:
            point = optimizer.ask()
        self.swaps += any("using random point" in str(warning.message) for warning in caught)
        return self._pending.add(tuple(map(int, point)), point)

    def _with_lies(self) -> Any:
        """Return skopt's constant liar: a copy told the best result for each trial in flight."""
        liar = self._optimizer.copy(random_state=self._optimizer.rng.randint(0, _MAX_SEED))
        result: Any
        if self.needs_seconds:
            # skopt keeps the logarithm of the seconds that it is told.
            loss, log_seconds = np.min(liar.yi or [[0.0, 0.0]], axis=0)
            result = [loss, math.exp(log_seconds)]
        else:
            result = np.min(liar.yi or [0.0])
        liar.space = self._optimizer.space
        liar.tell(self._pending.all(), [result] * len(self._pending.all()))
        return liar

    def tell(self, point: Proposal, outcome: Outcome) -> None:
        seconds = max(outcome.seconds, _LEAST_SECONDS)
        result = (outcome.loss, seconds) if self.needs_seconds else outcome.loss
        self._optimizer.tell(self._pending.pop(point), result)


class SkoptGp(SkoptSearcher):
    entry_point = skopt.gp_minimize
    more_options: ClassVar[set[str]] = {"noise", "acq_optimizer", "n_restarts_optimizer"}

    def _surrogate(
        self, dimensions: list[Any], rng: np.random.RandomState, settings: dict[str, Any]
    ) -> dict[str, Any]:
        space = normalize_dimensions(dimensions)
        estimator = cook_estimator(
            "GP", space=space, random_state=rng.randint(0, _MAX_SEED), noise=settings["noise"]
        )
        return {
            "dimensions": space,
            "base_estimator": estimator,
            "acq_optimizer": settings["acq_optimizer"],
        }


def _variant(base: type[SkoptSearcher], **fixed: Any) -> type[SkoptSearcher]:
    return type(base.__name__, (base,), {"fixed": fixed})


GpLcb = _variant(SkoptGp, acq_func="LCB")
GpEi = _variant(SkoptGp, acq_func="EI")
GpPi = _variant(SkoptGp, acq_func="PI")
GpHedge = _variant(SkoptGp, acq_func="gp_hedge")
# With the time model, skopt would look for gradients that a categorical kernel does not have.
GpEips = _variant(SkoptGp, acq_func="EIps", acq_optimizer="sampling")
GpPips = _variant(SkoptGp, acq_func="PIps", acq_optimizer="sampling")


class ExtraTrees(SkoptSearcher):
    entry_point = skopt.forest_minimize


Forest = _variant(ExtraTrees, base_estimator="RF")


class Gbrt(SkoptSearcher):
    entry_point = skopt.gbrt_minimize

    def _surrogate(
        self, dimensions: list[Any], rng: np.random.RandomState, settings: dict[str, Any]
    ) -> dict[str, Any]:
        stock = cook_estimator("GBRT", random_state=rng, n_jobs=1)
        mended = QuantileRegressor(**stock.get_params(deep=False))
        return super()._surrogate(dimensions, rng, {"base_estimator": mended})
