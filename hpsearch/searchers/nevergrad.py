"""Nevergrad's optimizers, by ask and tell: the same trials as their `minimize`."""

from typing import Any

import nevergrad as ng
import numpy as np
from nevergrad.optimization import metamodel

from hpsearch.errors import UserError, unknown
from hpsearch.searchers.protocol import Effort, Outcome, Pending, Proposal
from hpsearch.space import Space

# MetaModel, which NGOpt may choose, calls float() on an array of one number. NumPy refuses that.
metamodel.float = lambda prediction: prediction.item()


class Nevergrad:
    # It starts at the middle category, and all but its discrete optimizers see them on a line.
    needs_order = True

    def __init__(self, space: Space, seed: int, effort: Effort, optimizer: str = "NGOpt") -> None:
        if optimizer not in ng.optimizers.registry:
            raise unknown("optimizer", optimizer, ng.optimizers.registry)
        self._space = space
        self._effort = effort
        self._make = ng.optimizers.registry[optimizer]
        if self._make.no_parallelization and effort.workers > 1:
            raise UserError(f"{optimizer} needs each result before its next trial. Use one worker.")
        self._rng = np.random.RandomState(seed)
        self._pending: Pending[tuple[Any, Any]] = Pending()
        self._optimizer = self._start()

    def _start(self) -> Any:
        choices = []
        for parameter in self._space.parameters:
            # Not ng.p.Choice, which draws its value, so that NGOpt takes the scores for noisy.
            indices = range(len(parameter.values))
            choices.append(ng.p.TransitionChoice(indices, ordered=parameter.ordered))
        parameters = ng.p.Tuple(*choices)
        parameters.random_state = self._rng
        return self._make(parameters, budget=self._effort.trials, num_workers=self._effort.workers)

    def ask(self) -> Proposal:
        # A time budget can outlast the trials that it planned for, and some then raise.
        if self._optimizer.num_ask >= self._effort.trials:
            self._optimizer = self._start()
        candidate = self._optimizer.ask()
        return self._pending.add(list(candidate.value), (self._optimizer, candidate))

    def tell(self, point: Proposal, outcome: Outcome) -> None:
        optimizer, candidate = self._pending.pop(point)
        optimizer.tell(candidate, outcome.loss)
