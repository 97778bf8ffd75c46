"""Figures as files: one column of a paper wide, and as wide as the report's page."""

import io
import itertools
import math
import warnings
from collections.abc import Sequence
from typing import Any

lazy import matplotlib.style
lazy from matplotlib.figure import Figure
lazy from matplotlib.layout_engine import ConstrainedLayoutEngine

from hpsearch.report.document import Plot
from hpsearch.workers.garbage import collecting_seldom

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
_COLOURS = ["#777777", "#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#0072B2", "#D55E00"]
_STYLE: dict[str, Any] = {
    # STIX goes with a paper's Times, and takes a fraction of DejaVu's time to embed in a PDF.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": 9,
    "legend.fontsize": "small",
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": f"cycler(color={_COLOURS})",
    # With a place of its own, a title that is not there takes no time to lay out.
    "axes.titley": 1,
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    "svg.hashsalt": "hpsearch",
    "savefig.dpi": 250,
}
# Without a date, the same results give the same files.
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 2}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
_COLUMN_INCHES, _PAGE_INCHES = 3.4, 6.8
_LEGEND_CHARACTERS, _HANDLE_CHARACTERS = 66, 9
# The page has other ticks than the column, and its last label may reach this much further.
_OVERHANG_INCHES = 0.25


@collecting_seldom()
def images(plots: Sequence[Plot], for_paper: bool = True) -> dict[str, bytes]:
    """Return the contents of each plot's files by their names: SVG, and PDF and PNG `for_paper`."""
    files = {}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for plot in plots:
            figure = _figure(plot)
            for suffix in ("pdf", "png") if for_paper else ():
                files[f"{plot.name}.{suffix}"] = _saved(figure, suffix)
            _widen(figure)
            files[f"{plot.name}.svg"] = _saved(figure, "svg")
    return files


def _saved(figure: Figure, suffix: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix, **_SAVING[suffix])
    return buffer.getvalue()


def _widen(figure: Figure) -> None:
    """Stretch the axes from a column to the page. The margins stay, which saves a second layout."""
    (axes,) = figure.axes
    box = axes.get_position()
    left = box.x0 * _COLUMN_INCHES
    width = box.width * _COLUMN_INCHES + _PAGE_INCHES - _COLUMN_INCHES - _OVERHANG_INCHES
    figure.set_figwidth(_PAGE_INCHES)
    axes.set_position((left / _PAGE_INCHES, box.y0, width / _PAGE_INCHES, box.height))


def _figure(plot: Plot) -> Figure:
    """Draw the plot, with its legend below the axes, where it hides nothing."""
    figure = Figure(figsize=(_COLUMN_INCHES, plot.inches_high))
    axes = figure.subplots()
    plot.draw(axes)
    if legend := axes.get_legend():
        labels = [text.get_text() for text in legend.get_texts()]
        legend.remove()
        columns = _legend_columns(labels)
        lines = sum(label.count("\n") + 1 for label in labels)
        figure.set_figheight(plot.inches_high + 0.15 * math.ceil(lines / columns))
        spacing: dict[str, Any] = {"handlelength": 2.8, "columnspacing": 1, "labelspacing": 0.35}
        handles = [handle for handle in legend.legend_handles if handle]
        figure.legend(
            handles, labels, loc="outside lower center", ncols=columns, frameon=False, **spacing
        )
    # A figure that holds its layout engine is drawn twice for each file.
    ConstrainedLayoutEngine().execute(figure)
    return figure


def _legend_columns(labels: list[str]) -> int:
    """Return the most columns that fit, whichever labels come to stand in them."""
    widths = sorted((len(label) + _HANDLE_CHARACTERS for label in labels), reverse=True)
    return max(sum(width <= _LEGEND_CHARACTERS for width in itertools.accumulate(widths)), 1)
