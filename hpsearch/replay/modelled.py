"""Answering proposals from the models of a sampled table, in place of its rows."""

from dataclasses import dataclass, field, replace

import numpy as np

from hpsearch.options import ReplayOptions
from hpsearch.replay.batch import Batch, Replayed, replay_batch
from hpsearch.replay.objective import Objective
from hpsearch.searchers.protocol import Proposal
from hpsearch.space import Point
from hpsearch.surrogate.models import REFITS
from hpsearch.surrogate.surrogate import Surrogate, fit_surrogate
from hpsearch.table.table import Table


@dataclass(frozen=True, eq=False)
class ModelObjective(Objective):
    """Its configurations are the surrogate's points, with a run of one epoch for each refit."""

    surrogate: Surrogate
    measured: Objective
    """The recorded rows, for the searchers that draw no others."""

    @staticmethod
    def of(table: Table, rules: ReplayOptions) -> ModelObjective:
        surrogate = fit_surrogate(table, rules.epoch)
        measured = Objective.of(table, rules)
        starts = np.arange(len(surrogate.scores) + 1)
        return ModelObjective(
            space=replace(
                measured.space, recorded=surrogate.points, listed=False, epochs=1, first_epoch=1
            ),
            worst_score=measured.worst_score,
            native_failures=measured.native_failures,
            average_run=surrogate.seconds.mean() if table.has_times else 1.0,
            first_runs=starts[::REFITS],
            scores=surrogate.scores,
            seconds=surrogate.seconds,
            first_epochs=starts,
            epoch_numbers=np.ones(len(surrogate.scores), np.int64),
            epoch_scores=surrogate.scores,
            epoch_seconds=surrogate.seconds,
            surrogate=surrogate,
            measured=measured,
        )

    def digest(self) -> str:
        return super().digest() + self.measured.digest()


@dataclass(frozen=True, eq=False)
class _RefitObjective(Objective):
    """One search's view of one refit. A new point is modelled when the search first proposes it."""

    source: ModelObjective
    refit: int
    added: dict[Point, int] = field(default_factory=dict)
    """The new points, numbered after the surrogate's."""

    @staticmethod
    def for_search(source: ModelObjective, seed: int, most_trials: int) -> _RefitObjective:
        refit = source.run_of(0, seed)
        room = np.full(most_trials, np.nan)
        scores = np.append(source.scores[refit::REFITS], room)
        seconds = np.append(source.seconds[refit::REFITS], room)
        starts = np.arange(len(scores) + 1)
        return _RefitObjective(
            space=source.space,
            worst_score=source.worst_score,
            native_failures=source.native_failures,
            average_run=source.average_run,
            first_runs=starts,
            scores=scores,
            seconds=seconds,
            first_epochs=starts,
            epoch_numbers=np.ones(len(scores), np.int64),
            epoch_scores=scores,
            epoch_seconds=seconds,
            source=source,
            refit=refit,
        )

    def locate(self, proposal: Proposal) -> tuple[int, bool]:
        point = self.space.settle(proposal)
        row = self.source.row_of.get(point, self.added.get(point))
        if row is None:
            row = self.added[point] = len(self.space.recorded) + len(self.added)
            models = self.source.surrogate.models
            self.scores[row] = models.scores(np.array([point]), self.refit).item()
            self.seconds[row] = models.seconds(np.array([point])).item()
        return row, False


def replay_on_models(objective: ModelObjective, batch: Batch) -> Replayed:
    """Replay a batch. A modelled trial gets its point in the columns index_0, index_1, ..."""
    if batch.spec.entry.baseline:
        return replay_batch(objective.measured, batch)
    parts = []
    for seed in batch.seeds:
        of_refit = _RefitObjective.for_search(objective, seed, batch.budget.trials)
        part = replay_batch(of_refit, replace(batch, seeds=[seed]))
        points = np.vstack([objective.space.recorded, *of_refit.added])
        proposed = points[part.arrays["configuration"]]
        indices = {f"index_{position}": column for position, column in enumerate(proposed.T)}
        parts.append(replace(part, arrays=part.arrays | indices))
    return Replayed.joined(parts)
