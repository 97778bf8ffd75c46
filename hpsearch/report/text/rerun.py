"""The command that makes a report's results again."""

import shlex
from dataclasses import replace

from hpsearch.options import ReportOptions
from hpsearch.results.costs import default_runs
from hpsearch.results.metadata import Metadata


def command(metadata: Metadata, options: ReportOptions, tables: list[str]) -> str | None:
    """Return the command, or None if a table or a searcher was a Python object.

    `tables` are the tables' names, and then the flags that read them.
    """
    typed = {record.name: record.typed for record in metadata.searchers}
    if not tables or not all(typed.values()):
        return None
    labels = {str(typed[n]): text for n, text in (options.labels or {}).items() if n in typed}
    first = f"./{tables[0]}" if tables[0].startswith("-") else tables[0]
    words = [first, *tables[1:], f"--searchers={','.join(map(str, typed.values()))}"]
    words += [*metadata.rules.arguments(), *replace(options, labels=labels).arguments()]
    return shlex.join(["hpsearch", "compare", *words])


def with_same_budget(metadata: Metadata) -> Metadata:
    """Spell out a default budget, if a report on only some searchers would now get another."""
    budget, rules = metadata.budget, metadata.rules
    if rules.budget or bool(budget.seconds) == any(r.stops_early for r in metadata.searchers):
        return metadata
    runs = default_runs(metadata.table.configurations) / rules.workers
    given = f"{runs:.12g}runs" if budget.seconds else budget.trials
    return metadata.model_copy(update={"rules": replace(rules, budget=given)})


def suite_arguments(members: list[Metadata]) -> list[str]:
    """Return the tables' names and then their flags, or nothing unless all have the same flags."""
    named = [member.table_arguments for member in members]
    if not all(named) or len({tuple(arguments[1:]) for arguments in named}) > 1:
        return []
    return [*(arguments[0] for arguments in named), *named[0][1:]]
