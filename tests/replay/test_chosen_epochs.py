"""Searchers that choose their epochs, against cases worked by hand and over made-up tables."""

import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import CATEGORICAL, grid_frame, replay, scripted, without_measured_time, words

import hpsearch
from hpsearch import WAIT, Train, UserError
from hpsearch.replay.budgets import FREE_REPEATS_A_RUN

TABLE = pd.DataFrame(
    {
        "x": [0, 0, 0, 1, 1, 1, 2, 2, 3],
        "epoch": [1, 2, 3, 1, 2, 3, 1, 2, 1],
        "val_accuracy": [0.5, 0.8, 0.6, 0.7, 0.4, 0.75, 0.1, None, 0.65],
        "test_accuracy": [None, 0.79, 0.59, 0.71, None, 0.74, None, None, 0.64],
        "train_seconds": [3, 2, 1, 10, 20, 10, 4, 4, 7],
    }
)


def asking(*requests, log=None):
    """A searcher that asks for these: (x, epochs), a plain x, or WAIT."""
    log = [] if log is None else log

    class Asking:
        def __init__(self, space, seed):
            self.left = iter(requests)
            self.out = []

        def ask(self):
            request = next(self.left, None)
            if request is None or request is WAIT:
                return request
            if isinstance(request, tuple):
                x, epochs = request
                self.out.append(Train([x], epochs))
            else:
                self.out.append([request])
            return self.out[-1]

        def tell(self, request, outcome):
            assert any(request is asked for asked in self.out)
            log.append(outcome)

    return Asking


def test_going_on_pays_for_further_epochs_only_and_is_no_repeat():
    log, requests = [], [(1, 1), (1, 2), (1, 1), 1, (1, 3)]
    free = replay(TABLE, asking(*requests, log=log), budget=9)
    assert [(o.score, o.seconds) for o in log[:4]] == [(0.7, 10), (0.4, 30), (0.7, 10), (0.75, 40)]
    assert free.trials["cost_seconds"].tolist() == [10, 20, 0, 10, 0]
    assert free.trials["state"].tolist() == ["stopped"] * 3 + ["complete"] * 2
    charged = replay(TABLE, asking(*requests), budget=9, repeats="charged")
    assert charged.trials["cost_seconds"].tolist() == [10, 20, 10, 10, 40]
    for result in (free, charged):
        assert result.trials["repeat"].tolist() == [False, False, True, False, True]
        summary = result.summary.iloc[0]
        assert (summary.seconds_repeats_free, summary.seconds_repeats_charged) == (40, 90)
        assert (summary.pruned, summary.saved_seconds) == (0, 0)


def test_what_stopping_saved():
    search = replay(TABLE, asking((1, 1), (1, 2), (0, 1), 0), budget=9).searches.iloc[0]
    assert (search.pruned, search.saved_seconds, search.best_pruned) == (1, 10, True)


def test_going_on_waits_for_the_epochs_that_another_worker_is_training():
    trials = replay(TABLE, asking((1, 1), (1, 3), (1, 2)), budget=9, workers=3).trials
    assert trials["cost_seconds"].tolist() == [10, 30, 0]
    assert trials["elapsed_seconds"].tolist() == [10, 40, 40]


def test_a_waiting_searcher_is_asked_again_after_the_next_result():
    trials = replay(TABLE, asking(1, 0, WAIT, 3, WAIT, 2), budget=9, workers=4).trials
    assert trials["started_seconds"].tolist() == [0, 0, 6, 13]


@pytest.mark.parametrize(
    "request_, message",
    [(WAIT, "no trial in flight"), *(((0, k), "from 1 to space.epochs") for k in (0, 4, 1.5))],
)
def test_a_request_that_cannot_be_met_is_an_error(capsys, request_, message):
    result = hpsearch.compare(TABLE, {"bad": asking(request_), "grid": "grid"}, seeds=1, jobs=1)
    assert result.errors["searcher"].tolist() == ["bad"]
    assert message in capsys.readouterr().err


def test_a_run_that_fails_or_is_short_ends_early_and_a_failure_is_worse_than_any_epoch():
    log = []
    result = replay(TABLE, asking((2, 2), (3, 2), 3, log=log), budget=9, repeats="charged")
    assert [outcome.score for outcome in log] == [0.1, 0.65, 0.65]
    assert result.trials[["state", "epochs", "cost_seconds"]].values.tolist() == [
        ["failed", 2, 8],
        ["complete", 1, 7],
        ["complete", 1, 0],
    ]


def test_without_times_an_epoch_takes_its_share_of_a_training():
    result = replay(TABLE.drop(columns="train_seconds"), asking((0, 1), (1, 2), 0), budget=9)
    assert result.trials["clock"].tolist() == pytest.approx([1 / 3, 1, 5 / 3])


