"""Nevergrad's optimizers, by ask and tell: the same trials as their `minimize`."""

from typing import Any

import nevergrad as ng
import numpy as np
from nevergrad.optimization import metamodel

from hpsearch.errors import UserError, unknown
from hpsearch.searchers.aimed import Losses
from hpsearch.searchers.protocol import Effort, Outcome, Pending, Proposal
from hpsearch.searchers.rehearsal import NOT_REPEATABLE
from hpsearch.space import Space

# MetaModel, which NGOpt may choose, calls float() on an array of one number. NumPy refuses that.
metamodel.float = lambda prediction: prediction.item()

# A short rehearsal could miss these. MultiDS's threads race for the global random state, and the
# others use cma.fmin, which seeds that state from the clock.
_UNSEEDED = {"CmaFmin2", "MetaModelFmin2", "Carola8", "Carola9", "Carola10", "Carola13", "MultiDS"}


class Nevergrad:
    # It starts at the middle category, and all but its discrete optimizers see them on a line.
    needs_order = True
    reads_trade_off = True

    def __init__(self, space: Space, seed: int, effort: Effort, optimizer: str = "NGOpt") -> None:
        if optimizer not in ng.optimizers.registry:
            raise unknown("optimizer", optimizer, ng.optimizers.registry)
        if optimizer in _UNSEEDED:
            raise UserError(NOT_REPEATABLE)
        self._space = space
        self._effort = effort
        self._losses = Losses(space.trade_off)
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
            indices = list(range(len(parameter.values)))
            if self._space.product_size == 1:
                indices *= 2  # Its mutations raise where there is nothing to choose.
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
        optimizer.tell(candidate, self._losses.of(outcome))
