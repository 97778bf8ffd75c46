"""The speed-up, against its definition and against cases whose answer is known."""

import heapq
import itertools
import math

import numpy as np
import pandas as pd
import pytest
from samples import grid_frame, replay, scripted, shuffling, words
from scipy import stats

import hpsearch
from hpsearch.analysis.baseline import ExpectedGrid
from hpsearch.analysis.yardstick import Yardstick

FRAME = grid_frame({"x": range(60)}, failed=5)


def area_by_hand(scores, costs, order, workers, horizon):
    free, ends = [0.0] * workers, []
    for row in order:
        end = heapq.heappop(free) + costs[row]
        ends.append((end, row))
        heapq.heappush(free, end)
    place, since, total = len(scores), 0, 0
    for end, row in sorted((end, row) for end, row in ends if end < horizon):
        total += (end - since) * math.log(place)
        since = end
        if not math.isnan(scores[row]):
            place = min(place, 1 + sum(score > scores[row] for score in scores))
    return (total + (horizon - since) * math.log(place)) / horizon


def grid_of(scores, costs, workers=1):
    runs = pd.DataFrame({"score": scores, "test_score": scores, "cost": costs})
    return ExpectedGrid(runs, np.ones((len(runs), 1), bool), 1, workers, 2_000_000)


@pytest.mark.parametrize("workers", [1, 2, 9])
def test_the_baseline_equals_an_enumeration_of_all_orders(workers):
    scores, costs = [0.9, 0.5, np.nan, 0.5, 0.1, 0.7], [9, 1, 4, 2, 0, 3]
    grid = grid_of(scores, costs, workers)
    for horizon in (1.5, 7, 40):
        orders = itertools.permutations(range(6))
        areas = [area_by_hand(scores, costs, order, workers, horizon) for order in orders]
        assert grid.area(horizon) == pytest.approx(np.mean(areas), abs=0.005)
        assert grid.variance(horizon) ** 0.5 == pytest.approx(np.std(areas), abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 3])
def test_the_baseline_is_within_a_percent_on_costs_with_a_long_tail(workers):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=300)
    costs = np.exp(scores / 2 + rng.normal(size=300))
    horizon, ranks = 30 * costs.mean() / workers, np.log(stats.rankdata(-scores))
    orders = rng.permuted(np.tile(np.arange(300, dtype=np.int16), (100_000, 1)), axis=1)[:, :90]
    free, ends = np.zeros((len(orders), workers)), []
    for column in orders.T:
        free.sort(axis=1)
        free[:, 0] += costs[column]
        ends.append(free[:, 0].copy())
    ends, times = np.transpose(ends), (np.arange(300) + 0.5) * horizon / 300
    area = np.mean(
        [np.where(ends <= t, ranks[orders], math.log(300)).min(axis=1).mean() for t in times]
    )
    yardstick = Yardstick({grid_of(scores, costs, workers): 1})
    assert yardstick.speedup(area, horizon) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("budget, clock", [("12.5runs", "elapsed_seconds"), (25, "iteration")])
def test_a_searchers_speedup_follows_from_its_trials_by_the_definition(budget, clock):
    result = replay(FRAME, "random", seeds=20, budget=budget, workers=2)
    scores, costs = FRAME["val_accuracy"].tolist(), FRAME["train_seconds"].tolist()
    horizon, grid, areas = 25 * np.mean(costs) / 2, grid_of(scores, costs, 2), []
    if clock == "iteration":
        horizon, grid = 25, grid_of(scores, [1] * 60)
    for _, trials in result.trials.groupby("seed"):
        times = (np.arange(20_000) + 0.5) * horizon / 20_000
        known = trials[clock].to_numpy() <= times[:, None]
        best = np.where(known, trials["score"].fillna(-1), -1).max(axis=1)
        areas.append(
            np.log(np.where(best < 0, 60, 1 + (scores > best[:, None]).sum(axis=1))).mean()
        )
    row = result.summary.iloc[0]
    assert row.horizon == pytest.approx(horizon)
    assert grid.area(row.speedup * horizon) == pytest.approx(np.mean(areas), abs=0.005)
    of_seeds = stats.t.ppf(0.975, 19) * stats.sem(areas)
    for bound, side in ((row.speedup_low, 1), (row.speedup_high, -1)):
        of_grid = 1.96 * math.sqrt(grid.variance(bound * horizon) / 20)
        expected = np.mean(areas) + side * max(of_seeds, of_grid)
        assert grid.area(bound * horizon) == pytest.approx(expected, abs=0.005)
    z = abs(np.mean(areas) - grid.area(horizon)) / math.sqrt(grid.variance(horizon) / 20)
    p_values = stats.ttest_1samp(areas, grid.area(horizon)).pvalue, 2 * stats.norm.sf(z)
    assert row.p_value == pytest.approx(max(p_values), abs=0.03)


@pytest.mark.slow
def test_halving_a_searchers_costs_gives_two():
    replay(FRAME, "grid-shuffled", seeds=4000, budget="60runs", out="out")
    assert hpsearch.read_results("out").summary.speedup[0] == pytest.approx(1, abs=0.04)
    trials = pd.read_parquet("out/trials.parquet")
    trials.assign(clock=trials["clock"] / 2).to_parquet("out/trials.parquet")
    assert hpsearch.read_results("out").summary.speedup[0] == pytest.approx(2, abs=0.08)


