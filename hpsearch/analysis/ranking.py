"""The one measure that ranks searchers: their speed-up over a shuffled grid."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from hpsearch.analysis import statistics
from hpsearch.analysis.baseline import Baseline, mean_area, speedup
from hpsearch.analysis.statistics import Estimate, Flags
from hpsearch.analysis.trajectories import Trajectories
from hpsearch.readers import names
from hpsearch.results.results import Results
from hpsearch.space import Floats

type Withheld = Literal["sparse", "equal scores", "short horizon"]

_COLUMNS = [
    *("rank", "speedup", "speedup_low", "speedup_high", "horizon"),
    *("p_value", "p_holm", "different", "seeds_to_settle"),
    *("val_gain", "val_gain_low", "val_gain_high", "test_gain", "test_gain_low", "test_gain_high"),
    *("speedup_least", "speedup_most"),
]
_PAIR_COLUMNS = ["sooner", "later", "seeds", "ratio", "paired", "p_value", "effect"]
_POINTS = 101


@dataclass(frozen=True, eq=False)
class Ranking:
    horizon: float
    withheld: Withheld | None
    """Why there is no verdict."""
    rows: pd.DataFrame
    """By searcher. One that is not ranked has no interval and no test."""
    pairs: pd.DataFrame
    by_training_seed: dict[str, Floats]
    """Each ranked searcher's speed-ups, where there are several."""
    disputed: list[str]
    """The searchers about which the training seeds disagree."""
    ranks: dict[str | None, pd.DataFrame]
    """The pick's rank over time, for each searcher and, under None, for the baseline."""


def rank(results: Results, trajectories: dict[str, Trajectories], status: pd.DataFrame) -> Ranking:
    """Rank the searchers. `status` is from `diagnose`, and says which cannot be ranked."""
    judge = _Judge(results)
    withheld = judge.withheld()
    rows = {name: {"horizon": results.horizon} for name in trajectories}
    ranks: dict[str | None, pd.DataFrame] = {}
    ranked_areas = {}
    if not withheld:
        ranks[None] = judge.expected_ranks()
        # What is left of a searcher that crashed is no fair sample of it.
        for name in status.index[status["crashed"] == 0]:
            searcher, ranked = trajectories[name], not status["fixed_order"][name]
            areas = judge.areas(searcher)
            rows[name] |= judge.row(searcher, areas, ranked)
            ranks[name] = judge.ranks(searcher, ranked)
            if ranked:
                ranked_areas[name] = pd.Series(areas, searcher.seeds)

    frame = pd.DataFrame(rows.values(), list(rows)).reindex(columns=[*_COLUMNS, "area", "effect"])
    frame["rank"] = frame["area"].round(12).rank()
    frame = _tested(frame)
    by_seed, disputed = {}, []
    if judge.baseline.period > 1:
        for name, areas_by_seed in ranked_areas.items():
            speedups, clear = judge.by_training_seed(areas_by_seed)
            by_seed[name] = speedups
            frame.loc[name, ["speedup_least", "speedup_most"]] = [speedups.min(), speedups.max()]
            if _disputed(speedups, clear, frame["speedup"][name], frame["different"][name]):
                disputed.append(name)
    order = frame["rank"].dropna().sort_values(kind="stable").index
    pairs = _pairs({name: ranked_areas[name] for name in order}, frame["speedup"])
    return Ranking(results.horizon, withheld, frame[_COLUMNS], pairs, by_seed, disputed, ranks)


def fastest_first(rows: pd.DataFrame, needed: str) -> pd.DataFrame:
    """Sort searchers by falling speed-up, with those last that lack the column `needed`."""
    rows = rows.sort_values("speedup", ascending=False, kind="stable")
    return rows.sort_values(needed, key=pd.Series.isna, kind="stable")


