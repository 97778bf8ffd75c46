"""What a search can learn from a table. It holds no test score, so none can steer a search."""

import bisect
import hashlib
import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np

from hpsearch.options import ReplayOptions
from hpsearch.results.costs import Budget, average_run
from hpsearch.results.picks import run_met
from hpsearch.searchers.protocol import Effort, Outcome, Proposal, State
from hpsearch.space import Floats, Indices, Point, Space
lazy from hpsearch.table.table import Table


@dataclass(frozen=True, eq=False)
class Objective:
    space: Space
    worst_score: float
    native_failures: bool
    average_run: float
    first_runs: Indices
    """Where each configuration's runs start, and where the last one's end."""
    scores: Floats
    seconds: Floats
    first_epochs: Indices
    """Where each run's epochs start, and where the last one's end."""
    epoch_numbers: Indices
    """A run's epochs rise, but not all need be recorded."""
    epoch_scores: Floats
    epoch_seconds: Floats
    run_metrics: Floats = field(default_factory=lambda: np.empty(0), kw_only=True)
    """A column for each of `space.outcomes`."""
    epoch_metrics: Floats = field(default_factory=lambda: np.empty(0), kw_only=True)

    @staticmethod
    def of(table: Table, rules: ReplayOptions) -> Objective:
        runs = table.runs(rules.epoch)
        space = table.space
        if rules.encoding != "auto":
            space = space.encoded(ordered=rules.encoding == "ordered")
        objective = Objective(
            space=space,
            worst_score=table.worst_score(rules.epoch),
            native_failures=rules.failures == "native",
            average_run=average_run(runs),
            first_runs=np.searchsorted(runs["configuration"], np.arange(len(space.recorded) + 1)),
            scores=runs["score"].to_numpy(),
            seconds=runs["train_seconds"].to_numpy(),
            first_epochs=np.append(table.run_starts, len(table.epochs)),
            epoch_numbers=table.epochs["epoch"].to_numpy(),
            epoch_scores=table.epochs["score"].to_numpy(),
            epoch_seconds=table.epochs["train_seconds"].to_numpy(),
        )
        if not space.outcomes:
            return objective
        return replace(
            objective,
            run_metrics=table.run_outcomes(space.outcomes, rules.epoch).to_numpy(float),
            epoch_metrics=table.outcomes_so_far(space.outcomes).to_numpy(float),
        )

    def digest(self) -> str:
        """Return a hash of all that a search could learn."""
        space = self.space
        facts = (space.parameters, space.maximize, space.epochs, self.worst_score)
        digest = hashlib.sha256(repr(facts).encode())
        for value in [space.recorded, *(getattr(self, entry.name) for entry in fields(self))]:
            if isinstance(value, np.ndarray):
                digest.update(repr(value.shape).encode() + value.tobytes())
        return digest.hexdigest()

    @cached_property
    def row_of(self) -> dict[Point, int]:
        return {point: row for row, point in enumerate(self.space.points)}

    def locate(self, proposal: Proposal) -> tuple[int, bool]:
        """Return the configuration that answers a proposal, and whether it is only a neighbour."""
        if (row := self.row_of.get(tuple(proposal))) is None:
            point = self.space.settle(proposal)
            if (row := self.row_of.get(point)) is None:
                return self.space.nearest(point), True
        return row, False

    def run_of(self, configuration: int, seed: int) -> int:
        firsts = self.first_runs
        run: int = run_met(seed, firsts.item(configuration), firsts.item(configuration + 1))
        return run

    def effort(self, budget: Budget, workers: int) -> Effort:
        if not budget.seconds or not self.average_run:
            return Effort(budget.trials, workers)
        runs = round(budget.seconds * workers / self.average_run)
        return Effort(min(max(runs, 1), budget.trials), workers)

    @cached_property
    def _numbers(self) -> list[int]:
        numbers: list[int] = self.epoch_numbers.tolist()
        return numbers

    def _row_after(self, run: int, epoch: int) -> int:
        """Return the row at which the run's epochs up to this one end."""
        start, end = self.first_epochs.item(run), self.first_epochs.item(run + 1)
        return bisect.bisect_right(self._numbers, epoch, start, end)

    def length(self, run: int) -> int:
        """Return the run's last epoch."""
        length: int = self.epoch_numbers.item(self.first_epochs.item(run + 1) - 1)
        return length

    def next_recorded(self, run: int, epoch: int) -> int:
        """Return the run's first recorded epoch from this one on, or past its end this one."""
        if epoch >= self.length(run):
            return epoch
        return self._numbers[self._row_after(run, epoch - 1)]

    def score(self, run: int) -> float:
        return self.scores.item(run)

    def score_at(self, run: int, epoch: int) -> float:
        score: float = self.epoch_scores.item(self._row_after(run, epoch) - 1)
        return score

    def latest_score(self, run: int, epoch: int) -> float:
        """Return the score at `epoch`, or the one before it if that epoch was not validated.

        An unscored epoch that no scored one follows has diverged instead, and gives NaN.
        """
        row = self._row_after(run, epoch)
        score: float = self.epoch_scores.item(row - 1)
        later = self.epoch_scores[row : self.first_epochs.item(run + 1)]
        if not math.isnan(score) or np.isnan(later).all():
            return score
        earlier = self.epoch_scores[self.first_epochs.item(run) : row]
        earlier = earlier[~np.isnan(earlier)]
        return float(earlier[-1]) if len(earlier) else math.nan

    def cost(self, run: int, first: int, last: int) -> float:
        """Return the seconds from the end of one epoch to the end of another; NaN without times."""
        if not first and last == self.space.epochs:
            return self.seconds.item(run)
        rows = slice(self._row_after(run, first), self._row_after(run, last))
        return float(sum(self.epoch_seconds[rows].tolist()))

    def share(self, run: int, first: int, last: int) -> float:
        """Return those epochs' share of the run: their cost in trials, or without times."""
        if not first and last == self.space.epochs:
            return 1
        length = self.length(run)
        return (min(last, length) - min(first, length)) / length

    @cached_property
    def _outcomes(self) -> dict[int, Outcome]:
        return {}

    def finished(self, run: int) -> Outcome:
        if (outcome := self._outcomes.get(run)) is None:
            score, seconds = self.scores.item(run), self.seconds.item(run)
            outcome = self._outcome(score, seconds, self.worst_score)
            outcome = self._outcomes[run] = self._with_metrics(outcome, self.run_metrics, run)
        return outcome

    def stopped(self, run: int, epochs: int, score: float) -> Outcome:
        outcome = self._outcome(score, self.cost(run, 0, epochs), self._worst_of_any_epoch)
        return self._with_metrics(outcome, self.epoch_metrics, self._row_after(run, epochs) - 1)

    def pruned(self, run: int, epochs: int) -> Outcome:
        score = self.score_at(run, epochs)
        outcome = Outcome(score, self._loss(score), self.cost(run, 0, epochs), "pruned")
        return self._with_metrics(outcome, self.epoch_metrics, self._row_after(run, epochs) - 1)

    def _with_metrics(self, outcome: Outcome, metrics: Floats, row: int) -> Outcome:
        if not metrics.size:
            return outcome
        named = zip(self.space.outcomes, metrics[row].tolist(), strict=True)
        return replace(outcome, metrics=frozendict(named))

    @cached_property
    def _worst_of_any_epoch(self) -> float:
        # The worst final score would rank a failure above many a sound run's first epochs.
        worst = np.nanmin if self.space.maximize else np.nanmax
        return float(worst(self.epoch_scores))

    def _outcome(self, score: float, seconds: float, worst: float) -> Outcome:
        state: State = "failed" if math.isnan(score) and self.native_failures else "complete"
        score = worst if math.isnan(score) else score
        return Outcome(score, self._loss(score), seconds, state)

    def _loss(self, score: float) -> float:
        return -score if self.space.maximize else score
