"""What each column of a table's source was taken for."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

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


class Finding(NamedTuple):
    """A column's role, and the evidence for it."""

    role: Role
    why: str


type Findings = dict[str, Finding]


def having(findings: Findings, *roles: Role) -> list[str]:
    """Return the columns that have one of the roles."""
    return [name for name, finding in findings.items() if finding.role in roles]


@dataclass(frozen=True)
class Legend:
    """The source's names for the columns that a table uses, and for those that it does not."""

    score: str
    test: str | None
    time: str | None
    unused: list[str]
    columns: Findings
    outcomes: list[str]
    """The columns of `Table.metrics` that a search may be told."""
