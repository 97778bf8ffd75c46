"""Naming searchers, their options, and bringing your own."""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from samples import CATEGORICAL, HPSEARCH, grid_frame, replay, scripted

import hpsearch
from hpsearch import UserError

FRAME = grid_frame(CATEGORICAL)
SOURCE = """
class Backwards:
    def __init__(self, space, seed, skip=0, fragile=False):
        if fragile and seed == 1:
            raise KeyError("broken")
        self.points = iter(space.recorded[::-1][skip:])

    def ask(self):
        return next(self.points, None)

    def tell(self, point, outcome):
        pass
"""


@pytest.fixture(autouse=True)
def files(in_empty_folder):
    FRAME.to_csv("table.csv", index=False)
    Path("mine.py").write_text(SOURCE)


@pytest.mark.parametrize(
    "searchers, message",
    [
        ("optuna-tep", "Did you mean 'optuna-tpe'"),
        ("optuna-tpe:multivarate=false", "Did you mean 'multivariate'"),
        ("optuna-tpe:multivariate=flase", "must be true or false"),
        ("optuna-tpe:n_startup_trials=2.5", "must be a whole number"),
        ("optuna-tpe:gamma=0.2", "a Python object"),
        ("optuna-tpe:seed=3", "no option"),
        ("optuna-tpe:pruner=meadian", "Did you mean 'median'"),
        ("optuna-tpe:multivariate", "NAME=VALUE"),
        ("hyperopt-tpe:pruner=median", "no option"),
        ("hyperopt-tpe:gamma=high", "must be a number"),
        ("skopt-gp-lcb:initial_point_generator=sobel", "refused by its library"),
        ("random:x=1", "has no options"),
        ("random,random", "given twice"),
        ("mine.py", "mine.py:MySearcher"),
        ("mine.py:Backward", "Did you mean 'Backwards'"),
        ("mine.py:Backwards:skp=1", "Did you mean 'skip'"),
        ("other.py:Backwards", "There is no file"),
    ],
)
def test_a_mistake_is_named_before_any_work(cli, searchers, message):
    ran = cli("compare", "table.csv", "--searchers", f"grid,{searchers}", code=2)
    assert message in ran.err
    assert "Traceback" not in ran.err
    assert not Path("results").exists()


def test_a_missing_extra_gets_its_install_line(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "cmaes", None)
    ran = cli("replay", "table.csv", "--searchers", "optuna-cmaes", code=2)
    assert 'pip install ".[cmaes]"' in ran.err
    listing = cli("searchers").out
    assert 'pip install ".[cmaes]"' in listing
    assert f"optuna {optuna.__version__}" in listing
    assert "n_startup_jobs=20" in listing


def test_optuna_grid_is_refused_on_a_sparse_table():
    frame = pd.DataFrame({"a": range(9), "b": range(9), "val_loss": range(9)})
    with pytest.raises(UserError, match="Use grid-shuffled"):
        replay(frame, "optuna-grid", params=["a", "b"])


@pytest.mark.slow
def test_a_searcher_that_raises_is_reported_and_the_rest_are_kept(cli):
    name = f"{Path.cwd()}/mine.py:Backwards:skip=2:fragile=true"
    options = ["--seeds=3", "--budget=12", "--jobs=2"]
    ran = cli("compare", "table.csv", "--searchers", f"random,{name}", *options, code=1)
    assert f"{name} raised an error with seed 1" in ran.err
    searches = pd.read_csv("results/table/searches.csv")
    assert searches[searches["searcher"] == name][["seed", "iterations"]].values.tolist() == [
        [0, 10],
        [2, 10],
    ]
    assert len(searches) == 5
    report = Path("results/table/report.html").read_text()
    assert "Raised KeyError in 1 of 3 seeds, first with seed 1" in report
    assert str(Path.cwd()) not in report


def test_an_invalid_point_is_an_error_and_not_a_hole():
    result = hpsearch.compare(
        FRAME, {"bad": scripted((9, 0, 0, 0)), "grid": "grid"}, seeds=1, jobs=1
    )
    assert result.errors.values.tolist() == [["bad", 0, "ValueError"]]


