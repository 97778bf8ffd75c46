"""The columns' roles once they are settled, and those that a flag or a reserved name gives."""

from collections.abc import Collection
from dataclasses import dataclass, field

from hpsearch.errors import UserError
from hpsearch.options import ReadOptions
from hpsearch.readers.columns import Finding, Findings
from hpsearch.readers.names import find_column
from hpsearch.table.legend import Legend, Role

RESERVED_ROLES = {
    "seed": Finding("repeat", "its name"),
    "epoch": Finding("epoch", "its name"),
    "train_seconds": Finding("time", "its name"),
    "test_seconds": Finding("test time", "its name"),
}
EMPTY = Finding("unused", "it is empty")
NOT_IN_PARAMS = Finding("unused", "not in --params")
NAMES_RUNS = Finding("repeat", "it tells a configuration's runs apart")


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

    @property
    def legend(self) -> Legend:
        return Legend(self.score, self.test, self.time, self.unused, self.findings)


def having(findings: Findings, *roles: Role) -> list[str]:
    """Return the columns that have one of the roles."""
    return [name for name, finding in findings.items() if finding.role in roles]


def named_by_flags(columns: Collection[str], options: ReadOptions) -> Findings:
    """Return the roles that --params, --score, --test and --time give."""
    params = [find_column(columns, name) for name in options.params or []]
    flagged = dict.fromkeys(params, Finding("parameter", "--params"))
    single: list[tuple[Role, str, str | None]] = [
        ("score", "--score", options.score),
        ("test score", "--test", options.test),
        ("time", "--time", options.time),
    ]
    for role, flag, name in single:
        if not name or name == "none":
            continue
        column = find_column(columns, name)
        if column in flagged:
            raise UserError(f"{column} cannot be named by both {flagged[column].why} and {flag}.")
        flagged[column] = Finding(role, flag)
    return flagged


def overruled(findings: Findings, options: ReadOptions) -> Findings:
    """Return the findings with no parameters beside --params, and no time beside --time."""
    if options.params:
        findings = findings | dict.fromkeys(having(findings, "parameter", "unclear"), NOT_IN_PARAMS)
    if options.time:
        other_time = Finding("unused", "not the --time")
        findings = findings | dict.fromkeys(having(findings, "time"), other_time)
    return findings
