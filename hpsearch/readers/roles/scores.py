"""Choosing the score, its direction and the test score, for files and caches alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hpsearch.errors import UserError
from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.cells import to_numbers
from hpsearch.readers.columns import CURVE, Column, columns_of
from hpsearch.readers.delimited import MATRIX_MEND
from hpsearch.readers.importers.export import Export
from hpsearch.readers.roles.rules import NOT_IN_PARAMS
from hpsearch.table.legend import Finding, Findings, Role, having

_MOST_CHOICES = 20


@dataclass(frozen=True)
class Roles:
    findings: Findings
    score: str
    maximize: bool
    options: ReadOptions
    typed: list[str]
    """Parameters for which 1 and 1.0 differ."""
    outcomes: list[str]
    """The columns that runs may have measured, whatever their cells hold."""
    on_test: list[str]
    """Those of them that were measured on the test set."""

    def all(self, *roles: Role) -> list[str]:
        return having(self.findings, *roles)

    def first(self, role: Role) -> str | None:
        return next(iter(self.all(role)), None)


def possible_scores(export: Export, findings: Findings) -> list[str]:
    """Return the columns with the best claim to be the score. Ask for --score if none has any."""
    columns = columns_of(export.frame)
    if flagged := having(findings, "score"):
        _refuse_curves(columns[flagged[0]], may_score=True)
        return flagged
    metrics = having(findings, "metric")
    held_out = [name for name in metrics if not names.is_training(name)]
    candidates = (
        [name for name in metrics if name in export.scores]
        or [name for name in metrics if names.is_validation(name)]
        or [name for name in held_out if names.is_metric(name) and not names.is_test(name)]
    )
    candidates = [name for name in candidates if not names.is_of_one_fold(name)] or candidates
    if candidates:
        return [name for name in candidates if names.is_accuracy(name)] or candidates

    for name, column in columns.items():
        _refuse_curves(column, names.is_validation(name))
        if names.is_validation(name) and names.is_metric(name):
            to_numbers(column.cells)  # A cell such as 0.8 ± 0.1 gets its own message.
    unknowns = [
        name
        for name, column in columns.items()
        if name not in findings and column.numeric and column.count > 1
        if not (names.is_hyperparameter(name) or names.is_spread(name) or names.is_counter(name))
    ]
    measured = [name for name in unknowns if not columns[name].recurs]
    choices = held_out or measured + metrics or unknowns
    _, *beside_first = columns.values()
    may_be_matrix = not metrics and sum(not c.whole for c in beside_first) == len(beside_first) > 1
    raise UserError(
        f"No column is named like the validation score. {_choose('--score', choices)}"
        + (f" Or is this a matrix of scores? {MATRIX_MEND}" if may_be_matrix else "")
    )


def to_roles(export: Export, findings: Findings, scores: list[str]) -> Roles:
    """Settle the score among the possible ones, its direction and the test score."""
    score, *others = scores
    if others:
        raise UserError(
            f"Several columns could be the validation score. {_choose('--score', scores)}"
        )
    findings = {name: findings.get(name, NOT_IN_PARAMS) for name in export.frame.columns}
    findings[score] = Finding("score", findings[score].why)
    maximize = direction(export, score)
    # What scikit-learn calls a test is its validation, and then there is no other.
    if not export.options.test and not names.is_test(score):
        tests = [
            n for n in having(findings, "metric") if names.is_test(n) and n not in export.scores
        ]
        matching = [name for name in tests if names.metric_of(name) == names.metric_of(score)]
        tests = matching or [name for name in tests if names.is_accuracy(name)] or tests
        if len(tests) > 1:
            choose = _choose("--test", [*tests[: _MOST_CHOICES - 1], "none"])
            raise UserError(f"Several columns could be the test score. {choose}")
        findings |= dict.fromkeys(tests, Finding("test score", "its name"))
    columns = columns_of(export.frame).items()
    outcomes = [name for name, column in columns if _may_be_outcome(column, findings[name], export)]
    validating = export.scores if names.is_test(score) else [score, *export.scores]
    on_test = [name for name in outcomes if names.mentions_test(name) and name not in validating]
    on_test += having(findings, "test score")
    return Roles(findings, score, maximize, export.options, export.typed, outcomes, on_test)


def direction(export: Export, score: str) -> bool:
    """Return whether the score is maximised: by the flag, the tool or its name."""
    for opinion in (export.options.maximize, export.scores.get(score), names.is_maximized(score)):
        if opinion is not None:
            return opinion
    raise UserError(f"Is a high {score} good or bad? Add --maximize or --minimize.")


def _may_be_outcome(column: Column, finding: Finding, export: Export) -> bool:
    name = column.name
    if finding.role in ("score", "test score", "metric"):
        return True
    # A table has its own columns for these, and for the time that the latter add up to.
    if re.fullmatch(rf"{'|'.join(names.RESERVED)}|.*(start|end|fit)_time", names.canonical(name)):
        return False
    if finding.role != "unused":
        return finding.role == "outcome"
    # Once the parameters are named, nothing has judged the other columns.
    if finding.why.startswith("it repeats") or name in (export.params or []):
        return False
    if names.is_record(name) or names.is_label(name) or names.is_data_set(name):
        return False
    is_setting = column.known and column.count == 1
    return names.is_outcome(name) or not (is_setting or names.is_counter(name))


def _choose(flag: str, choices: Sequence[str]) -> str:
    listed = f", from: {', '.join(choices[:_MOST_CHOICES])}" if choices else ""
    return f"Choose with {flag}{listed}."


def _refuse_curves(column: Column, may_score: bool) -> None:
    listed = may_score and not column.numeric and str(column.values[0]).startswith("[")
    if listed or column.holds(CURVE):
        raise UserError(
            f"Each cell of {column.name} holds a whole curve. Write one row for each epoch, "
            "with a column named epoch, or give the final score a column of its own."
        )
