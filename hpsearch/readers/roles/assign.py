"""Deciding what each column of a table is. Where that cannot be known, the user is asked."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hpsearch.errors import UserError, unknown
from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.cells import to_numbers
from hpsearch.readers.columns import Column, Finding, Role, combined, distinct
from hpsearch.readers.importers.export import Export
from hpsearch.readers.roles.design import Design
from hpsearch.readers.roles.params import judge
from hpsearch.readers.roles.questions import names_the_data, refuse_pooled, refuse_unclear
from hpsearch.readers.roles.rules import Context, apply_rules

_MOST_CHOICES = 20
type Findings = dict[str, Finding]


@dataclass(frozen=True)
class Roles:
    params: list[str]
    score: str
    maximize: bool
    test: str | None
    time: str | None
    test_time: str | None
    epoch: str | None
    repeats: list[str]
    """Together they tell a configuration's runs apart: its seed, its fold."""
    metrics: list[str]
    """Every outcome that could be a score, the one in use included."""
    unused: list[str]
    findings: Findings
    """Every column's role, and the evidence for it."""
    scored_on_test: bool = False
    cumulative: bool | None = None
    """Whether the time is a running total, if the user has said."""
    typed: list[str] = field(default_factory=list)
    """Parameters for which 1 and 1.0 differ."""


def find_column(frame: pd.DataFrame, name: str) -> str:
    """In any case, and with or without a tool's prefix."""
    for spell in (str, names.canonical, lambda each: names.canonical(names.without_prefix(each))):
        if len(alike := [column for column in frame.columns if spell(column) == spell(name)]) == 1:
            return alike[0]
    raise unknown("column", name, frame.columns)


def assign_roles(export: Export, options: ReadOptions, per: str | None = None) -> Roles:
    """`per` is a column that divides the rows into several tables."""
    frame = export.frame
    columns = {
        name: Column(frame[name], position, name in export.typed)
        for position, name in enumerate(frame.columns)
    }
    flagged = _flags(frame, options, per)
    found = apply_rules(Context(export, [c for n, c in columns.items() if n not in flagged]))
    found = _without_overruled(found, options) | flagged
    score, *rivals = scores = _possible_scores(export, columns, found)
    if not options.params:
        found = _find_params(export, columns, found, score, per)
    if rivals:
        raise _choose_score("Several columns could be", scores)
    found[score] = found[score]._replace(role="score")
    found = {name: found.get(name, Finding("unused", "not in --params")) for name in columns}
    if not (params := _having(found, "parameter")):
        raise UserError("No column looks like a hyperparameter. Name them with --params.")
    _refuse_summaries(columns[name] for name in _having(found, "repeat"))
    _tell_runs_apart(columns, found, per)

    maximize = export.maximize.get(score, names.is_maximized(score))
    maximize = maximize if options.maximize is None else options.maximize
    if maximize is None:
        raise UserError(f"Is a high {score} good or bad? Add --maximize or --minimize.")
    on_test = names.is_test(score) and score not in export.scores
    if not options.test and not on_test:
        _choose_test(export, found, score)

    def one(role: Role) -> str | None:
        return next(iter(_having(found, role)), None)

    return Roles(
        params=params,
        score=score,
        maximize=maximize,
        test=one("test score"),
        time=one("time"),
        test_time=one("test time") if one("time") else None,
        epoch=one("epoch"),
        repeats=_having(found, "repeat"),
        metrics=_having(found, "metric", "score", "test score"),
        unused=[
            name
            for name in _having(found, "metric", "outcome", "label", "unused")
            if not columns[name].empty
        ],
        findings=found,
        scored_on_test=on_test,
        cumulative=options.cumulative,
        typed=export.typed,
    )


def _having(found: Findings, *roles: Role) -> list[str]:
    return [name for name, finding in found.items() if finding.role in roles]


def _flags(frame: pd.DataFrame, options: ReadOptions, per: str | None) -> Findings:
    found = {find_column(frame, n): Finding("parameter", "--params") for n in options.params or []}
    single: list[tuple[Role, str, str | None]] = [
        ("score", "--score", options.score),
        ("test score", "--test", options.test),
        ("time", "--time", options.time),
    ]
    for role, flag, name in single:
        if name and name != "none":
            if (column := find_column(frame, name)) in found:
                raise UserError(f"{column} cannot be named by both {found[column].why} and {flag}.")
            found[column] = Finding(role, flag)
    return found | ({per: Finding("label", "--per")} if per else {})


def _without_overruled(found: Findings, options: ReadOptions) -> Findings:
    """A flag names all of its kind."""
    overruled = {"parameter": options.params, "unclear": options.params, "time": options.time}
    return {
        name: Finding("unused", "not the --time" if f.role == "time" else "not in --params")
        if overruled.get(f.role)
        else f
        for name, f in found.items()
    }


