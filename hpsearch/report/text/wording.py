"""Numbers and lists as text, with no more digits than their intervals support."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, SupportsFloat

import numpy as np
import pandas as pd

from hpsearch.analysis.statistics import Estimate
from hpsearch.phrases import first_few

MISSING = "\N{EN DASH}"
NOT_REACHED = "not reached"
_MOST_DIGITS = 5


def estimate(row: pd.Series[Any], name: str) -> Estimate:
    return Estimate(row[name], row.get(f"{name}_low", math.nan), row.get(f"{name}_high", math.nan))


def column(estimates: Iterable[Estimate | float], digits: int = 0) -> list[str]:
    """Write cells such as 0.8985 [0.8982, 0.8988], all to the same decimal place.

    The intervals set that place, unless `digits` says how many a typical value should have.
    """
    cells = [cell if isinstance(cell, Estimate) else Estimate(cell) for cell in estimates]
    sizes = _sizes(cells)
    if digits and sizes:
        places = max(digits - 1 - max(_exponent(np.median(sizes)), 0), 0)
        return [_cell(cell, places, has_intervals=False) for cell in cells]
    places = _places(cells)
    has_intervals = any(cell.low < cell.high for cell in cells)
    return [_cell(cell, places, has_intervals) for cell in cells]


def _sizes(cells: Sequence[Estimate]) -> list[float]:
    return [abs(cell.value) for cell in cells if 0 < abs(cell.value) < math.inf]


def _exponent(value: SupportsFloat) -> int:
    """Return the power of ten of the first digit."""
    return math.floor(math.log10(abs(float(value))))


def _places(cells: Sequence[Estimate]) -> int:
    sizes = _sizes(cells)
    if not sizes:
        return 0
    places = _MOST_DIGITS - 1 - _exponent(np.median(sizes))
    widths = [cell.high - cell.low for cell in cells]
    widths = [width for width in widths if 1e-12 * max(sizes) < width < math.inf]
    if widths:
        # Two digits of a typical interval's width.
        return min(places, 1 - _exponent(np.median(widths)))
    exact = (p for p in range(max(places, 0)) if np.allclose(np.round(sizes, p), sizes, 1e-12, 0))
    return next(exact, max(places, 0))


def _cell(cell: Estimate, places: int, has_intervals: bool) -> str:
    if math.isnan(cell.value):
        return MISSING
    if math.isinf(cell.value):
        return NOT_REACHED
    # An exact figure keeps its whole digits, and one with a far narrower interval its own.
    if has_intervals and _rounded(cell.low, places) == _rounded(cell.high, places):
        if cell.high - cell.low > 1e-6 * abs(cell.value):
            places = _places([cell])
        places = max(places, 0)
    # A small figure is not rounded away to nothing, unless it may well be nothing.
    if 0 < abs(cell.value) < 10.0**-places and not cell.low <= 0 <= cell.high:
        places = min(1 - _exponent(cell.value), places + 3)
    if cell.value:
        places = min(places, _MOST_DIGITS + 1 - _exponent(cell.value))
    value, low, high = (_rounded(number, places) for number in cell)
    return value if low == high else f"{value} [{low}, {high}]"


def _rounded(number: float, places: int) -> str:
    if math.isinf(number):
        return "\N{INFINITY}"
    if math.isfinite(number) and (abs(number) >= 1e7 or (places > 7 and number)):
        digits = min(max(_exponent(number) + places, 1), _MOST_DIGITS - 1)
        return re.sub(r"e\+?(-?)0?", r"e\1", f"{number:.{digits}e}")
    decimals = max(places, 0) if number else min(max(places, 0), 7)
    # Adding 0.0 turns -0.0 into 0.0.
    return f"{round(number, places) + 0.0:,.{decimals}f}"


def number(value: Estimate | float) -> str:
    return column([value])[0]


def factor(speedup: Estimate | float) -> str:
    value, space, interval = column([speedup], 3)[0].partition(" [")
    return f"{value}x{space}{interval}"


def rough(value: float, digits: int = 3) -> str:
    """Write a number for a sentence, to so many significant digits."""
    places = digits - 1 - _exponent(value) if value else 0
    return _rounded(value, 0 if value == round(value) and places > 0 else places)


def percent(share: Estimate | float) -> str:
    value, low, high = share if isinstance(share, Estimate) else Estimate(share)
    if math.isnan(value):
        return MISSING
    interval = f" [{_percentage(low)}, {_percentage(high)}]" if low < high else ""
    return f"{_percentage(value)}%{interval}"


def _percentage(share: float) -> str:
    """Round to a whole percentage, so that only none is 0 and only all is 100."""
    if 1e-12 < share < 0.005:
        return "<1"
    return ">99" if 0.995 <= share < 1 - 1e-12 else f"{abs(100 * share):.0f}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def p_in_prose(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def from_to(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def listed(items: Iterable[str], most: int | None = None, word: str = "and") -> str:
    shown = list(items)
    if most and len(shown) > most:
        return first_few(shown, most - 1, rest=word + " {:,} others")
    return f"{', '.join(shown[:-1])} {word} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def value_text(value: Any) -> str:
    """Write a parameter's value for a cell."""
    if pd.isna(value):
        return MISSING
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def amount_text(amount: float) -> str:
    """Write an outcome such as a size, with all its whole digits."""
    return f"{amount:,.0f}" if 1e4 <= abs(amount) < 1e15 else f"{amount:,.5g}"


def in_prose(value: Any) -> str:
    """Write a parameter's value for a sentence."""
    return "None" if value is None else value_text(value)