@pytest.mark.parametrize(
    "frame, options, horizon",
    [
        (FRAME, {"budget": 10, "workers": 2}, 10),
        (FRAME, {"budget": "100%"}, 30),
        (FRAME, {"workers": 2}, 15 * FRAME.train_seconds.mean()),
        (FRAME, {"budget": "10min"}, 600),
        (FRAME, {"budget": "10h"}, 30 * FRAME.train_seconds.mean()),
        (FRAME.drop(columns="train_seconds"), {}, 30),
    ],
)
def test_the_horizon(frame, options, horizon):
    assert replay(frame, "random", **options).summary.horizon[0] == pytest.approx(horizon)


def test_the_gain_at_the_horizon_is_over_a_shuffled_grids_pick():
    frame = pd.DataFrame({"x": range(4), "val_loss": [1, 2, 3, 4], "test_accuracy": [0, 6, 12, 0]})
    row = replay(frame, scripted(0)).summary.iloc[0]
    # After two of four, its pick is the first, second or third with the chances 3, 2 and 1 in 6.
    assert (row.val_gain, row.test_gain) == pytest.approx((10 / 6 - 1, -4), abs=0.02)


LINE = pd.DataFrame({"x": range(40), "val_acc": np.linspace(0.5, 0.9, 40), "train_seconds": 10})


def compare(searchers, frame=LINE, **options):
    return hpsearch.compare(frame, searchers, **{"seeds": 30, "jobs": 1} | options)


def test_the_verdict_the_ranks_and_the_bold_type_agree():
    def stuck(space, seed):
        return scripted(*[seed] * 40)(space, seed)

    good, better = shuffling(list(range(20, 40))), shuffling(list(range(36, 40)))
    result = compare({"stuck": stuck, "same": shuffling(), "good": good, "better": better})
    assert result.summary["rank"].tolist() == [4, 3, 2, 1]
    assert result.summary["different"].tolist() == [True, False, True, True]
    verdict = result.document.verdict
    assert f"better is {result.summary.speedup[3]:.2f}x" in verdict
    assert "good also beats the grid, by clearly less" in verdict and "stuck is slower" in verdict
    assert "For same there is no clear difference from that grid" in verdict
    assert f"the speed-up is at most {result.summary.speedup_high[1]:.2f}x" in verdict
    assert [row[1].bold for row in result.document.table.rows] == [True, True, False, False]
    assert (result.pairs["chance_sooner"] >= 0.5).all() and (result.pairs["ratio"] >= 1).all()
    assert "ended well before the horizon, at the cap on free repeats." in words(result)


def test_pairs_are_paired_only_where_the_seeds_are_the_same():
    pairs = hpsearch.compare(
        LINE, {"a": "random", "b": "grid-shuffled", "c": shuffling()}, jobs=1
    ).pairs
    paired = {frozenset((pair.sooner, pair.later)): pair.paired for pair in pairs.itertuples()}
    assert paired == {frozenset("ab"): True, frozenset("ac"): False, frozenset("bc"): False}


def test_a_searcher_with_crashed_seeds_or_one_order_is_not_ranked():
    def fragile(space, seed):
        return shuffling([38, 39])(space, seed) if seed < 6 else 1 / 0

    result = compare({"fragile": fragile, "oracle": scripted(39), "random": "random"}, seeds=40)
    summary = result.summary.set_index("searcher")
    assert (
        summary.loc[["fragile", "oracle"], ["rank", "speedup_low", "p_value"]].isna().all(axis=None)
    )
    assert summary["speedup"]["oracle"] > 5 and summary["rank"]["random"] == 1
    assert "fragile crashed, and cannot be ranked" in result.document.verdict
    assert "ZeroDivisionError in 34 of 40 seeds" in words(result)


def test_searches_that_all_converge_are_not_one_order():
    def converging(space, seed):
        return scripted(seed, *[39] * 39)(space, seed)

    assert compare({"converging": converging}).summary["rank"][0] == 1


@pytest.mark.parametrize(
    "frame, options, reason",
    [
        (LINE.assign(val_acc=1, train_seconds=LINE.x + 1), {}, "every run has the same"),
        (LINE.assign(train_seconds=LINE.x + 1), {"budget": "5s"}, "not yet finished a run"),
        (LINE.assign(train_seconds=0), {"budget": "1h"}, "took no time"),
        (LINE.assign(y=LINE.x * 7 % 40), {"params": ["x", "y"]}, "too little of their space"),
    ],
)
def test_no_verdict(frame, options, reason):
    result = compare("random,grid-shuffled", frame, **options)
    assert reason in result.document.verdict and result.pairs.empty
    assert result.summary[["speedup", "speedup_high", "rank", "p_value"]].isna().all(axis=None)
    if "space" in reason:
        tables = [result.document.table, *result.document.tables]
        assert tables[0].name == "top" and not any("Searcher" in t.headings for t in tables)
        assert set(result.curves["figure"]) == {"parameter-effects"}


def test_training_seeds_that_disagree_are_reported():
    frame = pd.concat([LINE.assign(seed=0), LINE.assign(seed=1, val_acc=1 - LINE.val_acc)])
    result = compare({"high": shuffling(list(range(30, 40)))}, frame)
    row = result.summary.iloc[0]
    assert row.speedup_least < 0.2 and row.speedup_most > 3
    assert "The training seeds disagree about high" in result.document.verdict
    agreeing = compare({"high": shuffling(list(range(30, 40)))}, pd.concat([LINE, LINE]))
    assert "disagree" not in words(agreeing)
