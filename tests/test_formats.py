"""Stored data keeps opening. `formats/1` was written by commit 6fa51c7, and is never rewritten."""

import shutil
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from samples import CATEGORICAL, ROOT, grid_frame, replay

import hpsearch
from hpsearch.runtime.processes import processor_name

STORED = ROOT / "tests" / "formats" / "1"
SEARCHERS = "--searchers=grid,grid-shuffled,random,optuna-random:pruner=median"


@pytest.fixture(autouse=True)
def copy(in_empty_folder):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def test_a_cache_opens_whole():
    frame = hpsearch.read_table("cache").to_frame(epochs=True)
    assert len(frame) == 24 * 3
    loss = (frame.x - 2) ** 2 + frame.beta.fillna(0) + frame.seed / 10 + 1 / frame.epoch
    assert frame["val_loss"].fillna(-1).tolist() == pytest.approx(loss.mask(frame.x == 0, -1))


def test_a_cache_grows_and_keeps_its_runs(cli):
    other_device = ["--allow-other-device"] * (processor_name() != "AMD EPYC")
    cli("train", "study.toml", "--out=cache", "--device=cpu", "--set=x=[0,1,2,3,4]", *other_device)
    before, after = ((folder / "cache/runs.jsonl").read_bytes() for folder in (STORED, Path()))
    assert after.startswith(before) and len(after.splitlines()) == 30
    assert hpsearch.read_table("cache").manifest.earlier_code == []
    assert f"hpsearch 0.1.0 and {version('hpsearch')}" in cli("check", "cache").out
    assert not any("versions" in note for note in hpsearch.read_table(STORED / "cache").notes)


def test_results_open_whole_and_give_their_numbers_again(cli):
    result = hpsearch.read_results("results")
    for name in ("trials", "searches"):
        stored = pd.read_parquet(STORED / f"results/{name}.parquet")
        pd.testing.assert_frame_equal(getattr(result, name)[stored.columns], stored)
    cli("report", "results")
    assert "--seeds=6 --budget=8" in Path("results/report.md").read_text()
    for name in ("summary", "baseline"):
        before, after = (pd.read_csv(f / f"results/{name}.csv") for f in (STORED, Path()))
        # The speed-up has another definition now, and the rank follows it.
        kept = before.columns.drop(before.filter(regex="^(speedup|rank)").columns)
        shares = before.filter(regex="^found_.*_(low|high)").columns
        pd.testing.assert_frame_equal(after[kept.drop(shares)], before[kept.drop(shares)])
    assert pd.read_csv("results/summary.csv")["speedup"].notna().all()
    assert "own time is in wall-clock seconds" in Path("results/report.md").read_text()


def test_results_take_more_seeds(cli):
    cli("replay", "cache", SEARCHERS, "--seeds=8", "--budget=8", "--jobs=1", "--out=results")
    before, after = (pd.read_parquet(f / "results/trials.parquet") for f in (STORED, Path()))
    assert after["seed"].max() == 7
    kept = after[after["seed"] < 6].reset_index(drop=True)
    before = before[(before["searcher"] != "grid") | (before["seed"] < 2)].reset_index(drop=True)
    pd.testing.assert_frame_equal(kept[before.columns], before)


@pytest.mark.parametrize("repeats", ["free", "charged"])
def test_the_clock_that_format_1_lacks_is_the_one_that_a_replay_keeps(repeats):
    frame = grid_frame(CATEGORICAL, epochs=4).drop(columns="train_seconds")
    result = replay(
        frame, "optuna-random:pruner=halving", seeds=3, budget=30, repeats=repeats, out="o"
    )
    result.trials.drop(columns="clock").to_parquet("o/trials.parquet")
    assert hpsearch.read_results("o").trials["clock"].tolist() == pytest.approx(
        result.trials["clock"]
    )
