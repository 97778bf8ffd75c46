"""Runs are isolated, and what they are given and give back is kept as it is."""

import itertools
import json
import math
import random
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from samples import HPSEARCH, wait_until
from toy_study import TRAIN, recorded, write_study

import hpsearch
from hpsearch import UserError
from hpsearch.table import cache
from hpsearch.tasks.hardware import Hardware, choose_hardware
from hpsearch.training import campaign, dispatch, gpu_use

NAN = math.nan


def train(fit, values=(1,), **options):
    return hpsearch.train(fit, {"x": values}, **{"out": "cache", "device": "cpu"} | options)


def yielding(*runs):
    def fit(params, seed):
        yield from runs[params["x"]]

    return train(fit, range(len(runs)))


def lines():
    return sorted(cache.read_runs(Path("cache"))[0], key=lambda run: run["params"]["x"])


def test_a_fit_that_changes_its_settings_does_not_change_later_runs():
    def fit(params, seed):
        params["layers"].append(params["x"])
        return {"val_loss": len(params["layers"])}

    assert train(fit, [1, 2, 3], settings={"layers": [8]}).runs()["score"].tolist() == [2, 2, 2]


def test_1_and_1_point_0_are_two_runs_and_two_settings():
    def fit(params, seed):
        return {"val_loss": [int, float, bool].index(type(params["x"]))}

    train(fit, [1], settings={"k": 1})
    table = train(fit, [1, 1.0, True], settings={"k": 1})
    assert sorted(map(repr, table.space.parameters[0].values)) == ["1", "1.0", "True"]
    assert sorted(run["epochs"][0]["val_loss"] for run in lines()) == [0, 1, 2]
    assert train(fit, [1.0], settings={"k": 1}).runs()["score"].tolist() == [1]
    with pytest.raises(UserError, match=r"k was 1 and is now 1\.0"):
        train(fit, settings={"k": 1.0})


@pytest.mark.slow
def test_a_built_in_task_does_not_retrain_for_another_spelling_of_a_number():
    for rate in (1, 1.0):
        table = hpsearch.train("ravine", out="cache", settings={"lr": rate, "optimizer": "adam"})
    assert len(cache.read_runs(Path("cache"))[0]) == len(table.runs()) == 1


def test_a_run_that_skips_validations_has_not_failed_but_one_that_diverged_has():
    def run(*scores, blank=None, last_loss=1):
        steps = [{"train_loss": 1} | ({"val_acc": s} if s else blank or {}) for s in scores]
        return [*steps[:-1], steps[-1] | {"train_loss": last_loss}, {"test_acc": 0.5}]

    table = yielding(
        run(0, 0.6, 0, 0.7, 0),
        run(0, 0.6, 0, 0.7, 0, blank={"val_acc": None}),
        run(0, 0.6, 0, 0.7, 0, blank={"val_acc": NAN, "val_loss": NAN}),
        run(0, 0.6, 0, 0.7, 0, last_loss=NAN),
        run(0.5, 0.6, 0.7, 0.7, NAN),
    )
    assert table.runs()["score"].fillna(-1).tolist() == [0.7, 0.7, 0.7, -1, -1]
    assert table.runs()["test_score"].count() == 3
    assert hpsearch.read_table("cache", where={"epoch": 2}).runs()["score"].tolist() == [0.6] * 5
    assert "3 runs did not validate in their last epoch" in " ".join(table.notes)


def test_what_was_returned_is_stored_and_divergence_is_judged_on_reading():
    table = yielding(
        [{"val_acc": 0.9, "aux_loss": NAN, "norm": math.inf, "train_seconds": 70}],
        [{"val_acc": 0.1, "loss": NAN, "train_seconds": 30}],
        [{"val_acc": 0.8, "train_seconds": 5}, {"test_acc": 0.1, "test_loss": NAN}],
    )
    assert table.runs()["score"].fillna(-1).tolist() == [0.9, -1, 0.8]
    assert table.runs()["train_seconds"].tolist() == [70, 30, 5]
    assert table.runs()["test_score"].isna().all()
    assert lines()[0]["epochs"][0]["norm"] == "inf"
    assert lines()[1]["epochs"] == [{"val_acc": 0.1, "loss": None, "train_seconds": 30}]


@pytest.mark.parametrize(
    "last",
    [
        [{"test_accuracy": 0.7, "n_params": 10}],
        [{"test/accuracy": np.array([0.7]), "test_confusion": np.eye(2)}],
        [{"Test Accuracy": 0.7}, {"n_params": 10, "checkpoint": "best.pt"}],
    ],
)
def test_extras_beside_the_metrics_cost_nothing(last, capsys):
    epoch = {"val_accuracy": 0.8, "note": "fine", "per_class": np.ones(3)}
    table = yielding([epoch, epoch, *last])
    assert table.runs()[["epoch", "score", "test_score"]].values.tolist() == [[2, 0.8, 0.7]]
    assert "note, per_class" in capsys.readouterr().err


