"""The roles that a flag, a tool's layout or a name gives a column. The first rule decides."""

from collections.abc import Collection

from hpsearch.errors import UserError
from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.cells import is_blank
from hpsearch.readers.columns import CURVE, PATH, STAMP, Column, distinct
from hpsearch.readers.importers.export import Export
from hpsearch.table.legend import Finding, Findings, Role, having

_RESERVED_ROLES: dict[str, Role] = {
    "seed": "repeat",
    "epoch": "epoch",
    "train_seconds": "time",
    "test_seconds": "test time",
}
_FLOAT_BITS = {4, 8, 16, 32, 64}
_FEWEST_LABELS = 8
NOT_IN_PARAMS = Finding("unused", "not in --params")


def named_by_flags(columns: Collection[str], options: ReadOptions) -> Findings:
    """Return the roles that --params, --score, --test, --time and --fidelity give."""
    params = [names.find_column(columns, name) for name in options.params or []]
    flagged = dict.fromkeys(params, Finding("parameter", "--params"))
    for finding, name in (
        (Finding("score", "--score"), options.score),
        (Finding("test score", "--test"), options.test),
        (Finding("time", "--time"), options.time),
        (Finding("epoch", "--fidelity"), options.fidelity),
    ):
        if name and name != "none":
            column = names.find_column(columns, name)
            if (earlier := flagged.setdefault(column, finding)) != finding:
                raise UserError(
                    f"{column} cannot be named by both {earlier.why} and {finding.why}."
                )
    return flagged


def overruled(findings: Findings, options: ReadOptions) -> Findings:
    """Return the findings without the roles that a flag has given to other columns."""
    for given, roles, finding in (
        (options.params, ("parameter", "unclear"), NOT_IN_PARAMS),
        (options.time, ("time",), Finding("unused", "not the --time")),
        (options.fidelity, ("epoch",), Finding("unused", "not the --fidelity")),
    ):
        if given:
            findings = findings | {n: finding for n, f in findings.items() if f.role in roles}
    return findings


def by_name(column: Column, export: Export) -> Finding | None:
    """Return the role that a column has whatever the other columns' values are."""
    name = column.name
    # A blank score is still the score, and gets its own message.
    if is_blank(column.cells) and not names.is_validation(name):
        return Finding("unused", "it is empty")
    if name in export.settled:
        return export.settled[name]
    layout = f"the layout of {export.tool}"
    if name in export.metrics:
        could_score = not (names.is_spread(name) or names.is_time(name))
        return Finding("metric" if could_score else "outcome", layout)
    if name in (export.params or []):
        repeat = _repeat(column) if export.params != [name] else None
        return repeat or _tracked(column, export) or Finding("parameter", layout)
    if names.canonical(name) == "epoch" and export.tool:
        return Finding("outcome", "the last epoch that was logged")
    if role := _RESERVED_ROLES.get(names.canonical(name)):
        return Finding(role, "its name")
    if export.params is not None:
        return Finding("unused", layout)
    return _repeat(column) or _outcome(column, export) or _record(column)


def _repeat(column: Column) -> Finding | None:
    named = names.is_repeat(column.name) and not names.is_measure(column.name)
    if named and column.whole and not any(isinstance(value, bool) for value in column.values):
        return Finding("repeat", "its name")
    return None


def _tracked(column: Column, export: Export) -> Finding | None:
    """Return another role for what a tracker has among the parameters: all that a script got."""
    name = column.name
    if not export.tracker:
        return None
    held_out = names.is_metric(name) and (names.is_validation(name) or names.is_test(name))
    if column.numeric and (held_out or (names.is_outcome(name) and not column.round)):
        return Finding("outcome", "its name")
    return _record(column)


def _outcome(column: Column, export: Export) -> Finding | None:
    name = column.name
    if column.holds(CURVE):
        return Finding("outcome", "it holds curves")
    if names.is_time(name):
        return Finding("outcome", "its name is a time's")
    if names.canonical(name) == "precision" and {*column.numbers} <= _FLOAT_BITS:
        return None
    if column.numeric and names.is_measure(name):
        if names.is_spread(name):
            return Finding("outcome", "a metric's spread or rank")
        return Finding("metric", "its name")
    if column.numeric and names.is_training(name):
        held_out = [c for c in export.frame.columns if names.is_validation(c) or names.is_test(c)]
        if names.metric_of(name) in map(names.metric_of, held_out):
            return Finding("metric", "the training twin of a metric")
    if name in export.logged:
        return Finding("outcome", "it was logged during the run")
    measured = column.numeric or not any(isinstance(value, str) for value in column.values)
    return Finding("outcome", "its name") if measured and names.is_outcome(name) else None


def _record(column: Column) -> Finding | None:
    # An `index` whose texts recur is a setting: the kind of a search index.
    is_setting = names.canonical(column.name) == "index" and not column.numeric and column.recurs
    if names.is_record(column.name) and not is_setting:
        return Finding("label", "its name")
    if column.holds(STAMP) and not column.known:
        return Finding("label", "it holds dates or hashes")
    return None


def by_values(columns: dict[str, Column], findings: Findings, export: Export) -> Findings:
    """Return the labels that only their values give away, and the outcomes that may be settings."""
    tracked = having(findings, "parameter") if export.tracker else []
    undecided = [
        column for name, column in columns.items() if name not in findings or name in tracked
    ]
    labels = [c for c in undecided if _may_be_label(c) and not (c.numeric and c.name in tracked)]
    settings = [column for column in undecided if column not in labels]
    runs = [columns[name] for name in having(findings, "repeat", "epoch")]
    changed = {}
    for column in labels:
        if column.count == 1:
            why = "it holds a path" if column.holds(PATH) else "its name"
            changed[column.name] = Finding("label", why)
        elif _names_runs(column, settings, runs):
            changed[column.name] = Finding("label", "it names each run or configuration")
    if export.params is None:
        for name in having(findings, "metric", "outcome"):
            if _may_be_setting(columns[name], [*settings, *runs]):
                changed[name] = Finding("unclear", "it is named like an outcome, but looks chosen")
    return changed


def _may_be_label(column: Column) -> bool:
    name = column.name
    if column.numeric:
        counts = names.is_counter(name) and column.whole and column.count > 1
        return (names.is_label(name) or counts) and not names.is_hyperparameter(name)
    spelt_out = str(column.values[0]).startswith("{")
    return names.is_label(name) or column.holds(PATH) or column.holds(STAMP) or spelt_out


def _names_runs(column: Column, settings: list[Column], runs: list[Column]) -> bool:
    # A setting's values recur in several configurations.
    configurations = distinct(settings)
    if configurations == 1 or column.count < 0.9 * configurations:
        return False
    adds_nothing = distinct([*settings, *runs, column]) == distinct([*settings, *runs])
    if column.known:
        return adds_nothing and (column.holds(PATH) or column.count >= _FEWEST_LABELS)
    return adds_nothing or column.count >= 0.9 * len(column.cells)


def _may_be_setting(column: Column, others: list[Column]) -> bool:
    """Tell whether it has a few round values that tell rows apart, as `memory` or `l1_loss` can."""
    name = column.name
    if names.is_validation(name) or names.is_test(name) or not (column.recurs and column.round):
        return False
    without, together = distinct(others), distinct([*others, column])
    # A metric or a best epoch differs between repeats too, but then does not cross with the rest.
    if names.is_measure(name) or names.is_training(name) or names.is_length(name):
        return together == without * column.count > without > 1
    return together > without
