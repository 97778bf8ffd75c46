"""Running a user's program in a new process."""

import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat


def run_script(source):
    """Return all that it prints."""
    Path("run.py").write_text(source)
    ran = subprocess.run([sys.executable, "run.py"], text=True, capture_output=True, timeout=120)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout + ran.stderr


def run_notebook(*cells):
    """Return what the last cell shows."""
    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(book, timeout=120).execute()
    return "".join(output.get("text", "") for output in book.cells[-1].outputs)
