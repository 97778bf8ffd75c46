"""The caption of a report's main table, which must stand alone in a paper."""

import pandas as pd

from hpsearch.analysis.horizon import TARGET_CHANCE
from hpsearch.report.document import BoldMeans, Caption
from hpsearch.report.text import aiming_words
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import counted
from hpsearch.results.metadata import Metadata
from hpsearch.table.description import Description

_TEST = "a test with Holm's correction"


def of_table(
    rows: pd.DataFrame, table: Description, terms: Terms, effort: str, horizon: float
) -> Caption:
    size = f"{table.configurations:,} configurations"
    sentences: Caption = [f"Searchers on {table.name} ({size}), with {effort}."]
    sentences += aiming_words.in_caption(terms)
    if rows["speedup"].notna().any():
        sentences += _on_speedup(rows, terms, _up_to(horizon, terms), _TEST)
        sentences += ["The score is that of the pick at the horizon.", _on_matching(rows)]
    else:
        sentences.append("The columns are means over whole searches.")
    if rows["seeds"].max() > 1:
        sentences.append("Brackets are 95% intervals over searcher seeds, not over training noise.")
    return sentences


def of_estimate(
    rows: pd.DataFrame, metadata: Metadata, terms: Terms, effort: str, horizon: float
) -> Caption:
    assert metadata.model
    size = f"{metadata.model.rows:,} random rows"
    opening = (
        f"Estimates for searchers on a model of {metadata.table.name} ({size}), with {effort}."
    )
    if metadata.exact:
        opening = (
            f"Searchers on {metadata.table.name} ({size}), with {effort}. Exact ones draw only "
            "recorded rows, and have their pick's score at the horizon. A model of the rows gives "
            "the estimates."
        )
    return [
        opening,
        *_on_speedup(rows, terms, _up_to(horizon, terms), f"{_TEST}, and in every refit"),
        _on_matching(rows),
        "Brackets are 95% intervals over seeds, and for an estimated speed-up also over refits and "
        "the model's error.",
    ]


def of_suite(rows: pd.DataFrame, tables: int, terms: Terms, effort: str) -> Caption:
    scope = ", as a geometric mean over the tables; brackets are 95% intervals over tables"
    return [
        f"Searchers on {counted(tables, 'table')}, each with {effort}.",
        *aiming_words.in_caption(terms),
        *_on_speedup(rows, terms, scope, _TEST),
        f"Wins, ties and losses are against {terms.that_reference}, by each table's own test.",
    ]


def _up_to(horizon: float, terms: Terms) -> str:
    return f" over the first {terms.amount(horizon)}, the horizon"


def _on_speedup(rows: pd.DataFrame, terms: Terms, scope: str, test: str) -> Caption:
    sentences: Caption = [f"The speed-up is {speedup_meaning(terms)} to do as well{scope}."]
    if terms.rival:
        sentences.append(f"Each is divided by that of {terms.reference}.")
    if (rows["different"] & (rows["speedup"] > 1)).any():
        sentences.append(BoldMeans(f"faster than {terms.that_reference} by {test}"))
    return sentences


def speedup_meaning(terms: Terms) -> str:
    if terms.by_trials:
        return "how many times as many trials a shuffled grid would need"
    return "how many times faster a shuffled grid would have to train"


def _on_matching(rows: pd.DataFrame) -> str:
    subject = (
        "Iterations and wall time are"
        if rows["seconds_to_match"].notna().any()
        else "Iterations are"
    )
    return (
        f"{subject} expected until the pick is as good as a shuffled grid's is at the horizon "
        f"with a chance of {TARGET_CHANCE:.0%}."
    )
