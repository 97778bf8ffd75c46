"""Replaying against models of a sampled table, in place of its rows."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hpsearch.errors import UserError
from hpsearch.options import ReplayOptions
from hpsearch.replay.batch import Batch, Replayed, replay_batch
from hpsearch.replay.objective import Objective
from hpsearch.results.metadata import ModelRecord
from hpsearch.searchers.protocol import Proposal
from hpsearch.space import Indices, Point, Space, all_numbers
from hpsearch.surrogate import gaussian
from hpsearch.surrogate.gaussian import DrawnFunction, Features, Floats, Quantiles
from hpsearch.table.description import describe
from hpsearch.table.table import Table

_REFITS = 5
_DRAWN = 10_000
_MOST_ROWS = 2000
_LEAST_R2 = 0.3
_PROBES = 300
_STEPS_ALONG_A_RANGE = 11


@dataclass(frozen=True, eq=False)
class _Models:
    features: Features
    quantiles: Quantiles
    sign: int
    refits: list[DrawnFunction]
    log_seconds: tuple[DrawnFunction, float, float] | None
    """With the mean and the deviation that it was scaled by."""

    def scores(self, points: Indices, refit: int) -> Floats:
        return self.sign * self.quantiles.merits(self.refits[refit](points, self.features(points)))

    def seconds(self, points: Indices) -> Floats:
        if not self.log_seconds:
            return np.full(len(points), np.nan)
        function, mean, deviation = self.log_seconds
        return np.exp(mean + deviation * function(points, self.features(points)))


@dataclass(frozen=True, eq=False)
class ModelObjective(Objective):
    """Its own configurations are a large random draw, with a run for each refit."""

    models: _Models = field(kw_only=True)
    record: ModelRecord = field(kw_only=True)

    def frame(self) -> pd.DataFrame:
        configurations = np.arange(len(self.scores)) // _REFITS
        return pd.DataFrame(
            {"configuration": configurations, "score": self.scores, "train_seconds": self.seconds}
        )


def _with_runs(like: Objective, scores: Floats, seconds: Floats, each: int) -> dict[str, Any]:
    """The fields of an objective with `each` runs of one epoch for every configuration."""
    starts = np.arange(len(scores) + 1)
    return {field.name: getattr(like, field.name) for field in fields(Objective)} | {
        **{"first_runs": starts[::each], "scores": scores, "seconds": seconds},
        **{"first_epochs": starts, "epoch_scores": scores, "epoch_seconds": seconds},
    }


@dataclass(frozen=True, eq=False)
class _OneSearch(Objective):
    """A point outside the draw is numbered after it, when this search first proposes it."""

    source: ModelObjective = field(kw_only=True)
    refit: int = field(kw_only=True)
    added: dict[Point, int] = field(default_factory=dict, kw_only=True)

    def locate(self, proposal: Proposal) -> tuple[int, bool]:
        point = self.space.settle(proposal)
        if (row := self.source._rows.get(point, self.added.get(point))) is None:
            row = self.added[point] = len(self.space.recorded) + len(self.added)
            models, points = self.source.models, np.array([point])
            self.scores[row], self.seconds[row] = (
                *models.scores(points, self.refit),
                *models.seconds(points),
            )
        return row, False


def replay_on_models(objective: ModelObjective, batch: Batch) -> Replayed:
    """Like `replay_batch`, with each trial's point in the columns index_0, index_1 and so on."""
    room, parts = np.full(batch.budget.trials, np.nan), []
    for seed in batch.seeds:
        refit = objective.run_of(0, seed)
        scores, seconds = (
            np.append(each[refit::_REFITS], room) for each in (objective.scores, objective.seconds)
        )
        own = _OneSearch(**_with_runs(objective, scores, seconds, 1), source=objective, refit=refit)
        part = replay_batch(own, replace(batch, seeds=[seed]))
        points = np.vstack([objective.space.recorded, *own.added])[part.trials["configuration"]]
        parts.append(
            replace(part, trials=part.trials.join(pd.DataFrame(points).add_prefix("index_")))
        )
    return replace(
        parts[-1],
        trials=pd.concat((part.trials for part in parts), ignore_index=True),
        searches=[search for part in parts for search in part.searches],
        errors=[error for part in parts for error in part.errors],
    )


def is_estimated(table: Table, rules: ReplayOptions) -> bool:
    drawn = table.manifest.study.sampled if table.manifest else rules.sampled
    return drawn and describe(table).sparse


def fit_models(table: Table, rules: ReplayOptions) -> ModelObjective:
    # With one thread, the same rows give the same bits, and so the same searches.
    with threadpool_limits(1):
        return _fit(table, rules, np.random.default_rng(0))


