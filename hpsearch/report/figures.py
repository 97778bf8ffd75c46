"""Figures for one column of a paper. Dashes and markers tell searchers apart without colour."""

import math
import textwrap
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hpsearch.report import statistics
from hpsearch.report.document import Picture
from hpsearch.report.findings import Findings
from hpsearch.report.statistics import Floats
from hpsearch.report.summary import arrival_at_best
from hpsearch.report.wording import value_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

STYLE: dict[str, Any] = {
    "font.size": 8,
    "legend.fontsize": 7,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "hpsearch",
    "savefig.dpi": 250,
}

_WIDTH = 3.4
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
_COLOURS = ("#666666", "#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#0072B2", "#D55E00")
_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)))
_MARKERS = "os^vDPX*"
_LATE_START = 5
_MOST_PARAMETERS, _MOST_LEVELS = 10, 8
_BANDS = "Means over seeds, with 95% bands."


def progress_pictures(findings: Findings) -> list[Picture]:
    score = findings.table["score"]
    bands = _BANDS if findings.seeds > 1 else "One seed, so there are no bands."
    worst = "A search without a score so far counts as the table's worst."
    drawings: list[tuple[str, str, Callable[[], Figure]]] = [
        (
            "best-by-iteration",
            f"The best {score} so far. {bands} {worst}",
            partial(_by_iteration, findings, 1),
        ),
    ]
    if findings.horizon > _LATE_START:
        caption = f"The best {score} so far, from iteration {_LATE_START} on. {bands}"
        drawings.append(
            ("best-by-iteration-from-5", caption, partial(_by_iteration, findings, _LATE_START))
        )
    if findings.results.searches["train_seconds"].max() > 0:
        drawings += [
            (
                "best-by-time",
                f"The best {score} by simulated time, without the steep start. {bands} A search that "
                "has ended keeps its result. An exact line is drawn at each trial's expected time.",
                partial(_by_time, findings),
            ),
            (
                "time-by-iteration",
                f"Simulated training time so far. {bands}",
                partial(_clock, findings),
            ),
            (
                "found-best-by-time",
                "The share of seeds that have found the best configuration, by simulated time.",
                partial(_found, findings),
            ),
        ]
    caption = "Each searcher's share of trials at each value, in percent. Darker is more."
    drawings.append(("trials-by-value", caption, partial(_spending, findings)))
    return [Picture(*drawing) for drawing in drawings]


def effects_picture(findings: Findings) -> Picture:
    caption = (
        f"The {findings.table['score']} of the configurations with each value: range, quartiles and "
        "median. A failed run counts as the worst score."
    )
    return Picture("parameter-effects", caption, partial(_effects, findings))


class _Chart:
    """One line for each searcher, with the legend below."""

    def __init__(self, findings: Findings, x_label: str, y_label: str) -> None:
        self._findings = findings
        self._figure = _figure(2.3)
        self.axes: Axes = self._figure.subplots()
        self.axes.set(xlabel=_wrapped(x_label, 45), ylabel=_wrapped(y_label, 32))
        self.axes.grid(color="0.92", linewidth=0.5)
        self._legend: list[tuple[Any, str]] = []

    def line(self, name: str, x: Any, rows: Any, bands: bool = True) -> Floats:
        number = list(self._findings.searchers).index(name)
        centre, low, high = statistics.mean_band(rows)
        colour = _COLOURS[number % len(_COLOURS)]
        (line,) = self.axes.plot(
            x,
            centre,
            color=colour,
            linestyle=_DASHES[number % len(_DASHES)],
            linewidth=1.1,
            marker=_MARKERS[number % len(_MARKERS)],
            markersize=3,
            markevery=(0.03 * (number % 7), 0.21) if len(x) > 20 else 1,
        )
        if bands:
            scores = rows.min(), rows.max()
            self.axes.fill_between(
                x, low.clip(*scores), high.clip(*scores), color=colour, alpha=0.15, linewidth=0
            )
        self._legend.append((line, self._findings.label(name)))
        return centre

    def exact(self, x: Any, column: str, start: int = 1) -> None:
        replaced = column == "with_replacement"
        style = (0, (1, 1)) if replaced else "-"
        y = self._findings.baseline[column][start - 1 :]
        (line,) = self.axes.plot(x, y, color="black", linestyle=style, linewidth=0.7)
        self._legend.append((line, f"exact: {'random' if replaced else 'shuffled grid'}"))

    def count_iterations(self) -> None:
        self.axes.locator_params(axis="x", integer=True, min_n_ticks=1)

    def finish(self) -> "Figure":
        labels = [_wrapped(label, 48) for _, label in self._legend]
        widths = sorted(map(len, labels))
        columns = 2 if len(labels) > 1 and sum(widths[-2:]) <= 48 else 1
        lines = sum(label.count("\n") + 1 for label in labels)
        self._figure.set_figheight(2.3 + 0.15 * math.ceil(lines / columns))
        handles = [line for line, _ in self._legend]
        self._figure.legend(
            handles, labels, loc="outside lower center", ncols=columns, frameon=False,
            handlelength=2.8, columnspacing=1, labelspacing=0.35,
        )  # fmt: skip
        return self._figure


