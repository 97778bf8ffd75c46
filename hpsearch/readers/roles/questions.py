"""Asking about the columns whose role is in doubt."""

import shlex
from collections.abc import Sequence

from hpsearch.errors import UserError
from hpsearch.phrases import first_few
from hpsearch.readers import names
from hpsearch.readers.cells import shortened
from hpsearch.readers.columns import Column, Findings
from hpsearch.readers.roles.findings import having
from hpsearch.readers.roles.params import APART, EITHER

_MOST_DOUBTS_LISTED = 6
_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "eval", "test"}


def names_the_data(column: Column) -> bool:
    return names.is_data_set(column.name) or _holds_splits(column)


def _holds_splits(column: Column) -> bool:
    return all(str(value).lower() in _SPLITS for value in column.values)


def _holds_metrics(column: Column) -> bool:
    return any(names.is_metric(str(value).lower()) for value in column.values)


def refuse_pooled(columns: Sequence[Column], findings: Findings) -> None:
    """Refuse scores on different data or of different metrics, which cannot be ranked together."""
    for column in columns:
        if column.count == 1:
            continue
        name = column.name
        if names.is_data_set(name):
            what, first = "data sets", column.values[0]
        elif _holds_splits(column):
            what = "splits of the data"
            first = next((v for v in column.values if names.is_validation(f"{v} loss")), "VALUE")
        elif names.canonical(name) in ("metric", "metric_name") and _holds_metrics(column):
            what, first = "metrics", "VALUE"
        else:
            continue
        listed = ", ".join(map(shortened, column.values[:_MOST_DOUBTS_LISTED]))
        if column.count > _MOST_DOUBTS_LISTED:
            listed += ", ..."
        unclear = set(having(findings, "unclear")) - {name}
        params = [other for other, f in findings.items() if f.role == "parameter" or other == name]
        one = shlex.quote(f"{name}={first if shortened(first) == str(first) else 'VALUE'}")
        raise UserError(
            f"{name} seems to pool several {what}, whose scores are not comparable: {listed}. "
            f"Keep one with --where {one}; or compare on each with --per {shlex.quote(name)}; "
            f"or, if it is a hyperparameter, name it in {'--params' if unclear else _flag(params)}"
        )


def refuse_unclear(findings: Findings) -> None:
    doubts = {name: findings[name].why for name in having(findings, "unclear")}
    if not doubts:
        return
    reasons = [f"{name} ({why})" for name, why in doubts.items()]
    listed = first_few(reasons, _MOST_DOUBTS_LISTED, separator="; ")
    sure = having(findings, "parameter")
    steps = " Steps of one run need the name epoch." if any(map(names.is_counter, doubts)) else ""
    mend = "Name the hyperparameters with --params."
    # Leaving out a column that is as likely a parameter as not would be a guess.
    if sure and not {EITHER, APART} & {*doubts.values()}:
        mend = f"Name the hyperparameters. Without these, that is {_flag(sure)}"
    raise UserError(f"Cannot tell whether these are hyperparameters: {listed}.{steps} {mend}")


def _flag(params: Sequence[str]) -> str:
    return f"--params {shlex.quote(','.join(params))}"
