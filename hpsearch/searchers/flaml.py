"""FLAML's cost-frugal local search, by ask and tell: the same trials as `tune.run`."""

import itertools
import warnings
from typing import Any

from hpsearch.searchers.protocol import WAIT, NextStep, Outcome, Pending, Proposal
from hpsearch.space import Space

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "flaml.automl is not available")
    from flaml import CFO, tune

# As `tune.run` does, it gives up after this many suggestions in a row that are nothing new.
_MOST_FAILURES = 100
# It adds 1 to the seed at each restart, and NumPy takes none from 2 ** 32 on.
_SEEDS = 2**32 - 2**20


class Cfo:
    # It steps along a line of categories, and leaves one at an end less often than the others.
    needs_order = True

    def __init__(self, space: Space, seed: int) -> None:
        domains = {}
        for position, parameter in enumerate(space.parameters):
            count = len(parameter.values)
            # Not the parameter's name, since FLAML reads a slash as nesting.
            name = f"x{position}"
            if parameter.ordered:
                domains[name] = tune.randint(0, count)
            else:
                # As text, since it would order categories that are numbers.
                domains[name] = tune.choice([str(index) for index in range(count)])
        self._names = list(domains)
        self._ids = map(str, itertools.count())
        self._cfo = CFO(metric="loss", mode="min", space=domains, seed=seed % _SEEDS)
        self._pending: Pending[tuple[str, dict[str, Any]]] = Pending()

    def ask(self) -> NextStep | None:
        for trial in itertools.islice(self._ids, _MOST_FAILURES):
            if (config := self._cfo.suggest(trial)) is not None:
                point = [int(config[name]) for name in self._names]
                return self._pending.add(point, (trial, config))
        return WAIT if self._pending.all() else None

    def tell(self, point: Proposal, outcome: Outcome) -> None:
        trial, config = self._pending.pop(point)
        result = {"loss": outcome.loss, "config": config}
        self._cfo.on_trial_result(trial, result)
        self._cfo.on_trial_complete(trial, result)
