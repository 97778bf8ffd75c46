"""Epochs keep their numbers, from the file to the cost of a trial."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ROOT, described, replay, scripted

import hpsearch
from hpsearch import Train, UserError

FOLDER = Path(__file__).with_name("misreads")
RUNGS = [3, 9, 27, 81, 243]


def curves(epochs, untrained=False, seed=0):
    """Twelve runs that learn at their own pace, at two seconds an epoch."""
    rng = np.random.default_rng(seed)
    runs = []
    for rate, level in enumerate(rng.uniform(0.5, 0.8, 12), 1):
        scores = 0.1 + level * (1 - 0.5 ** np.sqrt(epochs))
        seconds = 2.0 * np.diff(epochs, prepend=0)
        run = pd.DataFrame({"epoch": epochs, "val_acc": scores, "train_seconds": seconds})
        if untrained:
            run.loc[-1] = [0, rng.normal(0.1, 0.003), 0.1]
        runs.append(run.sort_index().assign(lr=rate))
    frame = pd.concat(runs, ignore_index=True)
    return frame.assign(test_acc=frame["val_acc"] - 0.01)


def as_total(frame):
    return frame.assign(train_seconds=frame.groupby("lr")["train_seconds"].cumsum())


def training_to(*epochs):
    class Chooser:
        def __init__(self, space, seed):
            self.left = (Train(space.points[0], epoch) for epoch in epochs)

        def ask(self):
            return next(self.left, None)

        def tell(self, request, outcome):
            pass

    return Chooser


@pytest.mark.parametrize("saved", [lambda frame: frame, as_total])
def test_a_request_goes_on_to_the_next_recorded_epoch_and_pays_for_that(saved):
    frame = curves(RUNGS)
    trials = replay(saved(frame), training_to(1, 3, 4, 82), budget=9, epoch="best").trials
    assert trials["epochs"].tolist() == trials["pick_epoch"].tolist() == [3, 3, 9, 243]
    assert trials["cost_seconds"].tolist() == [6, 0, 12, 468]
    assert trials["score"].tolist() == frame["val_acc"][[0, 0, 1, 4]].tolist()


def test_without_times_stopping_costs_its_share_of_the_epochs():
    frame = curves(RUNGS).drop(columns="train_seconds")
    result = replay(frame, training_to(9), budget=9, epoch="best")
    assert result.trials["clock"].tolist() == result.trials["trials_spent"].tolist() == [9 / 243]
    assert result.searches["test_score"].tolist() == [frame["test_acc"][1]]


def test_a_pruner_hears_the_recorded_epochs():
    heard = []

    class Pruning(scripted(0, prune_below=[0])):
        def should_prune(self, point, epoch, score):
            heard.append(epoch)
            return epoch == 27

    trials = replay(curves(RUNGS), Pruning, budget=9).trials
    assert (heard, trials["cost_seconds"].tolist()) == ([3, 9, 27], [54])


def test_halving_starts_at_the_first_recorded_epoch(cli):
    flags = "--searchers=halving", "--seeds=1", "--jobs=1", "--out=out"
    cli("replay", FOLDER / "uneven-epochs.csv", *flags)
    trials = hpsearch.read_results("out").trials
    assert trials["epochs"][:64].tolist() == [3] * 36 + [9] * 27 + [27]


def test_times_that_ignore_the_gaps_are_asked_about():
    with pytest.raises(UserError, match="does not follow the gaps"):
        hpsearch.read_table(curves(RUNGS).assign(train_seconds=2))


@given(st.integers(0, 999), st.sampled_from(["own", "total", "none"]), st.booleans())
def test_epoch_0_is_told_by_its_time_or_its_scores(seed, time, untrained):
    clean = curves([1, 2, 3, 4, 5], seed=seed)
    frame = clean.assign(epoch=clean["epoch"] - 1)
    if untrained:
        frame = curves([1, 2, 3, 4, 5], untrained=True, seed=seed)
    frame = as_total(frame) if time == "total" else frame
    options = {"time": "none"} if time == "none" else {}
    read, expected = (hpsearch.read_table(f, **options).to_frame(True) for f in (frame, clean))
    pd.testing.assert_frame_equal(read, expected, atol=0.11, rtol=0)
    assert read["val_acc"].tolist() == clean["val_acc"].tolist()


@pytest.mark.parametrize("flag, epochs", [("--trained-zero", 3), ("--untrained-zero", 2)])
def test_an_epoch_0_without_evidence_is_asked_about(cli, flag, epochs):
    Path("t.csv").write_text("lr,epoch,val_acc\n1,0,0.4\n1,1,0.6\n1,2,0.7\n")
    assert flag in cli("check", "t.csv", code=2).err
    assert json.loads(cli("check", "t.csv", flag, "--json").out)["epochs"] == epochs


@pytest.mark.parametrize("flags", [[], ["--time=time"]])
def test_an_untrained_epoch_is_left_out_and_counted(cli, flags):
    facts = json.loads(cli("check", FOLDER / "epoch-zero.csv", *flags, "--json").out)
    assert facts["epochs"] == 9
    assert "Rows from before any training are left out: 36." in facts["notes"]


def test_a_run_that_never_got_past_the_untrained_epoch_has_failed():
    frame = curves([1, 2], untrained=True).query("lr > 1 or epoch == 0")
    facts = described(hpsearch.read_table(frame))
    assert (facts["runs"], facts["failed"]) == (12, 1)


@pytest.mark.parametrize("budgets", [[1 / 9, 1 / 3, 1], [0.111, 0.333, 1], [0.5, 1.5, 4.5]])
def test_fidelity_names_the_epochs_column(cli, budgets):
    frame = curves([1, 3, 9])
    frame.assign(budget=budgets * 12, epoch=7).to_csv("t.csv", index=False)
    facts = json.loads(cli("check", "t.csv", "--fidelity=budget", "--json").out)
    assert (list(facts["parameters"]), facts["epochs"], facts["train_seconds"]) == (["lr"], 9, 216)


def test_the_fidelity_that_is_advised_can_be_used(cli):
    curves([100, 200, 300]).rename(columns={"epoch": "step"}).to_csv("t.csv", index=False)
    assert "as step may, with --fidelity" in cli("check", "t.csv", code=2).err
    assert json.loads(cli("check", "t.csv", "--fidelity=step", "--json").out)["epochs"] == 300


def test_rays_iterations_as_the_fidelity():
    names = {"lr": "config/lr", "epoch": "training_iteration", "train_seconds": "time_total_s"}
    frame = as_total(curves([1, 2, 3])).assign(trial_id=lambda frame: frame["lr"])
    table = hpsearch.read_table(frame.rename(columns=names), fidelity="training_iteration")
    assert [described(table)[key] for key in ("runs", "epochs", "train_seconds")] == [12, 3, 72]


@pytest.mark.parametrize("name", ["converged", "zq"])
@pytest.mark.parametrize("elsewhere", [None, False])
def test_where_on_an_outcome_keeps_whole_runs(cli, name, elsewhere):
    frame = curves(range(1, 10))
    ends_well = (frame["epoch"] == 9) & (frame["lr"] > 8)
    frame.assign(**{name: np.where(ends_well, True, elsewhere)}).to_csv("t.csv", index=False)
    facts = json.loads(cli("check", "t.csv", f"--where={name}=true", "--json").out)
    assert facts["parameters"] == {"lr": [9, 10, 11, 12]}
    assert (facts["epochs"], facts["train_seconds"]) == (9, 4 * 18)
    assert "changes within a run" in cli("replay", "t.csv", f"--per={name}", code=2).err


def test_where_on_the_epoch_ends_each_run_there():
    facts = described(hpsearch.read_table(curves(RUNGS), where={"epoch": 9}))
    assert (facts["epochs"], facts["train_seconds"]) == (9, 12 * 18)


def test_where_on_a_caches_outcome_keeps_whole_runs():
    shutil.copytree(ROOT / "tests/formats/1/cache", "cache")
    whole = hpsearch.read_table("cache").epochs
    last = whole.loc[whole["score"].last_valid_index()]
    kept = hpsearch.read_table("cache", where={"val_loss": last["score"]})
    assert kept.epochs.groupby("run")["epoch"].agg(list).tolist() == [
        epochs["epoch"].tolist()
        for _, epochs in whole.groupby("run")
        if (epochs["score"] == last["score"]).any()
    ]
    assert kept.has_epochs


@pytest.mark.parametrize("seconds", [[10, 16, 22, 28], [10, 40, 70, 100], [10, 20]])
def test_a_time_that_grows_without_proving_to_be_a_total_is_asked_about(seconds):
    frame = curves(range(1, len(seconds) + 1)).query("lr == 1").assign(train_seconds=seconds)
    with pytest.raises(UserError, match="add --cumulative"):
        hpsearch.read_table(frame)
    for cumulative, total in ((True, seconds[-1]), (False, sum(seconds))):
        assert (
            described(hpsearch.read_table(frame, cumulative=cumulative))["train_seconds"] == total
        )


def test_one_long_gap_does_not_make_a_total_pass_for_own_times():
    with pytest.raises(UserError, match="add --cumulative"):
        hpsearch.read_table(as_total(curves([1, 10])).query("lr == 1"))
