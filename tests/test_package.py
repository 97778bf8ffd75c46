"""What a user installs and opens."""

import ast
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import nbclient
import nbformat
import pytest
from samples import ROOT

import hpsearch
from hpsearch.training.study import read_study

WITHOUT_TORCH = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("torch", "nltk", "pooch"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent())
import hpsearch.cli
assert "pandas" not in sys.modules
print(hpsearch.cli.__file__)
hpsearch.cli.main()
"""


@pytest.mark.slow
def test_a_wheel_compares_its_bundled_table_without_torch(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall("site")

    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT_TORCH, *arguments]
        return subprocess.run(
            command, env=os.environ | {"PYTHONPATH": "site"}, capture_output=True, text=True
        )

    ran = run("compare", "--seeds=2", "--budget=11", "--jobs=1")
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.startswith(str(tmp_path / "site"))
    assert "Report: results/imdb-lstm-small/report.html" in ran.stdout
    assert "not with fastText" in Path("results/imdb-lstm-small/report.md").read_text()
    ran = run("train", "imdb-lstm", "--device=cpu")
    assert ran.returncode == 2 and 'pip install ".[train]"' in ran.stderr


def test_each_optimizers_best_rate_is_inside_the_bundled_range():
    result = hpsearch.compare("imdb-optimizers", ["grid"], seeds=1, by="optimizer")
    assert len(result.by) == 7
    assert set(result.by_ranges["edge"]) == {""}
    hashes = [
        hpsearch.read_table(name).manifest.fingerprint
        for name in ("imdb-optimizers", "imdb-lstm-small")
    ]
    assert all(hashes[0][name] == hashes[1][name] for name in ("reviews", "vectors"))


@pytest.mark.parametrize("name, size", [("imdb-lstm-small", 96), ("imdb-optimizers", 336)])
def test_a_bundled_table_is_whole_and_is_its_studys(name, size):
    table, study = hpsearch.read_table(name), read_study(name)
    assert (len(table.runs()), table.missing_runs, table.space.size) == (size, 0, size)
    assert table.manifest.study.grid == study.grid
    assert study.settings.items() <= table.manifest.fingerprint.items()
    assert table.runs("best").dropna(subset="score")["test_score"].notna().all()


each_notebook = pytest.mark.parametrize(
    "path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem
)


def assert_shows_a_verdict_and_a_figure(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("shuffled grid" in output.get("text", "") for output in outputs)
    assert any("image/png" in output.get("data", {}) for output in outputs)


@each_notebook
def test_a_notebook_is_saved_with_the_outputs_of_one_whole_run(path):
    notebook = nbformat.read(path, 4)
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for count, cell in enumerate(code_cells, 1):
        assert cell.execution_count == count, "Run scripts/notebooks.py."
        if isinstance(ast.parse(cell.source).body[-1], ast.Expr):
            assert cell.outputs, cell.source
    assert_shows_a_verdict_and_a_figure(notebook)
    assert path.stat().st_size < 250_000
    assert not re.search(r"(?<![\w/+])/(home|Users|root|tmp|work)/", path.read_text())


@each_notebook
@pytest.mark.slow
def test_a_notebook_runs(path):
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            cell.source = "SEEDS, BUDGET = 2, 11"
    nbclient.NotebookClient(notebook, timeout=300).execute()
    assert_shows_a_verdict_and_a_figure(notebook)
