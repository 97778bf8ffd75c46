"""Searchers over many tables. The table is the unit of evidence."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy import stats

from hpsearch.analysis import curves, pooling, shorter, statistics
from hpsearch.analysis.analysis import Analysis
from hpsearch.analysis.contest import finite_logs
from hpsearch.analysis.differences import Difference
from hpsearch.analysis.landscape import configurations, epochs_disagree
from hpsearch.analysis.statistics import Estimate
from hpsearch.analysis.summary import regrets
from hpsearch.results.results import Results

FEWEST_TABLES = 6
"""Five wins out of five still have a two-sided p of 1/16."""

_PAIR_COLUMNS = ["better", "worse", "tables", "wins", "ratio", "p_value"]


@dataclass(frozen=True, eq=False)
class TableShare:
    """All that a suite needs of one table."""

    rows: pd.DataFrame
    ranks: pd.DataFrame
    """The pick's typical rank along the horizon, with a column for each ranked searcher."""
    by_budget: pd.DataFrame
    """Each searcher's speed-up, by share of the horizon."""
    rival: str | None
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
    reversals: list[shorter.Reversal]
    shared_seeds: bool
    """Whether some tables were replayed with the same seeds."""
    epochs_disagree: int
    """On how many tables it matters which epoch scores a run."""


def share_of(analysis: Analysis) -> TableShare:
    results, ranking = analysis.results, analysis.ranking
    scale = _usual_regret(results)
    extra = []
    for name in ranking.rows.index:
        part = analysis.part_with(name)
        searcher = part.trajectories[name]
        regret = Estimate(math.nan)
        if not part.estimated:
            distances = regrets(part.results, searcher.picks(), searcher.seeds)
            regret = statistics.mean(distances / scale, 0)
        row: dict[str, Any] = {"seeds": len(searcher.seeds), "estimated": part.estimated}
        row |= statistics.columns({"normalized_regret": regret})
        row |= {"first_seed": searcher.seeds[0], "log_error": math.nan}
        if pd.notna(ranking.rows["rank"][name]):
            row["log_error"] = analysis.log_error(name)
        extra.append(row)
    leading = ["speedup", "speedup_low", "speedup_high", "rank", "horizon", "p_holm", "different"]
    rows = (
        ranking.rows[leading]
        .join(pd.DataFrame(extra, ranking.rows.index))
        .join(analysis.status[["unspent", "unspent_by"]])
    )
    ranks = {}
    for name in rows["rank"].dropna().index:
        curves_there = analysis.part_with(name).ranking.ranks
        # A model has more rows to rank among than its table, so each goes by its shuffled grid's.
        ranks[name] = curves_there[name]["y"] / (curves_there[None]["y"] if analysis.exact else 1)
    return TableShare(
        rows.reset_index(names="searcher"),
        pd.DataFrame(ranks),
        analysis.by_budget,
        analysis.options.rival,
        epochs_disagree(results),
    )


def _usual_regret(results: Results) -> float:
    """Return the median distance from the best, which a few diverged runs cannot stretch."""
    rows = configurations(results)[results.eligible]
    distances = (rows.loc[~rows["best"], "mean_score"] - results.table.best_score).abs()
    return float(distances.median()) if len(distances) else 1.0


def stand(shares: dict[str, TableShare]) -> Standings:
    """Compare the searchers over all the tables."""
    rival = next(iter(shares.values())).rival
    per_table = pd.concat({name: shares[name].rows for name in shares}, names=["table", "row"])
    per_table = per_table.reset_index("table").reset_index(drop=True)
    with_logs = per_table.assign(log=finite_logs(per_table["speedup"].to_numpy(float)))
    ranked = with_logs.dropna(subset="rank")
    evidence = {str(name): rows.set_index("table") for name, rows in ranked.groupby("searcher")}
    shared_seeds = any(pooling.overlaps(rows).any() for rows in evidence.values())
    logs = ranked.pivot(index="table", columns="searcher", values="log")
    # Ranks among different rivals cannot be averaged.
    places = logs.dropna(axis=1).rank(axis=1, ascending=False)

    by_searcher = with_logs.groupby("searcher", sort=False)
    across = pd.DataFrame(_across(name, rows, name == rival) for name, rows in by_searcher)
    across.insert(5, "mean_rank", across["searcher"].map(places.mean()).astype(float))
    across = _tested(across)
    order = across.sort_values("speedup", ascending=False, kind="stable")["searcher"]
    in_order = {name: evidence[name] for name in order if name in evidence}
    pairs = _tested(pd.DataFrame(_pairs(in_order, shared_seeds), columns=_PAIR_COLUMNS))

    by_budget = _logs_by_budget(shares, evidence)
    means = pd.DataFrame({name: np.exp(by_budget[name].mean()) for name in in_order}).dropna()
    lines = [*curves.speedups(across.set_index("searcher")), *curves.by_budget(means, 1)]
    if places.shape[1] > 1:
        lines += _places_by_budget(shares, places, across["searcher"])
    orders = list(shorter.clear_orders(across.set_index("searcher"), pairs, rival))
    return Standings(
        per_table,
        across,
        pairs,
        tables=len(logs),
        friedman=_friedman(places, pairs, shared_seeds),
        groups=_groups(list(places.mean().sort_values(kind="stable").index), pairs),
        curves=curves.as_frame(lines),
        reversals=shorter.reversals(orders, means.index, partial(_lead, evidence, by_budget)),
        shared_seeds=shared_seeds,
        epochs_disagree=sum(shares[name].epochs_disagree for name in logs.index),
    )


