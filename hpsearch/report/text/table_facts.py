"""A table's description in sentences, for `check` and for reports."""

from collections.abc import Sequence
from typing import get_args

from hpsearch.phrases import first_few
from hpsearch.readers.columns import Role
from hpsearch.space import Value
from hpsearch.table.description import ColumnRole, Description

_MOST_VALUES_LISTED = 8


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
    if facts.unused_columns:
        columns += f"; not used: {first_few(facts.unused_columns, _MOST_VALUES_LISTED)}"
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