def test_only_under_the_best_epoch_is_a_stopped_run_a_pick_with_its_own_epochs_scores():
    def pick(*requests, **options):
        replay(TABLE, asking(*requests), budget=9, out="out", **options)
        result = hpsearch.read_results("out")
        search = result.searches.iloc[0]
        assert result.checkpoints["test_score"][3] == pytest.approx(search.test_score, nan_ok=True)
        return search.param_x, search.pick_epoch, search.val_score, search.test_score

    assert pick((1, 2), 3) == (3, 1, 0.65, 0.64)
    assert pick((1, 2), 3, epoch="best") == (1, 1, 0.7, 0.71)
    assert pick((1, 2), (0, 2), epoch="best") == (0, 2, 0.8, 0.79)
    assert pick((0, 1), epoch="best") == pytest.approx((0, 1, 0.5, np.nan), nan_ok=True)


def test_a_first_epoch_of_the_best_configuration_is_not_yet_the_best():
    early, peak = (replay(TABLE, asking((0, k)), budget=9, epoch="best") for k in (1, 2))
    for result, share, regret in ((early, 0, 0.3), (peak, 1, 0)):
        assert result.summary[["found_best", "found_good"]].values.tolist() == [[share, share]]
        assert result.checkpoints["regret"][3] == pytest.approx(regret)


def test_a_stopped_pick_ranks_among_best_epochs_from_the_end_of_its_trial():
    result = replay(TABLE, asking((1, 2)), budget="2runs", epoch="best")
    ranks = result.curves.query("figure == 'rank-by-time' and line == 'Asking'")
    assert ranks["y"].tolist() == pytest.approx(np.where(ranks["x"] < 30, 4, 3))


def test_a_searcher_knows_the_epochs_and_the_values():
    seen = []

    def searcher(space, seed):
        seen.append((space.epochs, space.values((0, 1)), space.values((1, 1))))
        return asking()(space, seed)

    blocks = {"method": ["adam"]}, {"method": ["sgd"], "beta": [0.5, 0.9]}
    for epochs in (5, None):
        hpsearch.compare(grid_frame(*blocks, epochs=epochs), [searcher, "grid"], seeds=1, jobs=1)
    assert seen[0] == (5, {"method": "adam"}, {"method": "sgd", "beta": 0.9})
    assert seen[-1][0] == 1


@pytest.mark.parametrize("workers", [1, 3])
def test_a_budget_in_trials_counts_a_part_of_a_run_as_its_share_and_a_repeat_as_one(workers):
    requests = (1, 1), (1, 2), (0, 1), 1, 1, 3, (0, 2), 0, 2
    result = replay(TABLE, asking(*requests), budget=4, workers=workers)
    # Configuration 3 has one epoch. The trial that would end past the budget does not count.
    assert (3 * result.trials["trials_spent"]).tolist() == pytest.approx(
        [1, 2, 3, 4, 7, 10, 11, 12]
    )
    result = replay(TABLE, asking(*requests), budget=3, workers=workers)
    assert len(result.trials) == 5 and result.searches["stopped_by"][0] == "trials"


@pytest.mark.parametrize("workers", [1, 4])
def test_pruned_trials_leave_room_for_more(workers):
    frame = grid_frame({"x": range(30)}, epochs=4)
    pruning = scripted(*range(30), prune_below=[2] * 30)
    assert len(replay(frame, pruning, budget=3, workers=workers).trials) == 12


def test_free_repeats_are_capped_in_all_and_not_only_in_a_row():
    frame = grid_frame({"x": range(40)}).assign(train_seconds=1)
    search = replay(frame, scripted(*np.repeat(range(40), 11).tolist())).searches.iloc[0]
    assert search.stopped_by == "cap"
    assert search.iterations - search.distinct == FREE_REPEATS_A_RUN * 20


def test_a_report_on_the_other_searchers_names_the_budget_that_they_had(cli):
    grid_frame(CATEGORICAL, epochs=3).to_csv("t.csv", index=False)
    cli("replay", "t.csv", "--searchers=random,halving", "--seeds=3", "--workers=4", "--out=a")
    alone = hpsearch.read_results("a", searchers="random")
    cli("replay", *shlex.split(alone.document.command)[2:], "--out=b")
    pd.testing.assert_frame_equal(hpsearch.read_results("b").trials, alone.trials)


def test_short_trials_do_not_run_into_the_cap():
    frame = grid_frame({"x": range(60)}, epochs=50).assign(train_seconds=1)
    requests = [(x, epoch) for epoch in range(1, 51) for x in range(60)]
    search = replay(frame, asking(*requests)).searches.iloc[0]
    assert (search.iterations, search.stopped_by) == (1500, "time")


