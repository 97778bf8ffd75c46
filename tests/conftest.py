import os
import sys
from collections import namedtuple

import pytest
from hypothesis import HealthCheck, settings

from hpsearch.cli import main

# The tests already run side by side.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

Ran = namedtuple("Ran", "code out err")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HPSEARCH_DATA", str(tmp_path / "downloads"))


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command line in this process, and check its exit code."""

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["hpsearch", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exited:
            main()
        ran = Ran(exited.value.code, *capsys.readouterr())
        assert ran.code == code, ran.err
        return ran

    return run
