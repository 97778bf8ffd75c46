"""The scripts and the Colab notebook, on stand-ins for the machines that they are for."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbclient
import nbformat
import pytest
from made_up_reviews import write_reviews
from samples import ROOT

PROGRAMS = Path(sys.executable).parent

PROJECT = """
[build-system]
requires = ["uv_build"]
build-backend = "uv_build"

[project]
name = "hpsearch"
version = "1"
optional-dependencies = { train = ["torch"] }
scripts = { hpsearch = "hpsearch:main" }
"""
MAIN = """
import importlib.util, sys

def main():
    print(sys.version_info[:2], bool(importlib.util.find_spec("torch")), *sys.argv[1:])
"""


def copy_of_scripts():
    """This project's scripts, around a project that installs in a moment."""
    clone = Path("a clone").resolve()
    shutil.copytree(ROOT / "scripts", clone / "scripts")
    shutil.copy(ROOT / ".python-version", clone)
    (clone / "pyproject.toml").write_text(PROJECT)
    (clone / "src/hpsearch").mkdir(parents=True)
    (clone / "src/hpsearch/__init__.py").write_text(MAIN)
    return clone


def publish_empty_package(registry, name):
    (registry / name).mkdir(parents=True)
    file = f"{name}-1-py3-none-any.whl"
    (registry / name / "index.html").write_text(f'<a href="{file}">{file}</a>')
    with zipfile.ZipFile(registry / name / file, "w") as wheel:
        wheel.writestr(f"{name}.py", "")
        info = f"{name}-1.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")


def test_run_replaces_an_old_python_and_installs_from_pips_mirror_alone(monkeypatch):
    clone, registry = copy_of_scripts(), Path("registry").resolve()
    for name in ("pip", "torch"):
        publish_empty_package(registry, name)
    Path("pip.conf").write_text(f"[global]\nindex-url = {registry.as_uri()}")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(Path("pip.conf").resolve()))
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_NO_CACHE", "1")
    monkeypatch.setenv("PATH", f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}")
    (clone / ".venv/bin").mkdir(parents=True)
    (clone / ".venv/pyvenv.cfg").write_text("version = 3.11.7")
    (clone / ".venv/bin/python").symlink_to(shutil.which("false"))

    def run(*arguments):
        ran = subprocess.run([clone / "scripts/run", *arguments], capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout, ran.stderr

    output, log = run()
    assert output == "(3, 15) False compare\n" and "torch" not in log
    output, log = run("train", "a study")
    assert output == "(3, 15) True train a study\n" and "the registry's usual build" in log
    assert run("train") == ("(3, 15) True train\n", "")


DRIVE = """
from pathlib import Path

def mount(path):
    Path("unmounted").rename(path)

def flush_and_unmount():
    Path("drive").rename("unmounted")
"""
UV_THAT_LINKS_THIS_INSTALL = f"""#!/bin/sh
[ "$1" = venv ] || exit 0
for venv; do :; done
mkdir -p "$venv/bin" && ln -sf '{PROGRAMS}/hpsearch' "$venv/bin"
"""
PARAMETERS = """
DRIVE, FOLDER, DEVICE = "drive", "drive/MyDrive/hpsearch", "cpu"
SOURCE = f"{FOLDER}/hpsearch.zip"
SETTINGS = {"reviews": "data/reviews.csv", "vectors": "data/vectors.txt", "epochs": 2}
SETTINGS |= {"hidden_size": 4, "num_layers": 1, "batch_size": 64}
TRAIN_OPTIONS = ["--jobs=1"]
COMPARE_OPTIONS = ["--searchers=random,grid", "--seeds=2", "--jobs=1"]
"""


@pytest.mark.slow
def test_the_colab_notebook_trains_into_drive_and_resumes(monkeypatch):
    write_reviews()
    folder = Path("unmounted/MyDrive/hpsearch")
    folder.mkdir(parents=True)
    shutil.make_archive(folder / "hpsearch", "zip", copy_of_scripts())
    Path("google/colab").mkdir(parents=True)
    Path("google/colab/drive.py").write_text(DRIVE)
    program = Path("programs/uv").resolve()
    program.parent.mkdir()
    program.write_text(UV_THAT_LINKS_THIS_INSTALL)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")

    def run_all(parameters=PARAMETERS):
        notebook = nbformat.read(ROOT / "notebooks/colab/full-grid.ipynb", 4)
        (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
        cell.source += parameters
        nbclient.NotebookClient(notebook, timeout=300).execute()
        return "".join(out.text for cell in notebook.cells for out in cell.get("outputs", []))

    def scores():
        runs = map(json.loads, log.read_text().splitlines())
        return [(run["params"], run["epochs"][-1]["val_loss"]) for run in runs]

    assert "0 of 6 runs" in run_all()
    log = folder / "imdb-lstm/runs.jsonl"
    whole, lines = scores(), log.read_text().splitlines(keepends=True)
    assert (folder / "results/report.html").is_file()

    # The runtime was lost while its fifth run was being written.
    log.write_text("".join(lines[:4]) + lines[4][:50])
    shutil.rmtree(folder / "results")
    assert "4 of 6 runs" in run_all()
    assert scores() == whole and log.read_text().startswith("".join(lines[:4]))

    with pytest.raises(nbclient.exceptions.CellExecutionError, match="The command failed"):
        run_all(PARAMETERS + "DEVICE = 'cuda:99'")
