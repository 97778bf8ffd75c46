"""Figures as files, one column of a paper wide."""

import io
import math
import warnings
from collections.abc import Iterable
from typing import Any

lazy import matplotlib.style
lazy from matplotlib.figure import Figure

from hpsearch.report.document import Plot
from hpsearch.workers.garbage import collecting_seldom

_WIDTH_INCHES = 3.4
_LEGEND_CHARACTERS = 46
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
_COLOURS = ["#777777", "#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#0072B2", "#D55E00"]
_STYLE: dict[str, Any] = {
    "font.size": 8,
    "legend.fontsize": 7,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": f"cycler(color={_COLOURS})",
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    "svg.hashsalt": "hpsearch",
    "savefig.dpi": 250,
}
# Without a date, the same results give the same files.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}


@collecting_seldom()
def images(plots: Iterable[Plot], formats: Iterable[str] = _METADATA) -> dict[str, bytes]:
    """Draw each plot in each format, and return the files' contents by their names."""
    files = {}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for plot in plots:
            figure = _figure(plot)
            for suffix in formats:
                buffer = io.BytesIO()
                figure.savefig(buffer, format=suffix, metadata=_METADATA[suffix])
                files[f"{plot.name}.{suffix}"] = buffer.getvalue()
                # One layout serves every format, and finding it is most of the work.
                figure.set_layout_engine("none")
    return files


def _figure(plot: Plot) -> Figure:
    """Draw the plot, with its legend below the axes, where it hides nothing."""
    figure = Figure(figsize=(_WIDTH_INCHES, plot.inches_high), layout="constrained")
    axes = figure.subplots()
    plot.draw(axes)
    if legend := axes.get_legend():
        labels = [text.get_text() for text in legend.get_texts()]
        legend.remove()
        half = math.ceil(len(labels) / 2)
        widths = [max(map(len, part), default=0) for part in (labels[:half], labels[half:])]
        columns = 2 if sum(widths) <= _LEGEND_CHARACTERS else 1
        lines = sum(label.count("\n") + 1 for label in labels)
        figure.set_figheight(plot.inches_high + 0.15 * math.ceil(lines / columns))
        spacing: dict[str, Any] = {"handlelength": 2.8, "columnspacing": 1, "labelspacing": 0.35}
        handles = [handle for handle in legend.legend_handles if handle]
        figure.legend(
            handles, labels, loc="outside lower center", ncols=columns, frameon=False, **spacing
        )
    return figure
