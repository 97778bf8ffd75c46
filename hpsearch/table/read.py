"""Reading a table from a cache, a file, a DataFrame or a bundled name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hpsearch.cells import is_blank
from hpsearch.errors import unknown
from hpsearch.table import cache, names
from hpsearch.table.build import build_table
from hpsearch.table.exports import Export, recognise
from hpsearch.table.files import from_frame, load_file, plain_name
from hpsearch.table.misreads import refuse_running_totals, refuse_stray_text
from hpsearch.table.read_cache import read_cache
from hpsearch.table.roles import Hints, assign_roles
from hpsearch.table.rows import Where, keep_rows
from hpsearch.table.states import finished_rows
from hpsearch.table.table import Table

Source = str | os.PathLike[str] | pd.DataFrame | dict[str, Any]


_PACKAGE = Path(__file__).parent.parent


def bundled_tables() -> dict[str, Path]:
    # A wheel has them inside the package; a clone has them beside it.
    folder = _PACKAGE / "cache" if (_PACKAGE / "cache").is_dir() else _PACKAGE.parent / "cache"
    return {path.parent.name: path.parent for path in sorted(folder.glob(f"*/{cache.MANIFEST}"))}


def read_table(
    source: Source,
    *,
    params: Sequence[str] | None = None,
    score: str | None = None,
    test: str | None = None,
    time: str | None = None,
    maximize: bool | None = None,
    where: Mapping[str, Any] | None = None,
) -> Table:
    """Read a cache folder, a file, a DataFrame or `cv_results_`, or a bundled table by name.

    `params`, `score`, `test` and `time` name columns, and `maximize` gives the score's direction,
    where the names do not. `where` keeps only the rows with these values.
    """
    hints, where = Hints(params, score, test, time, maximize), where or {}
    if isinstance(source, pd.DataFrame | dict):
        table = _read_plain("table", from_frame(pd.DataFrame(source)), hints, where)
    else:
        path, on_rows = _locate(source), dict(where)
        if path.is_dir():
            table = read_cache(path, hints, where)
        else:
            table = _read_plain(plain_name(path).stem, load_file(path, on_rows), hints, on_rows)
        filters = [f"--where={name}={value}" for name, value in where.items()]
        table = replace(table, arguments=[path.resolve().name, *hints.flags(), *filters])
    if kept := " and ".join(f"{name} is {value}" for name, value in where.items()):
        table = replace(table, notes=[*table.notes, f"Only rows where {kept} are used."])
    return table


def _locate(source: str | os.PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path.parent if path.name in (cache.MANIFEST, cache.RUNS) else path
    if not (path / cache.MANIFEST).exists():
        path = bundled_tables().get(str(source), path)
    if not path.is_dir():
        raise unknown("file, folder or bundled table", str(source), bundled_tables())
    return path


def _read_plain(name: str, frame: pd.DataFrame, hints: Hints, where: Where) -> Table:
    frame, notes = finished_rows(keep_rows(frame, where, parse=True))
    blank = [column for column in frame.columns if is_blank(frame[column])]
    # A blank score is still the score, and gets its own message.
    spare = [column for column in blank if not names.is_validation(column)]
    export = recognise(frame.drop(columns=spare), wants_time=hints.time is None)
    export = _without_prefixes(export)
    if export.seconds is not None:
        export = replace(
            export, frame=export.frame.assign(**{str(export.seconds.name): export.seconds})
        )
    table = build_table(name, export.frame, assign_roles(export, hints), parse=True)
    if table.has_times and table.has_epochs and not hints.time:
        refuse_running_totals(table)
    if not hints.params and export.params is None:
        refuse_stray_text(table)
    return replace(table, notes=[*notes, *export.notes, *table.notes], tool=export.tool)


def _without_prefixes(export: Export) -> Export:
    """params_lr becomes lr, unless another column has that name."""
    renamed, taken = {}, set(export.frame.columns)
    for column in [*(export.params or []), *(export.metrics or [])]:
        short = names.without_prefix(column)
        renamed[column] = column if short in taken else short
        taken.add(short)
    return replace(
        export,
        frame=export.frame.rename(columns=renamed),
        params=export.params and [renamed[name] for name in export.params],
        metrics=export.metrics and [renamed[name] for name in export.metrics],
    )
