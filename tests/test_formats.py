"""Stored data keeps opening, and is never rewritten.

`formats/1` was written by commit 6fa51c7, and `formats/2` by commit 1780d81 on Python 3.11.
"""

import shutil
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from samples import CATEGORICAL, ROOT, grid_frame, replay, words

import hpsearch
from hpsearch.workers.machine import processor_name

FORMATS = ROOT / "tests" / "formats"
SEARCHERS = "--searchers=grid,grid-shuffled,random,optuna-random:pruner=median"


def as_if_trained_here(stored):
    runs = (stored / "cache/runs.jsonl").read_bytes()
    return runs.replace(b"AMD EPYC", processor_name().encode())


def copied(stored):
    shutil.copytree(stored, ".", dirs_exist_ok=True)
    Path("cache/runs.jsonl").write_bytes(as_if_trained_here(stored))
    return stored


@pytest.fixture
def format_1(in_empty_folder):
    """The stored folder, of which the working folder is now a copy."""
    return copied(FORMATS / "1")


@pytest.fixture
def format_2(in_empty_folder):
    return copied(FORMATS / "2")


def train(cli, *flags, code=0):
    return cli("train", "study.toml", "--out=cache", "--device=cpu", *flags, code=code)


def test_a_cache_opens_whole(format_1):
    frame = hpsearch.read_table("cache").to_frame(epochs=True)
    assert len(frame) == 24 * 3
    loss = (frame.x - 2) ** 2 + frame.beta.fillna(0) + frame.seed / 10 + 1 / frame.epoch
    assert frame["val_loss"].fillna(-1).tolist() == pytest.approx(loss.mask(frame.x == 0, -1))


def test_a_cache_grows_and_keeps_its_runs(cli, format_1):
    train(cli, "--set=x=[0,1,2,3,4]")
    before, after = as_if_trained_here(format_1), Path("cache/runs.jsonl").read_bytes()
    assert after.startswith(before) and len(after.splitlines()) == 30
    assert hpsearch.read_table("cache").manifest.changes == []
    assert f"hpsearch 0.1.0 and {version('hpsearch')}" in cli("check", "cache").out
    assert not any("versions" in note for note in hpsearch.read_table(format_1 / "cache").notes)


def test_results_open_whole_and_give_their_numbers_again(cli, format_1):
    result = hpsearch.read_results("results")
    for name in ("trials", "searches"):
        stored = pd.read_parquet(format_1 / f"results/{name}.parquet")
        pd.testing.assert_frame_equal(getattr(result, name)[stored.columns], stored)
    cli("report", "results")
    page = Path("results/report.md").read_text()
    assert "6 seeds of 8 trials" in page and "more than five values as an integer range" in page
    # No command gives those rules now.
    assert "hpsearch compare" not in page
    for name in ("summary", "baseline"):
        before, after = (pd.read_csv(f / f"results/{name}.csv") for f in (format_1, Path()))
        # The speed-up has another definition now, and the rank follows it.
        kept = before.columns.drop(before.filter(regex="^(speedup|rank)").columns)
        shares = before.filter(regex="^found_.*_(low|high)").columns
        pd.testing.assert_frame_equal(after[kept.drop(shares)], before[kept.drop(shares)])
    assert pd.read_csv("results/summary.csv")["speedup"].notna().all()
    assert "own time is in wall-clock seconds" in Path("results/report.md").read_text()


def test_results_take_more_seeds(cli, format_1):
    flags = "--seeds=8", "--budget=8", "--encoding=categorical", "--jobs=1", "--out=results"
    cli("replay", "cache", SEARCHERS, *flags)
    before, after = (pd.read_parquet(f / "results/trials.parquet") for f in (format_1, Path()))
    assert after["seed"].max() == 7
    # Pruned trials now leave room for more.
    kept = after[(after["seed"] < 6) & (after["iteration"] <= 8)].reset_index(drop=True)
    before = before[(before["searcher"] != "grid") | (before["seed"] < 2)].reset_index(drop=True)
    pd.testing.assert_frame_equal(kept[before.columns], before)


@pytest.mark.parametrize("repeats", ["free", "charged"])
def test_the_clock_that_format_1_lacks_is_the_one_that_a_replay_keeps(repeats):
    frame = grid_frame(CATEGORICAL, epochs=4).drop(columns="train_seconds")
    result = replay(
        frame, "optuna-random:pruner=halving", seeds=3, budget=30, repeats=repeats, out="o"
    )
    result.trials.drop(columns=["clock", "trials_spent"]).to_parquet("o/trials.parquet")
    for clock in ("clock", "trials_spent"):
        migrated = hpsearch.read_results("o").trials[clock]
        assert migrated.tolist() == pytest.approx(result.trials[clock])


@pytest.mark.parametrize("searcher", ["hyperband", "optuna-random:pruner=halving", "random"])
def test_the_clock_in_trials_that_format_2_lacks_is_the_one_that_a_replay_keeps(searcher):
    frame = grid_frame(CATEGORICAL, epochs=9, failed=2)
    frame = frame[(frame["width"] != 64) | (frame["epoch"] <= 4)]
    result = replay(frame, searcher, seeds=3, budget=30, workers=2, out="o")
    result.trials.drop(columns="trials_spent").to_parquet("o/trials.parquet")
    migrated = hpsearch.read_results("o").trials["trials_spent"]
    assert migrated.tolist() == pytest.approx(result.trials["trials_spent"])


