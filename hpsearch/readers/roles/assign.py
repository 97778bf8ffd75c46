"""Deciding what each column of a file is. Where that cannot be known, the user is asked."""

import shlex
from collections.abc import Sequence

import numpy as np

from hpsearch.errors import UserError
from hpsearch.readers import names
from hpsearch.readers.cells import to_numbers
from hpsearch.readers.columns import Column, columns_of, combined, distinct
from hpsearch.readers.importers.export import Export
from hpsearch.readers.misreads import refuse_typing_errors
from hpsearch.readers.roles.params import copies, judge
from hpsearch.readers.roles.questions import pooled_data, refuse_pooled, refuse_unclear
from hpsearch.readers.roles.rules import (
    NOT_IN_PARAMS,
    by_name,
    by_values,
    named_by_flags,
    overruled,
)
from hpsearch.readers.roles.scores import Roles, possible_scores, to_roles
from hpsearch.table.legend import Finding, Findings, having


def assign_roles(export: Export, per: Sequence[str] = (), outcomes: Sequence[str] = ()) -> Roles:
    """Give each column its role.

    `per` divide the rows into several tables, and `outcomes` are known to change within a run.
    """
    options = export.options
    columns = columns_of(export.frame, export.typed)
    flagged = named_by_flags(columns, options) | dict.fromkeys(per, Finding("label", "--per"))
    findings = dict.fromkeys(outcomes, Finding("outcome", "it changes within a run"))
    for name, column in columns.items():
        if name not in flagged and (finding := by_name(column, export)):
            findings[name] = finding
    findings = overruled(findings, options) | flagged
    scores = possible_scores(export, findings)
    parts = [columns[name] for name in per]
    if not options.params:
        findings = _find_params(export, columns, findings, parts)
    findings = {name: findings.get(name, NOT_IN_PARAMS) for name in columns}
    if not having(findings, "parameter"):
        raise UserError("No column looks like a hyperparameter. Name them with --params.")
    for name in having(findings, "repeat"):
        _refuse_summaries(columns[name])
    findings |= _tell_runs_apart(columns, findings, parts)
    return to_roles(export, findings, scores)


def _find_params(
    export: Export, columns: dict[str, Column], findings: Findings, per: list[Column]
) -> Findings:
    """Return the findings with a role for each column that the rules have left open."""
    if export.params is not None and not export.tracker:
        return findings
    findings = findings | by_values(columns, findings, export)
    undecided = [column for name, column in columns.items() if name not in findings]
    runs = [columns[name] for name in having(findings, "repeat", "epoch")]
    findings = findings | judge(undecided, [*filter(_is_shared, runs), *per])
    findings = {name: findings[name] for name in columns}
    candidates = [columns[name] for name in having(findings, "parameter", "unclear")]
    for column in candidates:
        if column.count > 1:
            refuse_pooled(column, has_others=len(candidates) > 1)
        elif pooled_data(column):
            findings[column.name] = Finding("label", "it names the data")
    findings |= copies([columns[name] for name in having(findings, "parameter")])
    refuse_typing_errors([columns[n] for n in having(findings, "parameter")], not export.tracker)
    refuse_unclear(columns, findings, per)
    return findings


def _is_shared(column: Column) -> bool:
    """Tell whether the configurations have its values in common, unlike a seed of one run."""
    rows: list[int] = np.sort(np.bincount(column.codes)).tolist()
    return len(rows) > 1 and rows[-2] >= 0.75 * rows[-1] and column.recurs


def _refuse_summaries(repeat: Column) -> None:
    for value in repeat.values:
        if repeat.count > 1 and str(value).lower() in ("mean", "avg", "average", "overall"):
            raise UserError(
                f"{repeat.name} mixes single runs with their {value}. Remove the summaries, "
                f"or keep them alone with --where {shlex.quote(f'{repeat.name}={value}')}"
            )


def _tell_runs_apart(columns: dict[str, Column], findings: Findings, per: list[Column]) -> Findings:
    """Return a new role for an `epoch` that is no step of a curve, or for what names its runs."""
    if not (epochs := having(findings, "epoch")):
        return {}
    epoch = columns[epochs[0]]
    keys = [*(columns[name] for name in having(findings, "parameter", "repeat")), *per]
    starts = to_numbers(epoch.cells).groupby(combined(keys)).agg(["min", "size"])
    unshared = (starts["size"] > 1).any() and starts["min"].value_counts().max() < len(starts) / 2
    if unshared and findings[epoch.name].why != "--fidelity":
        return {epoch.name: Finding("outcome", "the runs share no first epoch")}
    rows = len(epoch.cells)
    if distinct([*keys, epoch]) < rows:
        for name in having(findings, "label", "unused"):
            run = [*keys, columns[name]]
            may_name_runs = names.is_record(name) or names.is_label(name) or names.is_counter(name)
            if may_name_runs and distinct(run) < rows == distinct([*run, epoch]):
                return {name: Finding("repeat", "it tells a configuration's runs apart")}
    return {}
