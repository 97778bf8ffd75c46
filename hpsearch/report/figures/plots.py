"""The figures that are drawn from the frame of curves, by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd
lazy from matplotlib.axes import Axes

from hpsearch.analysis.curves import BASELINE
from hpsearch.report.document import Plot
from hpsearch.report.figures import draw
from hpsearch.report.text.terms import Terms

type Draw = Callable[[Axes, pd.DataFrame, Terms], None]

_FIGURES: dict[str, tuple[Draw, str]] = {}


def _figure(name: str, caption: str) -> Callable[[Draw], Draw]:
    def register(function: Draw) -> Draw:
        _FIGURES[name] = function, caption
        return function

    return register


def plots(curves: pd.DataFrame, terms: Terms) -> dict[str, Plot]:
    by_name = {}
    for name, frame in curves.groupby("figure", sort=False):
        function, caption = _FIGURES[str(name)]
        height = 2.3 if frame["x"].notna().any() else 0.6 + 0.17 * len(frame)
        draw_it = partial(function, frame=frame, terms=terms)  # type: ignore[call-arg]
        by_name[str(name)] = Plot(str(name), caption.format(score=terms.score), draw_it, height)
    return by_name


def _time(terms: Terms) -> str:
    return terms.unit if terms.unit == "trainings" else f"simulated time ({terms.unit})"


def _budget_axis(terms: Terms) -> tuple[float, str]:
    """Return the size and the name of the unit in which the budget's clock is drawn."""
    if terms.in_shares:
        return 0.01, "% of each table's"
    return (1, "trials") if terms.by_trials else (terms.unit_size, _time(terms))


def _speedup_label(terms: Terms) -> str:
    return f"speed-up over {terms.reference}"


def _named_lines(frame: pd.DataFrame) -> dict[str, str]:
    """Label by their names the lines that are not searchers."""
    return {line: line for line in frame["line"].unique() if line != BASELINE}


@_figure("speedup", "Speed-ups with 95% intervals. A hollow point has none.")
def _speedup(axes: Axes, frame: pd.DataFrame, terms: Terms) -> None:
    draw.speedups(axes, frame, terms.labels, _speedup_label(terms))


@_figure("speedup-by-budget", "The speed-up that each shorter horizon would have given.")
def _speedup_by_budget(axes: Axes, frame: pd.DataFrame, terms: Terms) -> None:
    size, label = _budget_axis(terms)
    axes.axhline(1, color=draw.ink(), linestyle=":")
    frame = frame.assign(x=frame["x"] / size)
    draw.lines(axes, frame, terms.labels, f"horizon, in {label}", _speedup_label(terms))
    draw.log_scale(axes, "y")


@_figure("rank-by-time", "The pick's rank in the table up to the horizon: geometric means over "
         "seeds, with 95% intervals. Lower is better.")  # fmt: skip
def _rank(axes: Axes, frame: pd.DataFrame, terms: Terms) -> None:
    size, label = _budget_axis(terms)
    draw.lines(axes, frame.assign(x=frame["x"] / size), terms.labels, label, "rank of the pick")
    draw.log_scale(axes, "y")


@_figure("best-by-time", "The best {score} so far, without the steep start. A search that has "
         "ended keeps its result, and one without a score counts as the worst.")  # fmt: skip
def _best_by_time(axes: Axes, frame: pd.DataFrame, terms: Terms) -> None:
    frame = frame.assign(x=frame["x"] / terms.unit_size)
    draw.lines(axes, frame, terms.labels, _time(terms), f"best {terms.score}")
    draw.zoom(axes, frame)


@_figure("best-by-iteration", "The best {score} so far by iteration, without the steep start.")
def _best_by_iteration(axes: Axes, frame: pd.DataFrame, terms: Terms) -> None:
    draw.lines(axes, frame, terms.labels, "iteration", f"best {terms.score}")
    draw.zoom(axes, frame)


@_figure("time-by-iteration", "Training time so far. It flattens where a searcher repeats itself.")
def _time_by_iteration(axes: Axes, frame: pd.DataFrame, terms: Terms) -> None:
    scaled = {name: frame[name] / terms.unit_size for name in ("y", "low", "high")}
    draw.lines(axes, frame.assign(**scaled), terms.labels, "iteration", _time(terms))


@_figure("pareto-front", "The best mean {score} under each bound: in the whole table, and among "
         "what each searcher's median search has trained by the horizon.")  # fmt: skip
def _front(axes: Axes, frame: pd.DataFrame, terms: Terms) -> None:
    assert terms.trade_off
    draw.fronts(axes, frame, terms.labels, terms.trade_off.name, terms.score)


@_figure("learning-curves", "The {score} by epoch: the median and quartiles of all runs, and the "
         "best configurations.")  # fmt: skip
def _learning(axes: Axes, frame: pd.DataFrame, terms: Terms) -> None:
    draw.lines(axes, frame, _named_lines(frame), "epoch", terms.score)


@_figure("parameter-effects", "The median and quartiles of {score} over the configurations with "
         "each value. A failed run counts as the worst score.")  # fmt: skip
def _effects(axes: Axes, frame: pd.DataFrame, terms: Terms) -> None:
    draw.points(axes, frame, {}, terms.score)


@_figure("by-trials", "The exact expected best {score} of random trials, with replacement.")
def _by_trials(axes: Axes, frame: pd.DataFrame, terms: Terms) -> None:
    draw.lines(axes, frame, _named_lines(frame), "random trials", f"expected best {terms.score}")
    if frame["x"].max() > 10:
        draw.log_scale(axes, "x")


@_figure("rank-by-budget", "Each searcher's place by its pick's typical rank at that time, as a "
         "mean over the tables. Lower is better.")  # fmt: skip
def _rank_by_budget(axes: Axes, frame: pd.DataFrame, terms: Terms) -> None:
    frame = frame.assign(x=100 * frame["x"])
    draw.lines(axes, frame, terms.labels, "share of the horizon (%)", "mean rank")


def as_estimate(plot: Plot) -> Plot:
    """Mark a figure on searchers as estimated, on an axis too: its file has no caption."""
    if plot.name not in ("speedup", "speedup-by-budget", "rank-by-time"):
        return plot

    def draw_marked(axes: Axes) -> None:
        plot.draw(axes)
        label = (axes.xaxis if plot.name == "speedup" else axes.yaxis).label
        label.set_text(f"estimated {label.get_text()}")

    return replace(plot, caption=f"Estimated. {plot.caption}", draw=draw_marked)
