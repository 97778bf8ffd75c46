"""What a column's values show, alone and beside other columns."""

import math
import re
from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpsearch.readers import names
from hpsearch.readers.cells import factorize, is_numeric, to_values
from hpsearch.readers.infer_space import build_space
from hpsearch.space import Indices, Value

_VALUES_SAMPLED = 1000
_MOST_LEVELS = 12
PATH = re.compile(r"(\.{0,2}|~)/\S.*|[A-Za-z]:[\\/].*|[\w-]+://.*|\S+[\\/]\S+\.[A-Za-z]\w{0,10}")
STAMP = re.compile(r"\d{4}-\d\d-\d\d([T _].*)?|(?=.*[a-f])[\da-f-]{16,}")
CURVE = re.compile(r"\[\s*\{.*|\[(\s*(np\.float\d+\()?-?\d+\.\d{3,}[^,\s]*[,\s]){2}.*", re.DOTALL)


class Column:
    def __init__(self, cells: pd.Series[Any], position: int, typed: bool) -> None:
        self.cells = cells
        self.name = str(cells.name)
        self.known = names.is_hyperparameter(self.name)
        self._position = position
        self._typed = typed

    @cached_property
    def _distinct(self) -> tuple[list[Value], Indices]:
        positions, first_rows = factorize(self.cells)
        values, _ = to_values(self.cells.iloc[first_rows[:_VALUES_SAMPLED]], True, self._typed)
        if len(first_rows) > _VALUES_SAMPLED:
            return values, positions
        merged, first = factorize(pd.Series(list(map(repr, values))))
        return [values[row] for row in first], merged[positions]

    @property
    def values(self) -> list[Value]:
        """The distinct values, or the first thousand of them."""
        return self._distinct[0]

    @property
    def codes(self) -> Indices:
        """Each row's position among the distinct values, in the order that they first occur."""
        return self._distinct[1]

    @cached_property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def numeric(self) -> bool:
        return is_numeric(self.cells)

    @cached_property
    def numbers(self) -> list[float]:
        numbers = [value for value in self.values if isinstance(value, int | float)]
        return sorted(number for number in numbers if not isinstance(number, bool))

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

    @property
    def recurs(self) -> bool:
        return 2 * self.count <= len(self.cells)

    def holds(self, pattern: re.Pattern[str]) -> bool:
        """Tell whether most values are texts of this pattern."""
        texts = [] if self.numeric else [str(v)[:200] for v in self.values if v is not None]
        return 2 * sum(bool(pattern.fullmatch(text)) for text in texts) > len(texts)

    def keys(self) -> NDArray[np.uint64]:
        """Return a random key for each row's value. Summed over columns, keys name combinations."""
        random = np.random.default_rng(self._position)
        return random.integers(2**64, size=self.count, dtype=np.uint64)[self.codes]


def columns_of(frame: pd.DataFrame, typed: Container[str] = ()) -> dict[str, Column]:
    return {name: Column(frame[name], i, name in typed) for i, name in enumerate(frame.columns)}


def combined(columns: Iterable[Column]) -> NDArray[np.uint64]:
    return sum((column.keys() for column in columns), np.zeros(1, np.uint64))


def distinct(columns: Iterable[Column]) -> int:
    """Count the combinations of their values that occur."""
    return len(pd.unique(combined(columns)))


def filled(columns: Sequence[Column]) -> float:
    """Return the share of their grid that occurs. Where a parameter is inactive is no hole."""
    size = math.prod(column.count for column in columns)
    listed = all(column.count == len(column.values) for column in columns)
    if listed and any(None in column.values for column in columns):
        size = build_space({c.name: (c.values, c.codes) for c in columns}, True)[0].size
    return distinct(columns) / size
