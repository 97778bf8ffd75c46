"""Runs that fail, commands that are killed, and several workers."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from samples import HPSEARCH, ROOT, is_running, scripted, wait_until
from toy_tuning import logged, tune, write_toy

import hpsearch

TIMES = "_seconds$|^clock$"


@pytest.fixture(autouse=True)
def study(in_empty_folder):
    write_toy()


def lines_in(folder):
    path = Path(folder, "runs.jsonl")
    return path.read_text().count("\n") if path.exists() else 0


def kill_after(runs, *arguments):
    with subprocess.Popen([*HPSEARCH, *arguments], stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: lines_in("cache") >= runs)
        process.kill()
    assert process.returncode < 0


def test_a_failed_run_is_told_as_the_worst_so_far_and_stays_failed(capsys):
    Path("raise-1").touch()
    Path("die-6").touch()
    heard = []
    searcher = scripted(*((x - 1, 0, 0) for x in (1, 4, 2, 5, 6, 3, 1)), log=heard)
    tuned = tune(searcher, settings={"diverges": 3})
    states = ["failed", "complete", "complete", "complete", "failed", "failed", "failed"]
    assert tuned.trials["state"].tolist() == states
    _, first, worst, best, *_ = tuned.trials["score"]
    told = [entry[-1] for entry in heard if entry[0] == "complete"][-7:]
    assert told == [first, first, worst, best, worst, worst, worst] and worst < first < best
    assert tuned.best == {"x": 5, "kind": "a"} and tuned.trained == 4
    errors = capsys.readouterr().err
    assert "out of luck" in errors and "worker process died" in errors

    Path("raise-1").unlink()
    Path("die-6").unlink()
    pd.testing.assert_frame_equal(tune(searcher, settings={"diverges": 3}).trials, tuned.trials)
    Path(errors.split("delete ")[-1].strip()).unlink()
    assert tune(searcher, settings={"diverges": 3}).trained == 2


@pytest.mark.slow
def test_a_task_that_always_raises_ends_the_tuning_early(cli):
    for x in range(1, 9):
        Path(f"raise-{x}").touch()
    ran = cli("tune", "study.toml", "--searcher=grid", "--budget=28", "--device=cpu", code=2)
    assert "None of the first 10 runs has finished" in ran.err


@pytest.mark.slow
def test_a_real_models_tuning_that_is_killed_twice_ends_as_one_that_was_not(cli):
    for name in ("boosting.py", "boosting.toml"):
        shutil.copy(ROOT / "examples" / name, name)
    command = "tune", "boosting.toml", "--searcher=optuna-tpe", "--budget=24", "--device=cpu"
    kill_after(5, *command, "--out=cache")
    kill_after(13, *command, "--out=cache")
    kept = lines_in("cache")
    options = {"searcher": "optuna-tpe", "budget": 24, "device": "cpu"}
    resumed = hpsearch.tune("boosting.toml", out="cache", **options)
    whole = hpsearch.tune("boosting.toml", out="whole", **options)
    assert 0 < resumed.trained == whole.trained - kept
    assert (resumed.best, resumed.score) == (whole.best, whole.score)
    assert resumed.test_score == whole.test_score
    untimed = whole.trials.columns.drop(whole.trials.filter(regex=TIMES).columns)
    pd.testing.assert_frame_equal(resumed.trials[untimed], whole.trials[untimed])


RACING = """
import os, random, time

def fit(params, seed):
    for epoch in range(1, 4):
        time.sleep(random.SystemRandom().uniform(0, 0.04))
        yield {"val_loss": abs(params["x"] - 0.3) + abs(params["y"] - 0.6) + 1 / epoch}
"""
RECORDING = """
from hpsearch.searchers.optuna import OptunaTpe

class Recording(OptunaTpe):
    def __init__(self, space, seed, **options):
        super().__init__(space, seed, pruner="median", n_startup_trials=3)
        self.log = open("asked", "w", buffering=1)

    def ask(self):
        point = super().ask()
        print(point, file=self.log)
        return point
"""


@pytest.mark.slow
def test_several_workers_go_on_in_the_order_that_their_results_had(cli):
    Path("task.py").write_text(RACING)
    Path("mine.py").write_text(RECORDING)
    ranges = "x = { range = [0.0, 1.0] }\ny = { range = [0.0, 1.0] }\n"
    Path("study.toml").write_text(f'task = "task.py:fit"\n[space]\n{ranges}')
    command = ["tune", "study.toml", "--out=cache", "--searcher=mine.py:Recording", "--jobs=3"]
    command += ["--budget=40", "--device=cpu"]
    kill_after(12, *command)
    before = Path("asked").read_text().splitlines()
    first = cli(*command).out.splitlines()
    after = Path("asked").read_text().splitlines()
    assert 12 <= len(before) < len(after) and after[: len(before)] == before
    again = cli(*command).out.splitlines()
    assert Path("asked").read_text().splitlines() == after
    assert again[:2] == first[:2] and "pruned" in again[2] and again[2].endswith(": 0")


SCRIPT = """
import json, os, sys, time
x = int(sys.argv[1])
with open("log", "a") as log:
    print(os.getpid(), file=log)
for epoch in range(3):
    print(json.dumps({"val_loss": x - epoch / 10}))
    time.sleep(600 if x > 5 else 0)
"""


def test_a_pruner_ends_a_commands_process():
    Path("train.py").write_text(SCRIPT)
    command = json.dumps(f"{sys.executable} train.py {{x}}")
    Path("study.toml").write_text(f"command = {command}\n[grid]\nx = [1, 2, 7, 8]\n")

    class Searcher(scripted(0, 2, 3, 1, prune_below=[0] * 4)):
        def should_prune(self, point, epoch, score):
            if point == [1]:
                assert not any(is_running(pid) for pid in logged()[:-1])
            return score > 5

    tuned = tune(Searcher)
    assert tuned.trials["state"].tolist() == ["complete", "pruned", "pruned", "complete"]
    assert tuned.trials["trials_spent"].tolist() == pytest.approx([1, 4 / 3, 5 / 3, 8 / 3])


def test_a_run_stops_once_it_is_past_a_time_budget_and_a_larger_one_goes_on():
    long = {"epochs": 50}
    tuned = tune("grid", budget="100s", settings=long)
    assert len(tuned.trials) == 1 and tuned.train_seconds == pytest.approx(40)
    assert logged()[-1] == "1 bb 41"
    assert len(tune("grid", budget="2min", settings=long).trials) == 2
