"""The rules of the replay, against cases worked by hand."""

import time

import numpy as np
import pandas as pd
import pytest
from samples import replay, scripted, words

import hpsearch
from hpsearch import UserError

TABLE = pd.DataFrame(
    {
        "x": [0, 1, 2, 3],
        "val_accuracy": [0.6, 0.9, None, 0.9],
        "test_accuracy": [0.61, 0.85, None, 0.95],
        "train_seconds": [10, 20, 5, 40],
        "test_seconds": [1, 2, None, 4],
    }
)
EPOCHS = pd.DataFrame(
    {
        "x": [0, 0, 0, 1, 1, 1],
        "epoch": [1, 2, 3, 1, 2, 3],
        "val_accuracy": [0.5, 0.8, 0.6, 0.7, 0.4, 0.75],
        "test_accuracy": [None, 0.79, 0.59, None, None, 0.74],
        "train_seconds": [3, 2, 1, 10, 20, 10],
    }
)


def test_a_free_repeat_uses_an_iteration_and_no_time():
    result = replay(TABLE, scripted(0, 1, 0, 2), budget=4)
    assert result.trials["cost_seconds"].tolist() == [10, 20, 0, 5]
    assert result.trials["elapsed_seconds"].tolist() == [10, 30, 30, 35]
    assert result.trials["repeat"].tolist() == [False, False, True, False]
    assert result.trials["state"].tolist() == ["complete", "complete", "complete", "failed"]
    search = result.searches.iloc[0]
    assert (search.iterations, search.distinct, search.pick_iteration) == (4, 3, 2)
    assert (search.val_score, search.test_score, search.param_x) == (0.9, 0.85, 1)
    assert search.wall_seconds == pytest.approx(35 + 2 + search.search_seconds, abs=1e-9)
    summary = result.summary.iloc[0]
    assert (summary.seconds_repeats_free, summary.seconds_repeats_charged) == (35, 45)


def test_a_charged_repeat_costs_again():
    result = replay(TABLE, scripted(0, 1, 0), repeats="charged", budget=3)
    assert result.trials["elapsed_seconds"].tolist() == [10, 30, 40]


@pytest.mark.parametrize("order, test_score", [((1, 3), 0.85), ((3, 1), 0.95)])
def test_the_earliest_of_a_tie_is_the_pick_and_either_is_the_best(order, test_score):
    search = replay(TABLE, scripted(*order), budget=2).searches.iloc[0]
    assert (search.pick_iteration, search.test_score, search.found_best) == (1, test_score, True)


@pytest.mark.parametrize("failures, state", [("worst", "complete"), ("native", "failed")])
def test_a_failed_run_is_charged_told_and_never_picked(failures, state):
    log = []
    result = replay(TABLE, scripted(2, log=log), failures=failures)
    assert log[-1] == (state, 2, 0.6)
    search = result.searches.iloc[0]
    assert search.train_seconds == 5
    assert not search.found_best
    assert search[["val_score", "test_score", "pick_iteration", "param_x"]].isna().all()


def test_the_worst_loss_is_the_highest():
    log = []
    table = TABLE.rename(columns={"val_accuracy": "val_loss"})
    assert replay(table, scripted(2, 1, 0, log=log)).searches.val_score[0] == 0.6
    assert ("complete", 2, 0.9) in log


def test_the_best_epoch_brings_its_own_test_score_or_none():
    last = replay(EPOCHS, "grid").searches.iloc[0]
    best = replay(EPOCHS, "grid", epoch="best").searches.iloc[0]
    assert (last.param_x, last.val_score, last.test_score, last.train_seconds) == (
        1,
        0.75,
        0.74,
        46,
    )
    assert (best.param_x, best.val_score, best.test_score, best.train_seconds) == (0, 0.8, 0.79, 46)
    untested = EPOCHS.assign(test_accuracy=EPOCHS.test_accuracy.where(EPOCHS.epoch == 3))
    assert np.isnan(replay(untested, "grid", epoch="best").searches.test_score[0])


