"""A space's configurations: samples of which more keep the earlier ones, or a fine grid."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
lazy from scipy.stats import qmc

from hpsearch.errors import UserError
from hpsearch.table.cache import Grid

MOST_SAMPLES = 100_000
_LEVELS = 256
# A value then reads well, and is the same wherever its last bits were computed.
_DIGITS = 5
_FORMS = "{ log = [1e-5, 1e-1] }, { range = [0.0, 0.6] } or a list of values"


def is_distribution(axis: Any) -> bool:
    """Return whether this is a range as a study writes it, or a distribution of scipy.stats."""
    return isinstance(axis, Mapping) or hasattr(axis, "ppf")


def refuse_bounds(name: str, axis: tuple[Any, ...]) -> None:
    """Refuse a tuple that other libraries take for a range: (1e-5, 0.1), perhaps with a scale."""
    kinds = [type(value) for value in axis]
    if len(axis) >= 2 and set(kinds[:2]) <= {int, float} and kinds[2:] in ([], [str]):
        ends = list(axis[:2])
        raise UserError(
            f"The tuple {axis} of {name} could be a range or its only values. "
            f'Write {{"range": {ends}}} or {{"log": {ends}}}, or the list {list(axis)}.'
        )


def draw(space: Mapping[str, Any], samples: int) -> Grid:
    """Return the first points of a seeded, scrambled Sobol sequence, each as a block of a grid."""
    if type(samples) is not int or not 0 < samples <= MOST_SAMPLES:
        raise UserError(
            f"samples must be from 1 to the limit of {MOST_SAMPLES:,}, not {samples!r}."
        )
    # By name, so that neither the parameters' order nor a constant among them moves a point.
    varying = sorted(name for name, axis in space.items() if is_distribution(axis) or len(axis) > 1)
    sobol = qmc.Sobol(max(len(varying), 1), rng=np.random.default_rng(0))
    # No share is exactly 0, where a distribution may be infinite.
    shares = sobol.random_base2(math.ceil(math.log2(samples)))[:samples] + 2.0**-31
    columns = {}
    for name, axis in space.items():
        dimension = varying.index(name) if name in varying else 0
        columns[name] = _values(name, axis, shares[:, dimension])
    return [{name: [columns[name][row]] for name in space} for row in range(samples)]


def levels(space: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return each parameter's values for a searcher: 256 on its scale, or a few integers all."""
    block = dict(space)
    for name, axis in space.items():
        if isinstance(axis, Mapping):
            # At 1, a range of integers would give the one past its end.
            values = _values(name, axis, np.linspace(0, 1 - 1e-12, _LEVELS))
            low, high = _bounds(axis)
            if type(values[0]) is int and high - low < _LEVELS:
                values = list(range(low, high + 1))
        elif is_distribution(axis):
            values = _values(name, axis, (np.arange(_LEVELS) + 0.5) / _LEVELS)
        else:
            continue
        block[name] = sorted(set(values))
    return block


def _values(name: str, axis: Any, shares: Any) -> list[Any]:
    """Return a parameter's values at these quantiles."""
    if not is_distribution(axis):
        return [axis[int(share * len(axis))] for share in shares]
    if isinstance(axis, Mapping):
        values, whole = _in_range(name, axis, shares)
    else:
        values = axis.ppf(shares)
        whole = hasattr(axis, "pmf")
        if not np.isfinite(values).all():
            raise UserError(f"The distribution of {name} gives no numbers. Check its arguments.")
    if whole:
        return [math.floor(value) for value in values]
    # Five digits of the spread too, so that 0.9990 to 0.9999 keeps its detail.
    low, high = _bounds(axis)
    closeness = max(abs(low), abs(high)) / (high - low) if high > low else 1
    digits = _DIGITS + int(math.log10(max(closeness, 1)))
    return [float(f"{value:.{digits}g}") for value in values]


def _bounds(axis: Any) -> Any:
    return next(iter(axis.values())) if isinstance(axis, Mapping) else axis.ppf([0.01, 0.99])


def _in_range(name: str, axis: Mapping[str, Any], shares: Any) -> tuple[Any, bool]:
    """Return a range's values at these quantiles, and whether to round them down to integers."""
    scale = next(iter(axis), "")
    bounds: Any = axis.get(scale)
    pair = isinstance(bounds, list | tuple) and len(bounds) == 2
    if len(axis) != 1 or scale not in ("log", "range") or not pair:
        raise UserError(f"The space must give {name} as {_FORMS}.")
    low, high = bounds
    numbers = all(type(bound) in (int, float) and math.isfinite(bound) for bound in bounds)
    if not numbers or low >= high or (scale == "log" and low <= 0):
        above = ", both above 0" if scale == "log" else ""
        raise UserError(f"The {scale} of {name} needs a number and then a higher one{above}.")
    whole = type(low) is type(high) is int
    if whole and -1 <= low < high <= 1:
        raise UserError(
            f"The range [{low}, {high}] of {name} could be of whole numbers or of all numbers. "
            f"Write {{ range = [{low}.0, {high}.0] }}, or the list {list(range(low, high + 1))}."
        )
    if whole:
        high += 1  # So that the upper bound is drawn too.
    if scale == "log":
        return low * (high / low) ** shares, whole
    return low + (high - low) * shares, whole
