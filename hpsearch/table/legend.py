"""What each column of a table's source was taken for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Role = Literal[
    "parameter",
    "score",
    "test score",
    "time",
    "test time",
    "epoch",
    "repeat",
    "metric",
    "outcome",
    "label",
    "unused",
    "unclear",
]
"""A metric is an outcome that could be a score. No table is read while a column is unclear."""


@dataclass(frozen=True)
class Legend:
    """The source's names for the columns that a table uses, and for those that it does not."""

    score: str
    test: str | None
    time: str | None
    unused: list[str]
    columns: Mapping[str, tuple[Role, str]]
    """Every column's role, and the reason for it."""