def test_the_grid_goes_through_sorted_values_and_in_full_unless_a_budget_is_given():
    frame = pd.DataFrame({"b": np.repeat([True, False], 60), "a": np.tile(np.arange(60, 0, -1), 2)})
    frame["val_loss"] = np.arange(120.0)
    result = hpsearch.compare(frame, ["grid", "random"], seeds=1)
    assert result.searches["distinct"].tolist() == [120, 60]
    assert result.trials[["param_b", "param_a"]][:2].values.tolist() == [[False, 1], [False, 2]]
    assert replay(frame, "grid", budget="25%").searches.iterations[0] == 30
    assert result.searches[["train_seconds", "wall_seconds"]].isna().all(axis=None)


def test_a_hole_is_answered_by_the_nearest_configuration():
    rows = [(1, "a"), (2, "a"), (3, "a"), (1, "b"), (3, "b"), (3, "c")]
    frame = pd.DataFrame(rows, columns=["depth", "kind"]).assign(val_loss=range(6))
    trials = replay(frame, scripted((1, 1), (1, 2), (0, 2), (2, 2))).trials
    # (2, b) is half a range from (1, b) and (3, b); (1, c) is 1 from (1, a), (1, b) and (3, c).
    assert trials["score"].tolist() == [3, 5, 0, 5]
    assert trials["neighbour"].tolist() == [True, True, True, False]
    assert trials["repeat"].tolist() == [False, False, False, True]


def test_an_inactive_parameter_is_not_a_hole():
    frame = pd.DataFrame(
        {"beta": [None, 0.5, 0.9], "method": ["adam", "sgd", "sgd"], "val_loss": [1, 2, 3]}
    )
    trials = replay(frame, scripted((0, 0), (1, 0), (1, 1)), budget=3).trials
    assert trials["score"].tolist() == [1, 1, 3]
    assert trials["repeat"].tolist() == [False, True, False]
    assert not trials["neighbour"].any()


def test_a_search_meets_one_training_seed_and_the_best_is_the_best_mean():
    frame = pd.DataFrame({"x": [0, 0, 1, 1], "seed": [0, 1, 0, 1], "val_acc": [0.9, 0.1, 0.6, 0.6]})
    searches = hpsearch.compare(frame, ["grid", "grid-shuffled"], seeds=2, budget=2).searches
    assert searches["val_score"].tolist() == [0.9, 0.6, 0.9, 0.6]
    assert searches["found_best"].tolist() == [False, True, False, True]


def test_a_pruned_trial_pays_for_its_epochs_and_a_return_only_for_further_ones():
    searcher = scripted(1, 1, 0, 1, prune_below=[0.9, 0.5, 0, 0])
    result = replay(EPOCHS, searcher, budget=4)
    assert result.trials["state"].tolist() == ["pruned", "pruned", "complete", "complete"]
    assert result.trials["epochs"].tolist() == [1, 2, 3, 3]
    assert result.trials["cost_seconds"].tolist() == [10, 20, 6, 10]
    charged = replay(EPOCHS, searcher, budget=4, repeats="charged")
    assert charged.trials["cost_seconds"].tolist() == [10, 30, 6, 40]
    assert (result.searches.saved_seconds[0], charged.searches.saved_seconds[0]) == (0, 40)
    for comparison in (result, charged):
        summary = comparison.summary.iloc[0]
        assert (summary.seconds_repeats_free, summary.seconds_repeats_charged) == (46, 86)


def test_a_pruned_trial_is_a_pick_only_under_the_best_epoch():
    search = replay(EPOCHS, scripted(1, prune_below=[0.5]), budget=2, epoch="best").searches.iloc[0]
    assert (search.val_score, search.pick_epoch, search.train_seconds) == (0.7, 1, 30)
    search = replay(EPOCHS, scripted(1, 0, prune_below=[0.9, 0]), budget=2).searches.iloc[0]
    assert (search.param_x, search.val_score, search.found_best) == (0, 0.6, False)
    assert (search.pruned, search.best_pruned, search.saved_seconds) == (1, True, 30)


def test_a_result_reaches_the_searcher_when_its_run_ends():
    log = []
    result = replay(TABLE, scripted(3, 0, 1, 2, log=log), workers=2, budget=4)
    assert [event[:2] for event in log] == [
        *[("ask", 3), ("ask", 0), ("complete", 0), ("ask", 1)],
        *[("complete", 1), ("ask", 2), ("complete", 2), ("complete", 3)],
    ]
    assert result.trials["started_seconds"].tolist() == [0, 0, 10, 30]
    assert result.trials["elapsed_seconds"].tolist() == [40, 10, 30, 35]
    assert (result.searches.train_seconds[0], result.searches.cost_seconds[0]) == (40, 75)


