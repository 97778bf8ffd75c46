"""Code that uses lazy imports, caches, sentinels and deferred annotations trains and resumes."""

import subprocess
import sys
from pathlib import Path

import pytest
from programs import run_notebook, run_script
from samples import HPSEARCH

import hpsearch
from hpsearch import UserError

pytestmark = pytest.mark.slow

PROGRAM = """
import annotationlib, dataclasses, functools, sys
from typing import TYPE_CHECKING, NamedTuple, NewType, TypedDict
import pydantic
lazy import wave
lazy import xml.dom.minidom
lazy import xml.sax
lazy import not_installed
lazy from fractions import Fraction
lazy from neighbour import offset
if TYPE_CHECKING:
    from torch import Tensor

UNSET = sentinel("UNSET")
DEFAULTS = {"depth": UNSET}
Count = NewType("Count", int)
type Tree[T] = T | list[Tree[T]]

@dataclasses.dataclass
class Batch:
    inputs: Tensor
    more: list[Tensor] | UNSET = UNSET

class Pair(NamedTuple):
    left: Tensor

class Scores(TypedDict):
    val_loss: Tensor

class Config(pydantic.BaseModel):
    rate: int = 100

class Model:
    weights: Tensor
    @functools.lru_cache(maxsize=2, typed=True)
    def depth(self, given: Tensor = UNSET) -> Tensor:
        return 10 if given is DEFAULTS["depth"] is Batch(1).more else given

@functools.cache
def triangle(n: Tensor) -> Tensor:
    return n and n + triangle(n - 1)

def first[T](tree: Tree[T], count: Count = Count(1)) -> T:
    return tree[0]

def score():
    if len(sys.argv) > 99:
        not_installed.run()
    assert wave.Error and xml.dom.minidom.Node and xml.sax.parse
    assert "weights" in annotationlib.get_annotations(Model, format=annotationlib.Format.STRING)
    assert triangle.cache_parameters()["maxsize"] is None
    return int(Fraction(triangle(2))) + Model().depth() + Config().rate + first(Pair(offset()))

def fit(params: dict[str, Tensor], seed) -> Scores:
    assert {"wave", "xml.dom.minidom", "xml.sax", "neighbour"} <= sys.modules.keys()
    return Scores(val_loss=score())
"""
CALL = """
import hpsearch
try:
    table = hpsearch.train(fit, {"x": GRID}, out="cache", device="cpu")
    print("scores", table.runs()["score"].tolist())
except hpsearch.UserError as error:
    print(error)
"""


@pytest.fixture(autouse=True)
def neighbour(in_empty_folder):
    Path("neighbour.py").write_text("def offset(): return 1000")
    yield
    sys.modules.pop("neighbour", None)


@pytest.mark.parametrize("run", [run_script, run_notebook])
def test_a_script_or_notebook_trains_resumes_and_is_refused_once_changed(run):
    assert "scores [1113.0]" in run(PROGRAM + CALL.replace("GRID", "[1]"))
    call = CALL.replace("GRID", "[1, 2]")
    resumed = run(f"\n\n{PROGRAM}{call}{call}")
    assert "1 of 2 runs" in resumed and "2 of 2 runs" in resumed, resumed

    Path("neighbour.py").write_text("def offset(): return 2000")
    refusal = run(PROGRAM.replace("n and n +", "n and 1 +").replace("= 100", "= 200") + call)
    for part in ("the code of triangle", "neighbour.py"):
        assert part in refusal


def test_a_task_file_trains_resumes_and_is_refused_once_changed(cli):
    Path("task.py").write_text(PROGRAM)
    Path("study.toml").write_text('task = "task.py:fit"\n[grid]\nx = [1]')
    command = ["train", "study.toml", "--out=cache", "--device=cpu"]
    cli(*command)
    assert "1 of 1 runs" in cli(*command).err
    assert (
        "1 of 1 runs" in subprocess.run([*HPSEARCH, *command], capture_output=True).stderr.decode()
    )
    Path("neighbour.py").write_text("def offset(): return 2000")
    assert "neighbour.py" in cli(*command, code=2).err


def test_an_imported_module_trains_and_resumes():
    Path("model.py").write_text(PROGRAM)
    call = CALL.replace("GRID", "[1]")
    printed = run_script(f"from model import fit{call}{call}")
    assert printed.count("scores [1113.0]") == 2, printed


SEARCHER = """
import hpsearch, pandas as pd
from hpsearch.searchers.baselines import Random

def Mine(space: Tensor, seed):
    return Random(space, seed + score())

frame = pd.DataFrame({"x": range(6), "val_loss": range(6), "train_seconds": 1})
result = hpsearch.compare(frame, [Mine], seeds=4, budget=3, jobs=2, out="results")
print(len(result.trials.query("searcher == 'Mine'")), "trials")
"""


def test_a_scripts_searcher_runs_resumes_and_starts_again_once_changed():
    source = PROGRAM + SEARCHER
    assert "12 trials" in run_script(source)
    assert "4 of 4 searches are kept" in run_script("\n" + source)
    assert "4 of 4 searches are kept" not in run_script(source.replace("n and n +", "n and 1 +"))


def test_a_lazy_import_that_fails_is_reported_by_the_run_that_needs_it(capsys):
    cell = {"__name__": "__main__"}
    exec("lazy from not_installed import run\ndef fit(params, seed): return run()", cell)
    with pytest.raises(UserError, match="1 of 1 runs did not finish"):
        hpsearch.train(cell["fit"], {"x": [1]}, device="cpu")
    assert "No module named 'not_installed'" in capsys.readouterr().err
