"""The data of every figure, in one long frame: figure, line, x, y, low and high."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.analysis import statistics
from hpsearch.analysis.landscape import candidates, configurations, varying
from hpsearch.analysis.levels import levels
from hpsearch.analysis.ranking import Ranking, fastest_first
from hpsearch.analysis.trajectories import Trajectories
from hpsearch.analysis.tuning import Tuning
from hpsearch.results.results import Results
from hpsearch.space import Floats

BASELINE = "shuffled grid, expected"
"""The line that stands for the baseline."""
FRONT = "the table's front"
type Line = tuple[str, str, pd.DataFrame]
"""A figure's name, a line's name and its points."""

_POINTS = 200
_MOST_PARAMETERS, _MOST_VALUES = 10, 8
_BEST_CURVES = 3


def as_frame(lines: list[Line]) -> pd.DataFrame:
    frames = [points.assign(figure=figure, line=line) for figure, line, points in lines]
    whole = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    return whole.reindex(columns=["figure", "line", "x", "y", "low", "high"])


def speedups(rows: pd.DataFrame) -> Iterator[Line]:
    """Yield a point for each searcher that has a speed-up, first those with an interval."""
    for name in fastest_first(rows.dropna(subset="speedup"), "speedup_low").index:
        point = rows.loc[[name], ["speedup", "speedup_low", "speedup_high"]]
        yield "speedup", name, point.set_axis(["y", "low", "high"], axis=1)


def of_ranking(ranking: Ranking) -> Iterator[Line]:
    yield from speedups(ranking.rows)
    for searcher, points in ranking.ranks.items():
        yield "rank-by-time", searcher or BASELINE, points


def by_budget(speedups: pd.DataFrame, horizon: float) -> Iterator[Line]:
    """Yield each searcher's column of `speedups`, which are by share of the horizon."""
    if len(speedups) > 1:
        for name, column in speedups.items():
            points = pd.DataFrame({"x": speedups.index * horizon, "y": column.to_numpy()})
            yield "speedup-by-budget", str(name), points


def of_searchers(
    results: Results, trajectories: dict[str, Trajectories], baseline: pd.DataFrame
) -> Iterator[Line]:
    columns = np.unique(np.linspace(0, results.most_trials - 1, _POINTS).round().astype(int))
    longest = results.searches_with_budget["train_seconds"].max()
    # The margin keeps the last trial inside the last time, whatever the rounding.
    times = np.linspace(0, longest * (1 + 1e-12), _POINTS + 1)
    for name, searcher in trajectories.items():
        reached = columns[columns < searcher.merit.shape[1]]
        best = np.maximum.accumulate(searcher.merit, axis=1)[:, reached]
        yield "best-by-iteration", name, _scores(results, reached + 1, best)
        if results.timed and longest:
            by_time = searcher.best_merits(searcher.clock, times)
            yield "best-by-time", name, _scores(results, times, by_time)
            clock = np.maximum.accumulate(np.nan_to_num(searcher.clock, posinf=0), axis=1)
            yield "time-by-iteration", name, _band(reached + 1, clock[:, reached], 0, np.inf)
    exact = {"x": columns + 1, "y": baseline["without_replacement"].to_numpy()[columns]}
    yield "best-by-iteration", BASELINE, pd.DataFrame(exact)


def _scores(results: Results, x: Any, merits: Floats) -> pd.DataFrame:
    """Return the mean score and its band. A search without a pick counts as the worst score."""
    scores = np.where(np.isfinite(merits), merits * results.sign, results.table.worst_score)
    possible = np.append(scores, results.runs["score"].dropna())
    return _band(x, scores, possible.min(), possible.max())


def _band(x: Any, rows: Floats, floor: float, ceiling: float) -> pd.DataFrame:
    y, low, high = np.array(statistics.mean_band(rows)).clip(floor, ceiling)
    return pd.DataFrame({"x": x, "y": y, "low": low, "high": high})


def of_table(results: Results) -> Iterator[Line]:
    """Yield medians and quartiles by each parameter's value, and by epoch."""
    rows = configurations(results)
    scores = rows["merit"] * results.sign
    for name in varying(results, rows)[:_MOST_PARAMETERS]:
        labels, positions, _ = levels(rows[f"param_{name}"], _MOST_VALUES)
        quartiles = _quartiles(scores, positions).drop(columns="x")
        for position, label in enumerate(labels):
            yield "parameter-effects", f"{name}: {label}", quartiles.iloc[[position]]
    if (epochs := results.epochs).empty:
        return
    yield "learning-curves", "all runs", _quartiles(epochs["score"], epochs["epoch"])
    merits = candidates(results, rows)["merit"]
    for place, best in enumerate(merits.nlargest(_BEST_CURVES).index, 1):
        of_best = epochs[epochs["run"].isin(range(*results.first_runs[best : best + 2]))]
        means = of_best.groupby("epoch")["score"].mean()
        points = pd.DataFrame({"x": means.index, "y": means.to_numpy()})
        yield "learning-curves", f"configuration ranked {place}", points


def _quartiles(scores: pd.Series[float], groups: Any) -> pd.DataFrame:
    shares = [0.5, 0.25, 0.75]
    quartiles = scores.groupby(groups).quantile(np.array(shares)).unstack()
    return quartiles[shares].set_axis(["y", "low", "high"], axis=1).reset_index(names="x")


def of_tuning(tuning: Tuning) -> Iterator[Line]:
    for label, rows in tuning.curves.groupby("value", sort=False):
        points = rows[["trials", "with_replacement"]].set_axis(["x", "y"], axis=1)
        yield "by-trials", str(label), points
