"""The caption of a report's main table, which must stand alone in a paper."""

import pandas as pd

from hpsearch.report.document import BoldMeans, Caption
from hpsearch.report.text.wording import counted
from hpsearch.results.metadata import ModelRecord
from hpsearch.table.description import Description

_T_TEST = "a t-test with Holm's correction"


def of_table(rows: pd.DataFrame, table: Description, effort: str, horizon: str) -> Caption:
    size = f"{table.configurations:,} configurations"
    sentences: Caption = [f"Searchers on {table.name} ({size}), with {effort}."]
    if rows["speedup"].notna().any():
        sentences += _on_speedup(rows, _up_to(horizon), _T_TEST)
    sentences.append("The other columns are means over whole searches.")
    if rows["seeds"].max() > 1:
        sentences.append("Brackets are 95% intervals over searcher seeds, not over training noise.")
    return sentences


def of_estimate(
    rows: pd.DataFrame, name: str, model: ModelRecord, effort: str, horizon: str
) -> Caption:
    size = f"{model.rows:,} random rows"
    return [
        f"Estimates for searchers on a model of {name} ({size}), with {effort}.",
        *_on_speedup(rows, _up_to(horizon), "a test with Holm's correction, and in every refit"),
        "Brackets are 95% intervals: for the speed-up over seeds, refits and the model's error.",
    ]


def of_suite(rows: pd.DataFrame, tables: int, effort: str, limits: list[str]) -> Caption:
    scope = ", as a geometric mean over the tables; brackets are 95% intervals over tables"
    return [
        f"Searchers on {counted(tables, 'table')}, each with {effort}.",
        *_on_speedup(rows, scope, _T_TEST),
        "Wins, ties and losses are against that grid, by each table's own test.",
        *limits,
    ]


def _up_to(horizon: str) -> str:
    return f" over the first {horizon}, the horizon"


def _on_speedup(rows: pd.DataFrame, scope: str, test: str) -> Caption:
    definition = (
        "The speed-up is how many times faster a shuffled grid would have to train to do as "
        f"well{scope}."
    )
    if (rows["different"] & (rows["speedup"] > 1)).any():
        return [definition, BoldMeans(f"faster than that grid by {test}")]
    return [definition]
