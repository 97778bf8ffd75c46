"""Asking about the columns whose role is in doubt."""

import shlex

from hpsearch.errors import UserError
from hpsearch.phrases import first_few
from hpsearch.readers import names
from hpsearch.readers.cells import shortened
from hpsearch.readers.columns import Column, distinct
from hpsearch.readers.roles.params import is_grid
from hpsearch.table.legend import Findings, having

_MOST_LISTED = 6
_MOST_CHOICES = 30
_SMALLEST_GRID = 4
_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "eval", "test"}


def pooled_data(column: Column) -> str | None:
    """Return what its values stand for, if scores cannot be ranked across them."""
    texts = [str(value).lower() for value in column.values]
    if names.is_data_set(column.name):
        return "data sets"
    if names.canonical(column.name) in ("metric", "metric_name"):
        return "metrics" if any(map(names.is_metric, texts)) else None
    return "splits of the data" if {*texts} <= _SPLITS else None


def refuse_pooled(column: Column, has_others: bool) -> None:
    """Refuse scores on different data. `has_others` says that there is more to search over."""
    if not (what := pooled_data(column)):
        return
    name = column.name
    texts = [shortened(value) for value in column.values]
    validation = [text for text in texts if names.is_validation(f"{text} loss")]
    first = validation[0] if validation else texts[0] if what == "data sets" else "VALUE"
    one = shlex.quote(f"{name}={first if first in map(str, column.values) else 'VALUE'}")
    ways = f"Keep one with --where {one}; or compare on each with --per {shlex.quote(name)}; or, if"
    raise UserError(
        f"{name} seems to pool several {what}, whose scores are not comparable: "
        f"{first_few(texts, _MOST_LISTED)}. {ways if has_others else 'If'} it is a "
        "hyperparameter, name it and any others with --params."
    )


def refuse_unclear(columns: dict[str, Column], findings: Findings, per: list[Column]) -> None:
    doubtful = [columns[name] for name in having(findings, "unclear")]
    if not doubtful:
        return
    reasons = [f"{column.name} ({findings[column.name].why})" for column in doubtful]
    message = f"Cannot tell whether these are hyperparameters: {first_few(reasons, _MOST_LISTED)}."
    if counters := [column.name for column in doubtful if names.is_counter(column.name)]:
        message += (
            f" Name a column that counts a run's steps, as {counters[0]} may, with --fidelity."
        )

    # A list is pasted without thought, so it must neither pool rows nor be likely to lack a name.
    sure = [columns[name] for name in having(findings, "parameter")]
    apart = distinct([*sure, *per]) == distinct([*sure, *per, *doubtful])
    likely = any(column.known for column in doubtful)
    axes = [column for column in sure if column.count > 1]
    if apart and not likely and distinct(axes) >= _SMALLEST_GRID and is_grid(axes, per):
        offer = shlex.quote(",".join(column.name for column in sure))
        raise UserError(
            f"{message} The others form a grid; to use them alone, add --params {offer}"
        )
    choices = first_few(having(findings, "parameter", "unclear", "outcome"), _MOST_CHOICES)
    raise UserError(
        f"{message} Name every hyperparameter with --params, since rows that agree in those count "
        f"as repeats. They are among: {choices}."
    )
