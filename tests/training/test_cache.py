"""`train` and the promises of a cache, with a task that takes no time."""

import getpass
import json
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import HPSEARCH, ROOT, is_running, wait_until, words
from toy_study import TASK, TRAIN, recorded, started, write_study

import hpsearch
from hpsearch.table import cache


@pytest.fixture(autouse=True)
def study(in_empty_folder):
    write_study([0, 1, 2, 3])


def test_only_what_is_missing_is_trained(cli):
    cli(*TRAIN)
    assert len(started()) == 4 + 1  # The worker's first run is timed again.
    cli(*TRAIN)
    assert len(started()) == 5 + 1  # One run is trained again, as a check.
    write_study([0, 1, 2, 3, 4], seeds=2)
    cli(*TRAIN, "--jobs=2")
    assert len(started()) == 6 + 1 + 6 + 2
    assert sorted(recorded()) == [(x, seed) for x in range(5) for seed in (0, 1)]

    frame = hpsearch.read_table("cache").to_frame()
    assert frame["val_loss"].fillna(-1).tolist() == [-1, -1, 1, 2, 2, 3, 3, 4, 4, 5]
    assert (frame[["train_seconds", "test_seconds"]] > 0).all(axis=None)
    cli(*TRAIN, "--set", "x=[1,2]")
    assert "6 recorded runs lie outside" in cli("check", "cache").out
    assert len(recorded()) == 10


def test_other_settings_code_or_devices_are_refused_by_name(cli):
    cli(*TRAIN, "--set=x=1")
    before = Path("cache/manifest.json").read_text()
    assert "scale was 1 and is now 2" in cli(*TRAIN, "--set=scale=2", code=2).err
    Path("task.py").write_text(TASK + "changed = True")
    assert "--allow-changed-code" in cli(*TRAIN, code=2).err

    runs = Path("cache/runs.jsonl")
    runs.write_text(json.dumps(json.loads(runs.read_text()) | {"device": "Abacus"}) + "\n")
    assert "trained on Abacus" in cli(*TRAIN, "--allow-changed-code", code=2).err
    assert Path("cache/manifest.json").read_text() == before
    cli(*TRAIN, "--allow-changed-code", "--allow-other-device")
    notes = words(hpsearch.compare("cache", ["grid"], seeds=1))
    assert "different devices" in notes and "Abacus" in notes and "code was changed" in notes


def test_a_cache_names_no_path_user_or_host_but_notices_other_data(cli, tmp_path):
    data = tmp_path / "data.txt"
    data.write_text("one")
    cli(*TRAIN, "--set=x=1", f"--set=data={data}")
    text = Path("cache/manifest.json").read_text() + Path("cache/runs.jsonl").read_text()
    for private in (str(tmp_path), f'"{getpass.getuser()}"', f'"{socket.gethostname()}"'):
        assert private not in text
    data.write_text("two")
    assert "the setting data names" in cli(*TRAIN, f"--set=data={data}", code=2).err


def test_an_exception_or_a_dead_worker_is_not_data(cli):
    Path("raise-1").touch()
    Path("die-2").touch()
    ran = cli(*TRAIN, "--jobs=2", code=2)
    assert (
        "out of luck" in ran.err and "worker process died" in ran.err and "2 of 4 runs" in ran.err
    )
    assert sorted(recorded()) == [(0, 0), (3, 0)]
    assert "--partial" in cli("replay", "cache", "--searchers=grid", code=2).err
    cli("replay", "cache", "--searchers=grid", "--partial")

    Path("raise-1").unlink()
    Path("die-2").unlink()
    assert "2 of 4 runs are in" in cli(*TRAIN).err
    assert sorted(recorded()) == [(x, 0) for x in range(4)]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.slow
