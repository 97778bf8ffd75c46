"""Each function draws a frame on given axes, in whatever matplotlib style is in force."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
lazy import matplotlib
lazy from matplotlib import ticker
lazy from matplotlib.axes import Axes

from hpsearch.analysis.curves import BASELINE, FRONT

_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)))
_MARKERS = "os^vDPX*"
_MOST_BANDS = 3


def text(label: str, width: int = 45) -> str:
    """Wrap a user's words, and keep them from being read as maths."""
    return textwrap.fill(label, width, max_lines=3).replace("$", r"\$")


def one_line(label: str) -> str:
    """Shorten a label to one line. Its end stays, since long names tend to differ there."""
    return text(label if len(label) <= 36 else f"{label[:13]}...{label[-20:]}")


def ink() -> Any:
    return matplotlib.rcParams["axes.labelcolor"]


def _colour(line: Any, labels: Mapping[str, str]) -> str:
    """Return the line's colour, which is the same in every figure."""
    return f"C{list(labels).index(line)}"


def log_scale(axes: Axes, which: str) -> None:
    """Make an axis logarithmic, with plain numbers at as many ticks as fit."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = sorted(axis.get_view_interval())
    if high < 3.5 * low:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    elif high < 12 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
    else:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
    axis.set_minor_locator(ticker.NullLocator())


def lines(axes: Axes, frame: pd.DataFrame, labels: Mapping[str, str], x: str, y: str) -> None:
    """Draw each line of `frame`, with its interval as a band, or among many as whiskers."""
    groups = frame.groupby("line", sort=False)
    intervals = frame.loc[frame["low"] < frame["high"], "line"].nunique()
    handles = {}
    for name, points in groups:
        style = _line_style(str(name), labels, len(points))
        (handles[name],) = axes.plot(points["x"], points["y"], **style)
        if intervals <= _MOST_BANDS:
            band = points["x"], points["low"], points["high"]
            axes.fill_between(*band, color=style["color"], alpha=0.15, linewidth=0)
        elif "markevery" in style:
            first, step = style["markevery"]
            whiskers = points[["x", "low", "high"]].to_numpy()[first::step].T
            axes.vlines(*whiskers, color=style["color"], linewidth=0.7)
    axes.set(xlabel=text(x), ylabel=text(y, 32))
    if (frame["x"] % 1 == 0).all():
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.legend(handles.values(), [text(labels.get(str(name), str(name))) for name in handles])


def _line_style(name: str, labels: Mapping[str, str], length: int) -> dict[str, Any]:
    """Choose dashes and staggered markers, which tell the lines apart without colour."""
    if name == BASELINE:
        return {"color": ink(), "linestyle": ":", "zorder": 3}
    if name == FRONT:
        return {"color": ink(), "linestyle": ":", "marker": ".", "zorder": 3}
    number = list(labels).index(name)
    step = max(length // 5, 1)
    return {
        "color": _colour(name, labels),
        "linestyle": _DASHES[number % len(_DASHES)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markevery": (number * length // 35 % step, step),
    }


def fronts(axes: Axes, frame: pd.DataFrame, labels: Mapping[str, str], x: str, y: str) -> None:
    """Draw each line as steps: a score holds until the next looser bound."""
    lines(axes, frame, labels, x, y)
    for line in axes.lines:
        line.set_drawstyle("steps-post")
    if 0 < 20 * frame["x"].min() < frame["x"].max():
        log_scale(axes, "x")
    else:
        axes.locator_params(axis="x", nbins=4)


def zoom(axes: Axes, frame: pd.DataFrame) -> None:
    """Fit the scores past the steep start, which would flatten all that follows."""
    later = frame.loc[frame["x"] >= frame["x"].max() / 6, "y"]
    if margin := 0.1 * (later.max() - later.min()):
        axes.set_ylim(later.min() - margin, later.max() + margin)


def points(axes: Axes, frame: pd.DataFrame, labels: Mapping[str, str], x: str) -> None:
    """Draw each line as a row with its value and interval. A point without one is hollow."""
    for row, point in enumerate(frame.to_dict("records")):
        colour = _colour(point["line"], labels) if point["line"] in labels else ink()
        hollow: Any = {"markerfacecolor": "none"} if pd.isna(point["low"]) else {}
        axes.plot([point["low"], point["high"]], [row, row], color=colour)
        axes.plot(point["y"], row, "o", color=colour, **hollow)
    axes.set_yticks(range(len(frame)), [one_line(labels.get(n, n)) for n in frame["line"]])
    axes.set(xlabel=text(x, 32), ylim=(len(frame) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")


def speedups(axes: Axes, frame: pd.DataFrame, labels: Mapping[str, str], x: str) -> None:
    axes.axvline(1, color=ink(), linestyle=":")
    points(axes, frame, labels, x)
    log_scale(axes, "x")


def critical_difference(
    axes: Axes, ranks: pd.Series[float], groups: list[list[str]], labels: Mapping[str, str]
) -> None:
    """Draw mean ranks on an axis, with a bar over each group that does not clearly differ."""
    ranks = ranks.sort_values(kind="stable")
    below_bars = (len(groups) + 1) * 0.6
    for row, (name, rank) in enumerate(ranks.items()):
        depth = below_bars + row
        axes.plot([rank, rank, 0.9], [0, depth, depth], color=_colour(name, labels))
    for row, group in enumerate(groups, 1):
        ends = ranks[group].min() - 0.04, ranks[group].max() + 0.04
        axes.plot(ends, [row * 0.6, row * 0.6], color=ink(), linewidth=2.5, solid_capstyle="butt")
    names = [one_line(f"{labels[str(name)]} ({rank:.2f})") for name, rank in ranks.items()]
    axes.set_yticks(below_bars + np.arange(len(names)), names)
    axes.set(xlim=(0.9, len(ranks) + 0.1), ylim=(below_bars + len(ranks) - 0.5, 0))
    axes.set_xticks(range(1, len(ranks) + 1, len(ranks) // 12 + 1))
    axes.set_xlabel("mean rank")
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.tick_params(axis="y", length=0)
    axes.spines[:].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.grid(False)


def heat_map(axes: Axes, speedups: pd.DataFrame, shades: pd.DataFrame) -> None:
    """Draw a row for each table and a column for each searcher."""
    x, y = np.arange(len(shades.columns) + 1) - 0.5, np.arange(len(shades) + 1) - 0.5
    axes.pcolormesh(x, y, shades, cmap="RdBu", vmin=-1.6, vmax=1.6)
    for (row, column), value in np.ndenumerate(speedups.to_numpy()):
        decimals = 1 if value < 10 else 0
        shown = "" if np.isnan(value) else f"{value:.{decimals}f}"
        axes.text(column, row, shown, ha="center", va="center", size="small", color="black")
    axes.set_yticks(range(len(shades)), list(map(one_line, shades.index)))
    names = [text(name, 24) for name in shades.columns]
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_ylim(len(shades) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(False)
