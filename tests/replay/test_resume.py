"""A replay computes only what its folder lacks, and never mixes in what no longer holds."""

import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from samples import CATEGORICAL, HPSEARCH, grid_frame, wait_until, without_measured_time

import hpsearch
from hpsearch.searchers import spec
from hpsearch.usercode.digests import source_digest

SOURCE = """
import time
from pathlib import Path
from hpsearch.searchers.baselines import Random

class Counted(Random):
    def __init__(self, space, seed, unused=0):
        super().__init__(space, seed)
        self.seed = seed

    def tell(self, point, outcome):
        with open("told", "a") as log:
            print(self.seed, file=log)
        while Path(f"hang-{self.seed}").exists():
            time.sleep(0.05)
"""
FRAME = grid_frame(CATEGORICAL)
REPLAY = [
    "replay",
    "table.csv",
    "--searchers=mine.py:Counted",
    "--budget=2",
    "--jobs=1",
    "--out=out",
]


@pytest.fixture(autouse=True)
def files(in_empty_folder):
    FRAME.to_csv("table.csv", index=False)
    Path("mine.py").write_text(SOURCE)


def computed():
    """The seeds that were searched since the last call."""
    seeds = sorted(set(map(int, Path("told").read_text().split())))
    Path("told").write_text("")
    return seeds


def test_more_seeds_or_searchers_compute_only_what_is_missing(cli):
    cli(*REPLAY, "--seeds=2")
    assert computed() == [0, 1]
    both = ["--searchers=random,mine.py:Counted", "--seeds=4"]
    assert "2 of 8 searches are kept" in cli(*REPLAY, *both).err
    assert computed() in ([0, 2, 3], [1, 2, 3])  # One kept search is checked.
    cli(*REPLAY, *both, "--out=fresh")
    for name in ("trials", "searches"):
        resumed, fresh = (pd.read_parquet(f"{out}/{name}.parquet") for out in ("out", "fresh"))
        pd.testing.assert_frame_equal(without_measured_time(resumed), without_measured_time(fresh))
    computed()
    cli(*REPLAY, "--searchers=random,mine.py:Counted", "--seeds=3")
    assert len(computed()) == 1
    assert pd.read_csv("out/summary.csv")["seeds"].tolist() == [3, 3]


@pytest.mark.parametrize(
    "change",
    [
        "score",
        "seconds",
        "code",
        "version",
        "damage",
        "--repeats=charged",
        "--budget=3",
        "--searchers=mine.py:Counted:unused=1",
    ],
)
@pytest.mark.slow
def test_nothing_old_is_mixed_in_after_a_change(cli, monkeypatch, change):
    cli(*REPLAY, "--seeds=2")
    computed()
    if change in ("score", "seconds"):
        column = "val_accuracy" if change == "score" else "train_seconds"
        FRAME.assign(**{column: FRAME[column] + (FRAME.index == 5)}).to_csv(
            "table.csv", index=False
        )
    elif change == "code":
        Path("mine.py").write_text(SOURCE + "changed = True")
    elif change == "version":
        monkeypatch.setattr(spec, "version", lambda library: "99")
    elif change == "damage":
        for path in Path("out/replayed").rglob("*.parquet"):
            path.write_text("")
    flags = [change] if change.startswith("--") else []
    cli(*REPLAY, "--seeds=2", *flags)
    assert computed() == [0, 1]


DECIDING_FILES = [
    "space.py",
    "searchers/baselines.py",
    "searchers/keywords.py",
    "results/costs.py",
    "results/picks.py",
    "surrogate/models.py",
    "replay/search.py",
    "replay/modelled.py",
]