def test_a_killed_train_resumes_with_nothing_lost_or_repeated(cli, ending):
    Path("hang-2").touch()
    process = subprocess.Popen(
        [*HPSEARCH, *TRAIN, "--jobs=2"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_until(lambda: len(recorded()) == 3 and len(started()) == 4)
        assert "Another `train` or `tune` is writing" in cli(*TRAIN, code=2).err
        os.kill(process.pid, ending)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
        wait_until(lambda: not any(is_running(pid) for *_, pid in started()))
    finally:
        process.kill()
        Path("hang-2").unlink()
    assert "3 of 4 runs are in" in cli(*TRAIN).err
    assert sorted(recorded()) == [(x, 0) for x in range(4)]


def test_a_train_cut_off_by_a_full_disk_resumes(cli):
    write_study(list(range(20)))
    full = subprocess.run(
        [*HPSEARCH, *TRAIN],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    saved = recorded()
    assert full.returncode == 2
    assert f"Its {len(saved)} finished runs are safe" in full.stderr
    assert 0 < len(saved) < 20
    assert f"{len(saved)} of 20 runs are in" in cli(*TRAIN).err
    assert sorted(recorded()) == [(x, 0) for x in range(20)]


@given(st.lists(st.text(), min_size=1, max_size=4), st.data())
def test_a_file_cut_at_any_byte_keeps_its_whole_runs_and_takes_more(values, data):
    runs = [{"params": {"x": value}, "seed": 0, "epochs": []} for value in values]
    folder = Path(tempfile.mkdtemp(dir="."))
    with cache.open_cache(folder) as writer:
        shutil.copy(ROOT / "cache/imdb-lstm-small/manifest.json", folder)
        for run in runs:
            writer.append(run)
    whole = (folder / "runs.jsonl").read_bytes()
    ends = [index for index, byte in enumerate(whole) if byte == ord("\n")]
    size = data.draw(st.integers(0, len(whole)) | st.sampled_from(ends))
    (folder / "runs.jsonl").write_bytes(whole[:size])

    with cache.open_cache(folder) as writer:
        assert writer.runs == runs[: sum(end <= size for end in ends)]
        for run in runs[len(writer.runs) :]:
            writer.append(run)
        writer.append(runs[0])
    assert (folder / "runs.jsonl").read_bytes() == whole + whole[: ends[0] + 1]


def test_a_damaged_or_newer_cache_is_refused_and_left_alone(cli):
    cli(*TRAIN)
    runs, manifest = Path("cache/runs.jsonl"), Path("cache/manifest.json")
    damaged = "oops\n" + runs.read_text()
    runs.write_text(damaged)
    assert "Line 1" in cli(*TRAIN, code=2).err
    assert runs.read_text() == damaged
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    assert "Upgrade hpsearch" in cli("check", "cache", code=2).err


def test_the_runner_times_epochs_and_the_test_apart():
    def fit(params, seed):
        time.sleep(0.2)
        yield {"val_acc": 0.7 + params.get("beta", 0), "method": 1}
        yield {"val_acc": 0.6}
        time.sleep(0.1)
        yield {"test_acc": 0.5}
        yield {"at_epoch": 1, "test_acc": 0.65}

    blocks = [{"method": ["adam"]}, {"method": ["sgd"], "beta": [0.1, 0.2]}]
    table = hpsearch.train(fit, blocks, out="mine", device="cpu")
    epochs = table.to_frame(epochs=True)
    assert epochs["method"].tolist() == ["adam"] * 2 + ["sgd"] * 4
    assert epochs["test_acc"].tolist() == [0.65, 0.5] * 3
    assert (epochs["train_seconds"][::2] >= 0.2).all()
    assert (epochs["test_seconds"][1::2] >= 0.1).all() and epochs["test_seconds"][::2].isna().all()
    assert table.space.size == 3
    assert table.values(table.best("best")[0]) == {"method": "sgd", "beta": 0.2}


def test_a_run_whose_loss_is_nan_has_no_score_and_keeps_its_time():
    def fit(params, seed):
        return {"val_acc": 0.5, "train_loss": float(params["loss_value"]), "val_loss": None}

    runs = hpsearch.train(fit, {"loss_value": ["0.1", "nan"]}, device="cpu").runs()
    assert runs["score"].fillna(-1).tolist() == [0.5, -1]
    assert (runs["train_seconds"] > 0).all()


@pytest.mark.parametrize(
    "text, message",
    [
        ("task = ", "not valid TOML"),
        ('task = "sentiment"', "[grid]"),
        ('task = "sentiment"\nseed = 2\n[grid]\nlr = [1]', "Did you mean 'seeds'"),
        ('task = "sentimnet"\n[grid]\nlr = [1]', "Did you mean 'sentiment'"),
        ('task = "task.py:fitt"\n[grid]\nlr = [1]', "Did you mean 'fit'"),
        ('task = "task.py:fit"\n[grid]\nlr = 1', "list of values for lr"),
        ('task = "task.py:fit"\n[grid]\nlr = []', "list of values for lr"),
        ('task = "task.py:fit"\n[grid]\nseed = [1]', "seed cannot name a parameter"),
        (
            'task = "task.py:fit"\n[settings]\nx = 1\n[grid]\nx = [1]',
            "both the settings and the grid",
        ),
    ],
)
def test_a_mistake_in_a_study_is_named(cli, text, message):
    Path("study.toml").write_text(text)
    assert message in cli(*TRAIN, code=2).err


def test_a_change_to_a_file_that_the_task_imports_is_noticed(cli):
    Path("helper_of_task.py").write_text("RATE = 1")
    Path("task.py").write_text("import helper_of_task\n" + TASK)
    cli(*TRAIN, "--set=x=1")
    Path("helper_of_task.py").write_text("RATE = 2")
    assert "--allow-changed-code" in cli(*TRAIN, code=2).err


@pytest.mark.parametrize("change", ["OFFSET = 2", "def helper(x): return -x"])
def test_a_function_without_a_file_is_watched_with_its_helpers_and_constants(change):
    source = "OFFSET = 1\ndef helper(x): return x\n"
    source += "def fit(params, seed): return {'val_loss': helper(params['x']) + OFFSET}\n"

    def train(source, values, **options):
        cell = {"__name__": "__main__"}
        exec(source, cell)
        table = hpsearch.train(cell["fit"], {"x": values}, out="mine", device="cpu", **options)
        return table.to_frame()["val_loss"].tolist()

    assert train(source, [1]) == train("\n\n" + source, [1]) == [2]
    with pytest.raises(hpsearch.UserError, match=r"OFFSET|other results"):
        train(source + change, [1, 5])
    assert train(source + change, [1, 5], allow_changed_code=True) in ([2, 7], [2, -4])


@pytest.mark.parametrize(
    "name, searcher", [("digits", "random"), ("moons", "optuna-tpe:pruner=median")]
)
@pytest.mark.slow
def test_an_example_trains_and_replays(cli, name, searcher):
    cli("train", ROOT / "examples" / f"{name}.toml", "--device=cpu")
    result = hpsearch.compare(f"caches/{name}", ["grid", searcher], seeds=2, jobs=1)
    assert (result.summary["test_score"] > 0.9).all()


@pytest.mark.slow
def test_a_task_whose_memory_grows_keeps_running():
    def fit(params, seed):
        # loky looks at the memory at most once a second, and then replaces the process.
        sys.modules[f"ballast{params['x']}"] = b"x" * 320_000_000
        time.sleep(1.05)
        return {"val_loss": os.getpid()}

    table = hpsearch.train(fit, {"x": [1, 2, 3]}, device="cpu")
    assert table.runs()["score"].nunique() == 2
