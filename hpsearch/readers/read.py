"""Reading a table from a cache, a file, a DataFrame or a bundled name."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.errors import UserError, unknown
from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.build import build_table
from hpsearch.readers.formats import Loaded, from_frame, load_file
from hpsearch.readers.importers import recognise
from hpsearch.readers.importers.export import Export
from hpsearch.readers.misreads import refuse_typing_errors, refuse_unmarked_crash
from hpsearch.readers.read_cache import read_cache
from hpsearch.readers.roles.assign import assign_roles
from hpsearch.readers.roles.findings import Roles
from hpsearch.readers.rows import keep_rows, split_rows
from hpsearch.readers.states import finished_runs
from hpsearch.readers.textfiles import plain_name
from hpsearch.table import cache
from hpsearch.table.table import Table

type Source = str | os.PathLike[str] | pd.DataFrame | dict[str, Any]

_FOLDERS = re.compile(r"^(~|[A-Za-z]:)?(?=[/\\]).*[/\\](?=.)")
_PACKAGE = Path(__file__).parent.parent


def bundled_tables() -> dict[str, Path]:
    # A wheel has them inside the package; a clone has them beside it.
    folder = _PACKAGE / "cache" if (_PACKAGE / "cache").is_dir() else _PACKAGE.parent / "cache"
    return {path.parent.name: path.parent for path in sorted(folder.glob(f"*/{cache.MANIFEST}"))}


def read_table(source: Source, options: ReadOptions) -> Table:
    path = _locate(source)
    if path and path.is_dir():
        return _with_source(read_cache(path, options, bool(options.params)), path, options)
    loaded = _load(source, options)
    export = _import(loaded.frame, loaded, options)
    name = plain_name(path).stem if path else "table"
    return _with_source(_build(name, export, assign_roles(export, options), options), path, options)


def read_tables(source: Source, options: ReadOptions, per: str) -> dict[str, Table]:
    """Return a table for each value of the column `per`, which is not among their parameters."""
    path = _locate(source)
    if path and path.is_dir():
        return _read_cache_per(path, options, per)
    loaded = _load(source, options)
    column = names.find_column(loaded.frame.columns, per)
    exports = {}
    for value, rows in split_rows(loaded.frame, column).items():
        with _in_part(column, value):
            exports[value] = _import(rows, loaded, options)
    first = next(iter(exports.values()))
    if any(export.scores != first.scores for export in exports.values()):
        raise UserError(f"Each {per} has another score. Keep one with --where.")
    pooled = replace(
        first,
        frame=pd.concat(export.frame for export in exports.values()),
        settled={name: role for part in exports.values() for name, role in part.settled.items()},
        typed=[name for export in exports.values() for name in export.typed],
    )
    roles = assign_roles(pooled, options, names.find_column(pooled.frame.columns, per))

    tables = {}
    for value, export in exports.items():
        # Each of Optuna's studies has its own direction.
        directions = export.maximize if options.maximize is None else {}
        part_roles = replace(roles, maximize=directions.get(roles.score, roles.maximize))
        with _in_part(column, value):
            table = _build(value, export, part_roles, options)
        tables[value] = _with_source(table, path, _one_of(options, table, column, value))
    return tables


@contextmanager
def _in_part(column: str, value: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"Where {column} is {value}: {error}") from error


def _one_of(options: ReadOptions, like: Table, column: str, value: str) -> ReadOptions:
    """Return the options that read one part alone, with the parameters and score of `like`."""
    params = [name for name in like.params if name != column]
    if not params:
        raise UserError(f"{column} is the only parameter, so its values leave nothing to search.")
    where = (options.where or {}) | {column: value}
    return replace(options, params=params, score=like.legend.score, where=where)


def _locate(source: Source) -> Path | None:
    """Return the file or the cache's folder that `source` names, or None for a Python object."""
    if isinstance(source, pd.DataFrame | dict):
        return None
    path = Path(source).expanduser()
    if path.is_file():
        manifest = path.with_name(cache.MANIFEST)
        in_cache = path.name == cache.RUNS and manifest.is_file()
        in_cache = in_cache and b'"format_version"' in manifest.read_bytes()
        return path.parent if in_cache or path == manifest else path
    if not (path / cache.MANIFEST).exists():
        path = bundled_tables().get(str(source), path)
    if not path.is_dir():
        raise unknown("file, folder or bundled table", str(source), bundled_tables())
    return path


def _read_cache_per(folder: Path, options: ReadOptions, per: str) -> dict[str, Table]:
    params_by_flag = bool(options.params)
    whole = read_cache(folder, options, params_by_flag)
    column = names.find_column([*whole.params, "seed"], per)
    values: list[Any] = np.unique(whole.epochs["seed"]).tolist()
    for parameter in whole.space.parameters:
        if parameter.name == column:
            values = [None, *parameter.values] if parameter.condition else list(parameter.values)
    tables = {}
    for value in map(str, values):
        part_options = _one_of(options, whole, column, value)
        with _in_part(column, value):
            table = replace(read_cache(folder, part_options, params_by_flag), name=value)
        tables[value] = _with_source(table, folder, part_options)
    return tables


def _load(source: Source, options: ReadOptions) -> Loaded:
    if isinstance(source, pd.DataFrame | dict):
        loaded = Loaded(from_frame(pd.DataFrame(source)), [], options.where or {})
    else:
        loaded = load_file(Path(source).expanduser(), options)
    frame = keep_rows(loaded.frame, loaded.where, parse=True)
    notes = list(loaded.notes)
    if others := len(loaded.frame) - len(frame):
        notes.append(f"--where leaves out {others:,} of {len(loaded.frame):,} rows.")
    return Loaded(frame, notes, loaded.where)


def _import(frame: pd.DataFrame, loaded: Loaded, options: ReadOptions) -> Export:
    export = recognise(frame, options)
    # Only now can --where tell scikit-learn's 1 from its 1.0.
    typed = {
        n: value for n, value in loaded.where.items() if names.without_prefix(n) in export.typed
    }
    export = finished_runs(replace(export, frame=keep_rows(export.frame, typed, parse=False)))
    return replace(export, notes=loaded.notes + export.notes)


def _build(name: str, export: Export, roles: Roles, options: ReadOptions) -> Table:
    frame = export.frame
    if len(export.failed):
        failed = pd.Series(frame.index.isin(export.failed), frame.index)
        frame = frame.assign(**{metric: frame[metric].mask(failed) for metric in roles.metrics})
    table = build_table(name, frame, roles, parse=True)
    if not options.params and export.params is None:
        refuse_typing_errors(table)
    if options.maximize is None:
        refuse_unmarked_crash(table)
    notes = [*export.notes, *table.notes]
    return replace(table, notes=notes, tool=export.tool, guided=export.guided)


def _with_source(table: Table, path: Path | None, options: ReadOptions) -> Table:
    """Add how to name the table on the command line, and a note on what --where has kept."""
    notes = list(table.notes)
    if options.where:
        # The note goes into reports, which must not show the user's folders.
        kept = " and ".join(
            f"{name} is {_FOLDERS.sub('', str(value))}" for name, value in options.where.items()
        )
        notes.append(f"Only rows where {kept} are used.")
    arguments = [path.resolve().name, *options.arguments()] if path else []
    return replace(table, arguments=arguments, notes=notes)
