"""Numbers and lists as text, with no more digits than their intervals support."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.analysis.statistics import Estimate
from hpsearch.phrases import first_few

MISSING = "\N{EN DASH}"
NOT_REACHED = "not reached"
_MOST_DIGITS = 5
_MOST_VALUES_LISTED = 8


def estimate(row: pd.Series[Any], name: str) -> Estimate:
    return Estimate(row[name], row.get(f"{name}_low", math.nan), row.get(f"{name}_high", math.nan))


def column(estimates: Iterable[Estimate | float], digits: int | None = None) -> list[str]:
    """Cells such as 0.8985 [0.8982, 0.8988], all to one decimal place, which `digits` can set."""
    cells = [cell if isinstance(cell, Estimate) else Estimate(cell) for cell in estimates]
    places = _places(cells)
    if digits and (sizes := [abs(c.value) for c in cells if 0 < abs(c.value) < math.inf]):
        places = digits - 1 - max(math.floor(math.log10(float(np.median(sizes)))), 0)
        return [_cell(cell, max(places, 0), False) for cell in cells]
    has_intervals = any(cell.low < cell.high for cell in cells)
    return [_cell(cell, places, has_intervals) for cell in cells]


def _places(cells: Sequence[Estimate]) -> int:
    sizes = [abs(cell.value) for cell in cells if 0 < abs(cell.value) < math.inf]
    if not sizes:
        return 0
    places = _MOST_DIGITS - 1 - math.floor(math.log10(float(np.median(sizes))))
    widths = [cell.high - cell.low for cell in cells]
    widths = [width for width in widths if 1e-12 * max(sizes) < width < math.inf]
    if widths:
        # Two digits of a typical interval's width.
        return min(places, 1 - math.floor(math.log10(float(np.median(widths)))))
    exact = (p for p in range(max(places, 0)) if np.allclose(np.round(sizes, p), sizes, 1e-12, 0))
    return next(exact, max(places, 0))


def _cell(cell: Estimate, places: int, has_intervals: bool) -> str:
    if math.isnan(cell.value):
        return MISSING
    if math.isinf(cell.value):
        return NOT_REACHED
    # An exact figure keeps its whole digits, and one with a far narrower interval its own.
    if has_intervals and _rounded(cell.low, places) == _rounded(cell.high, places):
        places = max(
            _places([cell]) if cell.high - cell.low > 1e-6 * abs(cell.value) else places, 0
        )
    # A small figure is not rounded away to nothing, unless it may well be nothing.
    if 0 < abs(cell.value) < 10.0**-places and not cell.low <= 0 <= cell.high:
        places = min(1 - math.floor(math.log10(abs(cell.value))), places + 3)
    if cell.value:
        places = min(places, _MOST_DIGITS + 1 - math.floor(math.log10(abs(cell.value))))
    value, low, high = (_rounded(number, places) for number in cell)
    return value if low == high else f"{value} [{low}, {high}]"


def _rounded(number: float, places: int) -> str:
    if math.isinf(number):
        return "\N{INFINITY}"
    if math.isfinite(number) and (abs(number) >= 1e7 or (places > 7 and number)):
        digits = min(max(math.floor(math.log10(abs(number))) + places, 1), _MOST_DIGITS - 1)
        return re.sub(r"e\+?(-?)0?", r"e\1", f"{number:.{digits}e}")
    return (
        f"{round(number, places) + 0.0:,.{max(places, 0) if number else min(max(places, 0), 7)}f}"
    )


def number(value: Estimate | float) -> str:
    return column([value])[0]


def factor(speedup: Estimate | float) -> str:
    value, space, interval = column([speedup], 3)[0].partition(" [")
    return f"{value}x{space}{interval}"


def rough(value: float, digits: int = 3) -> str:
    """For a mean in a sentence."""
    places = digits - 1 - math.floor(math.log10(abs(value))) if value else 0
    return _rounded(value, 0 if value == round(value) and places > 0 else places)


def percent(share: Estimate | float) -> str:
    value, low, high = share if isinstance(share, Estimate) else Estimate(share)
    if math.isnan(value):
        return MISSING
    return f"{_percentage(value)}%" + (
        f" [{_percentage(low)}, {_percentage(high)}]" if low < high else ""
    )


def _percentage(share: float) -> str:
    """Only none is 0, and only all is 100."""
    if 1e-12 < share < 0.005:
        return "<1"
    return ">99" if 0.995 <= share < 1 - 1e-12 else f"{abs(100 * share):.0f}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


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
    """A parameter's value."""
    if pd.isna(value):
        return MISSING
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _in_prose(value: Any) -> str:
    return "None" if value is None else value_text(value)


def value_list(values: Sequence[Any]) -> str:
    if len(values) > _MOST_VALUES_LISTED:
        return f"{len(values):,} values from {_in_prose(values[0])} to {_in_prose(values[-1])}"
    return ", ".join(map(_in_prose, values))


def assignments(values: Mapping[str, Any], names: Iterable[str]) -> str:
    return ", ".join(f"{name}={_in_prose(values[name])}" for name in names if name in values)
