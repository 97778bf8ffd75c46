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
from hpsearch.readers import catalogue

BASELINES = "--searchers=grid,grid-shuffled,random"
SPIN = (
    "def fit(params, seed):\n    sum(range(params['work']))\n    return {'val_loss': params['x']}\n"
)
ECHO = """import sys; print('{"val_loss": %s}' % sys.argv[1])"""


def timed(*arguments, quiet=False, checkout=None):
    started = time.perf_counter()
    command = [sys.executable, "-m", "hpsearch", *arguments]
    variables = os.environ | ({"PYTHONPATH": str(checkout)} if checkout else {})
    output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=variables, **output)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"hpsearch {' '.join(arguments)} failed")
    if not quiet:
        print(
            f"{seconds:7.2f} s {usage.ru_maxrss / 1024:6.0f} MB  {' '.join(arguments)}", flush=True
        )
    return seconds


def write_table(*shape, outcomes=()):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.indices(shape).reshape(len(shape), -1).T / 2).add_prefix("p")
    for column in ("val_accuracy", "test_accuracy", "train_seconds", *outcomes):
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


def write_suite(count):
    parts = pd.read_csv(write_table(10, 10, 10))
    path = f"{count}-sets.csv"
    pd.concat(parts.assign(dataset=n) for n in range(count)).to_csv(path, index=False)
    return path


def usual(*checkouts):
    """Time the commonest commands, in turns with any other checkouts of hpsearch."""
    suite = ["replay", write_suite(30), "--per=dataset", "--searchers=random", "--budget=50"]
    commands = [
        ["compare", "imdb-lstm-small", BASELINES],
        ["replay", "imdb-lstm-small", "--searchers=random", "--seeds=10000"],
        suite,
        ["report"],
        ["compare"],
        ["compare", "--budget=96", "--encoding=categorical"],
    ]
    for number, command in enumerate(commands):
        for turn, checkout in enumerate([None, *checkouts]):
            # `report` opens what the command before it wrote.
            out = f"{number - 1}-{turn}" if command == ["report"] else f"--out={number}-{turn}"
            timed(*command, out, checkout=checkout)


def sizes():
    timed("--help")
    for shape in ((5, 5, 6, 10), [10] * 5):
        timed("compare", write_table(*shape), BASELINES)
    for shape in ([10] * 5, [10] * 6):
        timed("check", write_table(*shape))
    timed("train", write_study(10_000, 0), "--device=cpu")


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


def write_command_study(runs):
    Path("echo.py").write_text(ECHO)
    path = f"{runs}-commands.toml"
    command = f"{sys.executable} echo.py {{x}}"
    Path(path).write_text(f'command = "{command}"\n[grid]\nx = {list(range(runs))}\n')
    return path


def aims():
    """Time a limit and a trade-off at one size and at ten times that."""
    for shape in ((5, 10, 10, 10), (5, 10, 10, 10, 10)):
        path = write_table(*shape, outcomes=["latency_ms"])
        timed("compare", path, BASELINES, "--limit=latency_ms<=0.2")
        timed("compare", path, BASELINES, "--trade-off=latency_ms")
        table = hpsearch.read_table(path)
        for aim in ({}, {"limits": ["latency_ms<=0.2"]}, {"trade_off": "latency_ms"}):
            called(f"verdict on {table.name} with {aim}", verdict, table, **aim)


def verdict(table, **options):
    return repr(hpsearch.compare(table, "random", **options))


def training():
    """Time a command as the task, and the check on resuming, at two sizes."""
    for runs in (30, 300):
        study = write_command_study(runs)
        for _ in ("train", "resume"):
            timed("train", study, "--device=cpu")
        called(f"resume {study}", hpsearch.train, study, device="cpu")
    for megabytes in (100, 1000):
        fit = summing(np.ones(megabytes * 2**17))
        options = {"out": f"{megabytes}", "device": "cpu"}
        hpsearch.train(fit, {"x": [1]}, **options)
        called(f"resume with {megabytes} MB in fit", hpsearch.train, fit, {"x": [1, 2]}, **options)


def suites():
    """Time sampled tables at two sizes, and the public suites, whose files are downloaded."""
    for count in (300, 3000):
        timed("compare", write_draws(count), "--sampled", "--searchers=random", "--budget=50")
    for name in ("nmt-lora", "nmt", "nasbench-graph", "taskset-imdb"):
        table = catalogue.suites()[name][0]
        called(f"read {table}", hpsearch.read_table, table)
        timed("compare", table, "--searchers=random")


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
    parts = {part.__name__: part for part in (usual, sizes, aims, training, suites, jobs)}
    parser.add_argument("what", choices=parts)
    parser.add_argument("checkouts", nargs="*", type=Path, help="to time `usual` beside")
    given = parser.parse_args()
    checkouts = [checkout.resolve() for checkout in given.checkouts]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        parts[given.what](*checkouts)
