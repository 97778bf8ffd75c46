"""Deciding what each column of a file is. Where that cannot be known, the user is asked."""

import shlex
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hpsearch.errors import UserError
from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.cells import to_numbers
from hpsearch.readers.columns import Column, Finding, Findings, columns_of, combined, distinct
from hpsearch.readers.importers.export import Export
from hpsearch.readers.roles.design import Design
from hpsearch.readers.roles.findings import NAMES_RUNS, Roles, having, named_by_flags, overruled
from hpsearch.readers.roles.params import judge
from hpsearch.readers.roles.questions import names_the_data, refuse_pooled, refuse_unclear
from hpsearch.readers.roles.rules import Context, apply_rules
from hpsearch.readers.roles.scores import possible_scores, to_roles, with_score


def assign_roles(export: Export, options: ReadOptions, per: str | None = None) -> Roles:
    """Give each column its role. `per` is a column that divides the rows into several tables."""
    frame = export.frame
    columns = columns_of(frame, export.typed)
    flagged = named_by_flags(frame.columns, options)
    if per:
        flagged[per] = Finding("label", "--per")
    unflagged = [column for name, column in columns.items() if name not in flagged]
    findings = overruled(apply_rules(Context(export, unflagged)), options) | flagged

    scores = possible_scores(frame, findings, export.scores)
    if not options.params:
        findings = _find_params(export, columns, findings, scores[0], per)
    findings = with_score(frame, findings, scores)
    if not having(findings, "parameter"):
        raise UserError("No column looks like a hyperparameter. Name them with --params.")
    _refuse_summaries(columns[name] for name in having(findings, "repeat"))
    findings |= _tell_runs_apart(columns, findings, per)
    roles = to_roles(frame, findings, options, export.scores, export.maximize.get(scores[0]))
    return replace(roles, typed=export.typed)


def _find_params(
    export: Export, columns: dict[str, Column], findings: Findings, score: str, per: str | None
) -> Findings:
    """Return the findings with a role for each column that the rules have left open."""
    for name, column in columns.items():
        guessed = name not in findings or (export.tracker and findings[name].role == "parameter")
        if guessed and column.count == 1 and names_the_data(column):
            findings[name] = Finding("label", "it names the data")
    open_columns = [column for name, column in columns.items() if name not in findings]
    runs = [columns[n] for n in having(findings, "repeat", "epoch") if _is_shared(columns[n])]
    if per:
        runs.append(columns[per])
    design = Design(
        varying=[column for column in open_columns if column.count > 1],
        runs=runs,
        metrics=[columns[name] for name in having(findings, "metric", "test score")],
        outcomes=[columns[name] for name in having(findings, "outcome")],
        score=columns[score],
        guided=export.guided,
    )
    judged = findings | judge(open_columns, design)
    judged = {name: judged[name] for name in columns}
    tracked = [columns[name] for name in having(findings, "parameter")] if export.tracker else []
    refuse_pooled([*open_columns, *tracked], judged)
    refuse_unclear(judged)
    return judged


def _is_shared(column: Column) -> bool:
    """Tell whether the configurations have its values in common, unlike a seed of one run."""
    rows: list[int] = np.sort(np.bincount(column.codes)).tolist()
    return (
        len(rows) > 1
        and rows[-1] > 1
        and rows[-2] >= 0.75 * rows[-1]
        and column.repeats(len(column.codes))
    )


def _refuse_summaries(repeats: Iterable[Column]) -> None:
    for column in repeats:
        for value in column.values:
            if column.count > 1 and str(value).lower() in ("mean", "avg", "average", "overall"):
                raise UserError(
                    f"{column.name} mixes single runs with their {value}. Remove the summaries, "
                    f"or keep them alone with --where {shlex.quote(f'{column.name}={value}')}"
                )


def _tell_runs_apart(columns: dict[str, Column], findings: Findings, per: str | None) -> Findings:
    """Return a new role for an `epoch` that is no step of a curve, or for what names its runs."""
    if not (epochs := having(findings, "epoch")):
        return {}
    epoch = columns[epochs[0]]
    keys = [columns[name] for name in having(findings, "parameter", "repeat")]
    if per:
        keys.append(columns[per])
    starts = to_numbers(epoch.cells).groupby(combined(keys)).agg(["min", "size"])
    if (starts["size"] > 1).any() and starts["min"].value_counts().max() < len(starts) / 2:
        return {epoch.name: Finding("outcome", "the runs share no first epoch")}
    rows = len(epoch.cells)
    if distinct([*keys, epoch]) < rows:
        for name in filter(names.may_name_runs, having(findings, "label", "unused")):
            if distinct([*keys, columns[name]]) < rows == distinct([*keys, epoch, columns[name]]):
                return {name: NAMES_RUNS}
    return {}
