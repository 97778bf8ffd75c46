"""One declaration serves the command line, the API and the saved results."""

import inspect
import pkgutil
import pydoc
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from samples import CATEGORICAL, grid_frame

import hpsearch
from hpsearch import options

LISTENER = """
class Listener:
    def __init__(self, space, seed, order=(0,), note=""):
        assert note == "a,b:c"
        self.points = iter(space.recorded[order])
    def ask(self):
        return next(self.points, None)
    def tell(self, point, outcome):
        pass
"""


@pytest.fixture(autouse=True)
def table(in_empty_folder):
    grid_frame(CATEGORICAL).assign(val_loss=range(12)).to_csv("t.csv", index=False)


@pytest.mark.parametrize(
    "group, command, function",
    [
        (options.ReadOptions, "check", hpsearch.read_table),
        (options.ReadOptions, "compare", hpsearch.compare),
        (options.TrainOptions, "train", hpsearch.train),
        (options.ReplayOptions, "replay", hpsearch.compare),
        (options.ReportOptions, "report", hpsearch.read_results),
        (options.ComputeOptions, "train", hpsearch.train),
        (options.TuneOptions, "tune", hpsearch.tune),
    ],
)
def test_each_option_is_a_flag_and_an_argument_with_its_manual(cli, group, command, function):
    shown, signature = cli(command, "--help").out, inspect.signature(function)
    for option in group.declared():
        assert option.typed.partition("/")[0] in shown
        assert signature.parameters[option.name].default == option.default
        assert f"{option.name}: {option.flag.help[:30]}" in function.__doc__


def test_every_public_name_is_visible_and_shadows_no_package():
    manual = pydoc.render_doc(hpsearch, renderer=pydoc.plaintext)
    assert {"Table", "Space", "Outcome", "compare", "train"} <= set(dir(hpsearch))
    for name in hpsearch.__all__:
        assert name in dir(hpsearch)
        doc = "WAIT = " if name == "WAIT" else inspect.getdoc(getattr(hpsearch, name))
        assert doc.splitlines()[0] in manual
    assert not set(hpsearch.__all__) & {m.name for m in pkgutil.iter_modules(hpsearch.__path__)}


FIRST_USE = """
import sys, typing
import hpsearch.cli
hpsearch.cli.app(["--help"], standalone_mode=False)
assert "Table" in dir(hpsearch)
assert not {"numpy", "pandas", "pydantic"} & sys.modules.keys()
functions = hpsearch.train, hpsearch.read_table, hpsearch.compare, hpsearch.read_results
returned = [typing.get_type_hints(function)["return"] for function in functions]
from hpsearch import *
assert returned == [Table, Table, Comparison | Suite, Comparison | Suite]
assert not {"matplotlib", "optuna", "sklearn"} & sys.modules.keys()
"""


@pytest.mark.slow
def test_heavy_libraries_load_only_when_a_name_needs_them():
    ran = subprocess.run([sys.executable, "-c", FIRST_USE], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pytest.mark.slow
def test_a_replays_report_options_reach_the_report(cli):
    cli("replay", "t.csv", "--searchers=random", "--tolerance=1", "--label=random=Dice", "--out=o")
    assert "Dice" in cli("report", "o").out
    assert pd.read_csv("o/summary.csv")["expected_trials_to_good"][0] == 1
    assert "Luck" in cli("report", "o", "--label=random=Luck").out
    assert hpsearch.read_results("o", tolerance=None).summary["expected_trials_to_good"][0] > 1


def test_a_searchers_option_can_be_a_list_or_hold_separators(cli):
    Path("mine.py").write_text(LISTENER)
    searchers = '--searchers=mine.py:Listener:order=[5, 2,7]:note="a,b:c",grid'
    cli("replay", "t.csv", searchers, "--seeds=1", "--jobs=1", "--out=o")
    assert hpsearch.read_results("o").trials["configuration"][:4].tolist() == [5, 2, 7, 0]


def test_compare_reads_with_options_and_saves_what_read_results_opens():
    result = hpsearch.compare("t.csv", "grid,random", score="val_loss", seeds=2, out="o")
    assert result.summary["val_score"][0] == 0
    pd.testing.assert_frame_equal(hpsearch.read_results("o").summary, result.summary)
    with pytest.raises(hpsearch.UserError, match="already read"):
        hpsearch.compare(hpsearch.read_table("t.csv"), "grid", score="val_loss")
    with pytest.raises(TypeError, match="sedes"):
        hpsearch.compare("t.csv", "grid", sedes=3)


@pytest.mark.parametrize(
    "flag", ["--tolerance=-1", "--tolerance=nan", "--val-size=0", "--jobs=0", "--workers=0"]
)
def test_a_value_out_of_range_is_refused_by_its_flag(cli, flag):
    assert flag.partition("=")[0] + " should be" in cli("compare", "t.csv", flag, code=2).err
