"""hyperopt's algorithms, driven by hand: the same trials as `fmin`."""

import math
from typing import Any, ClassVar

import hyperopt
import numpy as np
from hyperopt import anneal, atpe, hp, tpe
from hyperopt.pyll import scope
from hyperopt.utils import coarse_utcnow

from hpsearch.searchers.hyperopt_quick import Suggest, agrees_with_stock, quick_tpe
from hpsearch.searchers.keywords import KnownOptions, keyword_options, setting
from hpsearch.searchers.protocol import Outcome, Pending, Proposal
from hpsearch.space import INACTIVE, Space

# A replay loads this module off the searchers' clocks, so none of them pays for the check.
agrees_with_stock()


class HyperoptSearcher:
    """A trial in flight stays in `Trials` without a loss, as with hyperopt's own workers."""

    suggest: ClassVar[Suggest]
    nests_conditions = True
    has_failed_state = True

    def __init__(self, space: Space, seed: int, **options: Any) -> None:
        self._names = [parameter.name for parameter in space.parameters]
        self._options = options
        self._suggest = type(self).suggest
        self.startup_trials = setting("n_startup_jobs", options, self.options(options))
        self._domain = hyperopt.Domain(None, _expression(space, self.nests_conditions))
        self._trials = hyperopt.Trials()
        self._rng = np.random.default_rng(seed)
        self._pending: Pending[dict[str, Any]] = Pending()

    @classmethod
    def options(cls, given: dict[str, Any]) -> KnownOptions:
        return keyword_options(cls.suggest, without=["verbose"])

    def ask(self) -> Proposal:
        ids = self._trials.new_trial_ids(1)
        seed = self._rng.integers(2**31 - 1)
        self._trials.insert_trial_docs(
            self._suggest(ids, self._domain, self._history(), seed, **self._options)
        )
        self._trials.refresh()
        trial = self._trials.trials[-1]
        drawn = trial["misc"]["vals"]
        point = tuple(int(drawn[name][0]) if len(drawn[name]) else INACTIVE for name in self._names)
        return self._pending.add(point, trial)

    def _history(self) -> Any:
        return self._trials

    def tell(self, point: Proposal, outcome: Outcome) -> None:
        trial = self._pending.pop(point)
        trial["state"] = hyperopt.JOB_STATE_DONE
        trial["book_time"] = trial["refresh_time"] = coarse_utcnow()
        if outcome.state == "failed" and self.has_failed_state:
            trial["result"] = {"status": hyperopt.STATUS_FAIL}
        else:
            trial["result"] = {"status": hyperopt.STATUS_OK, "loss": outcome.loss}


def _expression(space: Space, nest: bool) -> list[Any]:
    """Return hyperopt's space. A parameter with one parent goes in that parent's options."""
    parent_of = {}
    for position, parameter in enumerate(space.parameters):
        parents = parameter.condition.parents if parameter.condition else ()
        if nest and len(parents) == 1:
            parent_of[position] = parents[0]

    def node(position: int) -> Any:
        parameter = space.parameters[position]
        count = len(parameter.values)
        children = {child: node(child) for child, parent in parent_of.items() if parent == position}

        def option(index: int) -> Any:
            point = [index] * len(space.parameters)
            active = [children[c] for c in children if space.parameters[c].is_active(point)]
            return [index, *active] if children else index

        if not parameter.ordered or count == 1:
            return hp.choice(parameter.name, [option(index) for index in range(count)])
        # The same draws as hp.uniformint, which ATPE cannot read.
        drawn = hp.quniform(parameter.name, 0, count - 1, 1)
        return scope.switch(scope.int(drawn), *map(option, range(count))) if children else drawn

    roots = [position for position in range(len(space.parameters)) if position not in parent_of]
    return [node(root) for root in roots]


class HyperoptTpe(HyperoptSearcher):
    suggest = tpe.suggest

    def __init__(self, space: Space, seed: int, stock: bool = False, **options: Any) -> None:
        super().__init__(space, seed, **options)
        self.accelerated = not stock and agrees_with_stock()
        if self.accelerated:
            self._suggest = quick_tpe()

    @classmethod
    def options(cls, given: dict[str, Any]) -> KnownOptions:
        return super().options(given) | keyword_options(HyperoptTpe)


class HyperoptAnneal(HyperoptSearcher):
    suggest = anneal.suggest

    @classmethod
    def options(cls, given: dict[str, Any]) -> KnownOptions:
        return keyword_options(anneal.AnnealingAlgo)


class HyperoptAtpe(HyperoptSearcher):
    """It draws from the global random state, which the replay seeds for each search."""

    suggest = atpe.suggest
    nests_conditions = False
    has_failed_state = False
    # It correlates a category's index with the loss.
    needs_order = True

    def __init__(self, space: Space, seed: int) -> None:
        super().__init__(space, seed)
        self.startup_trials = max(10, int(math.log10(space.product_size)))

    def _history(self) -> Any:
        # ATPE raises on a trial without a loss, so it is not shown those in flight.
        done = [t for t in self._trials.trials if t["state"] == hyperopt.JOB_STATE_DONE]
        return hyperopt.trials_from_docs(done, validate=False)
