"""Whole commands: their seconds and the peak memory of their main process, and 2 jobs against 1."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import hpsearch

BASELINES = "--searchers=grid,grid-shuffled,random"
SPIN = (
    "def fit(params, seed):\n    sum(range(params['work']))\n    return {'val_loss': params['x']}\n"
)
SIX = """
from hpsearch.searchers.baselines import Random
def Draws(space, seed, stream=0):
    return Random(space, [seed, stream])
"""


def timed(*arguments, quiet=False):
    started = time.perf_counter()
    command = [sys.executable, "-m", "hpsearch", *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"hpsearch {' '.join(arguments)} failed")
    if not quiet:
        print(
            f"{seconds:7.2f} s {usage.ru_maxrss / 1024:6.0f} MB  {' '.join(arguments)}", flush=True
        )
    return seconds


def write_table(*shape):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.indices(shape).reshape(len(shape), -1).T / 2).add_prefix("p")
    for column in ("val_accuracy", "test_accuracy", "train_seconds"):
        frame[column] = rng.random(len(frame)).round(6)
    path = f"{len(frame)}.csv"
    frame.to_csv(path, index=False)
    return path


def write_study(runs, work):
    Path("spin.py").write_text(SPIN)
    text = f'task = "spin.py:fit"\n[settings]\nwork = {work}\n[grid]\nx = {list(range(runs))}\n'
    path = f"{runs}-runs.toml"
    Path(path).write_text(text)
    return path


def sizes():
    tables = ["imdb-lstm-small", write_table(5, 5, 6, 10), write_table(*[10] * 5)]
    timed("--help")
    for table in tables:
        timed("check", table)
        timed("compare", table, BASELINES)
    timed("replay", "imdb-lstm-small", "--searchers=random", "--seeds=10000", "--out=many")
    Path("six.py").write_text(SIX)
    six = ",".join(f"six.py:Draws:stream={stream}" for stream in range(6))
    timed("replay", tables[1], f"--searchers={six}", "--seeds=1000", "--out=six", quiet=True)
    timed("report", "six")
    timed("train", write_study(10_000, 0), "--device=cpu")
    timed("check", write_table(*[10] * 6))


def write_draws(count):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((count, 6))).add_prefix("lr")
    frame["val_loss"] = ((frame - 0.3) ** 2).sum(axis=1) + rng.normal(0, 0.01, count)
    frame["train_seconds"] = 1 + frame["lr0"]
    path = f"{count}-draws.csv"
    frame.to_csv(path, index=False)
    return path


def called(name, function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    print(f"{time.perf_counter() - started:7.2f} s {'':9}  {name}", flush=True)
    return result


def summing(data):
    return lambda params, seed: {"val_loss": float(data[0]) + params["x"]}


def wide():
    """Time each feature at one size and at ten times that."""
    quick = ["--searchers=random", "--budget=50"]
    for count in (300, 3000):
        timed("compare", write_draws(count), "--sampled", *quick)
    for count in (3, 30):
        parts = pd.read_csv(write_table(10, 10, 10))
        pd.concat(parts.assign(dataset=n) for n in range(count)).to_csv("sets.csv", index=False)
        timed("replay", "sets.csv", "--per=dataset", *quick, f"--out={count}-tables")
        timed("report", f"{count}-tables")
    hpsearch.compare("imdb-lstm-small", "random", seeds=2).plot()
    for shape in ((6, 10, 10, 10), (6, 10, 10, 10, 10)):
        table = hpsearch.read_table(write_table(*shape))
        result = called(f"compare on {table.name}", hpsearch.compare, table, "random", workers=4)
        called("plot", result.plot, "rank-by-time")
    for megabytes in (100, 1000):
        fit = summing(np.ones(megabytes * 2**17))
        options = {"out": f"{megabytes}", "device": "cpu"}
        hpsearch.train(fit, {"x": [1]}, **options)
        called(
            f"resume with {megabytes} MB held by fit", hpsearch.train, fit, {"x": [1]}, **options
        )


def jobs():
    study = write_study(24, 150_000_000)
    commands = {
        "train": ["train", study, "--device=cpu"],
        "replay": ["replay", "imdb-lstm-small", "--searchers=skopt-gp-lcb", "--seeds=20"],
    }
    for name, command in commands.items():
        one, two = (timed(*command, f"--jobs={count}", f"--out={name}{count}") for count in (1, 2))
        print(f"{name}: 2 jobs are {one / two:.2f}x as fast as 1")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["sizes", "wide", "jobs"])
    what = parser.parse_args().what
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        {"sizes": sizes, "wide": wide, "jobs": jobs}[what]()
