"""Searchers over many tables. The table is the unit of evidence."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from hpsearch.analysis import curves, statistics
from hpsearch.analysis.analysis import Analysis
from hpsearch.analysis.landscape import epochs_disagree
from hpsearch.analysis.statistics import Estimate
from hpsearch.analysis.summary import regrets
from hpsearch.space import Floats

FEWEST_TABLES = 6
"""Five wins out of five still have a two-sided p of 1/16."""

_PAIR_COLUMNS = ["better", "worse", "tables", "wins", "ratio", "p_value"]


@dataclass(frozen=True, eq=False)
class TableShare:
    """All that a suite needs of one table."""

    rows: pd.DataFrame
    ranks: pd.DataFrame
    """The pick's typical rank along the horizon, with a column for each ranked searcher."""
    epochs_disagree: bool


@dataclass(frozen=True, eq=False)
class Standings:
    per_table: pd.DataFrame
    across: pd.DataFrame
    pairs: pd.DataFrame
    tables: int
    """Those that have a verdict."""
    friedman: float
    """The p-value, over the searchers that are ranked on all of those tables."""
    groups: list[list[str]]
    """Runs of those searchers, by mean rank, within which no pair clearly differs."""
    curves: pd.DataFrame
    epochs_disagree: int
    """On how many tables it matters which epoch scores a run."""


def share_of(analysis: Analysis) -> TableShare:
    results, ranking = analysis.results, analysis.ranking
    span = abs(results.table.best_score - results.table.worst_score) or 1.0
    extra = []
    for searcher in analysis.trajectories.values():
        regret = Estimate(math.nan)
        if not analysis.estimated:
            regret = statistics.mean(regrets(results, searcher.picks(), searcher.seeds) / span, 0)
        row = {"seeds": len(searcher.seeds), "estimated": analysis.estimated}
        extra.append(row | statistics.columns({"normalized_regret": regret}))
    leading = ["speedup", "speedup_low", "speedup_high", "rank", "horizon", "p_holm", "different"]
    rows = (
        ranking.rows[leading]
        .join(pd.DataFrame(extra, list(analysis.trajectories)))
        .join(analysis.status[["unspent", "unspent_by"]])
    )
    ranks = {name: ranking.ranks[name]["y"] for name in rows["rank"].dropna().index}
    return TableShare(
        rows.reset_index(names="searcher"), pd.DataFrame(ranks), epochs_disagree(results)
    )


def stand(shares: dict[str, TableShare]) -> Standings:
    """Compare the searchers over all the tables."""
    per_table = pd.concat({name: shares[name].rows for name in shares}, names=["table", "row"])
    per_table = per_table.reset_index("table").reset_index(drop=True)
    ranked = per_table.dropna(subset="rank")
    logs = ranked.assign(log=_logs(ranked)).pivot(index="table", columns="searcher", values="log")
    # Ranks among different rivals cannot be averaged.
    places = logs.dropna(axis=1).rank(axis=1, ascending=False)

    by_searcher = per_table.groupby("searcher", sort=False)
    across = pd.DataFrame(_across(name, rows) for name, rows in by_searcher)
    across.insert(5, "mean_rank", across["searcher"].map(places.mean()).astype(float))
    across = _tested(across)
    order = across.sort_values("speedup", ascending=False, kind="stable")["searcher"]
    compared = [name for name in order if name in logs]
    pairs = _tested(pd.DataFrame(_pairs(logs, compared), columns=_PAIR_COLUMNS))

    lines = list(curves.speedups(across.set_index("searcher")))
    if places.shape[1] > 1:
        lines += _places_by_budget(shares, places, across["searcher"])
    testable = places.shape[1] > 2 and len(places) > 1 and places.nunique(axis=1).max() > 1
    return Standings(
        per_table,
        across,
        pairs,
        tables=len(logs),
        friedman=stats.friedmanchisquare(*places.to_numpy().T).pvalue if testable else math.nan,
        groups=_groups(list(places.mean().sort_values(kind="stable").index), pairs),
        curves=curves.as_frame(lines),
        epochs_disagree=sum(shares[name].epochs_disagree for name in logs.index),
    )


def _places_by_budget(
    shares: dict[str, TableShare], places: pd.DataFrame, order: pd.Series[str]
) -> Iterator[curves.Line]:
    along = [shares[table].ranks[places.columns].round(9).rank(axis=1) for table in places.index]
    means = pd.concat(along).groupby(level=0).mean()
    x = np.linspace(0, 1, len(means))
    for name in order[order.isin(places.columns)]:
        yield "rank-by-budget", name, pd.DataFrame({"x": x, "y": means[name]})[1:]


def _logs(rows: pd.DataFrame) -> Floats:
    # A best configuration that costs nothing can make a speed-up infinite.
    return np.asarray(np.log(rows["speedup"].to_numpy(float).clip(max=1e9)))


def _across(searcher: Any, rows: pd.DataFrame) -> dict[str, Any]:
    """Sum up one searcher's tables. A fixed order gets its mean, but no interval or test."""
    ranked = rows.dropna(subset="rank")
    logs = _logs(ranked if len(ranked) else rows.dropna(subset="speedup"))
    mean = statistics.mean(logs) if len(ranked) else Estimate(statistics.mean(logs).value)
    wins = (ranked["different"] & (_logs(ranked) > 0)).sum()
    losses = (ranked["different"] & (_logs(ranked) < 0)).sum()
    return {
        "searcher": searcher,
        "tables": len(logs),
        **statistics.columns({"speedup": Estimate(*np.exp(mean))}),
        "wins": wins,
        "ties": ranked["p_holm"].count() - wins - losses,
        "losses": losses,
        "unspent": rows["unspent"].mean(),
        "unspent_by": rows["unspent_by"].iloc[rows["unspent"].argmax()],
        "p_value": statistics.difference(logs, 0).p_value if len(ranked) > 1 else math.nan,
    }


def _pairs(logs: pd.DataFrame, order: list[str]) -> Iterator[tuple[Any, ...]]:
    for better, worse in itertools.combinations(order, 2):
        gaps = (logs[better] - logs[worse]).dropna()
        if len(gaps) < 2:
            continue
        if gaps.mean() < 0:
            better, worse, gaps = worse, better, -gaps
        p_value = stats.wilcoxon(gaps[gaps != 0]).pvalue if gaps.any() else 1.0
        yield better, worse, len(gaps), (gaps > 0).sum(), math.exp(gaps.mean()), p_value


def _tested(rows: pd.DataFrame) -> pd.DataFrame:
    adjusted = statistics.holm(rows["p_value"])
    different = (adjusted < statistics.LEVEL) & (rows["tables"] >= FEWEST_TABLES)
    return rows.assign(p_holm=adjusted, different=different)


def _groups(order: list[str], pairs: pd.DataFrame) -> list[list[str]]:
    apart = {frozenset(pair) for pair in pairs.loc[pairs["different"], ["better", "worse"]].values}
    groups: list[list[str]] = []
    for start, first in enumerate(order):
        group = [first]
        for name in order[start + 1 :]:
            if any(frozenset((name, member)) in apart for member in group):
                break
            group.append(name)
        if len(group) > 1 and not (groups and group[-1] in groups[-1]):
            groups.append(group)
    return groups
