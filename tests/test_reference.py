"""The reference is what the code generates, and names the columns that hpsearch writes."""

import re
import runpy
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import MIXED, ROOT, grid_frame

import hpsearch


@pytest.fixture(scope="module")
def generator():
    return runpy.run_path(str(ROOT / "scripts/reference.py"))


def described_columns(files):
    columns = defaultdict(set)
    for file, description in files.items():
        for names in description["columns"]:
            columns[file].update(names.split(", "))
        for names in description.get("estimates", {}):
            for name in names.split(", "):
                columns[file].update([name, f"{name}_low", f"{name}_high"])
    return columns


def written_columns(*results):
    """Return the columns of each file that users read, over all these results."""
    columns = defaultdict(set)
    for number, result in enumerate(results):
        folder = result.write(f"results-{number}", report=False)
        frames = {path.name: pd.read_csv(path) for path in folder.glob("*.csv")}
        frames |= {path.name: pd.read_parquet(path) for path in folder.glob("trials.parquet")}
        # One table's curves are written only with its figures, which take long to draw.
        frames.setdefault("curves.csv", result.curves)
        for file, frame in frames.items():
            columns[file].update(re.sub(r"^(param|outcome)_.*", r"\1_*", name) for name in frame)
    return columns


def test_the_reference_is_up_to_date(generator):
    saved = Path(generator["PAGE"]).read_text()
    assert saved == generator["page"](), "Run scripts/reference.py."


@pytest.mark.slow
def test_the_columns_of_one_table_are_those_described(generator):
    grid = grid_frame({"depth": range(6), "width": range(5)}, epochs=3)
    grid["model_size"] = grid["depth"] + grid["width"]
    aims = {"limits": ["model_size<=8"], "trade_off": "model_size"}
    exact = hpsearch.compare(grid, ["random", "halving"], seeds=3, jobs=1, by="depth", **aims)

    draws = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["lr", "dropout"])
    draws["val_loss"] = (draws["lr"] - 0.3) ** 2 + draws["dropout"]
    searchers = ["random", "optuna-random"]
    estimated = hpsearch.compare(draws, searchers, seeds=5, budget=5, jobs=1, sampled=True)

    described = described_columns(generator["RESULT_FILES"]["one_table"])
    assert written_columns(exact, estimated) == described


@pytest.mark.slow
def test_the_columns_of_a_suite_are_those_described(generator):
    tables = {"first": grid_frame(MIXED), "second": grid_frame(MIXED, seed=1)}
    suite = hpsearch.compare(tables, ["random", "grid-shuffled"], seeds=3, jobs=1)

    files = generator["RESULT_FILES"]
    described = described_columns(files["suite"] | {"curves.csv": files["one_table"]["curves.csv"]})
    assert written_columns(suite) == described
