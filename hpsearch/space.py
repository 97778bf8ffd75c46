"""Parameters and their values, as the integer indices that searchers work on."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hpsearch.aims import Limit, TradeOff, outcomes_named

Value = bool | int | float | str | None
type Point = tuple[int, ...]
"""For each parameter, an index into its sorted values, or INACTIVE."""
type Indices = NDArray[np.int64]
type Floats = NDArray[np.float64]
type Orders = dict[int, list[int]]
"""By a parameter's position, the indices of its values in a new order."""

INACTIVE = -1


@dataclass(frozen=True)
class Condition:
    """A parameter is active when those at the positions `parents` take one of `indices`."""

    parents: tuple[int, ...]
    indices: frozenset[tuple[int, ...]]

    def renumbered(self, new_indices: Sequence[Indices]) -> Condition:
        """Return the same condition after index i of parameter p has become `new_indices[p][i]`."""
        columns = zip(self.parents, zip(*self.indices, strict=True), strict=False)
        new_columns = [new_indices[parent][list(old)].tolist() for parent, old in columns]
        return Condition(self.parents, frozenset(zip(*new_columns, strict=True)))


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
    """All that a searcher knows before its first trial.

    Each of `parameters` has a `name`, `values`, and whether it is `ordered`. A point is an index
    into each one's values, and `recorded` holds the points that the table has. The values are
    sorted, except that text and None change places with the seed where a searcher uses their order.
    `values(point)` gives a point's values by name, and `epochs` is the length of a whole run.
    """

    parameters: tuple[Parameter, ...]
    recorded: Indices
    """One row for each recorded configuration, in grid order: the last parameter varies fastest."""
    maximize: bool
    epochs: int = 1
    """The last epoch of the table's longest run; 1 in a table without epochs."""
    first_epoch: int = 1
    """The earliest epoch that is recorded. Training to one before it costs as much."""
    limits: tuple[Limit, ...] = ()
    """Only a run within all of these can be the pick."""
    trade_off: TradeOff | None = None
    listed: bool = True
    """False where `recorded` is a sample of a space too large to list, so any point will do."""

    @property
    def outcomes(self) -> list[str]:
        """The names in `Outcome.metrics`: those of the limits, and of the trade-off."""
        return outcomes_named(self.limits, self.trade_off)

    @cached_property
    def points(self) -> list[Point]:
        """`recorded`, as tuples."""
        return list(map(tuple, self.recorded.tolist()))

    @cached_property
    def parents_first(self) -> list[int]:
        """The parameters' positions in order, except that each follows those it depends on."""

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

        # Parameters that no condition links multiply, so each linked family is counted alone.
        family = list(range(len(self.parameters)))
        for position, parameter in enumerate(self.parameters):
            if parameter.condition:
                linked = {family[parent] for parent in parameter.condition.parents}
                family = [family[position] if label in linked else label for label in family]
        return math.prod(
            count([INACTIVE] * len(family), [p for p in self.parents_first if family[p] == label])
            for label in set(family)
        )

    @property
    def product_size(self) -> int:
        """The size of the full product, conditions aside."""
        return math.prod(len(parameter.values) for parameter in self.parameters)

    def values(self, point: Sequence[int]) -> dict[str, Value]:
        """Return the configuration that `point` stands for, without its inactive parameters."""
        point = list(point)
        for position in self.parents_first:
            if not self.parameters[position].is_active(point):
                point[position] = INACTIVE
        return {
            parameter.name: parameter.values[index]
            for parameter, index in zip(self.parameters, point, strict=True)
            if index != INACTIVE
        }

    def copy(self) -> Self:
        """Return a space whose `recorded` and `points` can be changed without harm to this one."""
        copied = replace(self, recorded=self.recorded.copy())
        vars(copied)["points"] = list(self.points)
        return copied

    def encoded(self, ordered: bool) -> Self:
        """Return the same space with every parameter ordered, or every one categorical."""
        return replace(self, parameters=tuple(replace(p, ordered=ordered) for p in self.parameters))

    def reordered(self, orders: Orders) -> Self:
        """Return the same configurations, with some parameters' values in another order."""
        new_indices = []
        for position, parameter in enumerate(self.parameters):
            order = orders.get(position, range(len(parameter.values)))
            # At the end, INACTIVE indexes itself.
            new_indices.append(np.append(np.argsort(order), INACTIVE))

        parameters = []
        for position, parameter in enumerate(self.parameters):
            values, condition = parameter.values, parameter.condition
            if position in orders:
                values = tuple(values[index] for index in orders[position])
            if condition:
                condition = condition.renumbered(new_indices)
            parameters.append(replace(parameter, values=values, condition=condition))

        columns = [new[old] for new, old in zip(new_indices, self.recorded.T, strict=True)]
        recorded = np.column_stack(columns)[np.lexsort(columns[::-1])]
        return replace(self, parameters=tuple(parameters), recorded=recorded)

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
        """Return the row of `recorded` nearest by Gower's distance; the first of them on a tie."""
        distances = np.zeros(len(self.recorded))
        for numbers, index, column in zip(self._numbers, point, self.recorded.T, strict=True):
            if len(numbers) > 1 and index in numbers:
                steps = np.abs(column - index) / (len(numbers) - 1)
                distances += np.where(column < numbers.start, 1, steps)
            else:
                distances += column != index
        return int(distances.round(10).argmin())

    @cached_property
    def _numbers(self) -> list[range]:
        """The indices of each numeric parameter's numbers. Other values are simply equal or not."""
        ranges = []
        for parameter in self.parameters:
            values = parameter.values
            first = 1 if values[0] is None else 0
            ranges.append(range(first, len(values)) if all_numbers(values[first:]) else range(0))
        return ranges


def all_numbers(values: Sequence[Value]) -> bool:
    return all(type(value) in (int, float) for value in values)


def has_order(values: Sequence[Value]) -> bool:
    """Tell whether a parameter is ordered by default: several numbers, and perhaps None."""
    numbers = [value for value in values if value is not None]
    return len(numbers) > 1 and all_numbers(numbers)


def evenly_spaced(numbers: Sequence[float]) -> bool:
    """Tell whether sorted numbers are spaced as by `linspace` or `logspace`."""
    if len(numbers) < 4:
        return False
    floats = np.array(numbers, float)
    scales = [floats, np.log(floats)] if floats[0] > 0 else [floats]
    return any(np.allclose(steps, steps[0], rtol=0.02, atol=0) for steps in map(np.diff, scales))
