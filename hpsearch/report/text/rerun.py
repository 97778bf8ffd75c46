"""The command that makes a report's results again."""

import shlex
from dataclasses import replace

from hpsearch.options import ReportOptions
from hpsearch.results.metadata import Metadata


def command(metadata: Metadata, options: ReportOptions, tables: list[str]) -> str | None:
    """Return the command. `tables` are the tables' names, and then the flags that read them.

    There is none for a Python object as a table or a searcher, nor for earlier rules.
    """
    typed = {record.name: record.typed for record in metadata.searchers}
    if not tables or not all(typed.values()) or metadata.earlier_rules:
        return None
    labels = {str(typed[n]): text for n, text in (options.labels or {}).items() if n in typed}
    first = f"./{tables[0]}" if tables[0].startswith("-") else tables[0]
    words = [first, *tables[1:], f"--searchers={','.join(map(str, typed.values()))}"]
    # Alone, a suite's table needs to be told the seeds that it had there.
    rules = replace(metadata.rules, first_seed=metadata.rules.first_seed + metadata.seed_offset)
    shown = replace(options, labels=labels, baseline=typed.get(options.rival or ""))
    words += [*rules.arguments(), *shown.arguments()]
    return shlex.join(["hpsearch", "compare", *words])


def suite_arguments(members: list[Metadata]) -> list[str]:
    """Return the tables' names and then their flags, or nothing if no one command gives them."""
    # A suite's command would give tables that were replayed alone other seeds.
    if not all(
        m.seed_offset and m.rules.first_seed == members[0].rules.first_seed for m in members
    ):
        return []
    named = [member.table_arguments for member in members]
    if not all(named) or len({tuple(arguments[1:]) for arguments in named}) > 1:
        return []
    return [*(arguments[0] for arguments in named), *named[0][1:]]