def test_searches_run_again_once_code_that_decides_them_is_edited(cli, monkeypatch, request):
    request.addfinalizer(source_digest.cache_clear)

    def searches_are_kept():
        source_digest.cache_clear()  # As in a new process.
        return "2 of 2 searches are kept" in cli(*REPLAY, "--searchers=random", "--seeds=2").err

    assert not searches_are_kept()
    # The loaded modules now name the files of a copy, which can be edited.
    package = Path(hpsearch.__file__).parent
    copy = shutil.copytree(package, Path("copy").resolve(), ignore=shutil.ignore_patterns("*.pyc"))
    for name, module in list(sys.modules.items()):
        if name.startswith("hpsearch."):
            file = copy / Path(module.__file__).relative_to(package)
            monkeypatch.setattr(module, "__file__", str(file))

    for file in [*copy.glob("report/**/*.py"), *copy.glob("analysis/*.py")]:
        file.write_text("EDITED = True")
    assert searches_are_kept()
    for name in DECIDING_FILES:
        with (copy / name).open("r+") as source:
            source.write("EDITED = True")
        assert not searches_are_kept(), name


def test_searches_run_again_if_a_failed_run_would_be_told_another_score(cli, monkeypatch):
    cli(*REPLAY, "--seeds=2")
    computed()
    monkeypatch.setattr(hpsearch.Table, "worst_score", lambda table, epoch="last": 0.0)
    cli(*REPLAY, "--seeds=2")
    assert computed() == [0, 1]


def test_new_test_scores_reach_kept_searches(cli):
    cli(*REPLAY, "--seeds=2")
    FRAME.assign(test_accuracy=0.25).to_csv("table.csv", index=False)
    cli(*REPLAY, "--seeds=2")
    assert pd.read_csv("out/summary.csv")["test_score"].tolist() == [0.25]


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.slow
def test_a_replay_goes_on_after_ctrl_c(cli, jobs):
    Path("hang-3").touch()
    process = subprocess.Popen(
        [*HPSEARCH, *REPLAY, "--seeds=4", f"--jobs={jobs}"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_until(lambda: len(list(Path().glob("out/replayed/*/*.parquet"))) == 3)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    finally:
        process.kill()
        Path("hang-3").unlink()
    computed()
    cli(*REPLAY, "--seeds=4")
    checked, missing = computed()
    assert checked < missing == 3


STARTING = """
class Starting:
    def __init__(self, space, seed):
        self.points = iter(space.points[START:])
    def ask(self):
        return next(self.points, None)
    def tell(self, point, outcome):
        pass
"""


def first_trials(searcher, jobs=1):
    result = hpsearch.compare(FRAME, [searcher], seeds=2, budget=1, jobs=jobs, out="out")
    return set(result.trials["configuration"])


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    "top, start, file, text",
    [
        ("import first", "first.row()", "first.py", "def row(): return {}"),
        ("", "__import__('first').ROW", "first.py", "ROW = {}"),
        ("from pathlib import Path", "int(Path('first.txt').read_text())", "first.txt", "{}"),
        ("import numpy\nROW = int(numpy.loadtxt('first.txt'))", "ROW", "first.txt", "{}"),
    ],
)
@pytest.mark.slow
def test_a_helper_or_data_edited_in_a_live_interpreter_is_used(
    capsys, monkeypatch, top, start, file, text, jobs
):
    monkeypatch.delitem(sys.modules, "first", raising=False)
    Path("mine.py").write_text(top + STARTING.replace("START", start))
    for row, kept in (3, False), (3, True), (5, False):
        Path(file).write_text(text.format(row))
        assert first_trials("mine.py:Starting", jobs) == {row}
        assert ("2 of 2 searches are kept" in capsys.readouterr().err) == kept


def test_a_notebooks_searcher_is_kept_until_a_value_that_it_reads_changes(capsys):
    for row, kept in (3, False), (3, True), (5, False):
        cell = {"__name__": "__main__", "START": np.array(row)}
        exec(STARTING, cell)
        assert first_trials(cell["Starting"]) == {row}
        assert ("2 of 2 searches are kept" in capsys.readouterr().err) == kept


def test_samplers_that_differ_only_in_their_arguments_are_not_mixed(capsys):
    for startup, kept in (3, False), (3, True), (5, False):
        sampler = partial(optuna.samplers.TPESampler, n_startup_trials=startup)
        first_trials(hpsearch.optuna_searcher(sampler))
        assert ("2 of 2 searches are kept" in capsys.readouterr().err) == kept