def _friedman(places: pd.DataFrame, pairs: pd.DataFrame, shared_seeds: bool) -> float:
    if places.shape[1] < 3 or len(places) < 2 or places.nunique(axis=1).max() == 1:
        return math.nan
    p_value = float(stats.friedmanchisquare(*places.to_numpy().T).pvalue)
    # That test takes the tables for independent. The pairs' tests allow for shared luck.
    return max(p_value, pairs["p_holm"].min()) if shared_seeds else p_value


def _logs_by_budget(
    shares: dict[str, TableShare], evidence: dict[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """Return each searcher's log speed-ups by table, at the shares that all its tables have."""
    by_searcher = {}
    for name, rows in evidence.items():
        speedups = pd.DataFrame({table: shares[table].by_budget[name] for table in rows.index})
        speedups = speedups.dropna().T
        logs = finite_logs(speedups.to_numpy())
        by_searcher[name] = pd.DataFrame(logs, speedups.index, speedups.columns)
    return by_searcher


def _lead(
    evidence: dict[str, pd.DataFrame],
    by_budget: dict[str, pd.DataFrame],
    order: shorter.Order,
    share: float,
) -> Difference:
    """Test an order over the tables, at a share of each one's horizon."""
    sides = [evidence[name].assign(log=by_budget[name][share]) for name in order if name]
    if len(sides) == 2:
        return pooling.over_tables(pooling.ratios(*sides))
    test = pooling.over_tables(sides[0])
    return test if order[0] else test._replace(gap=-test.gap)


def _places_by_budget(
    shares: dict[str, TableShare], places: pd.DataFrame, order: pd.Series[str]
) -> Iterator[curves.Line]:
    along = [shares[table].ranks[places.columns].round(9).rank(axis=1) for table in places.index]
    means = pd.concat(along).groupby(level=0).mean()
    x = np.linspace(0, 1, len(means))
    for name in order[order.isin(places.columns)]:
        yield "rank-by-budget", name, pd.DataFrame({"x": x, "y": means[name]})[1:]


def _across(searcher: Any, rows: pd.DataFrame, is_rival: bool) -> dict[str, Any]:
    """Sum up one searcher's tables. A fixed order gets its mean, but no interval or test."""
    ranked = rows.dropna(subset="rank")
    counted = ranked if len(ranked) else rows.dropna(subset="speedup")
    test = Difference(counted["log"].mean())
    if len(ranked) and not is_rival:
        test = pooling.over_tables(ranked)
    speedup = Estimate(*np.exp([test.gap, test.gap - test.margin, test.gap + test.margin]))
    wins = (ranked["different"] & (ranked["log"] > 0)).sum()
    losses = (ranked["different"] & (ranked["log"] < 0)).sum()
    return {
        "searcher": searcher,
        "tables": len(counted),
        **statistics.columns({"speedup": speedup}),
        "wins": wins,
        "ties": ranked["p_holm"].count() - wins - losses,
        "losses": losses,
        "unspent": rows["unspent"].mean(),
        "unspent_by": rows["unspent_by"].iloc[rows["unspent"].argmax()],
        "p_value": test.p_value,
    }


def _pairs(in_order: dict[str, pd.DataFrame], shared_seeds: bool) -> Iterator[tuple[Any, ...]]:
    for better, worse in itertools.combinations(in_order, 2):
        rows = pooling.ratios(in_order[better], in_order[worse])
        gaps = rows["log"]
        if len(gaps) < 2:
            continue
        if gaps.mean() < 0:
            better, worse, gaps = worse, better, -gaps
        p_value = stats.wilcoxon(gaps[gaps != 0]).pvalue if gaps.any() else 1.0
        if shared_seeds:  # Wilcoxon's test takes the tables for independent.
            p_value = max(p_value, pooling.over_tables(rows).p_value)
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
