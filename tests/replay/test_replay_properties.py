import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import CATEGORICAL, grid_frame, replay, without_measured_time

import hpsearch

SEARCHERS = [
    "random",
    "grid-shuffled",
    "hyperopt-tpe:n_startup_jobs=3",
    "optuna-tpe:n_startup_trials=3",
    "optuna-random:pruner=halving",
    "optuna-tpe:pruner=median:pruner.n_startup_trials=1",
]


@st.composite
def replays(draw):
    frame = grid_frame(
        CATEGORICAL, seed=draw(st.integers(0, 99)), failed=draw(st.integers(0, 3)), epochs=3
    )
    holes = draw(st.sets(st.integers(1, 10), max_size=3))
    frame = frame[~(frame.index // 3).isin(holes)]
    if draw(st.booleans()):
        frame = pd.concat([frame.assign(seed=0), frame.assign(seed=1, train_seconds=7)])
    options = {
        "seeds": 2,
        "budget": draw(st.sampled_from([5, 15, "10min"])),
        "workers": draw(st.integers(1, 4)),
        "repeats": draw(st.sampled_from(["free", "charged"])),
        "failures": draw(st.sampled_from(["worst", "native"])),
        "epoch": draw(st.sampled_from(["last", "best"])),
    }
    return frame, draw(st.sampled_from(SEARCHERS)), options


@given(replays())
@pytest.mark.slow
def test_the_clock_never_goes_back_and_nothing_is_charged_twice(case):
    frame, searcher, options = case
    result = replay(frame, searcher, **options)
    assert len(result.searches) == 2
    for seed, trials in result.trials.groupby("seed"):
        assert trials["started_seconds"].is_monotonic_increasing
        assert (
            trials["elapsed_seconds"] >= trials["started_seconds"] + trials["cost_seconds"]
        ).all()
        started, ended = trials["started_seconds"].to_numpy(), trials["elapsed_seconds"].to_numpy()
        in_flight = ((started <= started[:, None]) & (started[:, None] < ended)).sum(1)
        assert in_flight.max() <= options["workers"]
        if options["workers"] == 1:
            assert ended.tolist() == trials["cost_seconds"].cumsum().tolist()
        if options["budget"] == "10min":
            assert ended.max() <= 600

        for values, same in trials.groupby([f"param_{name}" for name in CATEGORICAL]):
            rows = frame[(frame[list(CATEGORICAL)] == list(values)).all(axis=1)]
            rows = rows[rows["seed"] == seed] if "seed" in rows else rows
            prices = rows["train_seconds"].cumsum().to_numpy()[same["epochs"] - 1]
            due = prices.max() if options["repeats"] == "free" else prices.sum()
            assert same["cost_seconds"].sum() == due


@given(replays(), st.integers(0, 99))
@pytest.mark.slow
def test_test_scores_and_row_order_change_no_trial(case, seed):
    frame, searcher, options = case
    changed = frame.sample(frac=1, random_state=seed)
    changed["test_accuracy"] = np.random.default_rng(seed).random(len(frame))
    pd.testing.assert_frame_equal(
        replay(frame, searcher, **options).trials, replay(changed, searcher, **options).trials
    )


def test_random_search_meets_as_many_configurations_as_theory_says():
    result = replay(grid_frame(CATEGORICAL), "random", seeds=3000, budget=12)
    chance = 1 - (11 / 12) ** 12
    assert result.summary.found_best[0] == pytest.approx(chance, abs=0.03)
    assert result.summary.distinct[0] == pytest.approx(12 * chance, abs=0.1)


def test_more_seeds_or_other_searchers_change_no_search():
    frame = grid_frame(CATEGORICAL, failed=2)
    few = replay(frame, "optuna-tpe", seeds=2).searches
    many = hpsearch.compare(frame, ["random", "optuna-tpe"], seeds=3, jobs=1).searches
    pd.testing.assert_frame_equal(
        without_measured_time(few), without_measured_time(many[3:5].reset_index(drop=True))
    )
