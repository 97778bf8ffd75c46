"""The one measure that ranks searchers: their speed-up over a shuffled grid."""

import itertools
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import stats

from hpsearch.analysis import statistics
from hpsearch.analysis.baseline import Baseline, mean_area, speedup
from hpsearch.analysis.statistics import Estimate, Floats
from hpsearch.analysis.trajectories import Trajectories
from hpsearch.readers import names
from hpsearch.results.results import Results

type Withheld = Literal["sparse", "equal scores", "short horizon"]

_ESTIMATES = [*statistics.columns(dict.fromkeys(["val_gain", "test_gain"], Estimate(0)))]
_COLUMNS = ["rank", "speedup", "speedup_low", "speedup_high", "horizon", "p_value", "p_holm"]
_COLUMNS += ["different", "seeds_to_settle", *_ESTIMATES, "speedup_least", "speedup_most"]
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


def rank(results: Results, searches: dict[str, Trajectories], status: pd.DataFrame) -> Ranking:
    """`status` is from `diagnose`, and says which searchers cannot be ranked."""
    baseline, horizon = Baseline(results), results.horizon
    withheld = _withheld(results, baseline)
    rows: dict[str, dict[str, Any]] = {name: {"horizon": horizon} for name in searches}
    areas, disputed, ranks = {}, [], dict[str | None, pd.DataFrame]()
    if not withheld:
        grids, times = baseline.grids, np.linspace(0, horizon * (1 + 1e-12), _POINTS)
        expected = np.mean([grid.expected_log_ranks(times) for grid in grids], axis=0)
        ranks[None] = pd.DataFrame({"x": times, "y": np.exp(expected)})
        picked = pd.concat(grid.picks(horizon)[0] for grid in grids).mean(skipna=False)
    # What is left of a searcher that crashed is no fair sample of it.
    for name in [] if withheld else status.index[status["crashed"] == 0]:
        own, row = searches[name], rows[name]
        area = _areas(own, baseline, horizon)
        mean = statistics.mean(area)
        row["speedup"] = speedup(grids, mean.value, horizon)
        gains = _gains(results, own, picked)
        band = np.exp(statistics.mean_band(_log_ranks(own, baseline, own.merit_by_time(times))))
        ranks[name] = pd.DataFrame({"x": times, "y": band[0]})
        if status["fixed_order"][name]:
            row |= {key: estimate.value for key, estimate in gains.items()}
            continue
        ranks[name] = ranks[name].assign(low=band[1].clip(min=1), high=band[2])
        areas[name] = pd.Series(area, own.seeds)
        row |= statistics.columns(gains) | {"area": mean.value}
        row["speedup_low"], row["speedup_high"] = (
            speedup(grids, bound, horizon) for bound in (mean.high, mean.low)
        )
        if len(area) > 1:
            row["p_value"], row["effect"] = statistics.difference(area, mean_area(grids, horizon))

    frame = pd.DataFrame(rows.values(), list(rows)).reindex(columns=[*_COLUMNS, "area", "effect"])
    frame["rank"] = frame["area"].round(12).rank()
    frame = _tested(frame)
    by_seed = {}
    for name, area_by_seed in areas.items() if baseline.period > 1 else []:
        each = _by_training_seed(area_by_seed, baseline, horizon)
        by_seed[name] = each[0]
        frame.loc[name, ["speedup_least", "speedup_most"]] = [each[0].min(), each[0].max()]
        sides = {*np.sign(np.log(each[0])[each[1]])}
        if frame["different"][name]:
            sides = {*np.sign(np.log(each[0])), np.sign(np.log(frame["speedup"][name]))}
        disputed += [name] * (len(sides) > 1)
    order = frame["rank"].dropna().sort_values(kind="stable").index
    pairs = _pairs({name: areas[name] for name in order}, frame["speedup"])
    return Ranking(horizon, withheld, frame[_COLUMNS], pairs, by_seed, disputed, ranks)


def _withheld(results: Results, baseline: Baseline) -> Withheld | None:
    if results.table.sparse:
        return "sparse"
    if results.runs["score"].nunique(dropna=False) == 1:
        return "equal scores"
    if not results.horizon or np.mean([g.picks(results.horizon)[1] for g in baseline.grids]) < 0.5:
        return "short horizon"
    return None


def _log_ranks(searches: Trajectories, baseline: Baseline, merits: Floats) -> Floats:
    logs = np.empty(merits.shape)
    for grid, rows in baseline.by_training_seed(searches.seeds):
        logs[rows] = grid.log_ranks(merits[rows])
    return logs


def _areas(searches: Trajectories, baseline: Baseline, horizon: float) -> Floats:
    """Each search's mean log rank up to the horizon. One that has ended keeps its last rank."""
    order = searches.clock.argsort(axis=1, kind="stable")
    best = np.maximum.accumulate(np.take_along_axis(searches.merit, order, 1), axis=1)
    held = np.pad(best, ((0, 0), (1, 0)), constant_values=-np.inf)
    changes = np.take_along_axis(searches.clock, order, 1).clip(max=horizon)
    spans = np.diff(changes, axis=1, prepend=0, append=horizon)
    return np.asarray((_log_ranks(searches, baseline, held) * spans).sum(axis=1) / horizon)


def _gains(
    results: Results, searches: Trajectories, expected: pd.Series[float]
) -> dict[str, Estimate]:
    """How much better than a shuffled grid's the picks are, at the horizon."""
    picks = searches.picks(time=results.horizon)
    higher = names.is_maximized(results.table.test or "")
    test_sign = results.sign if higher is None else 2 * higher - 1
    tests = results.test_scores(picks)
    return {
        "val_gain": statistics.mean(results.sign * (picks["pick_score"] - expected["score"])),
        "test_gain": statistics.mean(test_sign * (tests - expected["test_score"])),
    }


def _by_training_seed(
    areas: pd.Series[float], baseline: Baseline, horizon: float
) -> tuple[Floats, statistics.Flags]:
    """Each training seed's speed-up, and whether it differs from 1 on its own searches."""
    speedups, p_values = [], []
    for grid, rows in baseline.by_training_seed(areas.index.to_numpy()):
        own = areas.to_numpy()[rows]
        speedups.append(speedup([grid], float(own.mean()), horizon))
        p_values.append(statistics.difference(own, grid.area(horizon))[0] if len(own) > 1 else 1)
    return np.array(speedups), statistics.holm(p_values) < statistics.LEVEL


def _tested(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with a p-value are one family of tests."""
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
