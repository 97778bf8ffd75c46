"""The rules that give a file's column its role, in order. The first one with evidence decides.

The user's flags come before them all (findings.py). A column that none of them decides is judged
by how its values cross with the others' (params.py).
"""

from dataclasses import dataclass
from functools import cached_property

from hpsearch.readers import names
from hpsearch.readers.columns import Column, Finding, Findings, crosses, distinct
from hpsearch.readers.importers.export import Export
from hpsearch.readers.roles.findings import EMPTY, RESERVED_ROLES
from hpsearch.readers.roles.scores import metric_by_name

_FLOAT_BITS = {4, 8, 16, 32, 64}
_FEWEST_LABELS = 8


@dataclass(frozen=True)
class Context:
    export: Export
    columns: list[Column]
    """Those that no flag has named."""

    @cached_property
    def plain(self) -> list[Column]:
        """The varying columns that nothing speaks against, with the seeds and the epochs."""
        return [
            column
            for column in self.columns
            if not (column.name in self.export.settled or _named_outcome(column, self))
            and not (names.is_record(column.name) or _may_be_label(column))
            and column.count > 1
        ]

    @cached_property
    def combinations(self) -> int:
        return distinct(column for column in self.plain if not _tells_runs_apart(column))


def apply_rules(context: Context) -> Findings:
    findings = {}
    for column in context.columns:
        for rule in RULES:
            if finding := rule(column, context):
                findings[column.name] = finding
                break
    return findings


def empty(column: Column, context: Context) -> Finding | None:
    # A blank score is still the score, and gets its own message.
    if column.empty and not names.is_validation(column.name):
        return EMPTY
    return None


def tool_layout(column: Column, context: Context) -> Finding | None:
    export = context.export
    name = column.name
    why = f"the layout of {export.tool}"
    if name in export.settled:
        return export.settled[name]
    if name in export.metrics:
        return Finding("outcome" if names.is_spread(name) else "metric", why)
    if export.params is None:
        return None
    if name not in export.params:
        return reserved(column, context) or Finding("unused", why)
    if len(export.params) > 1 and (finding := repeat(column, context)):
        return finding
    # A tracker files under its parameters whatever a script was given.
    if export.tracker and (finding := _tracked_label(column, context)):
        return finding
    return Finding("parameter", why)


def reserved(column: Column, context: Context) -> Finding | None:
    finding = RESERVED_ROLES.get(names.canonical(column.name))
    if finding and finding.role == "epoch" and context.export.tool:
        return Finding("outcome", "the last epoch that was logged")
    return finding


def repeat(column: Column, context: Context) -> Finding | None:
    if names.is_repeat(column.name) and not names.is_measure(column.name) and column.whole:
        switch = any(isinstance(value, bool) for value in column.values)
        return None if switch else Finding("repeat", "its name")
    return None


def outcome(column: Column, context: Context) -> Finding | None:
    """Take a column for an outcome by its name, unless its values look chosen, as a grid's do."""
    if not (finding := _named_outcome(column, context)):
        return None
    name = column.name
    held_out = names.is_validation(name) or names.is_test(name)
    few = not held_out and column.repeats(len(column.cells)) and column.round
    if few and context.plain and crosses(column, context.plain):
        return None
    # A setting can be a time or an amount too: window_seconds, replay_memory.
    amount = finding.role == "outcome" and not (
        names.is_measure(name) or names.is_training(name) or names.is_length(name)
    )
    if few and amount and distinct([*context.plain, column]) > distinct(context.plain):
        return Finding("unclear", "it is named like an outcome, but tells configurations apart")
    return finding


def label(column: Column, context: Context) -> Finding | None:
    # An `index` whose texts recur is a setting: the kind of a search index.
    text_index = names.canonical(column.name) == "index" and not column.numeric
    if names.is_record(column.name) and not (text_index and column.repeats(len(column.cells))):
        return Finding("label", "its name")
    if column.holds_stamps and not names.is_hyperparameter(column.name):
        return Finding("label", "it holds dates or hashes")
    if not _may_be_label(column):
        return None
    if column.count == 1:
        return Finding("label", "it holds a path" if column.holds_paths else "its name")
    # A setting's values recur in several configurations.
    configurations = context.combinations
    if configurations <= 1 or column.count < 0.9 * configurations:
        return None
    names_them = distinct([*context.plain, column]) == distinct(context.plain)
    if names.is_hyperparameter(column.name):
        names_them = names_them and (column.holds_paths or column.count >= _FEWEST_LABELS)
    elif column.count >= 0.9 * len(column.cells):
        names_them = True
    return Finding("label", "it names each run or configuration") if names_them else None


RULES = (empty, tool_layout, reserved, repeat, outcome, label)


def _named_outcome(column: Column, context: Context) -> Finding | None:
    name = column.name
    if column.holds_curves:
        return Finding("outcome", "it holds curves")
    if names.is_time(name) and names.canonical(name) not in RESERVED_ROLES:
        return Finding("outcome", "its name is a time's")
    if names.canonical(name) in ("train_seconds", "test_seconds"):
        return RESERVED_ROLES[names.canonical(name)]
    if names.canonical(name) == "precision" and {*column.numbers} <= _FLOAT_BITS:
        return None
    if column.numeric and (metric := metric_by_name(name, context.export.frame.columns)):
        return metric
    if name in context.export.logged:
        return Finding("outcome", "it was logged during the run")
    measured = column.numeric or all(not isinstance(value, str) for value in column.values)
    return Finding("outcome", "its name") if measured and names.is_outcome(name) else None


def _may_be_label(column: Column) -> bool:
    name = column.name
    if column.numeric and names.is_hyperparameter(name):
        return False
    spelt_out = not column.numeric and str(column.values[0]).startswith("{")
    counts = names.is_counter(name) and column.whole and column.count > 1
    return names.is_label(name) or column.holds_paths or column.holds_stamps or spelt_out or counts


def _tells_runs_apart(column: Column) -> bool:
    return names.is_repeat(column.name) or names.canonical(column.name) == "epoch"


def _tracked_label(column: Column, context: Context) -> Finding | None:
    if names.is_outcome(column.name) and not column.has_levels(len(column.cells)):
        return Finding("outcome", "its name")
    return label(column, context) if not column.numeric or names.is_record(column.name) else None
