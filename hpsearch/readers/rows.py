"""Keeping part of a table, for --where and --per."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.errors import unknown
from hpsearch.readers import names
from hpsearch.readers.cells import factorize, parse_cell, shortened, to_numbers, to_value, to_values
from hpsearch.readers.infer_space import sort_key

type Where = Mapping[str, Any]


def keep_rows(frame: pd.DataFrame, where: Where, parse: bool) -> pd.DataFrame:
    for name, wanted in where.items():
        frame = frame[_matches(frame[names.find_column(frame.columns, name)], wanted, parse)]
    return frame


def keep_runs(
    frame: pd.DataFrame, where: Where, parse: bool, runs: pd.Series[Any], epoch: str
) -> pd.DataFrame:
    """Keep each run that has the wanted value in any row: whole, or else up to a wanted epoch."""
    for name, wanted in where.items():
        column = frame[names.find_column(frame.columns, name)]
        matching = _matches(column, wanted, parse)
        keep = matching.groupby(runs).transform("any")
        if column.name == epoch:
            keep &= to_numbers(column) <= to_numbers(column[matching]).max()
        frame = frame[keep]
    return frame


def cuts_curves(frame: pd.DataFrame, name: str, wanted: Any, epoch: str) -> bool:
    """Tell whether the rows with this value would be some of their runs' epochs, and not all."""
    column = frame[names.find_column(frame.columns, name)]
    epochs = to_numbers(frame[epoch], strict=False)
    counts = _matches(column, wanted, True).groupby(epochs).sum()
    if names.is_measure(name) or names.is_outcome(name) or names.is_time(name):
        return counts.nunique() > 1
    chooses_runs = names.is_hyperparameter(name) or names.is_data_set(name) or names.is_repeat(name)
    is_split = names.is_validation(f"{wanted} loss") or names.is_test(f"{wanted} loss")
    # Whole runs only ever get fewer from one epoch to the next.
    return column.name == epoch or not (chooses_runs or is_split or counts.is_monotonic_decreasing)


def split_rows(frame: pd.DataFrame, columns: list[str]) -> list[tuple[Where, pd.DataFrame]]:
    """Return the rows of each combination of values, and what --where takes for it, in order."""
    if not columns:
        return [({}, frame)]
    name, *others = columns
    values, _ = to_values(frame[name], parse=True)
    cells = frame[name].iloc[factorize(frame[name])[1]]
    texts = {
        cell if isinstance(cell, str) and value is not None else str(value): sort_key(value)
        for cell, value in zip(cells, values, strict=True)
    }
    parts: list[tuple[Where, pd.DataFrame]] = []
    left = pd.Series(True, frame.index)
    for text in sorted(texts, key=lambda text: (texts[text], text)):
        if (rows := left & _matches(frame[name], text, True)).any():
            left &= ~rows
            parts += [
                ({name: text, **rest}, part) for rest, part in split_rows(frame[rows], others)
            ]
    return parts


def _matches(column: pd.Series[Any], wanted: Any, parse: bool) -> pd.Series[bool]:
    """Mark the cells that are `wanted`. 1 finds 1.0 or True only in a column that has no 1."""
    positions, first_rows = factorize(column)
    cells = column.iloc[first_rows]
    values, _ = to_values(cells, parse)
    read = to_value(parse_cell(wanted) if isinstance(wanted, str) else wanted, typed=True)
    if isinstance(wanted, str) and wanted in (written := cells.tolist()):
        read = values[written.index(wanted)]
    same = [type(value) is type(read) and value == read for value in values]
    if isinstance(wanted, str) and wanted in written and isinstance(read, int | float):
        # A setting's 1e-3 is its 0.001, but version 1.10 is not 1.1.
        is_setting = names.is_hyperparameter(str(column.name))
        same = [
            cell == wanted or (equal and is_setting and str(cell).rstrip("0") != wanted.rstrip("0"))
            for cell, equal in zip(written, same, strict=True)
        ]
    if not any(same):
        same = [value in (read, str(wanted)) for value in values]
    if not any(same):
        raise unknown(f"row where {column.name} is", str(wanted), map(shortened, values[:20]))
    return pd.Series(np.array(same)[positions], column.index)
