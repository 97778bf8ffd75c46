"""What `fit` does on its first call in a process is no part of any run's time."""

import json
import subprocess
from pathlib import Path

import pytest
from samples import HPSEARCH, wait_until

import hpsearch

TASK = """
import os, time
from pathlib import Path
calls = 0

def fit(params, seed):
    global calls
    calls += 1
    with open("calls", "a") as log:
        log.write(".")
    while calls == 3 and Path("hang").exists():
        time.sleep(0.05)
    start_up = params["start_up"] if calls == 1 else 0
    yield {"val_loss": params["x"], "train_seconds": start_up + 1}
    yield {"val_loss": params["x"], "train_seconds": 2}
"""
TRAIN = ["train", "study.toml", "--out=cache", "--device=cpu"]


@pytest.fixture(autouse=True)
def study(in_empty_folder):
    Path("task.py").write_text(TASK)
    Path("study.toml").write_text(
        'task = "task.py:fit"\n[settings]\nstart_up = 40\n[grid]\nx = [1, 2]'
    )


def seconds():
    return sorted(hpsearch.read_table("cache").runs()["train_seconds"])


@pytest.mark.parametrize("jobs, values", [(1, [1]), (1, [1, 2, 3]), (2, [1, 2]), (2, [1, 2, 3, 4])])
def test_each_workers_first_run_is_timed_again(cli, jobs, values):
    cli(*TRAIN, f"--jobs={jobs}", f"--set=x={values}")
    assert seconds() == [3] * len(values)
    assert len(Path("calls").read_text()) == len(values) + jobs
    lines = Path("cache/runs.jsonl").read_text().splitlines()
    assert [sorted(json.loads(line)) for line in lines] == [
        ["device", "epochs", "jobs", "params", "seed"]
    ] * len(values)


def test_a_first_run_of_over_a_minute_is_not_repeated(cli):
    cli(*TRAIN, "--set=start_up=60")
    assert seconds() == [3, 63] and Path("calls").read_text() == ".."


@pytest.mark.slow
def test_a_kill_before_the_new_timing_loses_no_run_and_the_next_train_makes_it(cli):
    Path("hang").touch()
    with subprocess.Popen([*HPSEARCH, *TRAIN], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: Path("calls").exists() and Path("calls").read_text() == "...")
        finally:
            process.kill()
    Path("hang").unlink()
    assert seconds() == [3, 43] and "a worker's start-up" in cli("check", "cache").out
    assert "2 of 2 runs" in cli(*TRAIN).err
    assert seconds() == [3, 3]


def test_a_run_that_fails_the_second_time_keeps_its_first():
    def fit(params, seed):
        Path(f"run-{params['x']}").mkdir()
        return {"val_loss": params["x"]}

    assert len(hpsearch.train(fit, {"x": [1, 2]}, device="cpu").runs()) == 2
