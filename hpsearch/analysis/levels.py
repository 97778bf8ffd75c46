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
    """A level for each value, or for each range of too many values. A blank has its own."""
    positions, values = pd.factorize(column, sort=True)
    ranged = len(values) > most_values
    parts = np.array_split(np.arange(len(values)), _RANGES if ranged else max(len(values), 1))
    ends = [[values[end] for end in sorted({*p[:1], *p[-1:]})] for p in parts if len(p)]
    for digits in range(3 if ranged else 6, 18):
        texts = [[f"{v:.{digits}g}" if isinstance(v, float) else str(v) for v in e] for e in ends]
        if len({text for each in texts for text in each}) == sum(map(len, ends)):
            break
    labels = [" to ".join(each) for each in texts]
    # A blank's position is -1, and so finds the level after the last.
    level = np.append(np.repeat(np.arange(len(parts)), [len(part) for part in parts]), len(labels))
    return Levels(labels + ["None"] * bool((positions < 0).any()), level[positions], ranged)
