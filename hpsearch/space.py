"""Parameters and their values, as the integer indices that searchers work on."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

Value = bool | int | float | str | None
Point = tuple[int, ...]
"""For each parameter, an index into its sorted values, or INACTIVE."""
Indices = NDArray[np.int64]

INACTIVE = -1
_MOST_CATEGORICAL_NUMBERS = 5


@dataclass(frozen=True)
class Condition:
    """A parameter is active when those at the positions `parents` take one of `indices`."""

    parents: tuple[int, ...]
    indices: frozenset[tuple[int, ...]]


@dataclass(frozen=True)
class Parameter:
    name: str
    values: tuple[Value, ...]
    ordered: bool
    """Whether libraries get it as an integer range, or else as categories."""
    condition: Condition | None = None

    def is_active(self, point: Sequence[int]) -> bool:
        if self.condition is None:
            return True
        return tuple(point[parent] for parent in self.condition.parents) in self.condition.indices


@dataclass(frozen=True, eq=False)
class Space:
    """All that a searcher knows before its first trial."""

    parameters: tuple[Parameter, ...]
    recorded: Indices
    """One row for each recorded configuration, in grid order: the last parameter varies fastest."""
    maximize: bool

    @cached_property
    def points(self) -> list[Point]:
        """`recorded`, as tuples."""
        return list(map(tuple, self.recorded.tolist()))

    @cached_property
    def parents_first(self) -> list[int]:
        """Positions in column order, except that a parameter follows those it depends on."""

        def with_parents(position: int) -> list[int]:
            condition = self.parameters[position].condition
            parents = condition.parents if condition else ()
            return [*itertools.chain(*map(with_parents, parents)), position]

        positions = itertools.chain(*map(with_parents, range(len(self.parameters))))
        return list(dict.fromkeys(positions))

    @cached_property
    def size(self) -> int:
        """How many configurations there would be without holes."""
        conditions = [p.condition for p in self.parameters if p.condition]
        parents = {parent for condition in conditions for parent in condition.parents}

        def count(point: list[int], positions: list[int]) -> int:
            # Only parents are enumerated, so this stays quick on a huge product.
            total = 1
            for done, position in enumerate(positions, 1):
                parameter = self.parameters[position]
                if not parameter.is_active(point):
                    continue
                if position not in parents:
                    total *= len(parameter.values)
                    continue
                return total * sum(
                    count([*point[:position], index, *point[position + 1 :]], positions[done:])
                    for index in range(len(parameter.values))
                )
            return total

        return count([INACTIVE] * len(self.parameters), self.parents_first)

    @property
    def product_size(self) -> int:
        """The size of the full product, conditions aside."""
        return math.prod(len(parameter.values) for parameter in self.parameters)

    def values(self, point: Sequence[int]) -> dict[str, Value]:
        """The configuration that `point` stands for, without its inactive parameters."""
        return {
            parameter.name: parameter.values[index]
            for parameter, index in zip(self.parameters, point, strict=True)
            if index != INACTIVE
        }

    def encoded(self, ordered: bool) -> Self:
        """The same space with every parameter ordered, or every one categorical."""
        return replace(self, parameters=tuple(replace(p, ordered=ordered) for p in self.parameters))

    def settle(self, proposal: Sequence[int]) -> Point:
        """Check a searcher's proposal, and blank out the parameters that it makes inactive."""
        if len(proposal) != len(self.parameters):
            raise ValueError(f"{proposal} must hold {len(self.parameters)} indices")
        point = list(proposal)
        for position in self.parents_first:
            parameter = self.parameters[position]
            if not parameter.is_active(point):
                point[position] = INACTIVE
            elif point[position] not in range(len(parameter.values)):
                raise ValueError(
                    f"{point[position]!r} is not an index of {parameter.name}, "
                    f"which has {len(parameter.values)} values"
                )
        return tuple(map(int, point))

    def nearest(self, point: Point) -> int:
        """The row of `recorded` nearest by Gower's distance; the first of them on a tie."""
        distances = np.zeros(len(self.recorded))
        for span, index, column in zip(self._spans, point, self.recorded.T, strict=True):
            if span and index != INACTIVE:
                distances += np.where(column == INACTIVE, 1, np.abs(column - index) / span)
            else:
                distances += column != index
        return int(distances.round(10).argmin())

    @cached_property
    def _spans(self) -> list[int]:
        """Each numeric parameter's highest index. Other values are simply equal or not."""
        return [len(p.values) - 1 if _all_numbers(p.values) else 0 for p in self.parameters]


