"""The tutorial works as it is written, and its text is true of what comes out."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from samples import HPSEARCH, ROOT

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/tutorial.md").read_text()
FILES = dict(re.findall(r"\bas\s`([\w.-]+)`[^\n]*\n\n```\w+\n(.*?)```", PAGE, re.DOTALL))
SHOWN = dict(re.findall(r"```console\n\$ ([^\n]+)\n(.*?)```", PAGE, re.DOTALL))
PROGRAMS = {"hpsearch": HPSEARCH, "python": [sys.executable]}


def run(command):
    program, *arguments = shlex.split(command)
    words = [*PROGRAMS.get(program, [program]), *arguments]
    ran = subprocess.run(words, text=True, capture_output=True, timeout=600)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def without_numbers(output):
    return re.sub(r"\d+(\.\d+)?(e-\d+)?", "N", output).split()


def test_the_tutorial_goes_from_a_model_to_a_paper_and_a_tuned_model():
    assert len(FILES) + len(SHOWN) == PAGE.count("```") / 2, "A block of the page is not run."
    for name, content in FILES.items():
        Path(name).write_text(content)
    train, compare, tune, final = SHOWN

    assert run(train) == SHOWN[train]
    assert len(Path("caches/digits-small/runs.jsonl").read_text().splitlines()) == 90

    compared = run(compare).lstrip()
    for output in (compared, SHOWN[compare]):
        assert output.startswith("Over the first 30 trials, thrifty is ")
    assert compared.splitlines()[-4:] == SHOWN[compare].splitlines()[-4:]
    summary = pd.read_csv("results/digits-small/summary.csv", index_col="searcher")
    # thrifty goes by measured times, so only the others' speed-ups repeat.
    for searcher in summary.index.drop("thrifty"):
        low, high = re.search(rf"\n{searcher} +\S+ \[(\S+), (\S+)\]", SHOWN[compare]).groups()
        assert float(low) < summary["speedup"][searcher] < float(high)

    assert r"\toprule" in Path("results/digits-small/summary.tex").read_text()
    if shutil.which("pdflatex"):
        run("pdflatex -interaction=nonstopmode paper")
        run("bibtex paper")
        assert "Optuna" in Path("paper.bbl").read_text()

    tuned = run(tune)
    assert without_numbers(tuned) == without_numbers(SHOWN[tune])
    test_accuracy = float(re.search(r"test_accuracy (\S+)", tuned)[1])
    assert test_accuracy > summary["test_at_horizon"].max()

    cached_runs = Path("caches/digits-full/runs.jsonl").read_text()
    assert run(final) == f"Test accuracy: {test_accuracy:.4f}\n"
    assert Path("caches/digits-full/runs.jsonl").read_text() == cached_runs
