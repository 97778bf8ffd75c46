"""What an importer is given, and what it says of a tool's columns."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.cells import is_blank, is_numeric, shortened
from hpsearch.readers.times import seconds_between, to_seconds
from hpsearch.table.legend import Finding, Findings


@dataclass(frozen=True)
class Export:
    tool: str | None
    frame: pd.DataFrame
    params: list[str] | None = None
    """None where the tool does not mark them."""
    metrics: list[str] = field(default_factory=list)
    scores: list[str] = field(default_factory=list)
    """The tool's own validation scores."""
    maximize: dict[str, bool] = field(default_factory=dict)
    seconds: pd.Series[float] | None = None
    """Each row's training time, named for the columns that it came from."""
    settled: Findings = field(default_factory=dict)
    """The roles of what is neither a parameter nor a metric, such as the tool's bookkeeping."""
    logged: list[str] = field(default_factory=list)
    """Outcomes, unless their values cross with the parameters'."""
    typed: list[str] = field(default_factory=list)
    """Parameters whose cells are Python's own values."""
    failed: pd.Index[int] = field(default_factory=lambda: pd.RangeIndex(0))
    """Rows that stay as failed runs, whatever score they show."""
    notes: list[str] = field(default_factory=list)
    guided: bool = False
    """Whether the tool may have chosen each row by the scores before it."""
    tracker: bool = False
    """Whether `params` holds all that a script was given, tuned or not."""


def bookkeeping(tool: str, columns: Iterable[str]) -> Findings:
    return dict.fromkeys(columns, Finding("label", f"the layout of {tool}"))


class ColumnFinder:
    """Finds a frame's columns, however their headers are capitalised or spaced."""

    def __init__(self, frame: pd.DataFrame, options: ReadOptions) -> None:
        self.frame = frame
        self.options = options
        self._by_name = {names.canonical(column): column for column in frame.columns}

    @property
    def wants_time(self) -> bool:
        """False where the user has named the time, or left it out."""
        return self.options.time is None

    def get(self, name: str) -> str | None:
        return self._by_name.get(name)

    def filled(self, name: str) -> str | None:
        column = self.get(name)
        return column if column and not is_blank(self.frame[column]) else None

    def has(self, *wanted: str) -> bool:
        return all(map(self.get, wanted))

    def like(self, pattern: str) -> list[str]:
        return [
            column for column in self.frame.columns if re.match(pattern, names.canonical(column))
        ]

    def among(self, wanted: Container[str]) -> list[str]:
        return [column for column in self.frame.columns if names.canonical(column) in wanted]

    def numeric(self, columns: Iterable[str]) -> list[str]:
        return [column for column in columns if is_numeric(self.frame[column])]

    def seconds(self, name: str) -> pd.Series[float] | None:
        column = self.filled(name)
        return to_seconds(self.frame[column]) if column and self.wants_time else None

    def between(self, start: str, end: str) -> pd.Series[float] | None:
        if not (self.wants_time and self.filled(start) and self.filled(end)):
            return None
        return seconds_between(*(self.frame[self._by_name[name]] for name in (start, end)))

    def duration(self, start: str, end: str) -> pd.Series[float] | None:
        """Use `duration` if it has a unit, or else the times: a number may be days or ms."""
        column = self.get("duration")
        has_unit = column and not self.numeric([column])
        return self.seconds("duration") if has_unit else self.between(start, end)

    def refuse_mixed(self, name: str, what: str) -> None:
        """Refuse rows that differ in the column `name`, since they are not comparable."""
        column = self.get(name)
        if column and self.frame[column].nunique() > 1:
            choices = ", ".join(map(shortened, self.frame[column].unique()[:20]))
            raise UserError(
                f"The file has {what}. Choose with --where {column}=VALUE, from: {choices}."
            )
