"""Nothing in a results folder is lost or mixed."""

import itertools
import os
from pathlib import Path

import pandas as pd
import pytest
from samples import CATEGORICAL, grid_frame, replay

import hpsearch
from hpsearch.disk import locked

QUICK = ["--searchers=random", "--seeds=2"]


def best_in(folder):
    return hpsearch.read_results(folder).metadata.table.best_score


@pytest.fixture(autouse=True)
def tables(in_empty_folder):
    for seed, folder in enumerate(["lstm", "lda"]):
        Path(folder).mkdir()
        grid_frame(CATEGORICAL, seed=seed).to_csv(f"{folder}/results.csv", index=False)


@pytest.mark.parametrize(
    "first, second",
    [
        (["lstm/results.csv"], ["lda/results.csv"]),
        (["lstm/results.csv", "--where=kind=gru"], ["lstm/results.csv", "--where=kind=lstm"]),
        (["lstm/results.csv", "--where=kind=gru"], ["lstm/results.csv"]),
    ],
)
@pytest.mark.slow
def test_another_tables_results_are_never_replaced_unasked(cli, first, second):
    cli("replay", *first, *QUICK)
    before = Path("results/results/results.json").read_text()
    for _ in range(2):
        assert "Results: results/results-2." in cli("replay", *second, *QUICK).out
    assert "--overwrite" in cli("replay", *second, *QUICK, "--out=results/results", code=2).err
    assert "--overwrite" in cli("report", "results/results-2", "--out=results/results", code=2).err
    assert Path("results/results/results.json").read_text() == before
    cli("replay", *second, *QUICK, "--out=results/results", "--overwrite")
    assert best_in("results/results") == best_in("results/results-2")


def test_the_same_table_keeps_its_folder_when_it_is_edited_moved_or_grown(cli):
    cli("replay", "lstm/results.csv", *QUICK)
    grid_frame(CATEGORICAL, seed=7).to_csv("lstm/results.csv", index=False)
    cli("replay", "lstm/results.csv", *QUICK)
    Path("lstm").rename("moved")
    cli("replay", "moved/results.csv", *QUICK)
    assert list(Path("results").iterdir()) == [Path("results/results")]
    frame = grid_frame(CATEGORICAL)
    replay(frame[:6], "random", out="mine")
    replay(frame, "random", out="mine")
    with pytest.raises(hpsearch.UserError, match="another table"):
        replay(grid_frame(CATEGORICAL, seed=1), "random").write("mine")


def test_a_second_writer_is_refused(cli):
    cli("replay", "lstm/results.csv", *QUICK, "--out=out")
    with locked(Path("out"), "test"):
        assert "Another command is writing" in cli("report", "out", code=2).err


class Killed(BaseException): ...


@pytest.mark.slow
def test_a_kill_at_any_step_of_a_write_leaves_the_old_results_or_the_new(monkeypatch):
    frame = grid_frame(CATEGORICAL)
    old, new = replay(frame, "random", seeds=2), replay(frame, "grid-shuffled", seeds=3)

    def dying(function):
        def step(*arguments, **options):
            if next(steps) >= 0:
                raise Killed
            return function(*arguments, **options)

        return step

    survivors = set()
    for fatal in itertools.count():
        old.write("out", report=False)
        assert not [*Path("out").glob(".draft*"), *Path("out").glob(".pending")]
        steps = itertools.count(-fatal)
        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "unlink", "rmdir"):
                patch.setattr(os, name, dying(getattr(os, name)))
            try:
                new.write("out", report=False)
                break
            except Killed:
                pass
        read = hpsearch.read_results("out")
        expected = old if read.metadata == old.metadata else new
        pd.testing.assert_frame_equal(read.trials, expected.trials)
        pd.testing.assert_frame_equal(read.summary, expected.summary)
        survivors.add(expected)
    assert survivors == {old, new}
