"""What was understood of a table, as data and as sentences."""

from collections.abc import Sequence
from typing import Annotated, Any, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from hpsearch.options import Epoch
from hpsearch.space import Parameter, Space, Value
from hpsearch.tables.cache import Manifest
from hpsearch.tables.columns import Role, evenly_spaced
from hpsearch.tables.table import Table

_MOST_VALUES_LISTED = 8
_MOST_LISTED_FRACTIONS = 5
_MOST_LISTED_INTEGERS = 20


class ColumnRole(BaseModel, frozen=True):
    role: Role
    why: str


class Description(BaseModel, frozen=True):
    """What `hpsearch check --json` prints. Results carry it too."""

    name: str
    read_as: str | None
    configurations: int
    runs: int
    failed: int
    holes: int
    missing_runs: int
    epochs: int | None
    parameters: dict[str, list[Value]]
    conditions: dict[str, str]
    score: str
    direction: str
    test: str | None
    time: str | None
    unused_columns: list[str]
    best_score: float
    best_test_score: float | None
    best_params: dict[str, Value]
    tied_for_best: int
    worst_score: float
    train_seconds: float | None
    notes: list[str]
    manifest: Annotated[
        Manifest | None,
        BeforeValidator(lambda stored: stored or None),
        PlainSerializer(lambda manifest: manifest.model_dump() if manifest else {}),
    ]
    guided: bool = False
    """Whether a guided search may have chosen the rows."""
    columns: dict[str, ColumnRole] = {}

    @property
    def sign(self) -> int:
        """Multiplies a score so that higher is better."""
        return 1 if self.direction == "maximize" else -1

    @property
    def sparse(self) -> bool:
        """Whether the rows are a sample of a space, so that no row stands in for a proposal."""
        if self.manifest and not self.manifest.study.sampled:
            return False
        drawn = any(
            2 * len(values) > self.configurations and _look_drawn(values)
            for values in self.parameters.values()
        )
        return self.holes > self.configurations or (self.read_as is not None and drawn)

    @model_serializer(mode="wrap")
    def _only_what_is_known(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Results that were stored without a field must not gain its default as a fact."""
        return {name: each for name, each in dump(self).items() if name in self.model_fields_set}


def _look_drawn(values: Sequence[Value]) -> bool:
    """From a continuous range. A grid has few values, or round ones, or even steps."""
    numbers = [value for value in values if isinstance(value, int | float)]
    whole = all(number % 1 == 0 for number in numbers)
    if len(numbers) <= (_MOST_LISTED_INTEGERS if whole else _MOST_LISTED_FRACTIONS):
        return False
    if 2 * sum(float(f"{number:.2g}") == number for number in numbers) > len(numbers):
        return False
    return not evenly_spaced(numbers)


def describe(table: Table, epoch: Epoch = "last") -> Description:
    runs, space, best = table.runs(epoch), table.space, table.best(epoch)
    best_tests = runs.loc[runs["configuration"] == best[0], "test_score"]
    return Description(
        name=table.name,
        read_as=table.tool,
        configurations=len(space.recorded),
        runs=len(runs),
        failed=int(runs["score"].isna().sum()),
        holes=space.size - len(space.recorded),
        missing_runs=table.missing_runs,
        epochs=space.epochs if table.has_epochs else None,
        parameters={p.name: list(p.values) for p in space.parameters},
        conditions={p.name: _condition(p, space) for p in space.parameters if p.condition},
        score=table.roles.score,
        direction=table.direction,
        test=table.roles.test,
        time=table.roles.time,
        unused_columns=table.roles.unused,
        best_score=float(table.mean_scores(epoch)[best[0]]),
        best_test_score=float(best_tests.mean()) if best_tests.notna().all() else None,
        best_params=table.values(best[0]),
        tied_for_best=len(best),
        worst_score=table.worst_score(epoch),
        train_seconds=float(runs["train_seconds"].sum()) if table.has_times else None,
        notes=table.notes,
        manifest=table.manifest,
        guided=table.guided,
        columns={name: ColumnRole(**f._asdict()) for name, f in table.roles.findings.items()},
    )


def _condition(parameter: Parameter, space: Space) -> str:
    assert parameter.condition
    parents = [space.parameters[position] for position in parameter.condition.parents]
    return " or ".join(
        " and ".join(
            f"{parent.name} is {parent.values[index] if index >= 0 else 'inactive'}"
            for parent, index in zip(parents, indices, strict=True)
        )
        for indices in sorted(parameter.condition.indices)
    )


def reading(facts: Description) -> list[str]:
    """How the table was read, in a few lines."""
    size = f"{facts.configurations:,} configurations"
    if facts.runs > facts.configurations:
        size += f" in {facts.runs:,} runs"
    if facts.epochs:
        size += f", up to {facts.epochs} epochs"
    tool = f", from {facts.read_as}" if facts.read_as else ""
    columns = f"Score: {facts.score} ({facts.direction})"
    columns += f"; test: {facts.test or 'none'}; time: {facts.time or 'none'}"
    if unused := facts.unused_columns:
        more = len(unused) - _MOST_VALUES_LISTED
        columns += f"; not used: {', '.join(unused[:_MOST_VALUES_LISTED])}"
        columns += f" and {more} more" if more > 0 else ""
    return [
        f"{facts.name}{tool}: {size}, {facts.failed:,} failed",
        f"Parameters: {', '.join(facts.parameters)}",
        columns,
    ]


def in_full(facts: Description) -> list[str]:
    size, _, columns = reading(facts)
    lines = [size, *(f"  {line}" for line in parameter_lines(facts)), columns, best_line(facts)]
    if facts.train_seconds is not None:
        lines.append(f"All runs took {facts.train_seconds:,.1f} s of training.")
    lines += _role_lines(facts)
    return lines + provenance(facts) + [f"Note: {note}" for note in oddities(facts)]


def _role_lines(facts: Description) -> list[str]:
    alike: dict[ColumnRole, list[str]] = {}
    for name, found in facts.columns.items():
        alike.setdefault(found, []).append(name)
    ordered = sorted(alike, key=lambda found: get_args(Role).index(found.role))
    lines = [f"  {found.role:<10}  {', '.join(alike[found])} ({found.why})" for found in ordered]
    return ["Each column's role, and why:", *lines] if lines else []


def parameter_lines(facts: Description) -> list[str]:
    return [
        f"{name}: {_listed(values)}"
        + (f" (only where {facts.conditions[name]})" if name in facts.conditions else "")
        for name, values in facts.parameters.items()
    ]


def _listed(values: Sequence[Value]) -> str:
    if len(values) > _MOST_VALUES_LISTED:
        return f"{len(values):,} values from {values[0]} to {values[-1]}"
    return ", ".join(map(str, values))


def best_line(facts: Description) -> str:
    values = ", ".join(f"{name}={value}" for name, value in facts.best_params.items())
    line = f"The best configuration is {values}, with {facts.score} {facts.best_score:.6g}"
    if facts.best_test_score is not None:
        line += f" and {facts.test} {facts.best_test_score:.6g}"
    ties = facts.tied_for_best - 1
    return line + (f"; {ties:,} more tie with it." if ties else ".")


def provenance(facts: Description) -> list[str]:
    """How a cache was made. A plain table does not say."""
    if not (manifest := facts.manifest):
        return []
    machines = dict.fromkeys(
        f"{made.device}, {made.jobs} at a time"
        + (f", in {made.precision}" if made.precision else "")
        for made in manifest.environments
    )
    lines = [manifest.study.description, f"Trained on {'; and on '.join(machines)}."]
    if data := manifest.data:
        listed = "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in data.items())
        lines.append(f"Data ({listed}).")
    return [line for line in lines if line]


def oddities(facts: Description) -> list[str]:
    notes = list(facts.notes)
    if facts.holes and not facts.sparse:
        recorded = facts.configurations
        notes.append(
            f"The table has holes: it records {recorded:,} of the "
            f"{recorded + facts.holes:,} combinations of its values."
        )
    elif facts.sparse:
        notes.append("The table is sparse: its rows are a sample of their space.")
    if facts.runs > facts.configurations:
        notes.append(
            "Some configurations have several runs. A search meets one of them, "
            "and the best configuration is the one with the best mean."
        )
    return notes
