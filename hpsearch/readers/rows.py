"""Keeping part of a table, for --where."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.errors import unknown
from hpsearch.readers.cells import parse_cell, shortened, to_value, to_values
from hpsearch.readers.infer_space import sort_key
from hpsearch.readers.names import find_column
from hpsearch.space import Value

type Where = Mapping[str, Any]


def keep_rows(frame: pd.DataFrame, where: Where, parse: bool) -> pd.DataFrame:
    for name, wanted in where.items():
        values, positions = to_values(frame[find_column(frame.columns, name)], parse)
        keep = np.array(_matches(values, wanted))[positions]
        if not keep.any():
            raise unknown(f"row where {name} is", str(wanted), map(shortened, values[:20]))
        frame = frame[keep]
    return frame


def split_rows(frame: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    """Return the rows of each value, under the text that --where takes for it, in sorted order."""
    values, positions = to_values(frame[column], parse=True)
    parts = frame.groupby(np.array(list(map(str, values)), object)[positions]).indices
    return {str(value): frame.iloc[parts[str(value)]] for value in sorted(values, key=sort_key)}


def _matches(values: list[Value], wanted: Any) -> list[bool]:
    """Mark the values that are `wanted`. 1 finds 1.0 or True only in a column that has no 1."""
    read = to_value(parse_cell(wanted) if isinstance(wanted, str) else wanted, typed=True)
    if isinstance(wanted, str) and wanted in values and str(read) != wanted:
        read = wanted  # A code such as 01, which stayed text.
    same = [type(value) is type(read) and value == read for value in values]
    return same if any(same) else [value in (read, str(wanted)) for value in values]
