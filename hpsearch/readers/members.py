"""From what the user named to the tables of a comparison, each loaded only when it is needed."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hpsearch.errors import UserError, about_table
from hpsearch.options import ReadOptions
from hpsearch.readers.catalogue import is_name, read_one, suites
from hpsearch.readers.read import Source, read_tables
from hpsearch.readers.textfiles import plain_name
from hpsearch.table import cache
from hpsearch.table.table import Table

type Sources = Table | Source | Sequence[Table | Source] | Mapping[str, Table | Source]


@dataclass(frozen=True)
class Member:
    name: str
    load: Callable[[], Table]
    origin: str | None = None
    """A hash of where it is read from, and how. None for a Python object."""
    users_file: bool = False
    """Whether the user should be told how it was read."""
    suite_name: str | None = None
    """In a suite: the name that it has whatever the other tables are."""


def is_suite(sources: Sources, per: list[str]) -> bool:
    if per or isinstance(sources, list | tuple):
        return True
    if isinstance(sources, Mapping):
        # A dict of columns, such as cv_results_, is one table.
        kinds = Table, pd.DataFrame, str, os.PathLike, Mapping
        return all(isinstance(source, kinds) for source in sources.values())
    return is_name(sources) and sources in suites()


def members(sources: Sources, options: ReadOptions, per: list[str]) -> list[Member]:
    """Return a member for each table in `sources`, each under a different name."""
    named: list[tuple[str | None, Any]] = [(None, sources)]
    if isinstance(sources, list | tuple):
        named = [(None, source) for source in sources]
    elif isinstance(sources, Mapping) and is_suite(sources, []):
        named = [(str(name), source) for name, source in sources.items()]
    tables, folders = [], []
    for name, source in named:
        with about_table(name or name_of(source)) if per and len(named) > 1 else nullcontext():
            parts = list(_members(source, options, per))
        if is_suite(sources, per):
            parts = [replace(part, suite_name=part.name) for part in parts]
        if name is not None and len(parts) == 1 and not per:
            # What has a name of its own keeps its seeds under any key, as on the command line.
            nameless = isinstance(source, pd.DataFrame | Mapping)
            suite_name = name if nameless else parts[0].suite_name
            parts = [replace(parts[0], name=name, suite_name=suite_name)]
        elif name is not None or (per and len(named) > 1):
            parts = [replace(part, name=f"{name or name_of(source)}/{part.name}") for part in parts]
        tables += parts
        folder = Path(source).resolve().parent.name if isinstance(source, str | Path) else ""
        folders += [folder] * len(parts)
    if not tables:
        raise UserError("Name at least one table; `hpsearch tables` lists the built-in ones.")
    origins = Counter(member.origin for member in tables)
    if twice := [member.name for member in tables if member.origin and origins[member.origin] > 1]:
        raise UserError(f"The table {twice[0]} is given twice. Keep one.")
    names = distinct_names([member.name for member in tables], folders)
    return [
        replace(member, name=name, load=partial(_renamed, member.load, name))
        for member, name in zip(tables, names, strict=True)
    ]


def _members(source: Table | Source, options: ReadOptions, per: list[str]) -> Iterator[Member]:
    if isinstance(source, Table):
        if per or options != ReadOptions():
            raise UserError("This table is already read. Give its file, to read it with options.")
        yield Member(source.name, lambda: source)
    elif per:
        for value, table in read_tables(source, options, per).items():
            origin = _origin(source, table.arguments[1:])
            yield Member(value, partial(replace, table), origin, users_file=True)
    elif built_in := _built_in_tables(source):
        for name in built_in:
            yield Member(name, partial(read_one, name, options), _origin(name, options.arguments()))
    else:
        origin = _origin(source, options.arguments())
        load = partial(read_one, source, options)
        yield Member(name_of(source), load, origin, users_file=bool(origin))


def _built_in_tables(source: Source) -> list[str]:
    """Return the tables of the built-in suite that `source` names, or the one table of it."""
    if not is_name(source):
        return []
    name = str(source)
    known = suites()
    if name in known:
        return known[name]
    return [name] if any(name in tables for tables in known.values()) else []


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
    """Tell names that are alike apart by their folder's name, or else by a number."""
    names = [
        f"{f}/{n}" if names.count(n) > 1 and f else n for n, f in zip(names, folders, strict=True)
    ]
    return [f"{name} ({i})" if names.count(name) > 1 else name for i, name in enumerate(names, 1)]