def _figure(height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(_WIDTH, height), layout="constrained")


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3)


def _scores(findings: Findings, merits: Floats) -> Floats:
    return np.where(np.isfinite(merits), merits * findings.sign, findings.table["worst_score"])


def _time_axis(findings: Findings) -> tuple[Floats, float, str]:
    """Times to draw at, the seconds in the axis's unit, and its label."""
    searches = findings.results.searches
    longest = searches[searches["searcher"].isin(findings.ranked)]["train_seconds"].max()
    longest = longest if longest > 0 else searches["train_seconds"].max()
    unit, name = (
        (3600, "hours") if longest > 7200 else (60, "minutes") if longest > 300 else (1, "seconds")
    )
    return np.linspace(0, longest, 201), unit, f"simulated time ({name})"


def _by_iteration(findings: Findings, start: int) -> "Figure":
    chart = _Chart(findings, "iteration", f"best {findings.table['score']}")
    for name, paths in findings.paths.items():
        best = np.maximum.accumulate(paths.merit[:, : findings.horizon], axis=1)[:, start - 1 :]
        if best.size:
            chart.line(name, np.arange(best.shape[1]) + start, _scores(findings, best))
    for column in ("with_replacement", "without_replacement"):
        chart.exact(np.arange(start, findings.horizon + 1), column, start)
    chart.count_iterations()
    return chart.finish()


