"""The last rule: a column is a parameter if its name is well known, or if it is a grid's axis."""

import numpy as np
import pandas as pd

from hpsearch.readers import names
from hpsearch.readers.columns import PATH, Column, combined, distinct, filled
from hpsearch.space import evenly_spaced
from hpsearch.table.legend import Finding, Findings

_UNLIKELY = 0.01


def judge(columns: list[Column], runs: list[Column]) -> Findings:
    """Return a role for each of the columns. `runs` tell a configuration's rows apart."""
    varying = [column for column in columns if column.count > 1]
    core = varying if filled([*varying, *runs]) == 1 else _fewest_needed(varying, runs)
    axes = _axes(varying, core, runs)
    return {column.name: _judge(column, core, axes) for column in columns}


def _judge(column: Column, core: list[Column], axes: list[Column]) -> Finding:
    name = column.name
    if column.count == 1:
        return Finding("parameter", "it has one value")
    if names.is_counter(name) and column.numeric and column.whole:
        return Finding("unclear", "it may count repeats, or the steps of one run")
    is_id = names.is_label(name) and not (column.numeric or column.recurs)
    if is_id or names.canonical(name) == "name" or (column.holds(PATH) and not column.known):
        return Finding("unclear", "it may name runs, or what they tried")
    if column in axes:
        return Finding("parameter", "it is an axis of the grid")
    if column.known:
        # What a run logs can have a setting's name, as a rate that decays does.
        if column not in core and len(axes) > 1 and filled(axes) == 1:
            finer = column.count > max(axis.count for axis in axes) + (None in column.values)
            if finer or distinct([*axes, column]) > distinct(axes):
                return Finding("unclear", "the other columns form a full grid without it")
        return Finding("parameter", "its name is a hyperparameter's")
    # A number of epochs is set, or is where a run stopped. Only the first is round.
    if column in core and names.is_length(name) and column.numeric and column.round:
        return Finding("parameter", "its name is a hyperparameter's")
    return Finding("unclear", "it is no axis of a grid")


def _fewest_needed(varying: list[Column], runs: list[Column]) -> list[Column]:
    """Drop each column that the rest can do without in telling the rows apart: doubtful first."""
    kept = list(varying)
    keys = combined([*varying, *runs])
    rows = len(pd.unique(keys))
    for column in sorted(varying, key=lambda c: (not c.known, c.count))[::-1]:
        without = keys - column.keys()
        if len(pd.unique(without)) == rows:
            keys = without
            kept.remove(column)
    return kept


def _axes(varying: list[Column], core: list[Column], runs: list[Column]) -> list[Column]:
    spare = [column for column in varying if column not in core]
    axes = list(core)
    if any(None in column.values for column in core):
        # A column that decides where others are blank is an axis, though their blanks repeat it.
        for column in spare:
            if None not in column.values and filled([*axes, column]) >= filled(axes):
                axes.append(column)
    if not is_grid(axes, runs) or (spare and len(axes) == 1 and not axes[0].known):
        return []

    def has_stand_in(axis: Column) -> bool:
        others = [other for other in core if other is not axis]
        rivals = [rival for rival in spare if rival.count == axis.count]
        return any(distinct([*others, rival]) == distinct(core) for rival in rivals)

    return [axis for axis in axes if axis in spare or axis.known or not has_stand_in(axis)]


def is_grid(columns: list[Column], runs: list[Column]) -> bool:
    """Tell whether more than half of their values' combinations occur, and not by chance."""
    if not columns:
        return False
    if len(columns) == 1:
        # Any measurement would fill a grid of its own values.
        return columns[0].round or evenly_spaced(columns[0].numbers)
    share = filled(columns)
    if share == 1 or share <= 0.5:
        return share == 1
    # An outcome with a few values splits a configuration's repeats, and some of them then clash.
    rows = pd.Series(combined([*columns, *runs])).value_counts()
    occurring = distinct(columns)
    chance_of_no_clash = np.prod(1 - np.arange(occurring) * share / occurring)
    return bool(rows.nunique() == 1 and chance_of_no_clash < _UNLIKELY)


def copies(params: list[Column]) -> Findings:
    """Find the parameters that are logged twice, which would give a full grid holes."""
    originals: dict[bytes, Column] = {}
    twins = {}
    for column in sorted(params, key=lambda column: not column.round):
        if column.count > 1 and None not in column.values:
            original = originals.setdefault(column.codes.tobytes(), column)
            if original is not column:
                twins[column] = original
    rest = [column for column in params if column not in twins]
    findings = {}
    for twin, original in twins.items():
        numbers = len(twin.numbers) == len(original.numbers) == len(twin.values) > 2
        equal = numbers and np.allclose(twin.numbers, original.numbers, atol=0)
        if equal or (distinct(rest) >= 2 * twin.count and filled(rest) > 0.5):
            findings[twin.name] = Finding("unused", f"it repeats {original.name}")
    return findings
