"""Rustuna's TPE, by ask and tell: the same trials as `study.optimize`."""

import rustuna
from rustuna.samplers import TPESampler
from rustuna.trial import Trial, TrialState

from hpsearch.searchers.aimed import Losses, excesses
from hpsearch.searchers.protocol import Outcome, Pending, Proposal
from hpsearch.searchers.suggesting import suggest
from hpsearch.space import INACTIVE, Space


class RustunaTpe:
    reads_limits = True
    reads_trade_off = True

    def __init__(
        self, space: Space, seed: int, n_startup_trials: int = 10, multivariate: bool | None = None
    ) -> None:
        self.startup_trials = n_startup_trials
        self._space = space
        self._losses = Losses(space.trade_off)
        self._pending: Pending[Trial] = Pending()
        self._study = rustuna.create_study(
            directions=["minimize", "minimize"] if space.trade_off else ["minimize"],
            sampler=TPESampler(
                seed=seed, n_startup_trials=n_startup_trials, multivariate=multivariate
            ),
        )

    def ask(self) -> Proposal:
        trial = self._study.ask()
        point = [INACTIVE] * len(self._space.parameters)
        suggest(trial, self._space, point, self._space.parents_first)
        return self._pending.add(point, trial)

    def tell(self, point: Proposal, outcome: Outcome) -> None:
        trial = self._pending.pop(point)
        for number, excess in enumerate(excesses(self._space, point, outcome)):
            trial.set_constraint(str(number), excess)
        if outcome.state == "failed":
            self._study.tell(trial.number, state=TrialState.FAIL)
        else:
            self._study.tell(trial.number, self._losses.of(outcome))
