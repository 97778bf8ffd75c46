"""The tables about the grid itself, and those for --by."""

import numpy as np
import pandas as pd

from hpsearch.aims import TIME
from hpsearch.analysis.estimates import Advice
from hpsearch.analysis.landscape import Landscape
from hpsearch.analysis.tuning import Tuning
from hpsearch.report.document import Caption, PrintedColumn, Tabular
from hpsearch.report.text.terms import Terms, unit_of_time
from hpsearch.report.text.wording import (
    MISSING,
    amount_text,
    capital,
    column,
    counted,
    from_to,
    percent,
    value_text,
)
from hpsearch.table.description import Description

_WORST = "A failed run counts as the table's worst score."
_MOST_OF_A_FRONT = 12


def parameter_columns(rows: pd.DataFrame, parameters: list[str]) -> list[PrintedColumn]:
    return [(name, [value_text(value) for value in rows[f"param_{name}"]]) for name in parameters]


def _numbers(heading: str, values: pd.Series[float], digits: int = 0) -> list[PrintedColumn]:
    """Return the column of these numbers, unless it would be empty."""
    return [(heading, column(values, digits))] if values.notna().any() else []


def _times(rows: pd.DataFrame, terms: Terms) -> list[PrintedColumn]:
    # One run may be far shorter than the searches, which set the report's unit.
    times = rows["train_seconds"]
    size, unit = (1, terms.unit) if terms.unit == "trainings" else unit_of_time(times.median())
    return _numbers(f"Training ({unit})", times / size, 3)


def _measured(rows: pd.DataFrame, terms: Terms) -> list[PrintedColumn]:
    """Return the configurations' outcomes that the aims name, their scores and their times."""
    shown: list[PrintedColumn] = [
        (name, [amount_text(value) for value in rows[f"outcome_{name}"]])
        for name in terms.outcomes
        if name != TIME
    ]
    shown += _numbers(capital(terms.score), rows["mean_score"])
    shown += _numbers(capital(terms.test), rows["test_score"])
    return shown + _times(rows, terms)


def _among(table: Description, terms: Terms) -> str:
    among = f", among those with {terms.limits}" if terms.limits else ""
    return f"{among}, as means over their runs" if table.runs > table.configurations else among


def front(table: Description, rows: pd.DataFrame, landscape: Landscape, terms: Terms) -> Tabular:
    assert terms.trade_off
    caption = (
        f"The {counted(len(rows), 'configuration')} that no other beats on both {terms.score} and "
        f"{terms.trade_off.name}{_among(table, terms)}."
    )
    if len(rows) > _MOST_OF_A_FRONT:
        rows = rows.iloc[np.linspace(0, len(rows) - 1, _MOST_OF_A_FRONT).round().astype(int)]
        caption += f" These {len(rows)} are spread along it; front.csv has them all."
    shown = _measured(rows, terms) + parameter_columns(rows, landscape.varying)
    return Tabular("front", "The Pareto front", [caption], shown, text_columns=0)


def top(table: Description, landscape: Landscape, terms: Terms) -> Tabular:
    rows, agreement = landscape.top, landscape.agreement
    shown = parameter_columns(rows, landscape.varying) + _measured(rows, terms)
    best = f"The best {len(rows)} of the {table.configurations:,} configurations of {table.name}"
    caption: Caption = [f"{best} by {terms.score}{_among(table, terms)}."]
    if pd.notna(agreement):
        caption.append(f"Over all, its rank correlation with {terms.test} is {agreement:.2f}.")
    return Tabular("top", "Top configurations", caption, shown, text_columns=0)


def failed(table: Description, landscape: Landscape, terms: Terms) -> list[Tabular]:
    rows = landscape.failed
    caption = "Runs without a score."
    if len(rows) < table.failed:
        caption = f"The first {len(rows)} of {table.failed:,}; runs.parquet has them all."
    shown = parameter_columns(rows, landscape.varying) + _times(rows, terms)
    return [Tabular("failed", "Failed runs", [caption], shown, text_columns=0)] if len(rows) else []


def variance(table: Description, landscape: Landscape, terms: Terms) -> list[Tabular]:
    shares = landscape.variance
    if shares.empty:
        return []
    caption = f"Of {terms.score}. A pair's share is what it explains beyond its two parameters."
    if table.holes:
        caption += " The grid has holes, so they are approximate."
    names = [" \N{MULTIPLICATION SIGN} ".join(key) or "The rest" for key in shares.index]
    shown = [("Parameters", names), ("Share", [f"{share:.1%}" for share in shares])]
    return [Tabular("variance", "Shares of the variance", [caption, _WORST], shown)]


def by_value(tuning: Tuning, terms: Terms) -> Tabular:
    values = tuning.values
    most = tuning.curves["trials"].max()
    expected = tuning.curves.set_index("trials")["with_replacement"]
    shown: list[PrintedColumn] = [(tuning.parameter, list(values["value"]))]
    shown += _numbers("Typical", values["typical_score"])
    for trials in sorted({min(5, most), min(20, most)}):
        shown += _numbers(counted(trials, "trial"), expected.loc[[trials]])
    shown += _numbers("Tuned", values["best_score"]) + _numbers("Its test", values["test_score"])
    shown.append(("Failed", [percent(share) for share in values["failed"]]))
    caption = (
        f"The median {terms.score} without tuning, its exact expected best after random trials "
        "with replacement, and its best."
    )
    captions: Caption = [caption, _WORST]
    if terms.limits:
        captions.append(f"So does a configuration without {terms.limits}.")
    return Tabular("by-scores", f"Scores by {tuning.parameter}", captions, shown)


def by_details(tuning: Tuning, parameters: list[str]) -> list[Tabular]:
    labels = list(tuning.values["value"])
    others = [name for name in parameters if name != tuning.parameter]
    picks = [(tuning.parameter, labels), *parameter_columns(tuning.values, others)]
    best = Tabular("by-best", "Tuned configurations", ["Each value's best."], picks)
    if tuning.ranges.empty:
        return [best]
    widths = [(tuning.parameter, labels)]
    for name, rows in tuning.ranges.groupby("parameter", sort=False):
        cells = {}
        for row in rows.to_dict("records"):
            ends = from_to(value_text(row["low"]), value_text(row["high"]))
            cells[row["value"]] = f"{ends} ({row['near']} of {row['recorded']})"
        widths.append((str(name), [cells.get(label, MISSING) for label in labels]))
    caption = (
        f"The unbroken range of each numeric parameter that stays within {tuning.near:.2g} of that "
        "row's tuned best, with how many of the recorded values it holds."
    )
    return [Tabular("by-ranges", "How forgiving each is", [caption], widths), best]


def importance(advice: Advice) -> Tabular:
    rows = advice.parameters
    shown = [
        ("Parameter", list(rows["parameter"])),
        ("Good values", [_good_values(*row) for row in rows[["low", "high", "values"]].to_numpy()]),
        ("Estimated importance", [percent(share) for share in rows["importance"]]),
    ]
    caption = (
        "Most of the best tenth of the rows have these values. Importance is the share of "
        "the model's variance that involves the parameter, so the shares can add up to over 100%."
    )
    return Tabular("parameters", "Which parameters matter", [caption], shown, text_columns=2)


def _good_values(low: float, high: float, values: str) -> str:
    parts = []
    if not pd.isna(low):
        parts.append(from_to(*(f"{end:.3g}" if end % 1 else f"{end:.0f}" for end in (low, high))))
    if not pd.isna(values):
        parts.append(values)
    return ", ".join(parts) or MISSING
