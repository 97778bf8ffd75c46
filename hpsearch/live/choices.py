"""A study's grid as the space that its finished table would have, and the way back."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.readers.cells import to_values
from hpsearch.readers.infer_space import build_space, sort_key
from hpsearch.searchers.protocol import Proposal
from hpsearch.space import INACTIVE, Indices, Point, Space, Value
from hpsearch.table.cache import MOST_RUNS, Grid, Json, grid_size, whole_as_int
from hpsearch.tasks.task import Params

_SAMPLED_POINTS = 100_000
_ABSENT = sentinel("_ABSENT")

type _Block = list[dict[int, Any]]
"""For each parameter, the indices that a block of the grid has, and what `fit` gets for each."""


class Choices:
    """Numbers the configurations as the table would, or in an unlisted space as they are met."""

    def __init__(self, grid: Grid, recorded: Callable[[Json], Json], keeps_types: bool) -> None:
        """`recorded` spells a configuration as the cache does."""
        self._recorded = recorded if keeps_types else lambda params: whole_as_int(recorded(params))
        self.names = list(dict.fromkeys(name for block in grid for name in block))
        axes = [[block.get(name, [_ABSENT]) for name in self.names] for block in grid]
        values = [list(map(self._as_in_table, self.names, block, strict=True)) for block in axes]
        listed = grid_size(grid) <= MOST_RUNS
        self.space = replace(_space_of(self.names, values, listed), listed=listed)

        self._indices = [
            {sort_key(value): index for index, value in enumerate(parameter.values)}
            for parameter in self.space.parameters
        ]
        self._blocks: list[_Block] = [
            [
                dict(zip(self._indexed(position, spelt), given, strict=True))
                for position, (spelt, given) in enumerate(zip(*block, strict=True))
            ]
            for block in zip(values, axes, strict=True)
        ]
        self.points = list(self.space.points)
        self._numbers = {point: number for number, point in enumerate(self.points)}

    def _as_in_table(self, name: str, axis: list[Any]) -> list[Value]:
        cells = [
            None if given is _ABSENT else self._recorded({name: given})[name] for given in axis
        ]
        distinct, positions = to_values(pd.Series(cells, dtype=object), parse=False)
        return [distinct[position] for position in positions]

    def _indexed(self, position: int, values: list[Value]) -> list[int]:
        return [self._indices[position].get(sort_key(value), INACTIVE) for value in values]

    def locate(self, proposal: Proposal) -> tuple[int, bool]:
        """Return the configuration that answers a proposal, and whether it is only a neighbour."""
        point = self.space.settle(proposal)
        if self._block_of(point):
            return self.number(point), False
        space = self.space
        if not space.listed:
            # The sample may have no point near this one.
            nearest = sorted(_nearest_in(block, point) for block in self._blocks)
            space = replace(space, recorded=np.array(nearest))
        return self.number(space.points[space.nearest(point)]), True

    def number(self, point: Point) -> int:
        if point not in self._numbers:
            self._numbers[point] = len(self.points)
            self.points.append(point)
        return self._numbers[point]

    def _block_of(self, point: Point) -> _Block | None:
        for block in self._blocks:
            if all(index in indices for index, indices in zip(point, block, strict=True)):
                return block
        return None

    def params(self, configuration: int) -> Params:
        """Return a configuration as `fit` gets it."""
        point = self.points[configuration]
        block = self._block_of(point)
        assert block
        given = zip(self.names, map(dict.get, block, point, strict=True), strict=True)
        return {name: value for name, value in given if value is not _ABSENT}


def _nearest_in(block: _Block, point: Point) -> Point:
    return tuple(
        min(indices, key=lambda index: abs(index - wanted))
        for indices, wanted in zip(block, point, strict=True)
    )


def _space_of(names: list[str], blocks: list[list[list[Value]]], listed: bool) -> Space:
    sizes = [list(map(len, block)) for block in blocks]
    rows = [np.indices(size).reshape(len(size), -1) for size in sizes] if listed else _sample(sizes)
    columns = {}
    for position, name in enumerate(names):
        values: list[Value] = []
        places = []
        for block, of_block in zip(blocks, rows, strict=True):
            places.append(of_block[position] + len(values))
            values += block[position]
        columns[name] = values, np.concatenate(places)
    return build_space(columns, maximize=True)[0]


def _sample(sizes: list[list[int]]) -> list[Indices]:
    """Return seeded points of each block, in proportion to its size, and with all its values."""
    rng = np.random.default_rng(0)
    total = sum(map(math.prod, sizes))
    samples = []
    for size in sizes:
        count = max(_SAMPLED_POINTS * math.prod(size) // total, *size)
        samples.append(np.array([rng.permutation(count) % values for values in size]))
    return samples


def covering(grid: Grid) -> Iterator[Params]:
    """Yield a few configurations that hold each value of each block, for a task to check."""
    for block in grid:
        for row in range(max(map(len, block.values()))):
            yield {name: values[row % len(values)] for name, values in block.items()}
