"""Choosing the score, its direction and the test score, for files and caches alike."""

from collections.abc import Collection, Iterable, Sequence

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.cells import is_blank, to_numbers
from hpsearch.readers.columns import Column, Finding, Findings, columns_of
from hpsearch.readers.roles.findings import NOT_IN_PARAMS, Roles, having
from hpsearch.table.legend import Role

_MOST_CHOICES = 20


def metric_by_name(name: str, columns: Iterable[str]) -> Finding | None:
    """Return the role of a column of numbers if its name, among `columns`, is a metric's."""
    if names.is_measure(name):
        if names.is_spread(name):
            return Finding("outcome", "a metric's spread or rank")
        return Finding("metric", "its name")
    if names.is_training(name):
        held_out = [c for c in columns if names.is_validation(c) or names.is_test(c)]
        if names.metric_of(name) in map(names.metric_of, held_out):
            return Finding("metric", "the training twin of a metric")
    return None


def possible_scores(
    frame: pd.DataFrame, findings: Findings, tool_scores: Collection[str] = ()
) -> list[str]:
    """Return the columns with the best claim to be the score. Ask for --score if none has any."""
    if flagged := having(findings, "score"):
        _refuse_curves([columns_of(frame)[flagged[0]]], is_score=True)
        return flagged
    metrics = having(findings, "metric")
    held_out = [name for name in metrics if not names.is_training(name)]
    candidates = (
        [name for name in metrics if name in tool_scores]
        or [name for name in metrics if names.is_validation(name)]
        or [name for name in held_out if names.is_metric(name) and not names.is_test(name)]
    )
    candidates = [name for name in candidates if not names.is_of_one_fold(name)] or candidates
    if candidates:
        return [name for name in candidates if names.is_accuracy(name)] or candidates

    columns = columns_of(frame)
    _refuse_curves(columns.values(), is_score=False)
    for name in filter(names.is_validation, columns):
        if names.is_metric(name):
            to_numbers(frame[name])  # A cell such as 0.8 ± 0.1 gets its own message.
    unknowns = [
        name
        for name, column in columns.items()
        if name not in findings and column.numeric and column.count > 1
        if not (names.is_hyperparameter(name) or names.is_spread(name) or names.is_counter(name))
    ]
    measured = [name for name in unknowns if not columns[name].repeats(len(frame))]
    raise _which_score("No column is named like", held_out or measured + metrics or unknowns)


def with_score(frame: pd.DataFrame, findings: Findings, candidates: Sequence[str]) -> Findings:
    """Return a finding for every column, in order, with the only candidate as the score."""
    if len(candidates) > 1:
        raise _which_score("Several columns could be", candidates)
    complete = {name: findings.get(name, NOT_IN_PARAMS) for name in frame.columns}
    score = candidates[0]
    return complete | {score: Finding("score", complete[score].why)}


def to_roles(
    frame: pd.DataFrame,
    findings: Findings,
    options: ReadOptions,
    tool_scores: Collection[str] = (),
    tool_maximizes: bool | None = None,
) -> Roles:
    """Settle the direction and the test score, given the findings of `with_score`."""
    (score,) = having(findings, "score")
    opinions = (options.maximize, tool_maximizes, names.is_maximized(score))
    maximize = next((opinion for opinion in opinions if opinion is not None), None)
    if maximize is None:
        raise UserError(f"Is a high {score} good or bad? Add --maximize or --minimize.")
    scored_on_test = names.is_test(score) and score not in tool_scores
    if not options.test and not scored_on_test:
        metrics = [name for name in having(findings, "metric") if name not in tool_scores]
        if test := _test_score(metrics, score):
            findings = findings | {test: Finding("test score", "its name")}

    def first(role: Role) -> str | None:
        return next(iter(having(findings, role)), None)

    unused = having(findings, "metric", "outcome", "label", "unused")
    return Roles(
        params=having(findings, "parameter"),
        score=score,
        maximize=maximize,
        test=first("test score"),
        time=first("time"),
        test_time=first("test time") if first("time") else None,
        epoch=first("epoch"),
        repeats=having(findings, "repeat"),
        metrics=having(findings, "metric", "score", "test score"),
        unused=[name for name in unused if not is_blank(frame[name])],
        findings=findings,
        scored_on_test=scored_on_test,
        cumulative=options.cumulative,
    )


def _which_score(problem: str, choices: Sequence[str]) -> UserError:
    listed = f", from: {', '.join(choices[:_MOST_CHOICES])}" if choices else ""
    return UserError(f"{problem} the validation score. Choose with --score{listed}.")


def _refuse_curves(columns: Iterable[Column], is_score: bool) -> None:
    for column in columns:
        if column.numeric:
            continue
        may_score = is_score or names.is_validation(column.name)
        if column.holds_curves or (may_score and str(column.values[0]).startswith("[")):
            raise UserError(
                f"Each cell of {column.name} holds a whole curve. Write one row for each epoch, "
                "with a column named epoch, or give the final score a column of its own."
            )


def _test_score(metrics: list[str], score: str) -> str | None:
    tests = [name for name in metrics if names.is_test(name)]
    matching = [name for name in tests if names.metric_of(name) == names.metric_of(score)]
    candidates = matching or [name for name in tests if names.is_accuracy(name)] or tests
    if len(candidates) > 1:
        raise UserError(
            f"Several columns could be the test score. Choose with --test, "
            f"from: {', '.join(candidates[:_MOST_CHOICES])}, none."
        )
    return candidates[0] if candidates else None
