"""A real dask scheduler and worker processes, on this machine."""

import os
import signal
import subprocess
from pathlib import Path

import distributed
import pandas as pd
import pytest
from samples import CATEGORICAL, HPSEARCH, grid_frame, wait_until, without_measured_time
from toy_study import TRAIN, recorded, started, write_study
from toy_tuning import tune, write_toy

import hpsearch

pytestmark = pytest.mark.slow


@pytest.fixture
def client(in_empty_folder):
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options["worker_dashboard_address"] = None
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as connection,
    ):
        yield connection


def start(client, *arguments):
    command = [*HPSEARCH, *arguments, "--scheduler", client.scheduler.address]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def parent_of(pid):
    return int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(pid)]))


def test_training_gives_the_same_cache_and_needs_no_shared_disk(client):
    Path("here").mkdir()
    os.chdir("here")
    write_study([0, 1, 2, 3], seeds=2)
    remote = hpsearch.train("study.toml", out="remote", scheduler=client, device="cpu")
    # The workers ran in another folder, and wrote nothing there but the task's own log.
    assert sorted(path.name for path in Path("..").iterdir()) == ["here", "started"]
    local = hpsearch.train("study.toml", out="local", jobs=2, device="cpu")
    pd.testing.assert_frame_equal(remote.metrics, local.metrics)
    named = {"study": {"arguments"}}
    assert remote.manifest.model_dump(exclude=named) == local.manifest.model_dump(exclude=named)
    assert (
        "127.0.0.1" not in remote.manifest.model_dump_json() + Path("remote/runs.jsonl").read_text()
    )


def test_training_outlives_a_killed_worker_and_a_killed_coordinator(client, cli):
    write_study(list(range(6)))
    Path("hang-2").touch()
    first = start(client, *TRAIN)
    try:
        wait_until(lambda: len(recorded()) == 5 and len(started()) == 6)
        os.kill(parent_of(next(pid for x, _, pid in started() if x == 2)), signal.SIGKILL)
        assert "1 of 6 runs did not finish" in first.communicate(timeout=60)[1]

        write_study(list(range(8)))
        client.wait_for_workers(2)
        second = start(client, *TRAIN)
        try:
            wait_until(lambda: len(recorded()) == 7 and [x for x, *_ in started()].count(2) == 2)
        finally:
            second.kill()
            second.wait()
    finally:
        first.kill()
        Path("hang-2").unlink()
    assert "7 of 8 runs are in" in cli(*TRAIN, "--scheduler", client.scheduler.address).err
    assert sorted(recorded()) == [(x, 0) for x in range(8)]


STARTS_A_POOL = """
import multiprocessing

def double(x): return 2 * x

def fit(params, seed):
    with multiprocessing.Pool(1) as pool:
        return {"val_loss": pool.apply(double, [params["x"]])}
"""


def test_a_file_or_a_notebooks_function_starts_processes_on_a_worker(client):
    Path("pooled.py").write_text(STARTS_A_POOL)
    cell = {"__name__": "__main__"}
    exec(STARTS_A_POOL, cell)
    for out, task in {"file": "pooled.py:fit", "cell": cell["fit"]}.items():
        table = hpsearch.train(task, {"x": [3]}, out=out, scheduler=client, device="cpu")
        assert table.runs()["score"].tolist() == [6]


KILLS_A_WORKER_ONCE = """
import os, signal
from pathlib import Path
from hpsearch.searchers.baselines import Random

def Fatal(space, seed):
    if seed == 2 and Path("armed").exists():
        Path("armed").unlink()
        os.kill(os.getppid(), signal.SIGKILL)
    return Random(space, seed)
"""


def test_a_replay_gives_the_same_results_even_if_a_worker_is_killed(client):
    frame = grid_frame(CATEGORICAL, failed=2)
    Path("fatal.py").write_text(KILLS_A_WORKER_ONCE)
    searchers = "grid,random,optuna-tpe,hyperopt-atpe,fatal.py:Fatal"
    local = hpsearch.compare(frame, searchers, seeds=4, budget=11, jobs=1)
    Path("armed").touch()
    remote = hpsearch.compare(frame, searchers, seeds=4, budget=11, scheduler=client)
    assert not Path("armed").exists()
    pd.testing.assert_frame_equal(remote.trials, local.trials)
    pd.testing.assert_frame_equal(*(without_measured_time(r.summary) for r in (remote, local)))


def test_an_address_that_is_no_scheduler_gets_a_message(cli):
    write_study([1])
    assert "no dask scheduler" in cli(*TRAIN, "--scheduler=nonsense://127.0.0.1:1", code=2).err


def test_a_tuning_prunes_on_the_clusters_workers(client):
    write_toy()
    tuned = tune("optuna-random:pruner=median:pruner.n_startup_trials=2", scheduler=client)
    assert {"complete", "pruned"} == set(tuned.trials["state"])
    assert (tuned.trials["started_seconds"] == 0).sum() == 2
    assert len(recorded()) == tuned.trained < tuned.trials["configuration"].nunique()
