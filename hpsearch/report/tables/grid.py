"""The tables about the grid itself, and those for --by."""

import pandas as pd

from hpsearch.analysis.estimates import Advice
from hpsearch.analysis.landscape import Landscape
from hpsearch.analysis.tuning import Tuning
from hpsearch.report.document import Cell, Tabular
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import MISSING, capital, column, counted, percent, value_text
from hpsearch.table.description import Description

type Columns = dict[str, list[str | Cell]]

_WORST = "A failed run counts as the table's worst score."


def parameter_columns(rows: pd.DataFrame, parameters: list[str]) -> Columns:
    # Trailing spaces keep a parameter's heading apart from another of the same name.
    return {f"{name}  ": [*map(value_text, rows[f"param_{name}"])] for name in parameters}


def _numbers(columns: dict[str, pd.Series[float]]) -> Columns:
    return {name: [*column(values)] for name, values in columns.items() if values.notna().any()}


def _times(rows: pd.DataFrame, terms: Terms) -> Columns:
    times = rows["train_seconds"] / terms.unit_size
    return {f"Training ({terms.unit})": [*column(times, 3)]} if times.notna().any() else {}


def top(table: Description, landscape: Landscape, terms: Terms) -> Tabular:
    rows = landscape.top
    scores = {
        capital(terms.score): rows["mean_score"],
        f"{capital(terms.test)} ": rows["test_score"],
    }
    shown = parameter_columns(rows, landscape.varying) | _numbers(scores) | _times(rows, terms)
    caption = f"The best {len(rows)} of the {table.configurations:,} configurations of {table.name}"
    caption += f" by {terms.score}" + ", as means over their runs" * (
        table.runs > table.configurations
    )
    caption += "."
    if pd.notna(landscape.agreement):
        caption += (
            f" Over all, its rank correlation with {terms.test} is {landscape.agreement:.2f}."
        )
    return Tabular("top", "Top configurations", caption, shown, 0)


def failed(table: Description, landscape: Landscape, terms: Terms) -> list[Tabular]:
    rows, caption = landscape.failed, "Runs without a score."
    if len(rows) < table.failed:
        caption = f"The first {len(rows)} of {table.failed:,}; runs.parquet has them all."
    shown = parameter_columns(rows, landscape.varying) | _times(rows, terms)
    return [Tabular("failed", "Failed runs", caption, shown, 0)] if len(rows) else []


def variance(table: Description, landscape: Landscape, terms: Terms) -> list[Tabular]:
    shares = landscape.variance
    caption = f"Of {terms.score}. A pair's share is what it explains beyond its two parameters."
    caption += " The grid has holes, so they are approximate." * bool(table.holes)
    shown = {
        "Parameters": [" \N{MULTIPLICATION SIGN} ".join(key) or "The rest" for key in shares.index],
        "Share": [f"{share:.1%}" for share in shares],
    }
    table_of_shares = Tabular("variance", "Shares of the variance", f"{caption} {_WORST}", shown)
    return [table_of_shares] if len(shares) else []


def by_value(tuning: Tuning, terms: Terms) -> Tabular:
    values = tuning.values
    most = tuning.curves["trials"].max()
    expected = tuning.curves.set_index("trials")["with_replacement"]
    scores = {"Typical": values["typical_score"]}
    scores |= {
        counted(k, "trial"): expected.loc[[k]] for k in sorted({min(5, most), min(20, most)})
    }
    scores |= {"Tuned": values["best_score"], "Its test": values["test_score"]}
    shown: Columns = {f"{tuning.parameter}  ": [*values["value"]]}
    shown |= _numbers(scores) | {"Failed": [*map(percent, values["failed"])]}
    caption = (
        f"The median {terms.score} without tuning, its exact expected best after random trials "
        f"with replacement, and its best. {_WORST}"
    )
    return Tabular("by-scores", f"Scores by {tuning.parameter}", caption, shown)


def by_details(tuning: Tuning, parameters: list[str]) -> list[Tabular]:
    first: Columns = {f"{tuning.parameter}  ": [*tuning.values["value"]]}
    widths: Columns = {}
    for name, rows in tuning.ranges.groupby("parameter", sort=False):
        cells = {
            row["value"]: " to ".join(dict.fromkeys(map(value_text, (row["low"], row["high"]))))
            + f" ({row['near']} of {row['recorded']})"
            for row in rows.to_dict("records")
        }
        widths[f"{name}  "] = [cells.get(label, MISSING) for label in tuning.values["value"]]
    caption = (
        f"The unbroken range of each numeric parameter that stays within {tuning.near:.2g} of that "
        "row's tuned best, with how many of the recorded values it holds."
    )
    picks = first | parameter_columns(tuning.values, parameters) | first
    tables = [Tabular("by-best", "Tuned configurations", "Each value's best.", picks)]
    return [Tabular("by-ranges", "How forgiving each is", caption, first | widths)] * bool(
        widths
    ) + tables


def importance(advice: Advice) -> Tabular:
    rows = advice.parameters
    good = [
        " to ".join(dict.fromkeys(f"{end:.3g}" if end % 1 else f"{end:.0f}" for end in (low, high)))
        if pd.notna(low)
        else str(values or MISSING)
        for low, high, values in rows[["low", "high", "values"]].to_numpy()
    ]
    shown = {"Parameter": list(rows["parameter"]), "Good values": good}
    shown["Estimated importance"] = [percent(share) for share in rows["importance"]]
    caption = (
        "Four in five of the best tenth of the rows have these values. Importance is the share of "
        "the model's variance that involves the parameter, so the shares can add up to over 100%."
    )
    return Tabular("parameters", "Which parameters matter", caption, shown, text_columns=2)
