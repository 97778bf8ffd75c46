"""The last rule: telling hyperparameters from outcomes by how their values cross."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hpsearch.readers import names
from hpsearch.readers.columns import Column, Finding, Findings, combined, crosses, distinct
from hpsearch.readers.roles.design import Design, is_known

_MOST_SUSPECTS = 6
EITHER = "another column could take its place"
APART = "it stands with the metrics, but tells configurations apart"


def judge(columns: Sequence[Column], design: Design) -> Findings:
    """Return a role for each of the columns that no other rule has decided."""
    doubts: Findings = {}
    for intruders, why in (
        (_changing_within_runs, "it changes within a configuration"),
        (_splitting_repeats, "the other columns form a grid without it"),
    ):
        if doubtful := intruders(design):
            doubts |= {column.name: Finding("unclear", why) for column in doubtful}
            design = replace(design, varying=[c for c in design.varying if c not in doubtful])
    return {column.name: doubts.get(column.name) or _judge(column, design) for column in columns}


def _changing_within_runs(design: Design) -> list[Column]:
    """Return the columns that the seeds and epochs decide, together with the other columns."""
    if not design.runs:
        return []
    configurations, runs = combined(design.varying), combined(design.runs)
    rows = len(pd.unique(configurations + runs))
    changing = []
    for column in sorted(design.varying, key=lambda c: (c.count, c.position), reverse=True):
        if is_known(column):
            continue
        without = configurations - column.keys()
        keeps_rows_apart = len(pd.unique(without + runs)) >= rows
        if keeps_rows_apart and len(pd.unique(without)) < len(pd.unique(configurations)):
            configurations = without
            changing.append(column)
    return changing


def _splitting_repeats(design: Design) -> list[Column]:
    """Return the columns without which every point of a grid was simply run several times."""
    if design.full:
        return []
    rows = len(design.score.cells)
    unknown = sorted((c for c in design.varying if not is_known(c)), key=lambda c: -c.count)
    # A value of its own in each row is what a sweep over one parameter has, if they are round.
    unknown = [c for c in unknown if not (c.count == rows and c.numeric and c.round) or _counts(c)]
    # The values of a parameter that depends on another recur, and leave no two rows alike.
    alike = distinct([*design.varying, *design.runs]) < rows
    suspects = [[c] for c in unknown[:_MOST_SUSPECTS] if alike or np.bincount(c.codes).min() == 1]
    for doubtful in [[c for c in unknown if not c.repeats(rows)], *suspects]:
        rest = [column for column in design.varying if column not in doubtful]
        if doubtful and design.is_repeated_grid(rest) and distinct(rest) < design.configurations:
            return doubtful
    return []


def _judge(column: Column, design: Design) -> Finding:
    """Return the role that the first test to apply gives."""
    if column.count == 1:
        return Finding("parameter", "it has one value")
    if names.is_counter(column.name) and column.numeric and _counts(column):
        return Finding("unclear", "it may count repeats, or the steps of one run")
    if names.canonical(column.name) == "name" or (column.holds_paths and not is_known(column)):
        return Finding("unclear", "it may name runs, or what they tried")
    if design.full:
        return Finding("parameter", "the values form a full grid")
    finding = _judge_with_holes(column, design)
    if finding.role == "unclear" and design.is_parent(column):
        return Finding("parameter", "other parameters depend on it")
    return finding


def _judge_with_holes(column: Column, design: Design) -> Finding:
    core = design.core
    known = is_known(column)
    levelled = column.has_levels(design.configurations)
    beside = design.beside(column)
    others = [other for other in core if other is not column]
    if column.blanks.any() and not known and (column.blanks == design.score.blanks).all():
        return Finding("unclear", "it is blank just where the score is")
    if column.blanks.any() and levelled and beside:
        for parent in design.varying:
            if design.decides_blanks(parent, column) and (known or column.count == 2):
                return Finding("parameter", "other parameters decide where it is blank")

    if column not in core and design.filled >= 0.5:
        finer = column.count > max(other.count for other in core)
        if distinct([*core, column]) > distinct(core):
            return Finding("unclear", "it changes within a configuration")
        if finer or (design.is_grid and not (known and beside)):
            return Finding("unclear", "the other columns' grid decides it")
    if column in core and not known and design.is_grid and design.has_stand_in(column):
        return Finding("unclear", EITHER)
    if column in core and others and crosses(column, others):
        return Finding("parameter", "it crosses with the others")
    if known and (beside or column in core) and not (names.is_label(column.name) and not levelled):
        return Finding("parameter", "its name is a hyperparameter's")
    if not beside:
        why = APART if levelled and column in core else "it stands with the metrics"
        return Finding("unclear", why)

    may_have_stopped = names.is_length(column.name) and not column.round
    if column in core and design.filled >= 0.5 and not may_have_stopped:
        return Finding("parameter", "it crosses with the others")
    if levelled and not may_have_stopped:
        return Finding("parameter", "it takes a few values, beside the other parameters")
    if column.count == len(column.cells) and _counts(column):
        return Finding("unclear", "it may number the runs")
    if other := design.moves_with(column):
        return Finding("unclear", f"it moves with {other.name}")
    if {"stop", "stopping"} & {*names.words(column.name)}:
        return Finding("unclear", "it may be where each run stopped")
    if column.numeric and design.drawn:
        return Finding("parameter", "it is drawn like the parameters beside it")
    return Finding("unclear", "it has many values, and the others have few")


def _counts(column: Column) -> bool:
    """Tell whether its values count up from 0 or 1. A step may be logged at any interval."""
    from_start = min(column.numbers, default=2) <= 1 and {*np.diff(column.numbers)} == {1}
    return column.whole and (from_start or "step" in names.words(column.name))
