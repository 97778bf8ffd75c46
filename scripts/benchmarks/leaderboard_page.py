"""Writes the tables and the figure of docs/findings.md from docs/leaderboard.csv."""

import re

import matplotlib.style
import numpy as np
import pandas as pd
from leaderboard import GRIDS, PAUSING, PRUNING, QUICK, ROWS, SLOW, TABLES, WITH_CURVES, measured
from matplotlib.figure import Figure

from hpsearch.analysis import pooling
from hpsearch.analysis.standings import FEWEST_TABLES
from hpsearch.analysis.statistics import Estimate
from hpsearch.report.figures import draw
from hpsearch.report.text.wording import counted

PAGE, FIGURE = ROWS.with_name("findings.md"), ROWS.with_suffix(".png")
REFERENCE, SAMPLED = "optuna-tpe", "taskset-imdb"


def of_board(board, suites):
    """Return each searcher's rows by table."""
    rows = measured()
    rows = rows[(rows["board"] == board) & rows["table"].str.partition("/")[0].isin(suites)]
    rows = rows.assign(log=np.log(rows["speedup"])).set_index("table")
    return dict(list(rows.groupby("searcher")))


def mean(rows):
    """Return the geometric mean, with an interval over tables where they are enough."""
    test = pooling.over_tables(rows)
    margin = test.margin if len(rows) >= FEWEST_TABLES else np.nan
    return Estimate(*np.exp([test.gap, test.gap - margin, test.gap + margin]))


def with_interval(rows):
    value, low, high = mean(rows)
    return f"{value:.2f}" if np.isnan(low) else f"{value:.2f} [{low:.2f}, {high:.2f}]"


def of_suite(rows, suite):
    fewer = f" ({counted(len(rows), 'table')})" if len(rows) < len(TABLES[suite]) else ""
    return f"{mean(rows).value:.2f}{fewer}"


def fastest_first(by_searcher, names):
    return sorted(names, key=lambda name: -by_searcher[name]["log"].mean())


def markdown(rows):
    frame = pd.DataFrame(rows)
    lines = [list(frame), ["---", *["--:"] * (frame.shape[1] - 1)], *frame.to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def by_suite(board, names, suites, pooled=True):
    """Return a table with a column for each suite, after one for all of them if `pooled`."""
    together = of_board(board, set(suites) - {SAMPLED})
    apart = {suite: of_board(board, [suite]) for suite in suites}
    return markdown(
        {"searcher": f"`{name}`"}
        | ({f"all {len(together[name])}": with_interval(together[name])} if pooled else {})
        | {f"`{suite}`": of_suite(rows[name], suite) for suite, rows in apart.items()}
        for name in fastest_first(together, names)
    )


def beside_reference(board, names=None):
    """Return a table that sets each searcher beside the reference, on that searcher's tables."""
    rows = of_board(board, GRIDS)
    over_reference = {
        name: with_interval(pooling.ratios(rows[name], rows[REFERENCE])) for name in names or rows
    }
    return markdown(
        {
            "searcher": f"`{name}`",
            "tables": len(rows[name]),
            "speed-up": with_interval(rows[name]),
            f"over `{REFERENCE}`": "1" if name == REFERENCE else over_reference[name],
        }
        for name in fastest_first(rows, over_reference)
    )


def stopping_on_sampled():
    boards = {"last epoch": "default", "best epoch": "best epoch"}
    rows = {heading: of_board(board, [SAMPLED]) for heading, board in boards.items()}
    return markdown(
        {"searcher": f"`{name}`"} | {key: with_interval(rows[key][name]) for key in rows}
        for name in fastest_first(rows["last epoch"], PAUSING)
    )


def tables():
    stopping = ["thrifty", REFERENCE, *PAUSING, *PRUNING]
    return {
        "quick": beside_reference("default", QUICK),
        "by suite": by_suite("default", QUICK, [*GRIDS, SAMPLED], pooled=False),
        "slow": beside_reference("default", SLOW),
        "last epoch": by_suite("default", stopping, WITH_CURVES),
        "best epoch": by_suite("best epoch", stopping, WITH_CURVES),
        "stopping on sampled": stopping_on_sampled(),
        "4 workers": beside_reference("4 workers"),
        "trade-off": beside_reference("trade-off"),
    }


def filled(page):
    """Return the page with each table under its comment."""
    for name, table in tables().items():
        page = re.sub(rf"(<!-- {name} -->\n\n)(\|.*\n)*", rf"\g<1>{table}\n", page)
    return page


@matplotlib.style.context("default")
def draw_figure():
    rows = of_board("default", GRIDS)
    names = fastest_first(rows, QUICK)
    figure = Figure((7, 3.2), layout="constrained")
    axes = figure.subplots()
    for place, name in enumerate(names):
        speedups = rows[name]["speedup"]
        axes.plot(speedups, np.full(len(speedups), place), "|", color="0.7", markersize=9)
    points = pd.DataFrame([mean(rows[name]) for name in names], columns=["y", "low", "high"])
    draw.speedups(axes, points.assign(line=names), {}, "speed-up over a shuffled grid")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(FIGURE, dpi=120)


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text()))
    draw_figure()
