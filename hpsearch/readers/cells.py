"""From a column's cells to numbers or parameter values."""

import json
import math
import re
import unicodedata
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.readers import names
from hpsearch.space import Indices, Value

# Spelt out, since "str" is another type in each version of pandas.
TEXT = pd.StringDtype("pyarrow")

_BLANKS = {"", "None", "nan", "NaN", "null", "NULL", "NA", "N/A", "n/a", "#N/A", "<NA>"}
_DASHES = {"-", "--", "\N{EN DASH}", "\N{EM DASH}"}
_NO_NUMBER = {blank.lower() for blank in _BLANKS} | _DASHES | {"#num!"}
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf|Inf|Infinity)"
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LONGEST_QUOTE = 40
_ROWS_SAMPLED = 2000


def as_text(column: pd.Series[Any]) -> pd.Series[str]:
    """Return the cells as text, in which a missing one is empty."""
    return column.astype(TEXT).fillna("")


def shortened(cell: object) -> str:
    text = str(cell)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def is_numeric(column: pd.Series[Any]) -> bool:
    """Tell whether most of the filled cells are numbers."""
    if column.dtype.kind in "biufmM":
        return column.dtype.kind in "iuf"
    numbers, others = classify(column.iloc[:: len(column) // _ROWS_SAMPLED + 1])
    return bool(numbers.sum() >= others.sum())


def is_blank(column: pd.Series[Any]) -> bool:
    filled = column.dropna()
    return bool((as_text(filled.head(1)) == "").all() and (as_text(filled) == "").all())


def classify(column: pd.Series[Any]) -> tuple[pd.Series[bool], pd.Series[bool]]:
    """Return which cells are numbers, and which are neither that nor blank."""
    text = as_text(column)
    numbers = text.str.fullmatch(f"(?:{_NUMBER})").astype(bool)
    others = ~numbers
    others[others] = ~text[others].str.lower().isin(_NO_NUMBER).to_numpy(bool)
    return numbers, others


def to_numbers(column: pd.Series[Any], strict: bool = True) -> pd.Series[float]:
    """Return floats, with NaN for a blank or infinite cell. Refuse other text if `strict`."""
    if column.dtype == TEXT:
        # Most columns hold nothing but numbers, and this is several times as fast as `classify`.
        with suppress(ValueError):
            column = column.mask(column == "").astype("float64[pyarrow]")
    if not pd.api.types.is_numeric_dtype(column):
        numbers, others = classify(column)
        if strict and others.any():
            raise UserError(
                f"In row {others.idxmax()}, {column.name} is "
                f"{shortened(column[others].iloc[0])!r}, which is not a number. "
                "Correct it, or leave it empty if the run failed."
            )
        column = as_text(column).where(numbers).astype("float64[pyarrow]")
    floats = pd.Series(column.to_numpy(float, na_value=np.nan), column.index, name=column.name)
    return floats.where(np.isfinite(floats))


def factorize(column: pd.Series[Any]) -> tuple[Indices, Indices]:
    """Return each row's position among the distinct cells, and each distinct cell's first row."""
    # Python takes True for 1, and cannot hash a list; their spellings have neither fault.
    mixed = column.dtype == object and pd.api.types.infer_dtype(column) != "string"
    keys = column.map(repr) if mixed else column
    positions = pd.factorize(keys, use_na_sentinel=False)[0].astype(np.int64)
    first_rows = np.empty(positions.max() + 1, np.int64)
    first_rows[positions[::-1]] = np.arange(len(positions))[::-1]
    return positions, first_rows


def to_values(
    column: pd.Series[Any], parse: bool, typed: bool = False
) -> tuple[list[Value], Indices]:
    """Return a parameter's distinct values, and each row's position among them.

    With `parse`, text is read as a file's cell would be: MLflow keeps 0.1 as "0.1". Without it, or
    with `typed`, the cells are Python's own values, among which 1, 1.0 and True differ.
    """
    positions, first_rows = factorize(column)
    distinct = column.iloc[first_rows]
    if parse and not typed and len(distinct) > _ROWS_SAMPLED and is_numeric(distinct):
        return _fractions(distinct), positions
    cells = distinct.tolist()
    if parse:
        # 01 and 001 may be codes, so they are numbers only if they remain two.
        texts = [cell.strip() for cell in cells if isinstance(cell, str)]
        digits = {text for text in texts if text.isdecimal()}
        codes = digits if len(set(map(int, digits))) < len(digits) else set()
        # A dash marks an inactive parameter, unless it is a sign.
        read = {text: text if text in codes else parse_cell(text) for text in texts}
        read |= dict.fromkeys([] if "+" in read else _DASHES)
        cells = [read[cell.strip()] if isinstance(cell, str) else cell for cell in cells]
        if names.is_count_or_share(str(column.name)):
            typed |= {"1", "1.0"} <= {repr(cell) for cell in cells}
    return [to_value(cell, typed or not parse) for cell in cells], positions


def _fractions(cells: pd.Series[Any]) -> list[Value]:
    """Return a continuous parameter's values quickly: only the odd ones go through `to_value`."""
    numbers = to_numbers(cells, strict=False).to_numpy()
    with np.errstate(all="ignore"):
        digits = numbers * 10.0 ** (11 - np.floor(np.log10(abs(numbers))))
        plain = (numbers % 1 > 0) & (abs(digits - digits.round()) > 0.01)
        plain |= (numbers % 1 > 0) & (numbers.round(10) == numbers) & (abs(numbers) < 100)
    values: list[Value] = [*numbers.tolist()]
    for row, cell in zip(np.flatnonzero(~plain), cells[~plain].tolist(), strict=True):
        if isinstance(cell, str):
            cell = None if cell in _DASHES else parse_cell(cell.strip())
        values[row] = to_value(cell)
    return values


def parse_cell(text: str) -> Value:
    if not text.isascii():
        # Full-width digits are a number, but 10² is not 102.
        narrow = text.translate(_FULL_WIDTH)
        text = narrow if re.fullmatch(_NUMBER, narrow) else unicodedata.normalize("NFC", text)
    if text in _BLANKS:
        return None
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(_NUMBER, text) else text


def to_value(cell: Any, typed: bool = False) -> Value:
    """Spell a value one way: 0.15000000000000002 is 0.15, and 64.0 is 64 unless `typed`."""
    if isinstance(cell, np.generic | np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, default=str)
    if cell is None or pd.isna(cell):
        return None
    if isinstance(cell, float):
        if math.isinf(cell):
            return str(cell)
        short = float(f"{cell:.12g}")
        cell = short if math.isclose(short, cell, rel_tol=1e-15) else cell
        return int(cell) if not typed and cell.is_integer() and abs(cell) < 2**53 else cell
    return cell if isinstance(cell, bool | int) else str(cell)
