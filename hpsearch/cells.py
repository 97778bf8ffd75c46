"""From a column's cells to numbers or parameter values, however they were spelt."""

import json
import math
import re
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.space import Indices, Value

_BLANKS = {"", "None", "nan", "NaN", "null", "NULL", "NA", "N/A", "n/a", "#N/A", "<NA>"}
_NO_NUMBER = {blank.lower() for blank in _BLANKS} | {"-", "\N{EN DASH}", "\N{EM DASH}", "#num!"}
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf|Inf|Infinity)"
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"
_SIGN = "[-+\N{MINUS SIGN}]?"


def _pattern(decimal: str) -> str:
    """Matches a number with this decimal mark, and any other mark between its thousands."""
    thousands = f"[{_SPACES}{'.' if decimal == ',' else ','}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+)"
    number = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return rf"{_SIGN}{number}(?:[eE][-+]?\d+|[{_SPACES}]?%)?"


def respell_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """Rewrite 0,5 and 1,234.5 and 89.7% as Python writes them.

    A cell such as 1,234 follows the decimal mark of its column's other cells, or else the file's.
    """
    fits: dict[str, dict[str, pd.Series[bool]]] = {}
    for name in cells.columns:
        if cells[name].str.contains(f"[,%\N{MINUS SIGN}{_SPACES}]|[.].*[.]").any():
            fits[name] = {mark: cells[name].str.fullmatch(_pattern(mark)) for mark in ".,"}
    if not fits:
        return cells
    fits |= {
        name: {mark: cells[name].str.fullmatch(_pattern(mark)) for mark in ".,"}
        for name in cells.columns
        if name not in fits
    }
    proven = {
        name: {mark for mark, other in (".,", ",.") if (fit[mark] & ~fit[other]).any()}
        for name, fit in fits.items()
    }
    in_file = set().union(*proven.values())

    respelt = cells.copy()
    for name, fit in fits.items():
        column, marks = cells[name], proven[name] or in_file
        unclear = column[fit["."] & fit[","] & column.str.contains(",")]
        if len(marks) != 1 and len(unclear):
            raise UserError(
                f"In row {unclear.index[0]}, {name} is {unclear.iloc[0]}, where the comma could "
                "mark decimals or thousands. Write the file's numbers like 1234.5."
            )
        # The likelier mark comes last, and so decides the cells that fit both.
        for mark in ".," if marks == {","} else ",.":
            respelt.loc[fit[mark], name] = (
                column[fit[mark]]
                .str.replace(f"[{_SPACES}{'.' if mark == ',' else ','}]", "", regex=True)
                .str.replace(",", ".")
                .str.replace("\N{MINUS SIGN}", "-")
                .str.replace("%", "e-2")
            )
    return respelt


def is_numeric(column: "pd.Series[Any]") -> bool:
    """Whether most of the filled cells are numbers."""
    if pd.api.types.is_numeric_dtype(column):
        return not pd.api.types.is_bool_dtype(column)
    numbers, others = _classify(column)
    return bool(numbers.sum() >= others.sum())


def to_numbers(column: "pd.Series[Any]", strict: bool = True) -> "pd.Series[float]":
    """Floats, with NaN for a blank or infinite cell. Other text is an error if `strict`."""
    if not pd.api.types.is_numeric_dtype(column):
        numbers, others = _classify(column)
        if strict and others.any():
            raise UserError(
                f"In row {others.idxmax()}, {column.name} is {column[others].iloc[0]!r}, "
                "which is not a number. Correct it, or leave it empty if the run failed."
            )
        column = column.where(numbers).astype("str").astype("float64[pyarrow]")
    floats = pd.Series(column.to_numpy(float, na_value=np.nan), column.index, name=column.name)
    return floats.where(np.isfinite(floats))


def _classify(column: "pd.Series[Any]") -> tuple["pd.Series[bool]", "pd.Series[bool]"]:
    """Which cells are numbers, and which are neither that nor blank."""
    text = column.astype("str").fillna("")
    numbers = text.str.fullmatch(_NUMBER)
    return numbers, ~numbers & ~text.str.lower().isin(_NO_NUMBER)


def to_values(column: "pd.Series[Any]", from_text: bool) -> tuple[list[Value], Indices]:
    """A parameter's distinct values, and each row's position among them."""
    # Python takes True for 1, and cannot hash a list; their spellings have neither fault.
    keys = column.map(repr) if column.dtype == object else column
    positions = pd.factorize(keys, use_na_sentinel=False)[0].astype(np.int64)
    first_rows = np.unique(positions, return_index=True)[1]
    distinct = column.iloc[first_rows].tolist()
    return [to_value(parse_cell(cell) if from_text else cell) for cell in distinct], positions


def parse_cell(text: str) -> Value:
    if text in _BLANKS:
        return None
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(_NUMBER, text) else text


def to_value(cell: Any) -> Value:
    """One spelling for each value: 64.0 is 64, and 0.15000000000000002 is 0.15."""
    if isinstance(cell, np.generic | np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, default=str)
    if cell is None or pd.isna(cell):
        return None
    if isinstance(cell, float):
        if math.isinf(cell):
            return str(cell)
        cell = float(f"{cell:.15g}")
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    return cell if isinstance(cell, bool | int) else str(cell)
