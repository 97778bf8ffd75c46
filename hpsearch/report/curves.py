"""Figures with a line for each searcher. Dashes and markers tell them apart without colour."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hpsearch.report import statistics
from hpsearch.report.canvas import new_figure, wrapped
from hpsearch.report.document import Picture
from hpsearch.report.findings import Findings
from hpsearch.report.statistics import Floats
from hpsearch.report.summary import arrival_at_best

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
_COLOURS = ("#666666", "#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#0072B2", "#D55E00")
_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)))
_MARKERS = "os^vDPX*"
_PLOT_INCHES = 2.3
_LEGEND_CHARACTERS = 48
_LATE_START = 5


def pictures(findings: Findings) -> list[Picture]:
    best = f"The best {findings.table['score']} so far"
    bands = "Means over seeds, with 95% bands." if findings.seeds > 1 else "One seed, so no bands."
    caption = f"{best}. {bands} A search without a score counts as the table's worst."
    shown = [Picture("best-by-iteration", caption, partial(_by_iteration, findings, 1))]
    if findings.horizon > _LATE_START:
        caption = f"{best}, from iteration {_LATE_START} on. {bands}"
        draw = partial(_by_iteration, findings, _LATE_START)
        shown.append(Picture(f"best-by-iteration-from-{_LATE_START}", caption, draw))
    if not findings.results.searches["train_seconds"].max() > 0:
        return shown
    by_time = (
        f"{best}, by simulated time and without the steep start. {bands} A search that has ended "
        "keeps its result. An exact line is drawn at each trial's expected time."
    )
    found = f"The share of seeds that have found the best configuration. {bands}"
    return [
        *shown,
        Picture("best-by-time", by_time, partial(_by_time, findings)),
        Picture("time-by-iteration", f"Training time so far. {bands}", partial(_clock, findings)),
        Picture("found-best-by-time", found, partial(_found, findings)),
    ]


class _Chart:
    def __init__(self, findings: Findings, x_label: str, y_label: str) -> None:
        self._findings = findings
        self._figure = new_figure(_PLOT_INCHES)
        self._legend: list[tuple[Any, str]] = []
        self.axes = self._figure.subplots()
        self.axes.set(xlabel=wrapped(x_label, 45), ylabel=wrapped(y_label, 32))
        self.axes.grid()
        if x_label == "iteration":
            self.axes.locator_params(axis="x", integer=True, min_n_ticks=1)

    def line(self, name: str, x: Any, band: Any) -> None:
        """`band` is the curve, its lower bound and its upper bound."""
        number = list(self._findings.searchers).index(name)
        colour = _COLOURS[number % len(_COLOURS)]
        (line,) = self.axes.plot(
            x,
            band[0],
            color=colour,
            linestyle=_DASHES[number % len(_DASHES)],
            linewidth=1.1,
            marker=_MARKERS[number % len(_MARKERS)],
            markersize=3,
            markevery=(number * len(x) // 35 % (len(x) // 5), len(x) // 5) if len(x) > 20 else 1,
        )
        self.axes.fill_between(x, band[1], band[2], color=colour, alpha=0.13, linewidth=0)
        self._legend.append((line, self._findings.label(name)))

    def exact(self, x: Any, column: str, start: int = 1) -> None:
        replaced = column == "with_replacement"
        y = self._findings.baseline[column][start - 1 :]
        (line,) = self.axes.plot(x, y, ":" if replaced else "-", color="black", linewidth=0.7)
        self._legend.append((line, f"exact {'random' if replaced else 'shuffled grid'}"))

    def zoom(self, start: float) -> None:
        """Fit the scores from `start` on. The low ones before it would flatten all that follows."""
        lines = [line.get_xydata() for line, _ in self._legend]
        later = np.concatenate([xy[xy[:, 0] >= start, 1] for xy in lines])
        if margin := 0.1 * np.ptp(later):
            self.axes.set_ylim(later.min() - margin, later.max() + margin)

    def finish(self) -> "Figure":
        labels = [wrapped(label, _LEGEND_CHARACTERS) for _, label in self._legend]
        half = math.ceil(len(labels) / 2)
        side_by_side = sum(
            max(map(len, part), default=0) for part in (labels[:half], labels[half:])
        )
        columns = 2 if side_by_side <= _LEGEND_CHARACTERS - 4 else 1
        lines = sum(label.count("\n") + 1 for label in labels)
        self._figure.set_figheight(_PLOT_INCHES + 0.15 * math.ceil(lines / columns))
        self._figure.legend(
            [line for line, _ in self._legend],
            labels,
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            handlelength=2.8,
            columnspacing=1,
            labelspacing=0.35,
        )
        return self._figure


def _score_band(findings: Findings, merits: Floats) -> Floats:
    scores = np.where(np.isfinite(merits), merits * findings.sign, findings.table["worst_score"])
    possible = findings.runs["score"].min(), findings.runs["score"].max()
    return np.array(statistics.mean_band(scores)).clip(*possible)


def _time_axis(findings: Findings) -> tuple[Floats, float, str]:
    """Times to draw at, the seconds in the axis's unit, and its label."""
    searches = findings.results.searches
    longest = searches[searches["searcher"].isin(findings.ranked)]["train_seconds"].max()
    longest = longest if longest > 0 else searches["train_seconds"].max()
    units = [(3600, "hours"), (60, "minutes")]
    unit, name = next((each for each in units if longest > 3 * each[0]), (1, "seconds"))
    # The margin keeps the last trial inside the last time, whatever the rounding.
    return np.linspace(0, longest * (1 + 1e-12), 201), unit, f"simulated time ({name})"