def _by_time(findings: Findings) -> "Figure":
    times, unit, label = _time_axis(findings)
    chart = _Chart(findings, label, f"best {findings.table['score']}")
    curves = [
        chart.line(name, times / unit, _scores(findings, paths.merit_by_time(times)))
        for name, paths in findings.paths.items()
    ]
    if findings.about["rules"]["workers"] == 1:
        trials = findings.baseline["iteration"].clip(upper=len(findings.configurations))
        chart.exact(
            trials * findings.configurations["train_seconds"].mean() / unit, "without_replacement"
        )
    # Every search starts at the worst score, which would flatten all that follows.
    later = np.array(curves)[:, len(times) // 12 :]
    low, high = later.min(), later.max()
    if margin := 0.1 * (high - low):
        chart.axes.set_ylim(low - margin, high + margin)
    chart.axes.set_xlim(0, times[-1] / unit)
    return chart.finish()


def _clock(findings: Findings) -> "Figure":
    _, unit, label = _time_axis(findings)
    chart = _Chart(findings, "iteration", label)
    for name, paths in findings.paths.items():
        clock = paths.clock()[:, : findings.horizon]
        chart.line(name, np.arange(clock.shape[1]) + 1, clock / unit)
    chart.count_iterations()
    return chart.finish()


def _found(findings: Findings) -> "Figure":
    times, unit, label = _time_axis(findings)
    chart = _Chart(findings, label, "seeds with the best (%)")
    for name, paths in findings.paths.items():
        arrived = arrival_at_best(paths)[1][:, None] <= times * (1 + 1e-12)
        chart.line(name, times / unit, 100.0 * arrived, bands=False)
    chart.axes.set_ylim(-3, 103)
    return chart.finish()


def _levels(findings: Findings, parameter: str) -> "pd.Series[Any]":
    """Each configuration's value as a category. Many values are put into ranges."""
    values = findings.configurations[f"param_{parameter}"]
    distinct = values.drop_duplicates().sort_values(na_position="first")
    codes = pd.Index(distinct).get_indexer(pd.Index(values))
    parts = np.array_split(
        np.arange(len(distinct)), len(distinct) if len(distinct) <= _MOST_LEVELS else 4
    )

    def text(index: int) -> str:
        value = distinct.iloc[index]
        return (
            f"{value:.3g}"
            if isinstance(value, float) and len(parts) < len(distinct)
            else value_text(value)
        )

    names = [" to ".join(map(text, dict.fromkeys([part[0], part[-1]]))) for part in parts]
    # Cutting a long text short can make two alike.
    names = [
        name[:22] + "\N{ZERO WIDTH SPACE}" * names[:i].count(name)
        if len(name) <= 22
        else f"{name[:18]}..{i + 1}"
        for i, name in enumerate(names)
    ]
    part_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return pd.Series(pd.Categorical.from_codes(part_of[codes], pd.Index(names)), values.index)


def _panels(
    findings: Findings, extra_height: float
) -> tuple["Figure", list[tuple["Axes", "pd.Series[Any]"]]]:
    """A strip for each parameter, with a row for each of its values."""
    levels = {name: _levels(findings, name) for name in findings.varying[:_MOST_PARAMETERS]}
    rows = [len(each.cat.categories) for each in levels.values()]
    figure = _figure(extra_height + 0.15 * sum(rows) + 0.24 * len(rows))
    strips = figure.subplots(len(rows), sharex=True, squeeze=False, height_ratios=rows)[:, 0]
    for axes, (name, each) in zip(strips, levels.items(), strict=True):
        axes.set_title(name[:40], loc="left", pad=2)
        axes.set_yticks(range(len(each.cat.categories)), list(each.cat.categories))
        axes.tick_params(length=0)
    return figure, list(zip(strips, levels.values(), strict=True))


def _spending(findings: Findings) -> "Figure":
    labels = [_wrapped(findings.label(name), 30) for name in findings.searchers]
    figure, panels = _panels(findings, 0.3 + 0.045 * min(30, max(map(len, labels))))
    for axes, levels in panels:
        counts = [
            np.bincount(
                levels.cat.codes.to_numpy()[paths.trials["configuration"]],
                minlength=len(levels.cat.categories),
            )
            for paths in findings.paths.values()
        ]
        shares = 100 * np.array(counts).T / np.maximum(np.sum(counts, axis=1), 1)
        axes.pcolormesh(
            np.arange(len(labels) + 1) - 0.5,
            np.arange(len(shares) + 1) - 0.5,
            shares,
            cmap="Greys",
            vmin=0,
            vmax=100,
        )
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)
        for (row, column), share in np.ndenumerate(
            shares if len(labels) <= 14 else np.empty((0, 0))
        ):
            colour = "white" if share > 60 else "black"
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", size=6.5, color=colour)
    panels[-1][0].set_xticks(
        range(len(labels)),
        labels,
        rotation=90 if len(labels) > 8 else 45,
        ha="right",
        va="center",
        rotation_mode="anchor",
    )
    return figure


def _effects(findings: Findings) -> "Figure":
    figure, panels = _panels(findings, 0.45)
    scores = findings.configurations["merit"] * findings.sign
    for axes, levels in panels:
        spread = scores.groupby(levels, observed=False).describe()
        rows = np.arange(len(spread))
        axes.hlines(rows, spread["min"], spread["max"], color="0.45", linewidth=0.7)
        axes.hlines(rows, spread["25%"], spread["75%"], color="0.7", linewidth=4)
        axes.plot(spread["50%"], rows, "o", color="black", markersize=2.5)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.grid(axis="x", color="0.92", linewidth=0.5)
        axes.set_axisbelow(True)
    panels[-1][0].set_xlabel(_wrapped(findings.table["score"], 45))
    return figure
