"""From what the user named to the tables of a comparison, each loaded only when it is needed."""

import hashlib
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hpsearch.errors import UserError, unknown
from hpsearch.options import ReadOptions
from hpsearch.readers import public, read
from hpsearch.readers.read import Source
from hpsearch.readers.textfiles import plain_name
from hpsearch.table import cache
from hpsearch.table.table import Table

type Sources = Table | Source | Sequence[Table | Source] | Mapping[str, Table | Source]

# A bundled cache with this axis is a suite.
_DATASET = "dataset"


@dataclass(frozen=True)
class Member:
    name: str
    load: Callable[[], Table]
    origin: str | None = None
    """A hash of where it is read from, and how. None for a Python object."""
    users_file: bool = False
    """Whether the user should be told how it was read."""


def _bundled_suites() -> dict[str, list[str]]:
    grids = {
        name: cache.read_manifest(path).study.grid for name, path in read.bundled_tables().items()
    }
    return {name: grid[0][_DATASET] for name, grid in grids.items() if _DATASET in grid[0]}


def suites() -> dict[str, list[str]]:
    """The suites that can be named, with their tables' full names."""
    parts = {
        name: list(each.tables) for name, each in public.BENCHMARKS.items()
    } | _bundled_suites()
    return {name: [f"{name}/{table}" for table in tables] for name, tables in parts.items()}


def _is_name(source: object) -> bool:
    """A file or a cache of the user's goes before a built-in name."""
    return isinstance(source, str) and not (
        Path(source).is_file() or Path(source, cache.MANIFEST).is_file()
    )


def read_one(source: Source, options: ReadOptions) -> Table:
    name = str(source) if _is_name(source) else ""
    suite, _, part = name.partition("/")
    if (
        not name
        or suite not in (known := suites())
        or (not part and suite not in public.BENCHMARKS)
    ):
        return read.read_table(source, options)
    if not part:
        raise UserError(f"{name} is a suite. Name one of its tables: {', '.join(known[name])}.")
    if name not in known[suite]:
        raise unknown("table", name, known[suite])
    if name in public.TABLES:
        frame, params = public.load_frame(name)
        table = read.read_table(frame, replace(options, params=options.params or params))
    else:
        folder = read.bundled_tables()[suite]
        params = [each for each in cache.read_manifest(folder).study.grid[0] if each != _DATASET]
        where = (options.where or {}) | {_DATASET: part}
        table = read.read_table(
            folder, replace(options, params=options.params or params, where=where)
        )
        table = replace(table, notes=table.notes if options.where else [])
    return replace(table, name=name, arguments=[name, *options.arguments()])


def is_suite(sources: Sources, per: str | None) -> bool:
    if isinstance(sources, Mapping):
        # A dict of columns, such as cv_results_, is one table.
        kinds = Table, pd.DataFrame, str, os.PathLike, Mapping
        return bool(per) or all(isinstance(each, kinds) for each in sources.values())
    return (
        bool(per)
        or isinstance(sources, list | tuple)
        or (_is_name(sources) and sources in suites())
    )


def members(sources: Sources, options: ReadOptions, per: str | None) -> list[Member]:
    named: list[tuple[str | None, Any]] = [(None, sources)]
    if isinstance(sources, list | tuple):
        named = [(None, each) for each in sources]
    elif isinstance(sources, Mapping) and is_suite(sources, None):
        named = [(str(name), each) for name, each in sources.items()]
    found, hints = [], []
    for name, source in named:
        own = list(_members(source, options, per))
        if name is not None and len(own) == 1 and not per:
            own = [replace(own[0], name=name)]
        elif name is not None or (per and len(named) > 1):
            own = [replace(each, name=f"{name or name_of(source)}/{each.name}") for each in own]
        found += own
        hints += [
            Path(source).resolve().parent.name if isinstance(source, str | Path) else ""
        ] * len(own)
    if not found:
        raise UserError("Name at least one table; `hpsearch tables` lists the built-in ones.")
    origins = Counter(each.origin for each in found)
    if twice := [each.name for each in found if each.origin and origins[each.origin] > 1]:
        raise UserError(f"The table {twice[0]} is given twice. Keep one.")
    names = distinct_names([each.name for each in found], hints)
    return [
        replace(each, name=name, load=partial(_renamed, each.load, name))
        for each, name in zip(found, names, strict=True)
    ]


def _members(source: Table | Source, options: ReadOptions, per: str | None) -> Iterator[Member]:
    if isinstance(source, Table):
        if per or options != ReadOptions():
            raise UserError("This table is already read. Give its file, to read it with options.")
        yield Member(source.name, lambda: source)
    elif per:
        for value, table in read.read_tables(source, options, per).items():
            origin = _origin(source, table.arguments[1:])
            yield Member(value, partial(replace, table), origin, users_file=True)
    else:
        known = suites() if _is_name(source) else {}
        for each in known.get(str(source) if known else "", [source]):
            origin, built_in = _origin(each, options.arguments()), _is_built_in(each, known)
            name = str(each) if built_in else name_of(each)
            yield Member(
                name,
                partial(read_one, each, options),
                origin,
                users_file=bool(origin) and not built_in,
            )


def _is_built_in(source: Source, known: dict[str, list[str]]) -> bool:
    return bool(known) and any(source in tables for tables in known.values())


def name_of(source: Source) -> str:
    if not isinstance(source, str | os.PathLike):
        return "table"
    path = Path(source).expanduser().resolve()
    if path.name in (cache.MANIFEST, cache.RUNS) and path.with_name(cache.MANIFEST).is_file():
        return path.parent.name
    return plain_name(path).stem if path.is_file() else path.name


def _origin(source: Source, flags: Iterable[str]) -> str | None:
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source).expanduser()
    place = path.resolve() if path.is_file() or (path / cache.MANIFEST).is_file() else source
    return hashlib.sha256(repr((str(place), *flags)).encode()).hexdigest()[:24]


def _renamed(load: Callable[[], Table], name: str) -> Table:
    table = load()
    return table if table.name == name else replace(table, name=name)


def distinct_names(names: list[str], folders: list[str]) -> list[str]:
    """Names that are alike get their folder's name, or else a number."""
    names = [
        f"{f}/{n}" if names.count(n) > 1 and f else n for n, f in zip(names, folders, strict=True)
    ]
    return [f"{name} ({i})" if names.count(name) > 1 else name for i, name in enumerate(names, 1)]


def listing() -> Iterator[tuple[str, str, str, str]]:
    """The name, size, source and licence of each table and suite that can be named."""
    known = suites()
    for name, folder in read.bundled_tables().items():
        size = sum(math.prod(map(len, b.values())) for b in cache.read_manifest(folder).study.grid)
        count = len(known.get(name, [name]))
        yield name, f"{count} x " * (count > 1) + f"{size // count:,}", "hpsearch's trainer", "MIT"
    for name, each in public.BENCHMARKS.items():
        yield name, f"{len(each.tables)} x {each.configurations:,}", each.source, each.licence
