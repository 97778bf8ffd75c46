"""The one measure that ranks searchers: their speed-up over a shuffled grid, or over a rival."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from scipy import special

from hpsearch.analysis import differences, statistics
from hpsearch.analysis.contest import Contest, Contestant, Withheld, finite_logs
from hpsearch.analysis.horizon import gains
from hpsearch.analysis.statistics import Flags
from hpsearch.analysis.yardstick import Yardstick
from hpsearch.space import Floats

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
    """By searcher. One that is not ranked has no interval and no test, and nor has the rival."""
    pairs: pd.DataFrame
    by_training_seed: dict[str, Floats]
    """Each ranked searcher's speed-ups, where there are several."""
    disputed: list[str]
    """The searchers about which the training seeds disagree."""
    ranks: dict[str | None, pd.DataFrame]
    """The pick's rank up to the horizon, for each searcher and, under None, a shuffled grid."""


def rank(contest: Contest, rival: Contestant | None) -> Ranking:
    """Rank the searchers by their speed-up over `rival`, or without one over a shuffled grid."""
    horizon, ranked = contest.horizon, contest.ranked
    rows = {name: {"horizon": horizon} for name in contest.trajectories}
    for name, contestant in contest.measured.items():
        rows[name] |= _row(contest, contestant, rival, name in ranked)
    frame = pd.DataFrame(rows.values(), list(rows)).reindex(columns=[*_COLUMNS, "effect"])
    speedups = frame["speedup"].where(frame.index.isin(ranked))
    frame["rank"] = speedups.round(9).rank(ascending=False)
    frame = _tested(frame)

    by_seed, disputed = {}, []
    if contest.baseline.period > 1:
        for name, contestant in ranked.items():
            on_each, clear = _by_training_seed(contestant, rival, horizon)
            by_seed[name] = on_each
            frame.loc[name, ["speedup_least", "speedup_most"]] = [on_each.min(), on_each.max()]
            if _disputed(on_each, clear, frame["speedup"][name], frame["different"][name]):
                disputed.append(name)
    order = frame["rank"].dropna().sort_values(kind="stable").index
    pairs = _pairs({name: ranked[name] for name in order}, horizon)
    ranks = _ranks(contest)
    return Ranking(horizon, contest.withheld, frame[_COLUMNS], pairs, by_seed, disputed, ranks)


def fastest_first(rows: pd.DataFrame, needed: str) -> pd.DataFrame:
    """Sort searchers by falling speed-up, with those last that lack the column `needed`."""
    rows = rows.sort_values("speedup", ascending=False, kind="stable")
    return rows.sort_values(needed, key=pd.Series.isna, kind="stable")


def _row(
    contest: Contest, contestant: Contestant, rival: Contestant | None, ranked: bool
) -> dict[str, float]:
    if contestant is rival:
        return {"speedup": 1}
    horizon, gained = contest.horizon, gains(contest.results, contestant, rival)
    if not ranked:
        values = {name: gain.value for name, gain in gained.items()}
        return values | {"speedup": contestant.speedup(rival, horizon)}
    lead = contestant.lead(rival, horizon)
    estimates = gained | {"speedup": contestant.interval(rival, horizon)}
    return statistics.columns(estimates) | {"p_value": lead.p_value, "effect": lead.effect}


def _ranks(contest: Contest) -> dict[str | None, pd.DataFrame]:
    if contest.withheld:
        return {}
    moments = np.linspace(0, contest.horizon * (1 + 1e-12), _POINTS)
    expected = np.mean([grid.expected_log_ranks(moments) for grid in contest.baseline.grids], 0)
    ranks: dict[str | None, pd.DataFrame] = {
        None: pd.DataFrame({"x": moments, "y": np.exp(expected)})
    }
    for name, contestant in contest.measured.items():
        typical, low, high = np.exp(statistics.mean_band(contestant.log_ranks(moments)))
        ranks[name] = pd.DataFrame({"x": moments, "y": typical})
        if name in contest.ranked:
            ranks[name] = ranks[name].assign(low=low.clip(min=1), high=high)
    return ranks


def _by_training_seed(
    contestant: Contestant, rival: Contestant | None, horizon: float
) -> tuple[Floats, Flags]:
    """Return the speed-up on each training seed, and whether its searches show that it is not 1."""
    rivals_rows = dict(rival.by_training_seed()) if rival else {}
    speedups, p_values = [], []
    for grid, rows in contestant.by_training_seed():
        yardstick, areas = Yardstick({grid: 1}), contestant.areas(horizon)[rows]
        speedup = yardstick.speedup(float(areas.mean()), horizon)
        if rival is None:
            test = differences.from_zero(areas - grid.area(horizon), yardstick.deviation(horizon))
        elif grid in rivals_rows:
            theirs = rival.areas(horizon)[rivals_rows[grid]]
            both = np.array([speedup, yardstick.speedup(float(theirs.mean()), horizon)])
            speedup = math.exp(np.subtract(*finite_logs(both)))
            test = differences.between(areas, theirs, contestant.is_paired_with(rival))
        else:
            continue
        speedups.append(speedup)
        p_values.append(test.p_value)
    return np.array(speedups), statistics.holm(p_values) < statistics.LEVEL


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


def _pairs(in_order: dict[str, Contestant], horizon: float) -> pd.DataFrame:
    rows = []
    for (first, sooner), (second, later) in itertools.combinations(in_order.items(), 2):
        seeds = min(len(sooner.searcher.seeds), len(later.searcher.seeds))
        if seeds > 1:
            ratio, lead = sooner.speedup(later, horizon), sooner.lead(later, horizon)
            paired = sooner.is_paired_with(later)
            rows.append((first, second, seeds, ratio, paired, lead.p_value, lead.effect))
    pairs = _tested(pd.DataFrame(rows, columns=_PAIR_COLUMNS))
    chance = special.ndtr(pairs.pop("effect").to_numpy(float).clip(min=0))
    return pairs.assign(chance_sooner=chance, chance_reversed=1 - chance)
