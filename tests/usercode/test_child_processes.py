"""A user's code can start processes as it does under plain Python, and leaves none behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from programs import run_notebook, run_script
from samples import CATEGORICAL, HPSEARCH, grid_frame, wait_until
from toy_study import TRAIN, write_study

import hpsearch
from hpsearch.workers import processes

pytestmark = pytest.mark.slow

POOLS = """
import dataclasses, multiprocessing, subprocess, sys
from concurrent.futures import ProcessPoolExecutor
import joblib

SKIP, FACTOR = sentinel("SKIP"), 1

@dataclasses.dataclass
class Box:
    value: object

def set_factor(factor):
    global FACTOR
    FACTOR = factor

def scale(box):
    return box if box.value is SKIP else Box(box.value * FACTOR)

def scale_plainly(value):
    return value * FACTOR

def report(queue):
    queue.put(Box(1))

def use_processes():
    for method in (None, "fork", "forkserver", "spawn"):
        context = multiprocessing.get_context(method)
        with context.Pool(1, set_factor, [2]) as pool:
            assert pool.map(scale, [Box(3), Box(SKIP)]) == [Box(6), Box(SKIP)], method
    queue = multiprocessing.Queue()
    multiprocessing.Process(target=report, args=[queue]).start()
    assert queue.get(timeout=60) == Box(1)
    with ProcessPoolExecutor(1, initializer=set_factor, initargs=[4]) as pool:
        assert pool.submit(scale, Box(1)).result() == Box(4)
    set_factor(5)
    assert joblib.Parallel(2)([joblib.delayed(scale_plainly)(1)]) == [5]
    return int(subprocess.check_output([sys.executable, "-Sc", "print(7)"]))

def fit(params, seed):
    return {"val_loss": use_processes()}
"""
CALL = """
import hpsearch
print("scores", hpsearch.train(fit, {"x": [1]}, device="cpu").runs()["score"].tolist())
"""


def scores(task, **options):
    table = hpsearch.train(task, {"x": [1, 2]}, out="cache", device="cpu", **options)
    return table.runs()["score"].tolist()


def test_a_task_file_starts_processes_in_every_way():
    Path("task.py").write_text(POOLS)
    assert scores("task.py:fit") == [7, 7]


@pytest.mark.parametrize("run", [run_script, run_notebook])
def test_a_script_or_notebook_starts_processes_in_every_way(run):
    assert "scores [7.0]" in run(POOLS + CALL)


LOADER = """
import os
from torch.utils.data import DataLoader, Dataset

with open("imports.log", "a") as log:
    print(os.getpid(), file=log)

class Squares(Dataset):
    def __len__(self): return 4
    def __getitem__(self, index): return index**2

def fit(params, seed):
    for epoch in range(3):
        yield {"val_loss": sum(batch.sum() for batch in DataLoader(Squares(), 2, num_workers=1))}
"""


def test_a_data_loaders_workers_do_not_import_the_task_for_each_epoch():
    Path("task.py").write_text(LOADER)
    assert scores("task.py:fit") == [14, 14]
    if sys.platform == "linux":
        # To check it, in the worker, and in the fork server.
        assert len(Path("imports.log").read_text().split()) == 3


def test_a_scripts_choice_of_start_method_holds_in_fit():
    source = """
import multiprocessing
multiprocessing.set_start_method("fork")
def fit(params, seed): return {"val_loss": int(multiprocessing.get_start_method() == "fork")}
"""
    assert "scores [1.0]" in run_script(source + CALL)


SEARCHER = """
from hpsearch.searchers.baselines import Random

def Pooled(space, seed):
    with ProcessPoolExecutor(1) as pool:
        assert pool.submit(scale, Box(SKIP)).result() == Box(SKIP)
    return Random(space, seed)
"""


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_searchers_file_starts_processes(jobs):
    Path("mine.py").write_text(POOLS + SEARCHER)
    frame = grid_frame(CATEGORICAL)
    result = hpsearch.compare(frame, "mine.py:Pooled", seeds=2, budget=3, jobs=jobs)
    assert len(result.trials.query("searcher == 'mine.py:Pooled'")) == 6


LEAVES_CHILDREN = """
import multiprocessing, os, signal, subprocess, time
from pathlib import Path

def fit(params, seed):
    pids = [subprocess.Popen(["sleep", "600"]).pid]
    pids.append(int(subprocess.check_output("sleep 600 >&- & echo $!", shell=True)))
    for method in ("fork", "forkserver"):
        child = multiprocessing.get_context(method).Process(target=time.sleep, args=[600])
        child.start()
        pids.append(child.pid)
    if Path("hang").exists():
        pids.append(subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
    Path("pids").write_text(" ".join(map(str, pids)))
    if Path("die").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    while Path("hang").exists():
        time.sleep(0.05)
    return {"val_loss": 1}
"""


def children_left():
    command = ["ps", "-o", "stat=", "-p", Path("pids").read_text().replace(" ", ",")]
    states = subprocess.run(command, capture_output=True, text=True).stdout.split()
    return [state for state in states if not state.startswith("Z")]


@pytest.fixture
def leaves_children(in_empty_folder):
    write_study([1])
    Path("task.py").write_text(LEAVES_CHILDREN)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_child_outlives_a_stopped_train(leaves_children, ending):
    Path("hang").touch()
    process = subprocess.Popen(
        [*HPSEARCH, *TRAIN], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        wait_until(lambda: Path("pids").exists() and Path("pids").read_text())
        assert len(children_left()) == 5
        os.kill(process.pid, ending)
        process.wait(timeout=60)
        wait_until(lambda: not children_left())
    finally:
        process.kill()
        Path("hang").unlink()


def test_no_child_outlives_a_worker_that_dies(leaves_children, cli):
    Path("die").touch()
    assert "worker process died" in cli(*TRAIN, code=2).err
    wait_until(lambda: not children_left())


def test_train_ends_although_fit_has_left_children_running(leaves_children, cli, monkeypatch):
    monkeypatch.setattr(processes, "_SECONDS_TO_EXIT", 0.5)
    cli(*TRAIN)
    wait_until(lambda: not children_left())
