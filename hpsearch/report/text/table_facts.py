"""A table's description in sentences, for `check` and for reports."""

from collections.abc import Callable, Sequence
from typing import get_args

from hpsearch.phrases import first_few
from hpsearch.space import Value
from hpsearch.table.description import ColumnRole, Description
from hpsearch.table.legend import Role

_MOST_VALUES_LISTED = 8


def reading(facts: Description, most_outcomes: int = _MOST_VALUES_LISTED) -> list[str]:
    """Say in three lines how the table was read: its size, its parameters and its metrics."""
    size = f"{facts.configurations:,} configurations"
    if facts.runs > facts.configurations:
        size += f" in {facts.runs:,} runs"
    if facts.epochs:
        size += f", up to {facts.epochs} epochs"
    tool = f", from {facts.read_as}" if facts.read_as else ""
    columns = f"Score: {facts.score} ({facts.direction})"
    columns += f"; test: {facts.test or 'none'}; time: {facts.time or 'none'}"
    if others := [name for name in facts.outcomes if name not in (facts.score, "train_seconds")]:
        columns += f"; other outcomes: {first_few(others, most_outcomes)}"
    if unused := [name for name in facts.unused_columns if name not in facts.outcomes]:
        columns += f"; not used: {first_few(unused, _MOST_VALUES_LISTED)}"
    return [
        f"{facts.name}{tool}: {size}, {facts.failed:,} failed",
        f"Parameters: {', '.join(facts.parameters)}",
        columns,
    ]


def in_full(facts: Description) -> list[str]:
    size, _, columns = reading(facts, most_outcomes=len(facts.outcomes))
    lines = [size]
    for name, values in facts.parameters.items():
        condition = f" (only where {facts.conditions[name]})" if name in facts.conditions else ""
        lines.append(f"  {name}: {value_list(values)}{condition}")
    best = {name: str(value) for name, value in facts.best_params.items()}
    lines += [columns, best_sentence(facts, best, facts.score, facts.test, "{:.6g}".format)]
    if facts.train_seconds is not None:
        lines.append(f"All runs took {facts.train_seconds:,.1f} s of training.")
    lines += _role_lines(facts)
    return lines + provenance(facts) + [f"Note: {note}" for note in oddities(facts)]


def _role_lines(facts: Description) -> list[str]:
    alike: dict[ColumnRole, list[str]] = {}
    for name, column in facts.columns.items():
        alike.setdefault(column, []).append(name)
    ordered = sorted(alike, key=lambda column: get_args(Role).index(column.role))
    lines = [f"  {kind.role:<10}  {', '.join(alike[kind])} ({kind.why})" for kind in ordered]
    return ["Each column's role, and why:", *lines] if lines else []


def value_list(values: Sequence[Value], as_text: Callable[[Value], str] = str) -> str:
    """List a parameter's values, or only their number and their ends if they are many."""
    if len(values) > _MOST_VALUES_LISTED:
        return f"{len(values):,} values from {as_text(values[0])} to {as_text(values[-1])}"
    return ", ".join(map(as_text, values))


def best_sentence(
    facts: Description,
    values: dict[str, str],
    score: str,
    test: str | None,
    as_text: Callable[[float], str],
) -> str:
    """Name the best configuration by `values`, and give its scores under `score` and `test`."""
    assignments = ", ".join(f"{name}={value}" for name, value in values.items())
    line = f"The best configuration is {assignments}, with {score} {as_text(facts.best_score)}"
    if facts.best_test_score is not None:
        line += f" and {test} {as_text(facts.best_test_score)}"
    ties = facts.tied_for_best - 1
    verb = "ties" if ties == 1 else "tie"
    return f"{line}; {ties:,} more {verb} with it." if ties else f"{line}."


def provenance(facts: Description) -> list[str]:
    """Say how a cache was made. A plain table does not record that."""
    manifest = facts.manifest
    if not manifest:
        return []
    machines = []
    for made in manifest.environments:
        precision = f", in {made.precision}" if made.precision else ""
        machines.append(f"{made.device}, {made.jobs} at a time{precision}")
    lines = [manifest.study.description, f"Trained on {'; and on '.join(dict.fromkeys(machines))}."]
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
