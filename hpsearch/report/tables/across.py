"""The tables of a report across tables."""

import pandas as pd

from hpsearch.report.document import Caption, Cell, PrintedColumn, Tabular
from hpsearch.report.tables.searchers import ratios, speedup_column, summary
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import MISSING, column, p_value


def main(rows: pd.DataFrame, terms: Terms, caption: Caption, notes: list[list[str]]) -> Tabular:
    records = rows[["wins", "ties", "losses"]].to_numpy()
    shown = [
        speedup_column(rows),
        ("Mean rank", [MISSING if pd.isna(rank) else f"{rank:.2f}" for rank in rows["mean_rank"]]),
        ("Wins, ties, losses", [" / ".join(map(str, r)) if r.any() else MISSING for r in records]),
    ]
    return summary(rows, terms, shown, caption, notes)


def each_table(speedups: pd.DataFrame, shades: pd.DataFrame, links: list[str]) -> Tabular:
    names = [Cell(name, link=link) for name, link in zip(speedups.index, links, strict=True)]
    shown: list[PrintedColumn] = [("Table", names)]
    for label in speedups.columns:
        cells = zip(speedups[label], shades[label].fillna(0), strict=True)
        shown.append((label, [Cell(column([value], 3)[0], shade=shade) for value, shade in cells]))
    caption = "Speed-ups on each table. Its name leads to its own report, with intervals and tests."
    return Tabular("per-table", "", [caption], shown)


def pairs(rows: pd.DataFrame, terms: Terms) -> list[Tabular]:
    shown = [
        ("Ahead", [terms.labels[name] for name in rows["better"]]),
        ("Behind", [terms.labels[name] for name in rows["worse"]]),
        ratios(rows),
        ("Ahead on", [f"{wins} of {n}" for wins, n in rows[["wins", "tables"]].to_numpy()]),
        ("p (Holm)", [p_value(p) for p in rows["p_holm"]]),
    ]
    caption = (
        "The geometric mean of the ratio of the speed-ups, over the tables that both have. Bold "
        "where Wilcoxon's signed-rank test shows a difference."
    )
    return [Tabular("pairs", "Each pair", [caption], shown, text_columns=2)] if len(rows) else []
