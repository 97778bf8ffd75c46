"""What a column's values show, alone and beside other columns."""

import math
import re
from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpsearch.readers.cells import factorize, is_blank, is_numeric, to_numbers, to_values
from hpsearch.space import Indices, Value, evenly_spaced
from hpsearch.table.legend import Role

_VALUES_SAMPLED = 1000
_ROWS_SAMPLED = 2000
_MOST_LEVELS = 12
_PATH = re.compile(r"(\.{0,2}|~)/\S.*|[A-Za-z]:[\\/].*|[\w-]+://.*|\S+[\\/]\S+\.[A-Za-z]\w{0,10}")
_STAMP = re.compile(r"\d{4}-\d\d-\d\d([T _].*)?|(?=.*[a-f])[\da-f-]{16,}")
_CURVE = re.compile(r"\[\s*\{.*|\[(\s*(np\.float\d+\()?-?\d+\.\d{3,}[^,\s]*[,\s]){2}.*", re.DOTALL)


class Finding(NamedTuple):
    role: Role
    why: str


type Findings = dict[str, Finding]


class Column:
    def __init__(self, cells: pd.Series[Any], position: int, typed: bool = False) -> None:
        self.cells = cells
        self.name = str(cells.name)
        self.position = position
        self._typed = typed

    @cached_property
    def _distinct(self) -> tuple[list[Value], Indices, int]:
        positions, first_rows = factorize(self.cells)
        values, _ = to_values(self.cells.iloc[first_rows[:_VALUES_SAMPLED]], True, self._typed)
        if len(first_rows) > _VALUES_SAMPLED:
            return values, positions, len(first_rows)
        merged, first = factorize(pd.Series(list(map(repr, values))))
        return [values[row] for row in first], merged[positions], len(first)

    @property
    def values(self) -> list[Value]:
        """The distinct values, or the first thousand of them."""
        return self._distinct[0]

    @property
    def codes(self) -> Indices:
        """A number for each row, the same where the value is."""
        return self._distinct[1]

    @property
    def count(self) -> int:
        return self._distinct[2]

    @cached_property
    def blanks(self) -> NDArray[np.bool_]:
        return np.isin(self.codes, [i for i, value in enumerate(self.values) if value is None])

    @cached_property
    def empty(self) -> bool:
        return is_blank(self.cells)

    @cached_property
    def numeric(self) -> bool:
        return is_numeric(self.cells)

    @cached_property
    def numbers(self) -> list[float]:
        numbers = [value for value in self.values if isinstance(value, int | float)]
        return sorted(number for number in numbers if not isinstance(number, bool))

    @cached_property
    def ranks(self) -> pd.Series[float]:
        """The ranks of the numbers in a sample of the rows."""
        sample = self.cells.iloc[:: len(self.cells) // _ROWS_SAMPLED + 1]
        return to_numbers(sample, strict=False).rank()

    @property
    def whole(self) -> bool:
        return all(number % 1 == 0 for number in self.numbers)

    @property
    def round(self) -> bool:
        """Whether they are numbers that a person would list: 0.003, 0.25, 3, 64, 500."""

        def is_round(number: float) -> bool:
            if number % 1:
                return float(f"{number:.2g}") == number
            return abs(number) <= 10 or number % 5 == 0 or number % 4 == 0

        few = len(self.numbers) <= _MOST_LEVELS
        return few and sum(map(is_round, self.numbers)) >= 0.8 * len(self.numbers)

    def repeats(self, rows: int) -> bool:
        return 2 * self.count <= rows

    def has_levels(self, rows: int) -> bool:
        """Tell whether it takes a few chosen values, and not a new one in most of `rows`."""
        if not self.numeric:
            return self.repeats(rows) or self.count < min(rows, _MOST_LEVELS)
        few = self.count <= _MOST_LEVELS and self.repeats(rows)
        return few or self.round or (not self.whole and evenly_spaced(self.numbers))

    @property
    def holds_paths(self) -> bool:
        return self._holds(_PATH)

    @property
    def holds_stamps(self) -> bool:
        """Whether most values are dates or hashes."""
        return self._holds(_STAMP)

    @property
    def holds_curves(self) -> bool:
        return self._holds(_CURVE)

    def _holds(self, pattern: re.Pattern[str]) -> bool:
        if self.numeric:
            return False
        texts = [str(value)[:200] for value in self.values if value is not None]
        return 2 * sum(bool(pattern.fullmatch(text)) for text in texts) > len(texts)

    def keys(self) -> NDArray[np.uint64]:
        """Return a random key for each row's value. Summed over columns, keys name combinations."""
        random = np.random.default_rng(self.position)
        return random.integers(2**64, size=self.count, dtype=np.uint64)[self.codes]


def columns_of(frame: pd.DataFrame, typed: Container[str] = ()) -> dict[str, Column]:
    return {
        name: Column(frame[name], position, name in typed)
        for position, name in enumerate(frame.columns)
    }


def combined(columns: Iterable[Column]) -> NDArray[np.uint64]:
    return sum((column.keys() for column in columns), np.zeros(1, np.uint64))


def distinct(columns: Iterable[Column]) -> int:
    """Count the combinations of their values that occur."""
    return len(pd.unique(combined(columns)))


def is_full_grid(columns: Sequence[Column]) -> bool:
    size = math.prod(column.count for column in columns)
    return not columns or (size <= len(columns[0].cells) and distinct(columns) == size)


def crosses(column: Column, others: Sequence[Column]) -> bool:
    """Tell whether each of its values occurs with each combination of the others'."""
    return column.count > 1 and distinct([*others, column]) == distinct(others) * column.count
