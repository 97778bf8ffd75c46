"""A table's space: its parameters' sorted values, and which parameters are conditional."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from hpsearch.space import Condition, Indices, Parameter, Space, Value, has_order

_GROUPS_ALWAYS_ALLOWED = 5
_ROWS_SAMPLED = 2000
_LIKELY_PARENTS = 5


def build_space(
    columns: Mapping[str, tuple[Sequence[Value], Indices]], maximize: bool
) -> tuple[Space, Indices]:
    """Return the space of a table, and each row's configuration.

    A column is its distinct values, and each row's position among them. None is a blank.
    """
    values, indices = [], []
    for distinct, positions in columns.values():
        in_order, ranks = _ranked(distinct)
        values.append(in_order)
        indices.append(ranks[positions])
    configurations, first_rows = _group(indices)
    recorded = np.column_stack([column[first_rows] for column in indices])

    blanks = [(recorded[:, i] == 0) & (values[i][0] is None) for i in range(len(values))]
    blank_counts = [int(blank.sum()) for blank in blanks]
    parents = [_find_parents(i, recorded, blank, blank_counts) for i, blank in enumerate(blanks)]
    for position in range(len(values)):
        if parents[position]:
            # None sorts first, so dropping it turns its index into INACTIVE.
            values[position] = values[position][1:]
            recorded[:, position] -= 1

    parameters = []
    for name, levels, blank, depends_on in zip(columns, values, blanks, parents, strict=True):
        condition = None
        if depends_on:
            active = frozenset(map(tuple, recorded[~blank][:, depends_on].tolist()))
            condition = Condition(depends_on, active)
        parameters.append(Parameter(name, levels, has_order(levels), condition))
    return Space(tuple(parameters), recorded, maximize), configurations


def _ranked(cells: Sequence[Value]) -> tuple[tuple[Value, ...], Indices]:
    """Return the distinct values in order, and each cell's index among them."""
    if all(type(cell) is float for cell in cells):
        floats, ranks = np.unique(np.array(cells), return_inverse=True)
        return tuple(floats.tolist()), ranks.astype(np.int64)
    keys = list(map(sort_key, cells))
    by_key = dict(sorted(zip(keys, cells, strict=True), key=lambda pair: pair[0]))
    rank = {key: index for index, key in enumerate(by_key)}
    return tuple(by_key.values()), np.array([rank[key] for key in keys], dtype=np.int64)


def _find_parents(
    position: int, recorded: Indices, blank: NDArray[np.bool_], blank_counts: list[int]
) -> tuple[int, ...]:
    """Return the one or two parameters whose values decide when this one is blank.

    Without any, a blank is the value None.
    """
    if not blank.any() or blank.all():
        return ()
    # A column with nearly as many values as rows would "decide" anything.
    most_groups = max(_GROUPS_ALWAYS_ALLOWED, len(recorded) // 2)
    # A parent is blank less often than its child, which rules out cycles.
    candidates = [
        other for other, count in enumerate(blank_counts) if count < blank_counts[position]
    ]
    # On a wide table, only the columns that best foretell the blanks in a sample are tried.
    step = len(blank) // _ROWS_SAMPLED + 1
    sample = [np.flatnonzero(blank)[::step], np.flatnonzero(~blank)[::step]]

    def overlap(other: int) -> tuple[float, int]:
        size = int(recorded[sample[0], other].max(initial=recorded[sample[1], other].max())) + 1
        if size > most_groups:
            return math.inf, size
        counts = [np.bincount(recorded[rows, other], minlength=size) for rows in sample]
        return np.minimum(*(count / count.sum() for count in counts)).sum(), size

    candidates = sorted(candidates, key=overlap)[:_LIKELY_PARENTS]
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


def sort_key(value: Value) -> tuple[int, float | str, bool]:
    """Order None first, then false and true, then numbers, with 1 before 1.0, then text."""
    if value is None:
        return 0, 0, False
    if isinstance(value, bool):
        return 1, value, False
    kind = 3 if isinstance(value, str) else 2
    return kind, value, isinstance(value, float)
