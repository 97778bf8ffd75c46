"""What the columns that may be parameters show together: a grid, or random draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpsearch.readers import names
from hpsearch.readers.columns import Column, combined, distinct, is_full_grid
from hpsearch.readers.infer_space import build_space
from hpsearch.space import evenly_spaced

_UNLIKELY = 0.05
_CLOSE = 0.95
_FEWEST_ROWS_CORRELATED = 8


@dataclass(frozen=True)
class Design:
    """The columns that may be parameters, and what surrounds them."""

    varying: list[Column]
    runs: list[Column]
    """What tells a configuration's rows apart: repeats and epochs."""
    metrics: list[Column]
    outcomes: list[Column]
    """The other results of a run."""
    score: Column
    guided: bool

    @cached_property
    def configurations(self) -> int:
        return distinct(self.varying)

    @cached_property
    def full(self) -> bool:
        return is_full_grid(self.varying)

    @cached_property
    def core(self) -> list[Column]:
        """The fewest columns that still tell the rows apart. The most varied are dropped first."""
        kept = list(self.varying)
        keys = combined([*self.varying, *self.runs])
        rows = len(pd.unique(keys))
        order = sorted(
            kept, key=lambda c: (c.count, not is_known(c), not self.beside(c), c.position)
        )
        for column in reversed(order):
            without = keys - column.keys()
            if len(kept) > 1 and len(pd.unique(without)) == rows:
                keys = without
                kept.remove(column)
        return kept

    @cached_property
    def filled(self) -> float:
        """The share of the core's grid that occurs, or 0 if its values are no grid's."""
        if not all(
            c.has_levels(self.configurations)
            or c.repeats(self.configurations)
            or evenly_spaced(c.numbers)
            or not c.numeric
            for c in self.core
        ):
            return 0
        occurring = distinct(self.core)
        size = math.prod(column.count for column in self.core)
        listed = all(column.count == len(column.values) for column in self.core)
        if occurring < size and listed and any(column.blanks.any() for column in self.core):
            columns = [c for c in self.varying if c in self.core or self.is_parent(c)]
            size = build_space({c.name: (c.values, c.codes) for c in columns}, True)[0].size
        return occurring / size

    @cached_property
    def is_grid(self) -> bool:
        """Whether the core fills its grid, or more of it than draws would without a clash."""
        if self.filled < 0.5:
            return False
        occurring = distinct(self.core)
        chance = np.prod(1 - np.arange(occurring) * self.filled / occurring)
        return self.filled == 1 or bool(chance < _UNLIKELY)

    @cached_property
    def drawn(self) -> bool:
        """Whether the rows are draws from continuous ranges."""
        levelled = [c for c in self.varying if c.has_levels(self.configurations)]
        if any(is_known(c) and c.numeric and c not in levelled for c in self.varying):
            return True
        return 2 * distinct(levelled) <= self.configurations and not self.is_repeated_grid(levelled)

    @cached_property
    def _side(self) -> range:
        """The positions before or behind the metrics, whichever has the parameters."""
        positions = [column.position for column in (self.score, *self.metrics)]
        sides = [range(min(positions)), range(max(positions), 2**62)]
        return max(
            sides,
            key=lambda side: sum(1 + 9 * is_known(c) for c in self.varying if c.position in side),
        )

    def beside(self, column: Column) -> bool:
        """Tell whether it stands with the parameters, and not among or beyond the metrics."""
        return column.position in self._side

    def is_repeated_grid(self, columns: Sequence[Column]) -> bool:
        """Tell whether they form a full grid, whose points all have the same number of rows."""
        return bool(columns and is_full_grid(columns)) and (
            pd.Series(combined(columns)).value_counts().nunique() == 1
        )

    def has_stand_in(self, column: Column) -> bool:
        """Tell whether a column that is as likely a parameter could take its place in the core."""
        others = [other for other in self.core if other is not column]
        return any(
            distinct([*others, rival]) == distinct(self.core) and not self.is_parent(rival)
            for rival in self.varying
            if rival not in self.core and rival.count == column.count and self.beside(rival)
        )

    def decides_blanks(self, parent: Column, child: Column) -> bool:
        if parent is child or not child.blanks.any() or parent.blanks.sum() >= child.blanks.sum():
            return False
        few = parent.count <= max(5, self.configurations // 2)
        return few and not np.isin(parent.codes[child.blanks], parent.codes[~child.blanks]).any()

    def is_parent(self, column: Column) -> bool:
        """Tell whether no column with fewer values explains another's blanks as this one does."""
        rivals = [c for c in self.varying if (c.count, not is_known(c)) < (column.count, True)]
        return any(
            self.decides_blanks(column, child)
            and not any(c is not column and self.decides_blanks(c, child) for c in rivals)
            for child in self.varying
        )

    @cached_property
    def _ranks(self) -> tuple[list[Column], NDArray[np.float64]]:
        """The numeric columns, and their ranks scaled so that a product is a correlation."""
        columns = [self.score, *self.metrics, *self.outcomes, *self.varying]
        columns = [column for column in columns if column.numeric]
        ranks = np.nan_to_num([column.ranks - column.ranks.mean() for column in columns])
        return columns, ranks / np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-9)

    def moves_with(self, column: Column) -> Column | None:
        """Return a column that it correlates with too closely to be an independent draw."""
        if not column.numeric or column.ranks.count() < _FEWEST_ROWS_CORRELATED:
            return None
        rows = column.ranks.count()
        columns, ranks = self._ranks
        correlations = abs(ranks @ ranks[columns.index(column)])
        # Among many columns, two agree a little by chance. A guided search makes them agree too.
        beyond_chance = 1 if self.guided else max(0.5, (3 + len(columns) ** 0.2) / rows**0.5)
        for index in np.flatnonzero(correlations > min(beyond_chance, _CLOSE)):
            other = columns[index]
            if other is not column and (correlations[index] > _CLOSE or other in self.varying):
                return other
        return None


def is_known(column: Column) -> bool:
    return names.is_hyperparameter(column.name) or names.is_coordinate(column.name)