@pytest.mark.parametrize(
    "returned, message",
    [
        ({"val_accuracy": np.ones(3), "n_params": 4}, "val_accuracy as ndarray"),
        ({"result": "good"}, "result as str"),
        ({"val_loss": 1, "train_seconds": -1}, "train_seconds = -1"),
        (0.9, "not 0.9"),
    ],
)
def test_training_stops_at_the_first_run_with_nothing_usable(returned, message):
    def fit(params, seed):
        Path(f"started-{params['x']}").touch()
        return returned

    with pytest.raises(UserError, match=message):
        train(fit, range(20))
    # The worker has its next run before the first one's result is looked at.
    assert len(list(Path().glob("started-*"))) <= 2


@pytest.mark.parametrize(
    "option, message",
    [
        ("--set=X=1", "Did you mean 'x'"),
        ("--set=scales=2", "Did you mean 'scale'"),
        ("--set=x=0.5,0.6", "'x=[0.5,0.6]'"),
        ("--set=x=[a,b]", "one text"),
        ("--set=scale=0,5", "Give one value"),
        ("--seeds=1000000000", "limit is 1,000,000"),
    ],
)
def test_a_mistaken_option_trains_nothing(cli, option, message):
    write_study([1])
    assert message in cli(*TRAIN, option, code=2).err
    assert not Path("cache").exists()


@pytest.mark.parametrize(
    "grid", [dict.fromkeys("abcdefghi", range(10)), {"x": range(10**9)}, {"x": itertools.count()}]
)
def test_a_huge_study_is_refused_by_its_limit(grid):
    with pytest.raises(UserError, match=r"limit (is|of) 1,000,000"):
        hpsearch.train(print, grid)


@pytest.mark.parametrize("name", ["runs.jsonl", "manifest.json"])
@pytest.mark.parametrize("text", ['{"mine": 1}', "notes", '{"format_version": 1}\n', "[]"])
def test_a_users_own_file_in_the_out_folder_is_left_alone(cli, name, text):
    write_study([1])
    Path("cache").mkdir()
    Path("cache", name).write_text(text)
    assert name in cli(*TRAIN, code=2).err
    assert {path.name: path.read_text() for path in Path("cache").glob("[!.]*")} == {name: text}


def test_a_task_that_leaves_the_gpu_idle_is_recorded_on_the_processor(monkeypatch):
    def with_a_gpu(device):
        return choose_hardware("cpu") if device == "cpu" else Hardware("cuda", "Big GPU", ("0",))

    for module in (campaign, dispatch):
        monkeypatch.setattr(module, "choose_hardware", with_a_gpu)
    write_study([1])
    for values, device in ([1], "auto"), ([1, 2], "auto"), ([1, 2, 3], "cpu"):
        table = hpsearch.train("study.toml", out="cache", settings={"x": values}, device=device)
    assert {run["device"] for run in lines()} == {choose_hardware("cpu").model}
    assert "Big GPU" not in table.manifest.model_dump_json()


@pytest.mark.parametrize("error, active, used", [(0, 1, True), (0, 0, False), (3, 0, False)])
def test_any_librarys_use_of_a_gpu_is_learnt_from_the_driver(monkeypatch, error, active, used):
    def state(device, flags, answer):
        answer._obj.value = active
        return error

    driver = SimpleNamespace(cuDevicePrimaryCtxGetState=state)
    monkeypatch.setattr(gpu_use.ctypes, "CDLL", lambda name: driver)
    assert gpu_use.has_used_gpu("cuda") == used


@pytest.mark.slow
def test_kills_at_random_moments_lose_no_finished_run(cli):
    write_study(list(range(1, 401)))
    task = Path("task.py")
    task.write_text(task.read_text().replace("    yield", "    time.sleep(0.003)\n    yield"))
    rng, runs, saved = random.Random(0), Path("cache/runs.jsonl"), []
    for kill in range(6):
        process = subprocess.Popen([*HPSEARCH, *TRAIN, "--jobs=2"], stderr=subprocess.DEVNULL)
        try:
            if kill % 2:
                wait_until(lambda: len(recorded()) > len(saved))  # noqa: B023
            time.sleep(rng.uniform(0, 0.2 if kill % 2 else 1))
        finally:
            process.kill()
            process.wait()
        assert recorded()[: len(saved)] == saved
        saved = recorded()
    assert f"{len(saved)} of 400 runs are in" in cli(*TRAIN).err
    assert saved and recorded()[: len(saved)] == saved
    assert sorted(recorded()) == [(x, 0) for x in range(1, 401)]
    assert all(map(json.loads, runs.read_text().splitlines()))
