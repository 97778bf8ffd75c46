"""What a tuning may search, what it refuses, and what it leaves for `train` and `compare`."""

from pathlib import Path

import pytest
import scipy.stats
from samples import scripted
from toy_tuning import tune, write_toy

import hpsearch

TUNE = ["tune", "study.toml", "--out=cache", "--device=cpu"]


@pytest.fixture(autouse=True)
def study(in_empty_folder):
    write_toy()


def bowl(params, seed):
    return {"val_loss": sum(v for v in params.values() if not isinstance(v, str))}


def test_the_command_shows_the_best_and_its_runs_never_pass_as_a_table(cli):
    ran = cli(*TUNE, "--searcher=grid", "--budget=10")
    assert "Best so far, trial 3: val_accuracy" in ran.err
    assert "x=4, kind='a'" in ran.out and "test_accuracy 0.54" in ran.out
    assert "60.8 s of training" in ran.out
    assert "A searcher chose 10 of the runs" in cli("check", "cache").out
    for flags in ([], ["--partial"], ["--partial", "--sampled"]):
        assert "`tune` chose some" in cli("compare", "cache", *flags, code=2).err


def test_tuning_a_space_leaves_its_samples_as_they_are():
    space = {"a": {"log": [1e-4, 1.0]}, "b": scipy.stats.uniform(0, 1), "c": ["x", "y"]}
    options = {"out": "cache", "device": "cpu"}
    before = hpsearch.train(bowl, space, samples=8, **options).to_frame()
    tuned = hpsearch.tune(bowl, space, searcher="random", budget=5, **options)
    after = hpsearch.read_table("cache")
    assert tuned.trained == 5 and after.to_frame().equals(before)
    assert after.manifest.study.sampled and not after.guided


def test_a_space_too_large_to_list_takes_any_point(cli):
    seen = []

    def searcher(space, seed):
        seen.append(space)
        corner = [len(parameter.values) - 1 for parameter in space.parameters]
        return scripted((0,) * 6, tuple(corner), (1, 0, 0, 0, 0, 0))(space, seed)

    ranges = {"lr": {"log": [1e-5, 0.1]}, "depth": {"range": [1, 8]}, "width": {"log": [8, 4096]}}
    blocks = [
        {"kind": ["adam"], **ranges, "drop": {"range": [0.0, 0.5]}},
        {"kind": ["sgd"], **ranges, "drop": [0.25, 0.5], "momentum": {"range": [0.5, 0.99]}},
    ]
    tuned = hpsearch.tune(bowl, blocks, searcher=searcher, budget=9, out="cache", device="cpu")
    space = seen[-1]
    assert not space.listed and not space.maximize and 10_000 < len(space.recorded) <= 100_000
    _, lr, depth, _, _, momentum = space.parameters
    assert (len(lr.values), depth.values) == (256, tuple(range(1, 9))) and momentum.condition
    assert tuned.best == {"kind": "adam", "lr": 1e-5, "depth": 1, "width": 8, "drop": 0.0}
    corner, hole = tuned.trials.filter(like="param_").to_numpy()[1:].tolist()
    assert corner == ["sgd", 0.1, 8, 4096, 0.5, 0.99]
    assert hole == ["sgd", 1e-5, 1, 8, 0.25, 0.5] and tuned.trials["neighbour"].sum() == 1
    assert "too large for a table" in cli("compare", "cache", code=2).err


def test_a_study_needs_samples_only_to_be_trained(cli):
    Path("study.toml").write_text('task = "task.py:fit"\n[space]\nx = { range = [1, 8] }\n')
    assert "samples = 200" in cli("train", "study.toml", code=2).err


def test_fit_gets_paths_and_lists_as_the_study_has_them(tmp_path):
    def fit(params, seed):
        return {"val_loss": len(Path(params["data"]).read_text()) * sum(params["layers"])}

    Path("a").write_text("long")
    Path("b").write_text("s")
    grid = {"data": [tmp_path / "a", tmp_path / "b"], "layers": [[8, 8], [4]]}
    for trained in (4, 0):
        tuned = hpsearch.tune(fit, grid, searcher="grid", budget=4, out="cache", device="cpu")
        assert tuned.best == {"data": str(tmp_path / "b"), "layers": [4]}
        assert tuned.trained == trained


@pytest.mark.parametrize(
    "flag, message",
    [
        ("--searcher=hyperband", "--searcher optuna-tpe:pruner=hyperband"),
        ("--searcher=asha", "--searcher optuna-tpe:pruner=halving"),
        ("--searcher=random,grid", "Name one searcher"),
        ("--searcher=optuna-tpee", "Did you mean 'optuna-tpe'"),
        ("--budget=50runs", "Give trials (50) or a time (2h)"),
        ("--budget=0", "above 0"),
        ("--samples=9", "--budget in place of --samples"),
        ("--limit=test_accuracy>=0.5", "measured on the test set"),
        ("--limit=size<5", "must be a name, <= or >="),
    ],
)
def test_a_mistake_is_refused_before_any_training(cli, flag, message):
    assert message in cli(*TUNE, flag, code=2).err
    assert not Path("log").exists()


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--score=test_accuracy"], "no searcher may see"),
        (["--score=val_acuracy", "--budget=9"], "Did you mean 'val_accuracy'"),
        (["--limit=sise<=5"], "Did you mean 'size'"),
        (["--limit=size<=5"], "size ranges from 10"),
        (["--searcher=optuna-tpe:pruner=median", "--set=epochs=1"], "Leave out the pruner"),
    ],
)
def test_what_only_a_run_can_show_is_refused_after_it(cli, flags, message):
    assert message in cli(*TUNE, "--searcher=grid", "--budget=2", *flags, code=2).err


@pytest.mark.slow
def test_changed_code_is_refused_as_by_train():
    tune("random", budget=2)
    Path("task.py").write_text(Path("task.py").read_text().replace("5.2", "2.5"))
    with pytest.raises(hpsearch.UserError, match="code has changed"):
        tune("random", budget=2)


def test_a_searcher_that_pauses_without_saying_so_is_refused():
    class Pausing(scripted(0)):
        def ask(self):
            return hpsearch.Train((0, 0, 0), epochs=2)

    with pytest.raises(hpsearch.UserError, match="pauses runs"):
        tune(Pausing)


@pytest.mark.slow
def test_a_run_without_the_limited_outcome_cannot_pass_as_within_it():
    def fit(params, seed):
        return {"val_loss": -params["x"], "latency_ms": 1 if params["x"] < 2 else None}

    with pytest.raises(hpsearch.UserError, match="gave no latency_ms"):
        hpsearch.tune(fit, {"x": [1, 2]}, searcher="grid", budget=2, limits=["latency_ms<=5"])


@pytest.mark.slow
def test_a_first_run_without_the_score_does_not_quietly_choose_another():
    def fit(params, seed):
        return {"loss": 1, "val_accuracy": 0.9 if params["x"] > 1 else None}

    options = {"searcher": "grid", "budget": 2}
    with pytest.raises(hpsearch.UserError, match="Choose with --score"):
        hpsearch.tune(fit, {"x": [1, 2]}, **options)
    assert hpsearch.tune(fit, {"x": [1, 2]}, score="val_accuracy", **options).best == {"x": 2}
