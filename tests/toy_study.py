"""A study whose runs take no time, and hang, raise or die when a file tells them to."""

from pathlib import Path

from hpsearch.table import cache

TASK = """
import os, signal, time
from pathlib import Path

def fit(params, seed):
    x = params["x"]
    with open("started", "a") as log:
        log.write(f"{x} {seed} {os.getpid()}\\n")
    while Path(f"hang-{x}").exists():
        time.sleep(0.05)
    if Path(f"raise-{x}").exists():
        raise RuntimeError("out of luck")
    if Path(f"die-{x}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    yield {"val_loss": 9}
    yield {"val_loss": x * params["scale"] + seed if x else float("nan")}
    yield {"test_loss": x + 0.5}
"""
TRAIN = ["train", "study.toml", "--out", "cache", "--device", "cpu"]


def write_study(values, seeds=1):
    text = f'task = "task.py:fit"\nseeds = {seeds}\n[settings]\nscale = 1\n[grid]\nx = {values}\n'
    Path("study.toml").write_text(text)
    Path("task.py").write_text(TASK)


def started():
    return [
        tuple(int(float(n)) for n in line.split())
        for line in Path("started").read_text().splitlines()
    ]


def recorded():
    return [(run["params"]["x"], run["seed"]) for run in cache.read_runs(Path("cache"))[0]]