def _by_iteration(findings: Findings, start: int) -> "Figure":
    chart = _Chart(findings, "iteration", f"best {findings.table['score']}")
    for name, paths in findings.paths.items():
        best = np.maximum.accumulate(paths.merit[:, : findings.horizon], axis=1)[:, start - 1 :]
        if best.size:
            chart.line(name, np.arange(best.shape[1]) + start, _score_band(findings, best))
    for column in ("with_replacement", "without_replacement"):
        chart.exact(np.arange(start, findings.horizon + 1), column, start)
    if start > 1:
        chart.zoom(start)
    return chart.finish()


def _by_time(findings: Findings) -> "Figure":
    times, unit, label = _time_axis(findings)
    chart = _Chart(findings, label, f"best {findings.table['score']}")
    for name, paths in findings.paths.items():
        chart.line(name, times / unit, _score_band(findings, paths.merit_by_time(times)))
    if findings.about["rules"]["workers"] == 1:
        trials = findings.baseline["iteration"].clip(upper=len(findings.configurations))
        seconds = trials * findings.configurations["train_seconds"].mean()
        chart.exact(seconds / unit, "without_replacement")
    chart.zoom(times[-1] / unit / 12)
    chart.axes.set_xlim(0, times[-1] / unit)
    return chart.finish()


def _clock(findings: Findings) -> "Figure":
    _, unit, label = _time_axis(findings)
    chart = _Chart(findings, "iteration", label)
    for name, paths in findings.paths.items():
        clock = paths.clock()[:, : findings.horizon] / unit
        band = np.array(statistics.mean_band(clock)).clip(min=0)
        chart.line(name, np.arange(clock.shape[1]) + 1, band)
    return chart.finish()


def _found(findings: Findings) -> "Figure":
    times, unit, label = _time_axis(findings)
    chart = _Chart(findings, label, "seeds with the best (%)")
    for name, paths in findings.paths.items():
        arrived = times[:, None] >= arrival_at_best(paths)[1]
        _, firsts, positions = np.unique(arrived.sum(1), return_index=True, return_inverse=True)
        shares = np.array([findings.share(name, arrived[first]) for first in firsts])
        chart.line(name, times / unit, 100 * shares[positions].T)
    chart.axes.set_ylim(-3, 103)
    return chart.finish()