def test_the_verdict_says_when_time_was_left_unspent():
    frame = grid_frame({"x": range(20)}, epochs=2).assign(train_seconds=1)

    def stuck(space, seed):
        return asking(*[(x, 1) for x in range(seed % 15, seed % 15 + 5)] * 99)(space, seed)

    said = "stuck stopped at the cap on repeats, with 75% of the budget unspent"
    assert said in replay(frame, stuck, seeds=3).document.verdict
    assert said in replay({"a": frame, "b": frame}, stuck, seeds=3).document.verdict
    # In trials, a repeat spends the budget too.
    assert "unspent" not in words(replay(frame, stuck, seeds=3, budget=10))
    assert "unspent" not in words(replay(frame, "halving", seeds=3))


@pytest.mark.parametrize("epoch, other", [("last", "best"), ("best", "last")])
@pytest.mark.slow
def test_the_verdict_names_its_question_where_last_and_best_epochs_disagree(epoch, other):
    rising = grid_frame({"x": range(20)}, epochs=3).eval("val_accuracy = (x + epoch) / 30")
    overfit = rising.copy()
    overfit.loc[1, "val_accuracy"] = 0.99

    def verdict(tables, searcher="halving"):
        return replay(tables, searcher, seeds=3, epoch=epoch).document.verdict

    assert f"so --epoch {other} may differ" in verdict(overfit)
    assert f"on 1 table, so --epoch {other} may differ" in verdict({"a": rising, "b": overfit})
    assert "--epoch" not in verdict(rising) + verdict(overfit, "random")


def test_a_table_without_epochs_refuses_a_searcher_that_needs_them():
    with pytest.raises(UserError, match=r"chooses how many epochs.*has no epochs"):
        replay(grid_frame(CATEGORICAL), "hyperband")


@st.composite
def cases(draw):
    seed, failed = draw(st.integers(0, 99)), draw(st.integers(0, 2))
    frame = grid_frame({"x": range(4)}, seed=seed, failed=failed, epochs=4)
    frame = frame.drop(index=draw(st.sampled_from([[], [7], [5, 6, 7]])))
    request = st.tuples(st.integers(0, 3), st.integers(1, 4))
    options = {
        "budget": 99,
        "workers": draw(st.integers(1, 4)),
        "repeats": draw(st.sampled_from(["free", "charged"])),
        "epoch": draw(st.sampled_from(["last", "best"])),
    }
    return frame, draw(st.lists(request, min_size=1, max_size=15)), options


@given(cases())
@pytest.mark.slow
def test_no_epoch_is_paid_for_twice_and_no_result_is_heard_before_its_time(case):
    frame, requests, options = case
    log, told_when_asked = [], []

    class Watched(asking(*requests, log=log)):
        def ask(self):
            told_when_asked.append(len(log))
            return super().ask()

    trials = replay(frame, Watched, **options).trials
    for number, trial in trials.iterrows():
        ended = trials["elapsed_seconds"][:number] <= trial.started_seconds
        assert told_when_asked[number] <= ended.sum()
    for x, same in trials.groupby("param_x"):
        rows = frame[frame["x"] == x]
        prices = rows["train_seconds"].cumsum().to_numpy()[same["epochs"] - 1]
        again = prices[same["repeat"]].sum() if options["repeats"] == "charged" else 0
        assert same["cost_seconds"].sum() == prices.max() + again
        assert (same["elapsed_seconds"] >= same["started_seconds"].min() + prices).all()
        if options["epoch"] == "best":
            paid = [rows["val_accuracy"][:epochs].max() for epochs in same["epochs"]]
            assert same["pick_score"].tolist() == paid


@given(cases(), st.booleans())
@pytest.mark.slow
def test_choosing_all_epochs_equals_a_plain_trial(case, prunes):
    frame, requests, options = case

    def outcome(requests):
        log = []
        searcher = asking(*requests, log=log)
        searcher.prunes = prunes
        searcher.should_prune = lambda self, _, epoch, score: score < 0.6
        result = replay(frame, searcher, **options)
        return log, result.trials, without_measured_time(result.searches)

    plain, chosen = outcome([x for x, _ in requests]), outcome([(x, 4) for x, _ in requests])
    assert plain[0] == chosen[0]
    for frames in zip(plain[1:], chosen[1:], strict=True):
        pd.testing.assert_frame_equal(*frames)


def test_an_epoch_that_was_not_validated_is_told_the_latest_score_and_is_no_failure():
    frame = pd.DataFrame({"x": [0] * 4 + [1] * 4, "epoch": [1, 2, 3, 4] * 2})
    frame["val_loss"] = [5, None, 3, 2, 6, None, None, None]

    class TwoEpochs:
        def __init__(self, space, seed):
            self.left = [hpsearch.Train(point, 2) for point in space.points]

        def ask(self):
            return self.left.pop(0) if self.left else None

        def tell(self, request, outcome):
            pass

    trials = hpsearch.compare(frame, [TwoEpochs], seeds=1, budget=2, jobs=1).trials
    assert trials["state"].tolist() == ["stopped", "failed"] and trials["score"][0] == 5