def _fit(table: Table, rules: ReplayOptions, rng: np.random.Generator) -> ModelObjective:
    # One run of each configuration, or a held-out row's twin would give its score away.
    runs = table.runs(rules.epoch).drop_duplicates("configuration")
    runs, space = runs.iloc[rng.permutation(len(runs))[:_MOST_ROWS]], table.space
    features, quantiles = Features(space), Quantiles((runs["score"] * table.sign).to_numpy())
    x, y, width = (
        features(space.recorded[runs["configuration"]]),
        quantiles.of_rows,
        len(space.parameters),
    )

    # Each refit chooses its kernel without a fifth of the rows, which then test it.
    kernels, held_out = [], np.empty(len(y))
    for refit in range(_REFITS):
        known = np.arange(len(y)) % _REFITS != refit
        kernels.append(gaussian.choose_kernel(x[known], y[known]))
        held_out[~known] = gaussian.expected(kernels[-1], x[known], y[known], x[~known])
    if not (r2 := 1 - np.mean((y - held_out) ** 2) / y.var() if y.any() else 0) >= _LEAST_R2:
        raise UserError(
            f"A model of {table.name} predicts held-out rows poorly: its cross-validated R² is "
            f"{r2:.2f}, and an estimate needs {_LEAST_R2}. More rows may help."
        )
    log_seconds = None
    if table.has_times and (seconds := runs["train_seconds"].to_numpy()).any():
        logs = np.log(seconds.clip(min=seconds[seconds > 0].min()))
        scaled = (logs - logs.mean()) / (logs.std() or 1)
        function = DrawnFunction.draw(gaussian.choose_kernel(x, scaled), x, scaled, rng, width)
        log_seconds = function, logs.mean(), logs.std()
    elif table.has_times:
        raise UserError(f"Every run of {table.name} took no time. Add --time none to count runs.")
    refits = [DrawnFunction.draw(kernel, x, y, rng, width) for kernel in kernels]
    models = _Models(features, quantiles, table.sign, refits, log_seconds)

    drawn = np.unique(_settled(space, _uniform(space, _DRAWN, rng)), axis=0)
    scores = np.column_stack([models.scores(drawn, refit) for refit in range(_REFITS)]).ravel()
    seconds, recorded = models.seconds(drawn).repeat(_REFITS), Objective.of(table, rules)
    average = seconds.mean() if table.has_times else 1.0
    like = replace(
        recorded, space=replace(recorded.space, recorded=drawn, epochs=1), average_run=average
    )
    importance, best_ends = _effects(space, models, rng)
    record = ModelRecord(
        rows=len(y), refits=_REFITS, r2=r2, importance=importance, best_ends=best_ends
    )
    return ModelObjective(
        **_with_runs(like, scores, seconds, _REFITS), models=models, record=record
    )


def _uniform(space: Space, count: int, rng: np.random.Generator) -> Indices:
    """As a searcher's random start-up draws."""
    return rng.integers(
        [len(each.values) for each in space.parameters], size=(count, len(space.parameters))
    )


def _settled(space: Space, points: Indices) -> Indices:
    if not any(parameter.condition for parameter in space.parameters):
        return points
    return np.array([space.settle(point) for point in points.tolist()])


def _effects(
    space: Space, models: _Models, rng: np.random.Generator
) -> tuple[dict[str, float], dict[str, str]]:
    """Each parameter's total share of the variance, and the ends of ranges that are their best."""

    def smooth(points: Indices) -> Floats:
        features = models.features(_settled(space, points))
        return np.array([refit.smooth(features) for refit in models.refits])

    points, others = (_uniform(space, _PROBES, rng) for _ in range(2))
    before, importance, best_ends = smooth(points), {}, {}
    for position, parameter in enumerate(space.parameters):
        if len(values := parameter.values) < 2:
            continue
        column = np.arange(len(space.parameters)) == position
        change = (smooth(np.where(column, others, points)) - before).mean(axis=0)
        importance[parameter.name] = min(
            float(np.mean(change**2) / 2 / before.mean(axis=0).var()), 1
        )
        if not all_numbers(values) or len(values) < 3:
            continue
        # Along this range from the best points, since that is where a search will be.
        good = points[before.mean(axis=0).argsort()[-_PROBES // 15 :]]
        steps = np.unique(np.linspace(0, len(values) - 1, _STEPS_ALONG_A_RANGE).round().astype(int))
        peaks = np.array([smooth(np.where(column, i, good)).mean(axis=1) for i in steps]).argmax(
            axis=0
        )
        for end, step in (("lowest", 0), ("highest", len(steps) - 1)):
            if (peaks == step).all():
                best_ends[parameter.name] = end
    return importance, best_ends
