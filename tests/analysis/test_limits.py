"""Speed-ups under a limit and on a trade-off, held against their definitions."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import grid_frame, replay, scripted, without_measured_time

import hpsearch
from hpsearch.results.aiming import pareto_front

SHAPE = {"x": range(8), "y": range(8)}


def sized(frame):
    """Give good models a larger size, on the whole."""
    runs = frame.groupby(["x", "y"])["val_accuracy"].transform("first")
    return frame.assign(n_params=(100 * runs + frame["x"] * 7 % 11).round().fillna(60))


def area(frame, order, caps, horizon):
    """The definition: the mean over the caps of the mean log rank up to the horizon."""
    scores, sizes, costs = (
        frame[c].tolist() for c in ("val_accuracy", "n_params", "train_seconds")
    )
    total = 0
    for cap in caps:
        under = [score for score, size in zip(scores, sizes, strict=True) if size <= cap]
        place, now = len(under), 0
        for row in order:
            total += (min(now + costs[row], horizon) - min(now, horizon)) * math.log(place)
            now += costs[row]
            if sizes[row] <= cap and not math.isnan(scores[row]):
                place = min(place, 1 + sum(score > scores[row] for score in under))
        total += max(horizon - now, 0) * math.log(place)
    return total / horizon / len(caps)


SEVEN = pd.DataFrame(
    {
        "x": range(7),
        "val_accuracy": [0.9, 0.5, np.nan, 0.5, 0.1, 0.7, 0.6],
        "n_params": [70, 20, 20, 30, 10, 50, 40],
        "train_seconds": [9, 1, 4, 2, 1, 3, 5],
    }
)


@pytest.mark.parametrize(
    "aims, caps",
    [
        ({"limits": ["n_params<=50"]}, [50]),
        ({"trade_off": "n_params"}, [10, 20, 20, 20, 30, 40, 40, 50, 70, 70]),
        (
            {"trade_off": "n_params", "limits": ["n_params<=50"]},
            [10, 20, 20, 20, 20, 30, 40, 40, 50, 50],
        ),
    ],
)
def test_areas_and_their_baseline_equal_an_enumeration_of_all_orders(aims, caps):
    contest = replay(SEVEN, scripted(0, 4, 2, 6), budget="20s", **aims).analysis.contest
    ((contestant,), (grid,)) = contest.measured.values(), contest.baseline.grids
    for horizon in (4, 12.5, 19):
        assert contestant.areas(horizon) == pytest.approx(
            [area(SEVEN, [0, 4, 2, 6], caps, horizon)]
        )
        areas = [area(SEVEN, order, caps, horizon) for order in itertools.permutations(range(7))]
        assert grid.area(horizon) == pytest.approx(np.mean(areas), rel=0.01)
        assert grid.variance(horizon) == pytest.approx(np.var(areas), rel=0.03)


@pytest.mark.parametrize("aims", [{"limits": ["n_params<=68"]}, {"trade_off": "train_seconds"}])
@pytest.mark.parametrize("options", [{"budget": 20}, {"workers": 3}])
def test_a_shuffled_grid_scores_one(aims, options):
    frame = sized(grid_frame(SHAPE, failed=4))
    frame = pd.concat([frame.assign(seed=0), sized(grid_frame(SHAPE, seed=1)).assign(seed=1)])
    row = replay(frame, "grid-shuffled", seeds=3000, **aims, **options).summary.iloc[0]
    assert row.speedup == pytest.approx(1, abs=0.04) and row.speedup_low < 1 < row.speedup_high


@pytest.mark.parametrize("epoch", ["last", "best"])
def test_a_limit_that_everything_meets_changes_no_number(epoch):
    frame = sized(grid_frame(SHAPE, failed=4, epochs=3))
    # The failed runs recorded no size, and early epochs break the second limit.
    frame["n_params"] = (
        frame["n_params"].mask(frame["val_accuracy"].isna()).where(frame["epoch"] == 3)
    )
    frame["n_params"] = frame["n_params"].mask(frame["n_params"].isna() & (epoch == "best"), 1)
    frame["val_f1"] = 0.9 if epoch == "best" else frame["epoch"] / 3
    searchers = ["random", "hyperopt-tpe", "halving", "optuna-cmaes:pruner=median"]
    plain, limited = (
        hpsearch.compare(
            frame, searchers, seeds=3, jobs=1, epoch=epoch, score="val_accuracy", limits=limits
        )
        for limits in (None, [f"n_params<={frame['n_params'].max()}", "val_f1>=0.9"])
    )
    for name in ("summary", "searches", "pairs", "checkpoints", "baseline", "curves"):
        frames = (without_measured_time(getattr(result, name)) for result in (plain, limited))
        pd.testing.assert_frame_equal(*frames)


def test_the_run_that_a_search_meets_decides_and_the_means_name_the_best():
    frame = pd.concat([SEVEN.assign(seed=0), SEVEN.assign(seed=1, n_params=[40, *[20] * 6])])
    result = replay(frame, scripted(0, 1), seeds=2, budget=3, limits=["n_params<=50"])
    assert result.searches["val_score"].tolist() == [0.5, 0.9]
    assert result.trials["within_limits"].tolist() == [False, True, True, True]
    assert result.metadata.table.best_params == {"x": 5}
    assert result.checkpoints["regret"].min() >= 0


@pytest.mark.parametrize("epoch, picked", [("last", 1), ("best", 0)])
def test_an_outcome_is_that_of_the_scored_epoch_and_time_that_of_the_whole_run(epoch, picked):
    frame = pd.DataFrame(
        {
            "x": [0, 0, 1, 1],
            "epoch": [1, 2, 1, 2],
            "val_accuracy": [0.9, 0.8, 0.5, 0.6],
            "memory_mb": [10, 30, 10, 10],
            "latency_ms": [np.nan, 1, 1, np.nan],
            "train_seconds": [4, 3, 2, 1],
        }
    )
    limits = ["memory_mb<=20", "latency_ms<=1"]
    result = replay(frame, scripted(0, 1), budget=2, epoch=epoch, limits=limits)
    assert result.searches["param_x"].tolist() == [picked]
    result = replay(frame, scripted(0, 1), budget=2, epoch=epoch, limits=["train_seconds<=6"])
    assert result.searches["param_x"].tolist() == [1]


def test_a_mean_that_equals_the_bound_is_within_it():
    frame = pd.concat(SEVEN.assign(seed=seed, latency=0.1) for seed in range(3))
    assert replay(frame, "random", limits=["latency<=0.1"]).analysis.results.eligible.sum() == 6


def test_a_trade_off_with_an_outcome_to_maximize_mirrors_one_to_minimize():
    frame = sized(grid_frame(SHAPE))
    frame["val_recall"] = 1 - frame["n_params"] / 200
    low, high = (
        replay(frame, "random", seeds=9, score="val_accuracy", trade_off=name)
        for name in ("n_params", "val_recall")
    )
    assert low.summary["speedup"][0] == pytest.approx(high.summary["speedup"][0])
    assert low.front["configuration"].tolist() == high.front["configuration"].tolist()
    assert "floors on val_recall" in high.document.verdict


def test_a_searchers_typical_front_is_what_its_median_search_has_by_the_horizon():
    def by_seed(space, seed):
        return scripted(*[(4, 5, 3), (1, 6, 3, 0), (6, 6, 6, 4)][seed])(space, seed)

    result = replay(SEVEN, by_seed, seeds=3, budget=4, trade_off="n_params")
    assert result.front["param_x"].tolist() == [4, 1, 6, 5, 0]
    points = result.curves.query("figure == 'pareto-front' and line == 'by_seed'")
    assert points[["x", "y"]].values.tolist() == [
        [20, 0.1],
        [30, 0.5],
        [40, 0.6],
        [50, 0.6],
        [70, 0.6],
    ]


@given(st.lists(st.tuples(*[st.sampled_from([0.0, 1, 2, 3, math.nan])] * 2), max_size=12))
def test_the_front_has_each_point_that_no_other_beats_once(points):
    merits, costs = np.array(points).reshape(-1, 2).T
    unbeaten = {
        (m, c)
        for m, c in points
        if not math.isnan(m + c)
        and not any(n >= m and d <= c and (n, d) != (m, c) for n, d in points)
    }
    assert [points[row] for row in pareto_front(merits, costs)] == sorted(unbeaten)
