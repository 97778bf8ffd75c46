"""Figures fit their place, and stay readable with many searchers."""

import re
import subprocess
from pathlib import Path

import pytest
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from PIL import Image
from samples import HPSEARCH, MIXED, grid_frame, shuffling

import hpsearch


def compared(count):
    searchers = [shuffling() for _ in range(count)]
    for number, searcher in enumerate(searchers):
        searcher.__name__ = f"shuffle_{number}"
    return hpsearch.compare(grid_frame(MIXED), searchers, seeds=5, jobs=1)


@pytest.mark.parametrize("count, bands, whiskers", [(2, True, False), (6, False, True)])
def test_many_intervals_are_whiskers_and_not_bands(count, bands, whiskers):
    axes = compared(count).plot("rank-by-time", Figure().subplots())
    for kind, expected in ((PolyCollection, bands), (LineCollection, whiskers)):
        drawn = sum(isinstance(collection, kind) for collection in axes.collections)
        assert drawn >= count if expected else not drawn


def test_the_page_has_figures_twice_as_wide_as_a_papers_column():
    compared(2).write("out")
    figures = Path("out/figures")
    (points,) = re.findall(r'<svg .*?width="([\d.]+)pt"', (figures / "speedup.svg").read_text())
    with Image.open(figures / "speedup.png") as image:
        inches = image.width / image.info["dpi"][0]
    assert (float(points) / 72, inches) == pytest.approx((6.8, 3.4), 0.01)


def test_two_processes_draw_what_one_does(cli, monkeypatch):
    compared(2).write("alone")
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    cli("report", "alone", "--out=shared")
    alone, shared = (
        {path.name: path.read_bytes() for path in Path(folder, "figures").iterdir()}
        for folder in ("alone", "shared")
    )
    assert "rank-by-time.pdf" in shared and shared == alone


def test_the_process_that_draws_prints_nothing():
    grid_frame(MIXED).to_csv("table.csv", index=False)
    command = [*HPSEARCH, "compare", "table.csv", "--searchers=random", "--seeds=3", "--jobs=2"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Report:" in ran.stdout and "Warning" not in ran.stderr
