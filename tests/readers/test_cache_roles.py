"""A cache's columns take their roles from the study and from their names, never from values."""

import json
from pathlib import Path

import pytest
from samples import described

import hpsearch
from hpsearch.options import ReadOptions
from hpsearch.readers.read import read_tables
from hpsearch.table import cache

GRID = {"lr": [0.1, 0.2]}


def write_cache(grid, report, epochs=3):
    """Record two seeds of each configuration, with the metrics of `report(params)`."""
    study = cache.StudyRecord(name="s", description="", task="fit", seeds=2, grid=[grid])
    with cache.open_cache(Path("cache")) as writer:
        writer.write_manifest(cache.Manifest(study=study, fingerprint={}, data={}, environments=[]))
        for params in cache.configurations([grid], keeps_types=False):
            for seed in range(2):
                metrics = [report(params) | {"train_seconds": 1}] * epochs
                writer.append({"params": params, "seed": seed, "device": "cpu", "epochs": metrics})


def test_check_gives_each_columns_role_and_why(cli):
    names = ["val_loss", "test_loss", "train_loss", "val_loss_std"]
    names += ["best_epoch", "epoch_time", "pid", "grad_norm"]
    write_cache(GRID, lambda params: dict.fromkeys(names, params["lr"]) | {"aux_loss": None})
    columns = json.loads(cli("check", "cache", "--json").out)["columns"]
    assert {name: tuple(column.values()) for name, column in columns.items()} == {
        "lr": ("parameter", "the study declares it"),
        "val_loss": ("score", "its name"),
        "test_loss": ("test score", "its name"),
        "train_loss": ("metric", "its name"),
        "val_loss_std": ("outcome", "a metric's spread or rank"),
        "best_epoch": ("outcome", "its name"),
        "epoch_time": ("outcome", "its name is a time's"),
        "pid": ("label", "its name"),
        "grad_norm": ("unused", "not in --params"),
        "aux_loss": ("unused", "it is empty"),
        "train_seconds": ("time", "its name"),
        "seed": ("repeat", "its name"),
        "epoch": ("epoch", "its name"),
    }


def test_a_reported_fold_is_no_repeat():
    write_cache(GRID, lambda params: {"val_loss": params["lr"], "fold": 3})
    assert set(hpsearch.read_table("cache").to_frame()["seed"]) == {0, 1}
    assert list(read_tables("cache", ReadOptions(), ["seed"])) == ["0", "1"]


def test_a_metric_with_a_few_round_values_is_still_the_score():
    write_cache(GRID, lambda params: {"accuracy": params["lr"], "loss": 1 / 3})
    assert hpsearch.read_table("cache").legend.score == "accuracy"


@pytest.mark.parametrize("name", ["val_examples", "Epoch"])
def test_a_parameter_that_is_left_out_is_neither_a_metric_nor_the_epoch(name):
    write_cache(GRID | {name: [100, 200]}, lambda params: {"val_loss": params["lr"]})
    facts = described(hpsearch.read_table("cache", params=["lr"], where={name: 100}))
    assert (facts["score"], facts["epochs"], facts["unused_columns"]) == ("val_loss", 3, [name])


@pytest.mark.parametrize("name", ["fold", "trial"])
def test_a_parameter_that_numbers_the_runs_can_be_left_out(name):
    write_cache(GRID | {name: [1, 2]}, lambda params: {"val_loss": params["lr"]})
    facts = described(hpsearch.read_table("cache", params=["lr"]))
    assert (facts["configurations"], facts["runs"], facts["epochs"]) == (2, 8, 3)


@pytest.mark.parametrize(
    "name, epochs",
    [("width", 3), ("dataset_name", 1), ("dataset_name", 3), ("config", 3), ("user", 3)],
)
def test_leaving_out_another_parameter_is_refused(cli, name, epochs):
    write_cache(GRID | {name: [1, 2]}, lambda params: {"val_loss": params["lr"]}, epochs)
    assert f"The study varies {name}" in cli("check", "cache", "--params=lr", code=2).err
    kept = cli("check", "cache", "--params=lr", f"--where={name}=1", "--json").out
    assert json.loads(kept)["runs"] == 4
