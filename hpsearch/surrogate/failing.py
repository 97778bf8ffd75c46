"""Where all of a sampled table's runs fail, so that no advice points there.

The functions take a parameter's number in each row, NaN where it has none, and which rows failed.
"""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpsearch.space import Floats

# Splitting a range by mistake does little harm, and a false warning more.
_CHANCE_OF_A_FALSE_SPLIT = 0.25
_CHANCE_OF_A_FALSE_CORNER = 0.01
_MOST_CORNERS_TRIED = 100


class Edge(NamedTuple):
    parameter: str
    value: float
    upwards: bool
    """Whether it takes in the values from this one up, or else down."""


class Corner(NamedTuple):
    """The rows within two parameters' limits, all of which failed."""

    limits: tuple[Edge, Edge]
    rows: int


def fails_at_end(numbers: Floats, failed: NDArray[np.bool_], end: str) -> bool:
    """Tell whether all rows failed that have the "lowest" or the "highest" number."""
    outermost = np.nanmin(numbers) if end == "lowest" else np.nanmax(numbers)
    return bool(failed[numbers == outermost].all())


def failing_stretches(numbers: Floats, failed: NDArray[np.bool_]) -> Floats:
    """Return where each stretch starts in which more rows failed in a row than chance explains."""
    if np.isnan(numbers).all():
        return np.empty(0)
    by_value = pd.Series(failed).groupby(numbers).agg(["all", "size"]).reset_index(names="number")
    # The failing values between two sound ones have as many sound ones before them.
    stretches = by_value[by_value["all"]].groupby((~by_value["all"]).cumsum())
    starts, rows = stretches["number"].min().to_numpy(), stretches["size"].sum().to_numpy()
    by_chance = len(by_value) * failed[~np.isnan(numbers)].mean() ** rows
    return np.asarray(starts[by_chance < _CHANCE_OF_A_FALSE_SPLIT])


def failing_corner(
    numbers: dict[str, Floats], ranges: dict[str, tuple[float, float]], failed: NDArray[np.bool_]
) -> Corner | None:
    """Return the largest failing corner that reaches into two of the ranges, if it is no chance."""
    corners, tried = [], 0
    for names in itertools.combinations(ranges, 2):
        pair = np.column_stack([numbers[name] for name in names])
        lows, highs = np.transpose([ranges[name] for name in names])
        inside = ((lows <= pair) & (pair <= highs)).all(axis=1)
        tips = np.unique(pair[failed & inside], axis=0)
        tips = tips[:: len(tips) // _MOST_CORNERS_TRIED + 1]
        for tip, upwards in itertools.product(tips, itertools.product((True, False), repeat=2)):
            tried += 1
            beyond = np.where(upwards, pair >= tip, pair <= tip).all(axis=1)
            if failed[beyond].all():
                first, second = map(Edge, names, tip.tolist(), upwards, strict=True)
                corners.append(Corner((first, second), int(beyond.sum())))
    largest = max(corners, key=lambda corner: corner.rows, default=None)
    if largest and tried * failed.mean() ** largest.rows < _CHANCE_OF_A_FALSE_CORNER:
        return largest
    return None
