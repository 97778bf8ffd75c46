"""A space's points as the numbers that the models take."""

from collections.abc import Sequence

import numpy as np

from hpsearch.space import Floats, Indices, Space, Value, all_numbers

_FEWEST_NUMBERS_AMONG_OTHERS = 3


def scale_of(values: Sequence[Value]) -> Indices:
    """Return the indices of a parameter's numbers, or none if its values are categories.

    None, or a word such as "auto", may stand beside the numbers.
    """
    numbers = np.flatnonzero([all_numbers([value]) for value in values])
    if len(numbers) < min(len(values), _FEWEST_NUMBERS_AMONG_OTHERS):
        return numbers[:0]
    return numbers


class Features:
    """Encodes points. A number becomes its rank among the values, which makes a log scale even."""

    def __init__(self, space: Space) -> None:
        self._encodings = []
        for parameter in space.parameters:
            encoding = _encoding(parameter.values)
            # An inactive parameter's index, -1, finds the last row.
            self._encodings.append(np.vstack([encoding, encoding.mean(axis=0)]))

    def __call__(self, points: Indices) -> Floats:
        columns = zip(self._encodings, points.T, strict=True)
        return np.hstack([encoding[indices] for encoding, indices in columns])


def _encoding(values: Sequence[Value]) -> Floats:
    """Return a row for each value: its rank if it is a number, and a flag for each other value."""
    count = len(values)
    scale = scale_of(values) if count > 2 else np.arange(count)
    if not len(scale):
        return np.asarray(np.eye(count) / np.sqrt(2))
    ranks = np.full(count, 0.5)
    ranks[scale] = np.linspace(0, 1, len(scale))
    others = np.setdiff1d(np.arange(count), scale)
    return np.column_stack([ranks, np.arange(count)[:, None] == others])