def test_two_workers_never_pay_twice_and_never_learn_early():
    trials = replay(TABLE, scripted(1, 1, 0), workers=2, budget=3).trials
    assert trials["cost_seconds"].tolist() == [20, 0, 10]
    assert trials["elapsed_seconds"].tolist() == [20, 20, 30]


def test_a_worker_takes_over_a_run_that_another_had_pruned():
    trials = replay(EPOCHS, scripted(1, 1, prune_below=[0.9, 0]), workers=2, budget=2).trials
    assert trials["cost_seconds"].tolist() == [10, 30]
    assert trials["elapsed_seconds"].tolist() == [10, 40]


@pytest.mark.parametrize("budget, counted", [("30s", [0, 1]), ("0.49min", [0]), ("69s", [0, 1])])
def test_a_run_that_would_end_after_the_time_budget_does_not_count(budget, counted):
    assert replay(TABLE, scripted(0, 1, 3, 2), budget=budget).trials["param_x"].tolist() == counted


def test_other_workers_go_on_beside_a_run_that_will_not_count():
    result = replay(TABLE, scripted(3, 0, 2, 1), budget="30s", workers=2)
    assert result.trials[["iteration", "param_x"]].values.tolist() == [[1, 0], [2, 2]]
    assert result.summary.expected_seconds_to_best[0] == np.inf


@pytest.mark.parametrize(
    "frame, trials", [(TABLE, 3), (TABLE.iloc[:, :2], 4)], ids=["timed", "not"]
)
def test_a_budget_in_average_runs_needs_no_times(frame, trials):
    # An average run takes 18.75 s, and the repeat is free.
    result = replay(frame, scripted(0, 1, 0, 3, 2), budget="3runs")
    assert len(result.trials) == trials and result.searches.stopped_by[0] == "time"


def test_the_registry_gives_the_default_seeds_and_a_grid_runs_once_for_each_training_seed():
    searchers = {"grid": "grid", "random": "random", "mine": scripted(0)}
    assert hpsearch.compare(TABLE, searchers, jobs=1).summary["seeds"].tolist() == [1, 100, 30]
    twice = pd.concat([TABLE.assign(seed=0), TABLE.assign(seed=1)])
    assert hpsearch.compare(twice, searchers, seeds=5, jobs=1).summary["seeds"].tolist() == [
        2,
        5,
        5,
    ]


def test_a_searchers_own_time_is_cpu_time():
    class Sleeper(scripted(0, 1)):
        def tell(self, point, outcome):
            time.sleep(0.25)

    assert replay(TABLE, Sleeper).searches.search_seconds[0] < 0.25


def test_a_cap_ends_endless_free_repeats():
    result = replay(TABLE, scripted(*[0] * 5000), budget="10runs")
    # One training, and one and a half free repeats for each run of the budget.
    assert (result.searches.iterations[0], result.searches.stopped_by[0]) == (16, "cap")
    assert "cap on" in words(result) and "--repeats" not in words(result)


@pytest.mark.parametrize(
    "frame, searcher, options, message",
    [
        (TABLE, "grid", {"budget": "ten"}, "--budget ten"),
        (TABLE, "grid", {"budget": 0}, "--budget 0"),
        (TABLE, "grid", {"budget": "2.5"}, "--budget 2.5"),
        (TABLE, "grid", {"budget": "1s"}, "larger --budget"),
        (TABLE, "random", {"budget": 10**9}, "limit of 1,000,000 trials"),
        (TABLE, "random", {"budget": 10**6, "seeds": 10**6}, "the limit is 100,000,000"),
        (TABLE, "grid", {"seeds": 0}, "--seeds"),
        (TABLE, "grid", {"repeats": "fre"}, "Did you mean 'free'"),
        (TABLE, "optuna-tpe:pruner=median", {}, "has no epochs"),
        (TABLE.iloc[:, :2], "grid", {"budget": "1h"}, "needs training times"),
        (TABLE.iloc[:, :2], "grid", {"workers": 2}, "needs training times"),
        (TABLE.iloc[:, :2], "skopt-gp-eips", {}, "needs training times"),
    ],
)
def test_what_cannot_be_replayed_is_refused(frame, searcher, options, message):
    with pytest.raises(UserError, match=message):
        replay(frame, searcher, **options)
