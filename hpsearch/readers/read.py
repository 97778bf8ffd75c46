"""Reading a table from a cache, a file, a DataFrame or a bundled name."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hpsearch.errors import UserError, about_table, unknown
from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.build import build_table
from hpsearch.readers.columns import columns_of, combined
from hpsearch.readers.formats import from_frame, load_file
from hpsearch.readers.importers import recognise
from hpsearch.readers.importers.export import Export
from hpsearch.readers.infer_space import sort_key
from hpsearch.readers.misreads import refuse_unmarked_crash
from hpsearch.readers.read_cache import read_cache
from hpsearch.readers.roles.assign import assign_roles
from hpsearch.readers.roles.scores import Roles, direction
from hpsearch.readers.rows import Where, cuts_curves, keep_rows, keep_runs, split_rows
from hpsearch.readers.states import finished_runs, without_other_steps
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
    loaded, of_runs = _load(source, options)
    export = _import(loaded)
    roles = assign_roles(export, outcomes=_columns(export.frame, of_runs))
    table = _build(plain_name(path).stem if path else "table", export, roles, of_runs)
    return _with_source(table, path, options)


def read_tables(source: Source, options: ReadOptions, per: list[str]) -> dict[str, Table]:
    """Return a table for each value of the columns `per`, which are not among their parameters."""
    path = _locate(source)
    if path and path.is_dir():
        return _read_cache_per(path, options, per)
    loaded, of_runs = _load(source, options)
    parts = {}
    for where, rows in split_rows(loaded.frame, _columns(loaded.frame, per)):
        if changing := list(_of_runs(loaded, where)):
            raise UserError(f"{changing[0]} changes within a run, so --per would cut runs apart.")
        with about_table(_in_words(where)):
            parts[_name(where)] = where, _import(replace(loaded, frame=rows))
    exports = [export for _, export in parts.values()]
    if any([*export.scores] != [*exports[0].scores] for export in exports):
        raise UserError(f"Each {' and '.join(per)} has another score. Keep one with --where.")
    pooled = replace(
        exports[0],
        frame=pd.concat(export.frame for export in exports),
        settled={name: role for export in exports for name, role in export.settled.items()},
        typed=[name for export in exports for name in export.typed],
    )
    roles = assign_roles(pooled, _columns(pooled.frame, per), _columns(pooled.frame, of_runs))

    tables = {}
    for name, (where, export) in parts.items():
        # Each of Optuna's studies has its own direction.
        part_roles = replace(roles, maximize=direction(export, roles.score))
        with about_table(_in_words(where)):
            table = _build(name, export, part_roles, of_runs)
        tables[name] = _with_source(table, path, _one_of(options, table, where))
    return tables


def _columns(frame: pd.DataFrame, named: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names.find_column(frame.columns, name) for name in named))


def _name(where: Where) -> str:
    return "/".join(where.values())


def _in_words(where: Where) -> str:
    # This goes into reports, which must not show the user's folders.
    return "where " + " and ".join(
        f"{name} is {_FOLDERS.sub('', str(value))}" for name, value in where.items()
    )


def _one_of(options: ReadOptions, like: Table, where: Where) -> ReadOptions:
    """Return the options that read one part alone, with the parameters and score of `like`."""
    params = [name for name in like.params if name not in where]
    if not params:
        raise UserError("--per names every parameter, so its tables leave nothing to search.")
    where = {**(options.where or {}), **where}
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


def _read_cache_per(folder: Path, options: ReadOptions, per: list[str]) -> dict[str, Table]:
    params_by_flag = bool(options.params)
    whole = read_cache(folder, options, params_by_flag)
    columns = [names.find_column([*whole.params, "seed"], name) for name in per]
    runs = whole.runs()[["configuration", "seed"]].itertuples(index=False)
    parts = {}
    for configuration, seed in runs:
        values = {"seed": seed} | whole.values(configuration)
        order = tuple(sort_key(values.get(name)) for name in columns)
        parts[order] = {name: str(values.get(name)) for name in columns}
    tables = {}
    for _, where in sorted(parts.items()):
        part_options = _one_of(options, whole, where)
        name = _name(where)
        with about_table(_in_words(where)):
            table = replace(read_cache(folder, part_options, params_by_flag), name=name)
        tables[name] = _with_source(table, folder, part_options)
    return tables


def _load(source: Source, options: ReadOptions) -> tuple[Export, Where]:
    """Return the rows that --where keeps, and the part of it that is to choose whole runs."""
    if isinstance(source, pd.DataFrame | dict):
        plain = Export(None, from_frame(pd.DataFrame(source)), options)
    else:
        plain = load_file(Path(source).expanduser(), options)
    where = plain.options.where or {}
    of_runs = _of_runs(plain, where)
    of_rows = {name: wanted for name, wanted in where.items() if name not in of_runs}
    return _keeping(plain, keep_rows(plain.frame, of_rows, parse=True)), of_runs


def _of_runs(plain: Export, where: Where) -> Where:
    """Return the part of `where` that only some of a run's epochs meet."""
    frame = plain.frame
    # Ray's importer takes each trial's last row, whose time is that of all its epochs.
    epoch = None if plain.get("time_total_s") else plain.get("epoch")
    if plain.options.fidelity:
        epoch = names.find_column(frame.columns, plain.options.fidelity)
    return {n: value for n, value in where.items() if epoch and cuts_curves(frame, n, value, epoch)}


def _keeping(export: Export, kept: pd.DataFrame) -> Export:
    if others := len(export.frame) - len(kept):
        export = export.noting(f"--where leaves out {others:,} of {len(export.frame):,} rows.")
    return replace(export, frame=kept)


def _import(plain: Export) -> Export:
    export = recognise(plain)
    # Only now can --where tell scikit-learn's 1 from its 1.0.
    where = plain.options.where or {}
    typed = {n: value for n, value in where.items() if names.without_prefix(n) in export.typed}
    export = _keeping(export, keep_rows(export.frame, typed, parse=False))
    return without_other_steps(finished_runs(export))


def _build(name: str, export: Export, roles: Roles, of_runs: Where) -> Table:
    frame = export.frame
    if of_runs and (epoch := roles.first("epoch")):
        keys = columns_of(frame[roles.all("parameter", "repeat")], roles.typed)
        runs = pd.Series(combined(keys.values()), frame.index)
        frame = keep_runs(frame, of_runs, True, runs, epoch)
    else:
        frame = keep_rows(frame, of_runs, parse=True)
    if len(export.failed):
        failed = pd.Series(frame.index.isin(export.failed), frame.index)
        metrics = roles.all("metric", "score", "test score")
        frame = frame.assign(**{metric: frame[metric].mask(failed) for metric in metrics})
    table = build_table(name, frame, roles, parse=True)
    if roles.options.maximize is None:
        refuse_unmarked_crash(table)
    notes = [*_keeping(export, frame).notes, *table.notes]
    return replace(table, notes=notes, tool=export.tool, guided=export.guided)


def _with_source(table: Table, path: Path | None, options: ReadOptions) -> Table:
    """Add how to name the table on the command line, and a note on what --where has kept."""
    notes = list(table.notes)
    if options.where:
        notes.append(f"Only rows {_in_words(options.where)} are used.")
    arguments = [path.resolve().name, *options.arguments()] if path else []
    return replace(table, arguments=arguments, notes=notes)