def _find_params(
    export: Export, columns: dict[str, Column], found: Findings, score: str, per: str | None
) -> Findings:
    for name, column in columns.items():
        guessed = name not in found or (export.tracker and found[name].role == "parameter")
        if guessed and column.count == 1 and names_the_data(column):
            found[name] = Finding("label", "it names the data")
    open_columns = [column for name, column in columns.items() if name not in found]
    runs = [columns[name] for name in _having(found, "repeat", "epoch")]
    design = Design(
        varying=[column for column in open_columns if column.count > 1],
        runs=[column for column in runs if _is_shared(column)] + ([columns[per]] if per else []),
        metrics=[columns[name] for name in _having(found, "metric", "test score")],
        outcomes=[columns[name] for name in _having(found, "outcome")],
        score=columns[score],
        guided=export.guided,
    )
    judged = found | judge(open_columns, design)
    judged = {name: judged[name] for name in columns}
    tracked = [columns[name] for name in _having(found, "parameter") if export.tracker]
    refuse_pooled([*open_columns, *tracked], judged)
    refuse_unclear(judged)
    return judged


def _is_shared(column: Column) -> bool:
    """Whether the configurations have its values in common. A seed of one run tells nothing."""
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


def _tell_runs_apart(columns: dict[str, Column], found: Findings, per: str | None) -> None:
    """Check that `epoch` is a step of a curve, and find what names its runs if no seed does."""
    if not (epochs := _having(found, "epoch")):
        return
    epoch = columns[epochs[0]]
    keys = [
        columns[name] for name in [*_having(found, "parameter", "repeat"), *filter(None, [per])]
    ]
    starts = to_numbers(epoch.cells).groupby(combined(keys)).agg(["min", "size"])
    several = starts.loc[starts["size"] > 1, "min"]
    if len(several) and starts["min"].value_counts().max() < len(starts) / 2:
        found[epoch.name] = Finding("outcome", "the runs share no first epoch")
    elif distinct([*keys, epoch]) < len(epoch.cells):
        for name in _having(found, "label", "unused"):
            label = columns[name]
            named = names.is_record(name) or names.is_label(name) or names.is_counter(name)
            rows = len(epoch.cells)
            if named and distinct([*keys, label]) < rows == distinct([*keys, epoch, label]):
                found[name] = Finding("repeat", "it tells a configuration's runs apart")
                return


def _possible_scores(export: Export, columns: dict[str, Column], found: Findings) -> list[str]:
    if flagged := _having(found, "score"):
        _refuse_curves([columns[flagged[0]]], strict=True)
        return flagged
    metrics = _having(found, "metric")
    held_out = [name for name in metrics if not names.is_training(name)]
    candidates = (
        [name for name in metrics if name in export.scores]
        or [name for name in metrics if names.is_validation(name)]
        or [name for name in held_out if names.is_metric(name) and not names.is_test(name)]
    )
    candidates = [name for name in candidates if not names.is_of_one_fold(name)] or candidates
    if candidates:
        return [name for name in candidates if names.is_accuracy(name)] or candidates
    _refuse_curves(columns.values(), strict=False)
    for name in filter(names.is_validation, columns):
        if names.is_metric(name):
            to_numbers(columns[name].cells)  # A cell such as 0.8 ± 0.1 gets its own message.
    unknowns = [
        name
        for name, column in columns.items()
        if name not in found and column.numeric and column.count > 1
        if not (names.is_hyperparameter(name) or names.is_spread(name) or names.is_counter(name))
    ]
    measured = [name for name in unknowns if not columns[name].repeats(len(columns[name].cells))]
    raise _choose_score("No column is named like", held_out or measured + metrics or unknowns)


def _choose_score(problem: str, choices: list[str]) -> UserError:
    listed = f", from: {', '.join(choices[:_MOST_CHOICES])}" if choices else ""
    return UserError(f"{problem} the validation score. Choose with --score{listed}.")


def _refuse_curves(columns: Iterable[Column], strict: bool) -> None:
    for column in columns:
        if column.numeric:
            continue
        listed = (strict or names.is_validation(column.name)) and str(column.values[0])[:1] == "["
        if column.holds_curves or listed:
            raise UserError(
                f"Each cell of {column.name} holds a whole curve. Write one row for each epoch, "
                "with a column named epoch, or give the final score a column of its own."
            )


def _choose_test(export: Export, found: Findings, score: str) -> None:
    metrics = [name for name in _having(found, "metric") if name not in export.scores]
    tests = [name for name in metrics if names.is_test(name)]
    matching = [name for name in tests if names.metric_of(name) == names.metric_of(score)]
    candidates = matching or [name for name in tests if names.is_accuracy(name)] or tests
    if len(candidates) > 1:
        raise UserError(
            f"Several columns could be the test score. Choose with --test, "
            f"from: {', '.join(candidates[:_MOST_CHOICES])}, none."
        )
    if candidates:
        found[candidates[0]] = Finding("test score", "its name")
