"""No suite is lost to another, and none is left half old and half new."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from samples import HPSEARCH, ROOT, grid_frame, shuffling

import hpsearch
from hpsearch.disk import locked
from hpsearch.results import saved
from hpsearch.results.saved_suite import load_suite
from hpsearch.workflow import compare

QUICK = ["--searchers=random", "--seeds=2", "--budget=4", "--jobs=1"]


def frame(seed):
    return grid_frame({"x": range(9)}, seed=seed)


@pytest.fixture(autouse=True)
def tables(in_empty_folder):
    Path("other").mkdir()
    for seed, name in enumerate(["a", "b", "c", "other/a", "other/b"]):
        frame(seed).to_csv(f"{name}.csv", index=False)


def replay(sources, out="out", **options):
    if isinstance(sources, str):
        sources = [f"{name}.csv" for name in sources.split()]
    quick = {"searchers": "random", "seeds": 2, "budget": 4, "jobs": 1}
    return hpsearch.compare(sources, out=out, **quick | options)


def contents(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def table_folders(folder):
    return sorted(path.name for path in Path(folder).glob("per-table/*"))


def opened(folder):
    """The searches that a folder opens with, by table."""
    result = hpsearch.read_results(folder)
    if not hasattr(result, "per_table"):
        return {None: len(result.searches)}
    return dict(zip(result.per_table["table"], result.per_table["seeds"], strict=True))


@pytest.mark.parametrize("second", ["a b", "a c", "a b other/a", "other/a other/b"])
def test_a_suite_that_would_lose_a_table_is_refused_before_any_search(cli, second):
    replay("a b c")
    before = contents("out")
    files = [f"{name}.csv" for name in second.split()]
    message = cli("replay", *files, *QUICK, "--out=out", code=2).err
    assert "would be lost: per-table/" in message and "--overwrite" in message
    with pytest.raises(hpsearch.UserError, match="would be lost"):
        replay(second, out=None).write("out", report=False)
    assert contents("out") == before


def test_a_suite_with_more_seeds_searchers_and_tables_resumes_in_place(cli):
    replay("a b")
    more = ["--searchers=random,grid-shuffled", "--seeds=3", "--out=out"]
    said = cli("replay", "c.csv", "b.csv", "a.csv", *QUICK, *more).err
    assert said.count("2 of 6 searches are kept") == 2
    assert opened("out") == {"c": 3, "b": 3, "a": 3}


def test_a_table_that_gets_another_name_takes_its_folder_along():
    replay([frame(0), frame(1)])
    kept = {path.name for path in Path("out").glob("per-table/*/replayed/*/*")}
    suite = replay({"first": frame(1), "second": frame(0)})
    assert table_folders("out") == ["first", "second"]
    assert kept and kept <= {path.name for path in Path("out").glob("per-table/*/replayed/*/*")}
    assert suite["second"].metadata.table.best_score == frame(0)["val_accuracy"].max()


def test_overwrite_leaves_nothing_of_a_dropped_table_but_the_users_files():
    replay("a b c")
    Path("out/per-table/b/notes.txt").write_text("mine")
    replay("a", overwrite=True)
    assert table_folders("out") == ["a", "b"] and opened("out") == {"a": 2}
    assert [path.name for path in Path("out/per-table/b").iterdir()] == ["notes.txt"]
    assert opened(replay("a c").folder) == {"a": 2, "c": 2}


def test_a_suite_and_one_table_replace_each_other_only_with_overwrite():
    replay("a b")
    with pytest.raises(hpsearch.UserError, match="results of a suite"):
        replay(Path("a.csv"))
    replay(Path("a.csv"), overwrite=True)
    assert opened("out") == {None: 2} and not Path("out/per-table").exists()
    with pytest.raises(hpsearch.UserError, match="results of another table"):
        replay("a b")
    replay("a b", overwrite=True)
    assert opened("out") == {"a": 2, "b": 2} and not Path("out/results.json").exists()


def test_one_table_of_a_suite_is_written_again_but_not_replayed_alone():
    replay("a b")
    with pytest.raises(hpsearch.UserError, match="part of the suite"):
        replay(Path("a.csv"), out="out/per-table/a", budget=3)
    hpsearch.read_results("out/per-table/a").write("out/per-table/a", report=False)
    assert opened("out") == {"a": 2, "b": 2}


@pytest.mark.parametrize("place", ["a", "b", "new"])
def test_other_results_are_not_written_into_a_suite(place):
    replay("a b")
    other = replay(Path("a.csv"), out="alone", budget=3)
    before = contents("out")
    with pytest.raises(hpsearch.UserError, match="part of the suite"):
        other.write(f"out/per-table/{place}", report=False, overwrite=True)
    assert contents("out") == before


@pytest.mark.parametrize("name", ["across.csv", "per-table/b/summary.csv"])
def test_an_edited_file_stops_a_suite_before_any_search(name):
    replay("a b")
    Path("out", name).write_text("mine")
    before = contents("out")
    with pytest.raises(hpsearch.UserError, match="edited"):
        replay("a b", seeds=3)
    assert contents("out") == before


def test_the_default_folder_gets_a_number_for_other_tables_of_the_same_names(cli):
    for _ in range(2):
        assert "Results: results/a+b." in cli("replay", "a.csv", "b.csv", *QUICK).out
        assert "Results: results/a+b-2." in cli("replay", "a.csv", "other/b.csv", *QUICK).out


def test_default_folders_differ_when_their_names_are_cut(cli):
    long = shutil.copy("a.csv", f"{'x' * 70}.csv")
    for other in ("b.csv", "c.csv", "b.csv"):
        cli("replay", long, other, *QUICK)
    folders = list(Path("results").iterdir())
    assert sorted(list(opened(folder))[1] for folder in folders) == ["b", "c"]
    assert not any(folder.name.endswith("-2") for folder in folders)


@pytest.mark.slow
def test_a_report_across_other_tables_gets_a_folder_of_its_own(cli, monkeypatch):
    monkeypatch.setattr("hpsearch.report.render.files.write_document", lambda *arguments: None)
    for name in "abc":
        replay(Path(f"{name}.csv"), out=name)
    for names, folder in [("ab", "across"), ("ac", "across-2"), ("ca", "across-2")]:
        assert f"results/{folder}/report.html" in cli("report", *names).out
    assert "per-table/b" in cli("report", "a", "c", "--out=results/across", code=2).err
    cli("report", "results/across", "c", "--out=results/across")
    assert list(opened("results/across")) == ["a", "b", "c"]


def test_a_suite_does_not_hand_out_tables_that_were_replaced_since():
    old = replay("a b")
    replay("a b", budget=3)
    with pytest.raises(hpsearch.UserError, match="replaced since"):
        old.write("copy", report=False)
    assert contents("copy") == {}


def test_a_second_command_is_refused_while_a_suite_is_replayed():
    replay("a b")
    seen = []

    def searcher(space, seed):
        if not seen:
            seen.append(opened("out"))
            with pytest.raises(hpsearch.UserError, match="Another command is writing"):
                replay("a b", seeds=5)
        return shuffling()(space, seed)

    replay("a b", searchers=[searcher], seeds=3)
    assert seen == [{"a": 2, "b": 2}] and opened("out") == {"a": 3, "b": 3}
    with locked(Path("out"), "test"), pytest.raises(hpsearch.UserError, match="Another command"):
        hpsearch.read_results("out/per-table/a").write("out/per-table/a", report=False)


def after_first_call(monkeypatch, module, name, meanwhile):
    function = getattr(module, name)

    def interrupted(*arguments):
        monkeypatch.setattr(module, name, function)
        value = function(*arguments)
        meanwhile()
        return value

    monkeypatch.setattr(module, name, interrupted)


def test_a_suite_that_arrives_while_the_tables_are_checked_is_not_replaced(monkeypatch):
    after_first_call(monkeypatch, compare, "claim_first", lambda: replay("b c"))
    with pytest.raises(hpsearch.UserError, match="just rewritten"):
        replay("a b")
    assert list(opened("out")) == ["b", "c"]


@pytest.mark.parametrize(
    "step, refusal", [("load_metadata", "just rewritten"), ("load", "replaced since")]
)
def test_a_suite_that_is_rewritten_while_it_is_read_is_not_mixed(step, refusal, monkeypatch):
    replay("a b")
    after_first_call(monkeypatch, saved, step, lambda: replay("a b", seeds=3))
    with pytest.raises(hpsearch.UserError, match=refusal):
        hpsearch.read_results("out")


def states_during(command, monkeypatch):
    """Copy the folder as a kill before each change to it would leave it."""
    copies, seen = [], []

    def copying(function):
        def step(*arguments, **options):
            names = [name for name in contents("out") if not name.startswith(".draft")]
            if (state := sorted(names)) not in seen[-1:]:
                seen.append(state)
                copies.append(shutil.copytree("out", f"killed-{len(copies)}"))
            return function(*arguments, **options)

        return step

    Path("out").mkdir(exist_ok=True)
    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, copying(getattr(os, name)))
        command()
    return copies


def searches_in(folder):
    """As `opened`, from the files alone, which is quick enough for every step of a write."""
    tables = {None: "."}
    if suite := load_suite(Path(folder)):
        tables = suite.tables
    try:
        return {name: len(saved.load(Path(folder, path)).searches) for name, path in tables.items()}
    except hpsearch.UserError as error:
        assert f"{folder} holds no results" in str(error)
        return None


@pytest.mark.parametrize(
    "first, second",
    [(None, "a b"), ("a b", "a c"), ("a b", Path("a.csv")), (Path("a.csv"), "a b")],
)
@pytest.mark.slow
def test_a_kill_at_any_step_leaves_the_old_results_or_the_new(monkeypatch, first, second):
    old = first and opened(replay(first).folder)
    options = {"seeds": 3, "budget": 3, "overwrite": True}
    copies = states_during(lambda: replay(second, **options), monkeypatch)
    new = opened("out")
    states = [searches_in(copy) for copy in copies]
    switch = states.index(new)
    assert switch > 0 and states == [old] * switch + [new] * (len(states) - switch)
    # Kept searches have random names.
    whole = {name for name in contents("out") if "replayed/" not in name}
    for copy in [copies[switch - 1], *copies[switch::9]]:
        replay(second, out=copy, **options)
        assert {name for name in contents(copy) if "replayed/" not in name} == whole
        assert opened(copy) == new


DYING = """
import os, signal
from pathlib import Path
from samples import shuffling

