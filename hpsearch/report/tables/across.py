"""The tables of a report across tables."""

from typing import Any

import pandas as pd

from hpsearch.report.document import Cell, Tabular
from hpsearch.report.tables.searchers import columns, summary
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import MISSING, column, p_value

DARKEST_SPEEDUP = 5


def main(rows: pd.DataFrame, terms: Terms, caption: str, notes: list[list[str]]) -> Tabular:
    records = rows[["wins", "ties", "losses"]].to_numpy()
    shown: dict[str, Any] = columns(rows, terms, speedup="Speed-up")
    shown |= {
        "Mean rank": [MISSING if pd.isna(rank) else f"{rank:.2f}" for rank in rows["mean_rank"]],
        "Wins, ties, losses": [" / ".join(map(str, r)) if r.any() else MISSING for r in records],
    }
    return summary(shown, caption, notes)


def each_table(speedups: pd.DataFrame, shades: pd.DataFrame, links: dict[str, str]) -> Tabular:
    shown = {"Table": [Cell(name, link=links[name]) for name in speedups.index]}
    for label in speedups:
        texts = (column([value], 3)[0] for value in speedups[label])
        pairs = zip(texts, shades[label].fillna(0), strict=True)
        shown[f"{label} "] = [Cell(text, shade=shade) for text, shade in pairs]
    caption = "Speed-ups on each table. Its name leads to its own report, with intervals and tests."
    return Tabular("per-table", "", caption, shown)


def pairs(rows: pd.DataFrame, terms: Terms) -> list[Tabular]:
    shown: dict[str, list[str | Cell]] = {
        "Ahead": [terms.labels[name] for name in rows["better"]],
        "Behind": [terms.labels[name] for name in rows["worse"]],
        "Ratio": [*map(Cell, column(rows["ratio"], 3), rows["different"], strict=True)],
        "Ahead on": [f"{wins} of {n}" for wins, n in rows[["wins", "tables"]].to_numpy()],
        "p (Holm)": [*map(p_value, rows["p_holm"])],
    }
    caption = (
        "The geometric mean of the ratio of the speed-ups, over the tables that both have. Bold "
        "where Wilcoxon's signed-rank test shows a difference."
    )
    return [Tabular("pairs", "Each pair", caption, shown, text_columns=2)] if len(rows) else []
