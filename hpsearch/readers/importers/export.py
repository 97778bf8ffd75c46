"""A table's rows, and what the tool that wrote them says of its columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.cells import is_blank, is_numeric, shortened
from hpsearch.readers.times import seconds_between, to_seconds
from hpsearch.table.legend import Finding, Findings, Role


@dataclass(frozen=True)
class Export:
    tool: str | None
    frame: pd.DataFrame
    options: ReadOptions = field(default_factory=ReadOptions)
    params: list[str] | None = None
    """None where the tool does not mark them."""
    metrics: list[str] = field(default_factory=list)
    scores: dict[str, bool | None] = field(default_factory=dict)
    """The tool's own validation scores, and whether each is maximised, if it says."""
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

    def like(self, pattern: str) -> list[str]:
        """Return the columns of this pattern, however their headers are capitalised or spaced."""
        return [name for name in self.frame.columns if re.fullmatch(pattern, names.canonical(name))]

    def get(self, pattern: str) -> str | None:
        return next(reversed(self.like(pattern)), None)

    def filled(self, pattern: str) -> str | None:
        column = self.get(pattern)
        return column if pattern and column and not is_blank(self.frame[column]) else None

    def numeric(self, columns: Iterable[str]) -> list[str]:
        return [column for column in columns if is_numeric(self.frame[column])]

    def settle(self, columns: Iterable[str], role: Role = "label", why: str = "") -> Export:
        finding = Finding(role, why or f"the layout of {self.tool}")
        return replace(self, settled=self.settled | dict.fromkeys(columns, finding))

    def noting(self, note: str) -> Export:
        return replace(self, notes=[*self.notes, note])

    def without(self, rows: pd.Series[bool], what: str) -> Export:
        """Leave the rows out, and count them in a note."""
        if not rows.any():
            return self
        return replace(self, frame=self.frame[~rows]).noting(
            f"{what} are left out: {rows.sum():,}."
        )

    def timed(self, duration: str = "", start: str = "", end: str = "") -> Export:
        """Take the training time from these columns, unless the user has named it."""
        length, first, last = map(self.filled, (duration, start, end))
        if self.options.time:
            return self
        # Beside timestamps, a duration without a unit may be in days or in ms.
        if length and not (start and self.numeric([length])):
            return self.with_time(to_seconds(self.frame[length]))
        if first and last:
            return self.with_time(seconds_between(self.frame[first], self.frame[last]))
        return self

    def with_time(self, seconds: pd.Series[float]) -> Export:
        name = str(seconds.name)
        export = self.settle(self.like("train_seconds"), "unused", f"{name} is used")
        export = export.settle([name], "time", "" if self.tool else "their names")
        return replace(export, frame=self.frame.assign(**{name: seconds}))

    def refuse_mixed(self, name: str, what: str) -> None:
        """Refuse rows that differ in the column `name`, since they are not comparable."""
        column = self.get(name)
        if column and self.frame[column].nunique() > 1:
            choices = ", ".join(map(shortened, self.frame[column].unique()[:20]))
            raise UserError(
                f"The file has {what}. Choose with --where {column}=VALUE, from: {choices}."
            )
