"""What all figures share: the width of one column of a paper, and a style."""

import textwrap
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STYLE: dict[str, Any] = {
    "font.size": 8,
    "legend.fontsize": 7,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "hpsearch",
    "savefig.dpi": 250,
}

_WIDTH_INCHES = 3.4


def new_figure(height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(_WIDTH_INCHES, height), layout="constrained")


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3)
