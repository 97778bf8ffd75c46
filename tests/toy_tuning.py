"""A study with epochs and made-up seconds, whose runs take no time."""

from pathlib import Path

import pandas as pd

import hpsearch

TASK = """
import math, os, signal, time
from pathlib import Path

def fit(params, seed):
    x, kind = params["x"], params["kind"]
    for epoch in range(1, params["epochs"] + 1):
        with open("log", "a") as log:
            log.write(f"{x} {kind} {epoch}\\n")
        if Path(f"raise-{x}").exists() and epoch == 2:
            raise RuntimeError("out of luck")
        if Path(f"die-{x}").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        error = (x - 5.2) ** 2 / 40 + len(kind) / 50 + params.get("decay", 0) + seed / 1000
        loss = math.nan if x == params["diverges"] and epoch > 2 else error + 1 / epoch
        scores = {"val_accuracy": 1 - error - math.sin(x * epoch) / 9 / epoch, "val_loss": loss}
        if epoch == params["unscored"]:
            scores = {}
        scores |= {"size": 10 * x, "n_params": 10 * x}
        yield scores | {"train_seconds": 0.1 * x + 0.7 * len(kind)}
    yield {"test_accuracy": 0.5 + x / 100, "test_seconds": 0}
"""
STUDY = """
task = "task.py:fit"
seeds = 2
[settings]
epochs = 4
diverges = -1
unscored = -1
[[grid]]
x = [1, 2, 3, 4, 5, 6, 7, 8]
kind = ["a", "bb"]
[[grid]]
kind = ["ccc"]
x = [3, 4, 5, 6, 7, 8]
decay = [0.01, 0.0]
"""


def write_toy(folder=Path()):
    (folder / "task.py").write_text(TASK)
    (folder / "study.toml").write_text(STUDY)


def tune(searcher, **options):
    options = {"out": "cache", "device": "cpu", "budget": 14} | options
    return hpsearch.tune("study.toml", searcher=searcher, **options)


def logged():
    return Path("log").read_text().splitlines()


def assert_as_replayed(tuned, table, searcher, seed=0, budget=14, **options):
    replayed = hpsearch.compare(
        table, [searcher], seeds=1, first_seed=seed, budget=budget, jobs=1, **options
    )
    assert list(tuned.trials) == list(replayed.trials)
    pd.testing.assert_frame_equal(tuned.trials, replayed.trials, check_dtype=False, rtol=1e-12)
    search = replayed.searches.iloc[0]
    assert tuned.score == search["val_score"]
    assert tuned.test_score == (None if pd.isna(search["test_score"]) else search["test_score"])
    assert tuned.best == table.values(search["configuration"])