class _Judge:
    """Measures searches against the baseline, up to the horizon."""

    def __init__(self, results: Results) -> None:
        self._results, self._horizon = results, results.horizon
        self.baseline = Baseline(results)
        self._times = np.linspace(0, self._horizon * (1 + 1e-12), _POINTS)

    def withheld(self) -> Withheld | None:
        if self._results.table.sparse:
            return "sparse"
        if self._results.runs["score"].nunique(dropna=False) == 1:
            return "equal scores"
        if not self._horizon or np.mean([share for _, share in self._grid_picks]) < 0.5:
            return "short horizon"
        return None

    def expected_ranks(self) -> pd.DataFrame:
        logs = [grid.expected_log_ranks(self._times) for grid in self.baseline.grids]
        return pd.DataFrame({"x": self._times, "y": np.exp(np.mean(logs, axis=0))})

    def ranks(self, searcher: Trajectories, ranked: bool) -> pd.DataFrame:
        """Return the pick's typical rank over time, with a band if the searcher is ranked."""
        logs = self._log_ranks(searcher, searcher.merit_by_time(self._times))
        typical, low, high = np.exp(statistics.mean_band(logs))
        points = pd.DataFrame({"x": self._times, "y": typical})
        return points.assign(low=low.clip(min=1), high=high) if ranked else points

    def areas(self, searcher: Trajectories) -> Floats:
        """Return each search's mean log rank. One that has ended keeps its last rank."""
        order = searcher.clock.argsort(axis=1, kind="stable")
        best = np.maximum.accumulate(np.take_along_axis(searcher.merit, order, 1), axis=1)
        held = np.pad(best, ((0, 0), (1, 0)), constant_values=-np.inf)
        changes = np.take_along_axis(searcher.clock, order, 1).clip(max=self._horizon)
        spans = np.diff(changes, axis=1, prepend=0, append=self._horizon)
        return np.asarray((self._log_ranks(searcher, held) * spans).sum(axis=1) / self._horizon)

    def row(self, searcher: Trajectories, areas: Floats, ranked: bool) -> dict[str, float]:
        """Return the searcher's speed-up and gains, with intervals and a test if it is ranked."""
        grids, horizon = self.baseline.grids, self._horizon
        area, gains = statistics.mean(areas), self._gains(searcher)
        row = {"speedup": speedup(grids, area.value, horizon)}
        if not ranked:
            return row | {name: gain.value for name, gain in gains.items()}
        row |= statistics.columns(gains) | {"area": area.value}
        row["speedup_low"] = speedup(grids, area.high, horizon)
        row["speedup_high"] = speedup(grids, area.low, horizon)
        if len(areas) > 1:
            row["p_value"], row["effect"] = statistics.difference(areas, mean_area(grids, horizon))
        return row

    def by_training_seed(self, areas: pd.Series[float]) -> tuple[Floats, Flags]:
        """Return each training seed's speed-up, and whether its searches show that it is not 1."""
        speedups, p_values = [], []
        for grid, rows in self.baseline.by_training_seed(areas.index.to_numpy()):
            met, expected = areas.to_numpy()[rows], grid.area(self._horizon)
            speedups.append(speedup([grid], float(met.mean()), self._horizon))
            p_values.append(statistics.difference(met, expected).p_value if len(met) > 1 else 1)
        return np.array(speedups), statistics.holm(p_values) < statistics.LEVEL

    @cached_property
    def _grid_picks(self) -> list[tuple[pd.DataFrame, float]]:
        return [grid.picks(self._horizon) for grid in self.baseline.grids]

    @cached_property
    def _expected_pick(self) -> pd.Series[float]:
        return pd.concat(picks for picks, _ in self._grid_picks).mean(skipna=False)

    def _gains(self, searcher: Trajectories) -> dict[str, Estimate]:
        """Return how much better than a shuffled grid's the picks are at the horizon."""
        results, expected = self._results, self._expected_pick
        picks = searcher.picks(time=self._horizon)
        test_signs = {True: 1, False: -1, None: results.sign}
        test_sign = test_signs[names.is_maximized(results.table.test or "")]
        tests = results.test_scores(picks)
        return {
            "val_gain": statistics.mean(results.sign * (picks["pick_score"] - expected["score"])),
            "test_gain": statistics.mean(test_sign * (tests - expected["test_score"])),
        }

    def _log_ranks(self, searcher: Trajectories, merits: Floats) -> Floats:
        logs = np.empty(merits.shape)
        for grid, rows in self.baseline.by_training_seed(searcher.seeds):
            logs[rows] = grid.log_ranks(merits[rows])
        return logs


def _disputed(speedups: Floats, clear: Flags, overall: float, claimed: bool) -> bool:
    """Tell whether a training seed goes against a claim, or two clearly go against each other."""
    evidence = np.append(speedups, overall) if claimed else speedups[clear]
    return len(set(np.sign(np.log(evidence)))) > 1


def _tested(rows: pd.DataFrame) -> pd.DataFrame:
    """Correct the rows' p-values as one family of tests, and say which rows differ."""
    adjusted = statistics.holm(rows["p_value"])
    different = adjusted < statistics.LEVEL
    needed = statistics.seeds_to_settle(rows["effect"], rows["p_value"].count())
    return rows.assign(
        p_holm=adjusted, different=different, seeds_to_settle=np.where(different, np.nan, needed)
    )


def _pairs(areas: dict[str, pd.Series[float]], speedups: pd.Series[float]) -> pd.DataFrame:
    rows = []
    for (first, a), (second, b) in itertools.combinations(areas.items(), 2):
        if (seeds := min(len(a), len(b))) > 1:
            paired = a.index.equals(b.index)
            test = statistics.difference(b.to_numpy(), a.to_numpy(), paired)
            rows.append((first, second, seeds, speedups[first] / speedups[second], paired, *test))
    pairs = _tested(pd.DataFrame(rows, columns=_PAIR_COLUMNS))
    sooner = stats.norm.cdf(pairs.pop("effect").to_numpy(float).clip(min=0))
    return pairs.assign(chance_sooner=sooner, chance_reversed=1 - sooner)
