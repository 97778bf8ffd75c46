"""What every registered searcher must do."""

import functools
import subprocess

import numpy as np
import pandas as pd
import pytest
from samples import CATEGORICAL, HPSEARCH, grid_frame, replay

import hpsearch
from hpsearch.options import ReplayOptions
from hpsearch.replay.batch import Batch, replay_batch
from hpsearch.replay.objective import Objective
from hpsearch.results.costs import Budget
from hpsearch.searchers.registry import REGISTRY
from hpsearch.searchers.spec import parse_searchers

# A short start-up lets a few trials reach each library's model.
QUICK = {"n_startup_trials": 3, "n_startup_jobs": 3, "n_initial_points": 3, "n_points": 100}
FULL = grid_frame(CATEGORICAL, failed=3, epochs=3)

each_searcher = pytest.mark.parametrize(
    "name",
    [
        # These start a process for each replay.
        pytest.param(name, marks=[pytest.mark.slow] if entry.hashes_text else [])
        for name, entry in REGISTRY.items()
    ],
)


@functools.cache
def quick(name):
    known = parse_searchers(name)[0].known_options()
    return ":".join([name, *(f"{key}={value}" for key, value in QUICK.items() if key in known)])


def fewest_trials(name):
    """Among so few categories CFO gives up early, as its own loop does."""
    return 4 if name == "flaml-cfo" else 6


def trials_of(frame, name, **options):
    budget = 12 if name == "hyperopt-atpe" else 6
    result = replay(frame, quick(name), **{"budget": budget} | options)
    assert result.errors.empty
    return result.trials


@each_searcher
@pytest.mark.slow
def test_points_are_valid_and_both_directions_agree(name):
    maximized = trials_of(FULL, name)
    minimized = trials_of(
        FULL.assign(val_loss=-FULL.val_accuracy).drop(columns="val_accuracy"), name
    )
    assert len(maximized) >= fewest_trials(name)
    assert not maximized["neighbour"].any()
    assert maximized["configuration"].tolist() == minimized["configuration"].tolist()


@each_searcher
@pytest.mark.slow
def test_failed_runs_with_several_workers(name):
    frame = grid_frame(CATEGORICAL, epochs=3)
    frame["val_accuracy"] = frame["val_accuracy"].where(frame.index // 3 % 4 == 2)
    trials = trials_of(frame, name, failures="native", workers=3)
    assert len(trials) >= fewest_trials(name)
    assert (trials["state"] == "failed").any()


@each_searcher
@pytest.mark.slow
def test_a_space_of_one_point(name):
    assert set(trials_of(grid_frame({"x": [5], "y": ["a"]}, epochs=3), name)["param_x"]) == {5}


@each_searcher
@pytest.mark.slow
def test_a_conditional_space_has_no_holes(name):
    frame = grid_frame(
        {"method": ["adam"], "lr": [1, 2]},
        {"method": ["sgd"], "lr": [1, 2], "beta": range(6)},
        epochs=3,
    )
    trials = trials_of(frame, name)
    assert not trials["neighbour"].any()
    assert (trials["param_beta"].isna() == (trials["param_method"] == "adam")).all()


@pytest.mark.parametrize("name", [name for name in REGISTRY if name != "optuna-grid"])
@pytest.mark.slow
def test_a_random_search_over_continuous_values(name):
    # The full product would have 40 ** 8 points.
    frame = pd.DataFrame(
        np.random.default_rng(0).random((40, 9)), columns=[*"abcdefgh", "val_loss"]
    )
    epochs = pd.concat(frame.assign(epoch=epoch, train_seconds=1) for epoch in (1, 2, 3))
    trials = trials_of(epochs, name, budget=5, params=[*"abcdefgh"])
    assert set(trials["score"]) <= set(frame["val_loss"])
    assert trials["neighbour"].all() == bool(REGISTRY[name].libraries)


@pytest.mark.slow
def test_the_same_trials_in_other_processes(monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "123")
    FULL.to_csv("table.csv", index=False)
    searchers = ",".join(map(quick, REGISTRY))
    options = ["--searchers", searchers, "--seeds=1", "--budget=6", "--jobs=2", "--out=out"]
    subprocess.run([*HPSEARCH, "replay", "table.csv", *options], check=True, capture_output=True)
    here = pd.concat([trials_of(FULL, name, budget=6) for name in REGISTRY], ignore_index=True)
    pd.testing.assert_frame_equal(pd.read_parquet("out/trials.parquet"), here)


@each_searcher
@pytest.mark.parametrize("seed", [2**31 - 1, 2**32 - 1])
@pytest.mark.slow
def test_the_largest_seeds(name, seed):
    [spec] = parse_searchers(quick(name))
    table, rules = hpsearch.read_table(FULL), ReplayOptions(budget=6)
    # Enough for ATPE to leave its start-up, and for CFO to restart.
    budget = Budget({"hyperopt-atpe": 12, "flaml-cfo": 50}.get(name, 6))
    replayed = replay_batch(Objective.of(table, rules), Batch(spec, [seed], budget, rules))
    assert [error.trace for error in replayed.errors] == []
    assert len(replayed.trials) >= fewest_trials(name)
