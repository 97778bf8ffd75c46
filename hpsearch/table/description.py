"""What was understood of a table."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from hpsearch.options import Epoch
from hpsearch.space import Parameter, Space, Value, evenly_spaced
from hpsearch.table.cache import Manifest
from hpsearch.table.legend import Role
from hpsearch.table.table import Table

_MOST_LISTED_FRACTIONS = 5
_MOST_LISTED_INTEGERS = 20
_FEWEST_DRAWS = 50
_DRAWS_PER_PARAMETER = 8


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
    outcomes: list[str] = []

    @property
    def sign(self) -> int:
        """The factor that turns a score so that higher is better."""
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

    @property
    def fewest_draws(self) -> int:
        """The configurations that an estimate from a model of them needs."""
        varying = sum(len(values) > 1 for values in self.parameters.values())
        return max(_FEWEST_DRAWS, _DRAWS_PER_PARAMETER * varying)

    @model_serializer(mode="wrap")
    def _only_what_is_known(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Leave out unset fields, so that older results do not gain a default as a fact."""
        return {name: value for name, value in dump(self).items() if name in self.model_fields_set}


def _look_drawn(values: Sequence[Value]) -> bool:
    """Tell whether the values look like draws. A grid's are few, round or evenly spaced."""
    numbers = [value for value in values if isinstance(value, int | float)]
    whole = all(number % 1 == 0 for number in numbers)
    if len(numbers) <= (_MOST_LISTED_INTEGERS if whole else _MOST_LISTED_FRACTIONS):
        return False
    if 2 * sum(float(f"{number:.2g}") == number for number in numbers) > len(numbers):
        return False
    return not evenly_spaced(numbers)


def describe(table: Table, epoch: Epoch = "last") -> Description:
    space = table.space
    runs = table.runs(epoch)
    best = table.best(epoch)
    column_roles = table.legend.columns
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
        score=table.legend.score,
        direction=table.direction,
        test=table.legend.test,
        time=table.legend.time,
        unused_columns=table.legend.unused,
        best_score=float(table.mean_scores(epoch)[best[0]]),
        best_test_score=float(best_tests.mean()) if best_tests.notna().all() else None,
        best_params=table.values(best[0]),
        tied_for_best=len(best),
        worst_score=table.worst_score(epoch),
        train_seconds=float(runs["train_seconds"].sum()) if table.has_times else None,
        notes=table.notes,
        manifest=table.manifest,
        guided=table.guided,
        outcomes=table.outcomes,
        columns={
            name: ColumnRole(role=role, why=why) for name, (role, why) in column_roles.items()
        },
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
