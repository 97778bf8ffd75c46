"""Each function draws a frame on given axes, in whatever matplotlib style is in force."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
lazy import matplotlib
lazy from matplotlib import ticker
lazy from matplotlib.axes import Axes

from hpsearch.analysis.curves import BASELINE

_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)))
_MARKERS = "os^vDPX*"
_MOST_BANDS = 8


def text(label: str, width: int = 45) -> str:
    """A user's words, which must not be read as maths."""
    return textwrap.fill(label, width, max_lines=3).replace("$", r"\$")


def one_line(label: str) -> str:
    """For a row of its own. Long names tend to differ at their end."""
    return text(label if len(label) <= 36 else f"{label[:13]}...{label[-20:]}")


def _ink() -> Any:
    return matplotlib.rcParams["axes.labelcolor"]


def _colour(line: Any, labels: Mapping[str, str]) -> str:
    """A line has the same colour in every figure."""
    return f"C{list(labels).index(line)}"


def log_scale(axes: Axes, which: str) -> None:
    """With plain numbers at the ticks, and as many of them as fit."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = sorted(axis.get_view_interval())
    steps = (1, 1.5, 2, 3, 5, 7) if high < 12 * low else (1, 2, 5) if high < 300 * low else (1,)
    linear = ticker.MaxNLocator(5, steps=[1, 2, 5, 10])
    axis.set_major_locator(linear if high < 3.5 * low else ticker.LogLocator(subs=steps))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
    axis.set_minor_locator(ticker.NullLocator())


def lines(axes: Axes, frame: pd.DataFrame, labels: Mapping[str, str], x: str, y: str) -> None:
    """Dashes and markers tell the lines apart without colour."""
    handles, groups = {}, frame.groupby("line", sort=False)
    for name, points in groups:
        style: dict[str, Any] = {"color": _ink(), "linestyle": ":", "zorder": 3}
        if name != BASELINE:
            number, step = list(labels).index(str(name)), max(len(points) // 5, 1)
            style = {"color": _colour(name, labels), "linestyle": _DASHES[number % len(_DASHES)]}
            style |= {"marker": _MARKERS[number % len(_MARKERS)]}
            style |= {"markevery": (number * len(points) // 35 % step, step)}
        (handles[name],) = axes.plot(points["x"], points["y"], **style)
        if len(groups) <= _MOST_BANDS:
            band = points["x"], points["low"], points["high"]
            axes.fill_between(*band, color=style["color"], alpha=0.15, linewidth=0)
    axes.set(xlabel=text(x), ylabel=text(y, 32))
    if (frame["x"] % 1 == 0).all():
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.legend(handles.values(), [text(labels.get(str(name), str(name))) for name in handles])


def zoom(axes: Axes, frame: pd.DataFrame) -> None:
    """Fit the scores past the steep start, which would flatten all that follows."""
    later = frame.loc[frame["x"] >= frame["x"].max() / 6, "y"]
    if margin := 0.1 * (later.max() - later.min()):
        axes.set_ylim(later.min() - margin, later.max() + margin)


def points(axes: Axes, frame: pd.DataFrame, labels: Mapping[str, str], x: str) -> None:
    """A row for each line: its value, and its interval. One without an interval is hollow."""
    for row, point in enumerate(frame.to_dict("records")):
        colour = _colour(point["line"], labels) if point["line"] in labels else _ink()
        hollow: Any = {"markerfacecolor": "none"} if pd.isna(point["low"]) else {}
        axes.plot([point["low"], point["high"]], [row, row], color=colour)
        axes.plot(point["y"], row, "o", color=colour, **hollow)
    axes.set_yticks(range(len(frame)), [one_line(labels.get(n, n)) for n in frame["line"]])
    axes.set(xlabel=text(x, 32), ylim=(len(frame) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")


def speedups(axes: Axes, frame: pd.DataFrame, labels: Mapping[str, str]) -> None:
    axes.axvline(1, color=_ink(), linestyle=":")
    points(axes, frame, labels, "speed-up over a shuffled grid")
    log_scale(axes, "x")


def critical_difference(
    axes: Axes, ranks: pd.Series[float], groups: list[list[str]], labels: Mapping[str, str]
) -> None:
    """Mean ranks on an axis, with a bar over each group whose members do not clearly differ."""
    first_label = len(groups) + 1
    for row, (name, rank) in enumerate(ranks.sort_values(kind="stable").items()):
        depth = first_label * 0.6 + row
        axes.plot([rank, rank, 0.9], [0, depth, depth], color=_colour(name, labels))
    for row, group in enumerate(groups, 1):
        ends = ranks[group].min() - 0.04, ranks[group].max() + 0.04
        axes.plot(ends, [row * 0.6] * 2, color=_ink(), linewidth=2.5, solid_capstyle="butt")
    names = [f"{labels[str(n)]} ({r:.2f})" for n, r in ranks.sort_values(kind="stable").items()]
    axes.set_yticks(first_label * 0.6 + np.arange(len(names)), list(map(one_line, names)))
    axes.set(xlim=(0.9, len(ranks) + 0.1), ylim=(first_label * 0.6 + len(ranks) - 0.5, 0))
    axes.set_xticks(range(1, len(ranks) + 1, len(ranks) // 12 + 1))
    axes.set_xlabel("mean rank")
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.tick_params(axis="y", length=0)
    axes.spines[:].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.grid(False)


def heat_map(axes: Axes, speedups: pd.DataFrame, shades: pd.DataFrame) -> None:
    """A row for each table and a column for each searcher."""
    x, y = (np.arange(size + 1) - 0.5 for size in shades.shape[::-1])
    axes.pcolormesh(x, y, shades, cmap="RdBu", vmin=-1.6, vmax=1.6)
    for (row, column), value in np.ndenumerate(speedups.to_numpy()):
        shown = "" if np.isnan(value) else f"{value:.1f}" if value < 10 else f"{value:.0f}"
        axes.text(column, row, shown, ha="center", va="center", size="small", color="black")
    axes.set_yticks(range(len(shades)), list(map(one_line, shades.index)))
    names = [text(name, 24) for name in shades.columns]
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_ylim(len(shades) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(False)