def build_space(
    columns: Mapping[str, tuple[Sequence[Value], Indices]], maximize: bool
) -> tuple[Space, Indices]:
    """The space of a table, and each row's configuration.

    A column is its distinct values, and each row's position among them. None is a blank.
    """
    values, indices = [], []
    for distinct, positions in columns.values():
        keys = [_sort_key(value) for value in distinct]
        by_key = dict(sorted(zip(keys, distinct, strict=True), key=lambda pair: pair[0]))
        rank = {key: index for index, key in enumerate(by_key)}
        values.append(tuple(by_key.values()))
        indices.append(np.array([rank[key] for key in keys], dtype=np.int64)[positions])
    configurations, first_rows = _group(indices)
    recorded = np.column_stack([column[first_rows] for column in indices])

    blanks = [(recorded[:, i] == 0) & (values[i][0] is None) for i in range(len(values))]
    parents = [_find_parents(position, recorded, blanks) for position in range(len(values))]
    for position in range(len(values)):
        if parents[position]:
            # None sorts first, so dropping it turns its index into INACTIVE.
            values[position] = values[position][1:]
            recorded[:, position] -= 1

    parameters = []
    for name, own, blank, depends_on in zip(columns, values, blanks, parents, strict=True):
        ordered = _all_numbers(own) and len(own) > _MOST_CATEGORICAL_NUMBERS
        parameters.append(Parameter(name, own, ordered))
        if depends_on:
            active = frozenset(map(tuple, recorded[~blank][:, depends_on].tolist()))
            parameters[-1] = replace(parameters[-1], condition=Condition(depends_on, active))
    return Space(tuple(parameters), recorded, maximize), configurations


def _find_parents(
    position: int, recorded: Indices, blanks: list[NDArray[np.bool_]]
) -> tuple[int, ...]:
    """The one or two parameters whose values decide when this one is blank.

    Without any, a blank is the value None.
    """
    blank = blanks[position]
    if not blank.any() or blank.all():
        return ()
    # A column with nearly as many values as rows would "decide" anything.
    most_groups = max(_MOST_CATEGORICAL_NUMBERS, len(recorded) // 2)
    # A parent is blank less often than its child, which rules out cycles.
    candidates = [other for other, its in enumerate(blanks) if its.sum() < blank.sum()]
    candidates.sort(key=lambda other: recorded[:, other].max())
    for count in (1, 2):
        for parents in itertools.combinations(candidates, count):
            groups, first_rows = _group([recorded[:, parent] for parent in parents])
            if len(first_rows) <= most_groups and (blank[first_rows][groups] == blank).all():
                return parents
    return ()


def _group(columns: Sequence[Indices]) -> tuple[Indices, Indices]:
    """Number the distinct rows in sorted order: each row's number, and each number's first row."""
    order = np.lexsort(columns[::-1])
    starts = np.zeros(len(order), dtype=bool)
    starts[0] = True
    for column in columns:
        starts[1:] |= np.diff(column[order]) != 0
    groups = np.empty(len(order), dtype=np.int64)
    groups[order] = starts.cumsum() - 1
    return groups, order[starts]


def _all_numbers(values: Sequence[Value]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _sort_key(value: Value) -> tuple[int, float | str]:
    """None, then false and true, then numbers, then text."""
    if value is None:
        return 0, 0
    return (1 if isinstance(value, bool) else 3 if isinstance(value, str) else 2), value