def searcher(space, seed):
    if "KILL" in os.environ and len(list(Path("out").glob(".draft*/*/*/*/files.json"))) == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return shuffling()(space, seed)
"""


@pytest.mark.slow
def test_a_rerun_killed_between_tables_leaves_the_old_suite_and_keeps_its_searches(cli):
    old = replay("a b")
    Path("dying.py").write_text(DYING)
    rerun = ["replay", "a.csv", "b.csv", *QUICK, "--budget=3", "--out=out"]
    paths = os.pathsep.join([str(ROOT), str(ROOT / "tests")])
    killed = subprocess.run(
        [*HPSEARCH, *rerun, "--searchers=random,dying.py:searcher"],
        env=os.environ | {"KILL": "1", "PYTHONPATH": paths},
        capture_output=True,
    )
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    pd.testing.assert_frame_equal(hpsearch.read_results("out").per_table, old.per_table)
    assert "2 of 2 searches are kept in out/per-table/a" in cli(*rerun).err
    assert hpsearch.read_results("out")["b"].searches["iterations"].max() == 3
    assert not list(Path("out").glob(".draft*"))


@pytest.mark.slow
def test_worker_processes_write_what_one_process_does(monkeypatch):
    replay("a b")
    for cores in (1, 2):
        monkeypatch.setattr("loky.cpu_count", lambda cores=cores: cores)
        hpsearch.read_results("out").write(f"on-{cores}")
    assert "per-table/b/figures/speedup.pdf" in contents("on-2")
    assert contents("on-1") == contents("on-2")