def test_results_from_earlier_rules_are_not_pooled_with_new_ones(format_2):
    replay(grid_frame(CATEGORICAL), "random", budget=8, out="new")
    with pytest.raises(hpsearch.UserError, match="earlier hpsearch"):
        hpsearch.read_results("results", "new")


def test_a_cache_of_format_2_opens_whole(format_2):
    table = hpsearch.read_table("cache")
    frame = table.to_frame(epochs=True)
    assert len(frame) == 48 * 3
    distance = (frame.x - frame.dataset.map({"a": 2, "b": 3})) ** 2
    loss = distance + frame.beta.fillna(0) + frame.seed / 10 + 1 / frame.epoch
    assert frame["val_loss"].fillna(-1).tolist() == pytest.approx(loss.mask(frame.x == 0, -1))
    assert frame["train_seconds"].tolist() == (frame.x + 1).tolist()
    finished = frame[(frame.epoch == 3) & (frame.x > 0)]
    assert finished["test_loss"].tolist() == pytest.approx(finished["val_loss"] + 0.5)


def test_a_cache_of_format_2_resumes_grows_and_keeps_its_runs(cli, format_2):
    runs, stored = Path("cache/runs.jsonl"), as_if_trained_here(format_2)
    train(cli, "--jobs=1")
    assert runs.read_bytes() == stored
    train(cli, "--jobs=1", "--set=x=[0,1,2,3,4]")
    assert runs.read_bytes().startswith(stored) and len(runs.read_bytes().splitlines()) == 60
    assert hpsearch.read_table("cache").manifest.changes == []


@pytest.mark.parametrize(
    "file, named",
    [(name, "val_loss was") for name in ("task.py", "helper.py", "shift.txt")]
    + [("centre.txt", "centre")],
)
def test_a_cache_of_format_2_refuses_a_changed_file(cli, format_2, file, named):
    changed = Path(file).read_text().replace("1", "3").replace("** 2", "* 9").replace("2", "4")
    Path(file).write_text(changed)
    assert named in train(cli, "--jobs=1", "--set=x=[0,1,2,3,4]", code=2).err
    assert Path("cache/runs.jsonl").read_bytes() == as_if_trained_here(format_2)


@pytest.mark.parametrize(
    "folder", ["results", "estimate", "suite/per-table/a", "suite/per-table/b"]
)
def test_results_of_format_2_open_whole(format_2, folder):
    result = hpsearch.read_results(folder)
    for name in ("trials", "searches"):
        stored = pd.read_parquet(format_2 / folder / f"{name}.parquet")
        pd.testing.assert_frame_equal(getattr(result, name)[stored.columns], stored)


@pytest.mark.slow
@pytest.mark.parametrize(
    "folder, count, phrase",
    [
        ("results", 5, "For Random"),
        ("suite", 14, "Over 2 tables, random is on average 1.21x"),
        ("estimate", 4, "6 seeds of 12 trials"),
    ],
)
def test_a_report_on_format_2_gives_the_stored_numbers(format_2, folder, count, phrase):
    result = hpsearch.read_results(folder)
    assert phrase in result._repr_html_()
    result.write("again", report=False)
    files = list((format_2 / folder).rglob("*.csv"))
    assert len(files) == count
    for file in files:
        stored = pd.read_csv(file)
        again = pd.read_csv("again" / file.relative_to(format_2 / folder))
        if file.name == "curves.csv":
            stored, again = (rows[rows["figure"] == "rank-by-budget"] for rows in (stored, again))
            assert again["y"].tolist() == pytest.approx(stored["y"])
            continue
        assert set(stored.columns) <= set(again.columns) and len(again) == len(stored)
        # Tests and intervals are judged anew, and so is all that a budget in trials decides.
        judged = "(speedup|gain)_(low|high)|^p_|seeds_to_settle|regret|wins|ties|losses|different"
        if folder != "suite":
            judged += "|speedup|rank|horizon|gain|ratio|sooner|later|chance|unspent"
        kept = stored.drop(columns=stored.filter(regex=judged).columns)
        if file.name != "checkpoints.csv" or folder == "suite":
            pd.testing.assert_frame_equal(again[kept.columns], kept, rtol=1e-9, atol=1e-12)


def test_results_of_format_2_take_more_seeds(cli, format_2):
    flags = "--seeds=8", "--budget=8", "--encoding=categorical", "--jobs=1", "--out=results"
    cli("replay", "cache", "--where=dataset=a", SEARCHERS, *flags)
    before, after = (pd.read_parquet(f / "results/trials.parquet") for f in (format_2, Path()))
    assert after["seed"].max() == 7
    kept = after[(after["seed"] < 6) & (after["iteration"] <= 8)].reset_index(drop=True)
    pd.testing.assert_frame_equal(kept[before.columns], before)


def test_a_suite_of_format_2_allows_for_its_shared_seeds_until_it_is_replayed(cli, format_2):
    assert "share their luck" in words(hpsearch.read_results("suite"))
    flags = "--per=dataset", "--searchers=random,halving", "--budget=8runs", "--seeds=8"
    cli("replay", "cache", *flags, "--jobs=1", "--out=suite")
    suite = hpsearch.read_results("suite")
    assert set(suite.per_table["seeds"]) == {8} and "share their luck" not in words(suite)
