"""Sorting configurations by one parameter's value."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hpsearch.space import Indices

_RANGES = 4


class Levels(NamedTuple):
    labels: list[str]
    of_configuration: Indices
    ranged: bool


def levels(column: pd.Series[Any], most_values: int) -> Levels:
    """Make a level of each value, or of each range if there are too many, and one of blanks."""
    positions, values = pd.factorize(column, sort=True)
    ranged = len(values) > most_values
    parts = np.array_split(np.arange(len(values)), _RANGES if ranged else max(len(values), 1))
    ends = [[values[i] for i in np.unique(part[[0, -1]]).tolist()] for part in parts if len(part)]
    labels = _labels(ends, fewest_digits=3 if ranged else 6)
    # A blank's position is -1, and so finds the level after the last.
    level = np.append(np.repeat(np.arange(len(parts)), [len(part) for part in parts]), len(labels))
    if (positions < 0).any():
        labels.append("None")
    return Levels(labels, level[positions], ranged)


def _labels(ends: list[list[Any]], fewest_digits: int) -> list[str]:
    """Label each level by its one value or its two ends, with digits enough to tell all apart."""
    for digits in range(fewest_digits, 18):
        texts = [[f"{v:.{digits}g}" if isinstance(v, float) else str(v) for v in e] for e in ends]
        if len({text for level in texts for text in level}) == sum(map(len, ends)):
            break
    return [" to ".join(level) for level in texts]
