"""The built-in names: bundled tables, the suites among them, and the public benchmarks."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hpsearch.errors import UserError, unknown
from hpsearch.options import ReadOptions
from hpsearch.readers import public, read
from hpsearch.table import cache
from hpsearch.table.table import Table

# A bundled cache with this axis is a suite.
_DATASET = "dataset"


def suites() -> dict[str, list[str]]:
    """Return the suites that can be named, with their tables' full names."""
    parts = {name: benchmark.tables for name, benchmark in public.BENCHMARKS.items()}
    for name, folder in read.bundled_tables().items():
        block = cache.read_manifest(folder).study.grid[0]
        if _DATASET in block:
            parts[name] = tuple(block[_DATASET])
    return {name: [f"{name}/{table}" for table in tables] for name, tables in parts.items()}


def is_name(source: object) -> bool:
    """Tell whether `source` may be a built-in name. A user's file or cache goes before one."""
    return isinstance(source, str) and not (
        Path(source).is_file() or Path(source, cache.MANIFEST).is_file()
    )


def read_one(source: read.Source, options: ReadOptions) -> Table:
    """Read one table: anything that `read_table` takes, or a table of a built-in suite."""
    if not is_name(source):
        return read.read_table(source, options)
    name = str(source)
    suite, _, part = name.partition("/")
    tables = suites().get(suite)
    # A bundled suite can also be read whole, as the cache that it is.
    if tables is None or (not part and suite not in public.BENCHMARKS):
        return read.read_table(source, options)
    if not part:
        raise UserError(f"{name} is a suite. Name one of its tables: {', '.join(tables)}.")
    if name not in tables:
        raise unknown("table", name, tables)
    if name in public.TABLES:
        benchmark = public.TABLES[name]
        frame, params = benchmark.load(part)
        params, score = options.params or params, options.score or benchmark.score
        table = read.read_table(frame, replace(options, params=params, score=score))
        notes = [*benchmark.caveats, *benchmark.notes, *table.notes]
        table = replace(table, notes=notes, drawn=benchmark.drawn)
    else:
        folder = read.bundled_tables()[suite]
        params = [axis for axis in cache.read_manifest(folder).study.grid[0] if axis != _DATASET]
        where = (options.where or {}) | {_DATASET: part}
        part_options = replace(options, params=options.params or params, where=where)
        table = read.read_table(folder, part_options)
        if not options.where:
            table = replace(table, notes=[])
    return replace(table, name=name, arguments=[name, *options.arguments()])


def listing() -> Iterator[tuple[str, str, str, str, str]]:
    """Yield the name, size, source, licence and contents of each table and suite with a name."""
    known = suites()
    for name, folder in read.bundled_tables().items():
        grid = cache.read_manifest(folder).study.grid
        total = sum(math.prod(map(len, block.values())) for block in grid)
        count = len(known.get(name, [name]))
        size = f"{count} x {total // count:,}" if count > 1 else f"{total:,}"
        yield name, size, "hpsearch's trainer", "MIT", "times, curves, test scores"
    for name, benchmark in public.BENCHMARKS.items():
        size = f"{len(benchmark.tables)} x {benchmark.configurations}"
        yield name, size, benchmark.source, benchmark.licence, benchmark.holds