def test_a_searcher_from_an_entry_point(monkeypatch):
    Path("mine-1.0.dist-info").mkdir()
    Path("mine-1.0.dist-info/METADATA").write_text(
        "Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n"
    )
    Path("mine-1.0.dist-info/entry_points.txt").write_text(
        "[hpsearch.searchers]\nback = mine:Backwards\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    assert replay(FRAME, "back:skip=9").trials["configuration"].tolist() == [2, 1, 0]


def test_any_optuna_sampler_plugs_in_with_a_line():
    mine = hpsearch.optuna_searcher(
        lambda seed: optuna.samplers.TPESampler(seed=seed, n_startup_trials=2)
    )
    searchers = {"mine": mine, "named": "optuna-tpe:n_startup_trials=2"}
    trials = hpsearch.compare(FRAME, searchers, seeds=2, jobs=2).trials
    mine, named = (rows["configuration"].tolist() for _, rows in trials.groupby("searcher"))
    assert mine == named


def test_the_global_random_state_is_left_as_it_was():
    def draws(work):
        random.seed(5)
        np.random.seed(5)
        work()
        return random.random(), np.random.random()

    assert draws(lambda: replay(FRAME, "hyperopt-atpe", budget=2)) == draws(lambda: None)


def test_a_searcher_that_changes_its_space_or_options_harms_nothing_else():
    Path("rude.py").write_text(
        "from mine import Backwards\n"
        "def Rude(space, seed, skips=()):\n"
        "    space.points.reverse()\n"
        "    space.recorded[:] = space.recorded[::-1]\n"
        "    return Backwards(space, seed, skips.pop())\n"
    )
    table, rude = hpsearch.read_table(FRAME), "rude.py:Rude:skips=[1]"
    alone = hpsearch.compare(FRAME, ["grid"], seeds=2, budget=12, jobs=1)
    both = hpsearch.compare(table, [rude, "grid"], seeds=2, budget=12, jobs=1)
    visited = both.trials.groupby("searcher")["configuration"].agg(list)
    assert visited[rude] == [*range(1, 12)] * 2
    assert visited["grid"] == alone.trials["configuration"].tolist()
    assert table.to_frame().equals(hpsearch.read_table(FRAME).to_frame())


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("line", ["        if fragile", "        return next", "        pass"])
@pytest.mark.slow
def test_a_searcher_that_exits_is_an_error_and_the_rest_are_kept(cli, line, jobs):
    Path("mine.py").write_text(SOURCE.replace(line, f"        raise SystemExit(0)\n{line}"))
    searchers = "--searchers=mine.py:Backwards,random"
    ran = cli("replay", "table.csv", searchers, "--seeds=2", f"--jobs={jobs}", "--out=out", code=1)
    assert "SystemExit" in ran.err
    assert pd.read_csv("out/searches.csv")["searcher"].tolist() == ["random"] * 2


def test_a_searchers_file_that_exits_on_import_is_named(cli):
    Path("mine.py").write_text(SOURCE + "raise SystemExit(0)")
    ran = cli("replay", "table.csv", "--searchers=mine.py:Backwards", code=2)
    assert "Importing mine.py failed" in ran.err and "raise SystemExit(0)" in ran.err


def test_a_searchers_annotations_may_be_imported_only_for_type_checking():
    imports = "import typing\nif typing.TYPE_CHECKING:\n    from hpsearch import Space\n"
    annotated = SOURCE.replace("space, seed, skip=0", "space: Space, seed, skip: int = 0")
    Path("mine.py").write_text(imports + annotated)
    assert replay(FRAME, "mine.py:Backwards:skip=1", budget=1).trials["configuration"][0] == 10
    with pytest.raises(UserError, match="must be a whole number"):
        replay(FRAME, "mine.py:Backwards:skip=0.5")


def test_a_file_that_a_searcher_leaves_open_is_flushed_when_the_command_ends():
    Path("mine.py").write_text(f'{SOURCE}\nlog = open("log.txt", "a")\nlog.write("loaded")\n')
    arguments = ["replay", "table.csv", "--searchers=mine.py:Backwards", "--seeds=2", "--jobs=1"]
    subprocess.run([*HPSEARCH, *arguments], check=True)
    assert "loaded" in Path("log.txt").read_text()
