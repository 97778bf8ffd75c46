"""Reading a table from a cache, a file, a DataFrame or a bundled name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.cells import parse_cell, respell_numbers, to_value, to_values
from hpsearch.errors import UserError, unknown
from hpsearch.table import cache
from hpsearch.table.build import build_table
from hpsearch.table.misreads import refuse_running_totals, refuse_stray_text, without_decoration
from hpsearch.table.roles import Hints, assign_roles, find_column
from hpsearch.table.table import Table
from hpsearch.textfiles import read_cells

Source = str | os.PathLike[str] | pd.DataFrame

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
    """Read a cache folder, a CSV file, a DataFrame, or the bundled table with this name.

    `params`, `score`, `test` and `time` name columns, and `maximize` gives the score's direction,
    where the names do not. `where` keeps only the rows with these values.
    """
    hints, where = Hints(params, score, test, time, maximize), where or {}
    if isinstance(source, pd.DataFrame):
        table = _read_plain("table", _from_frame(source), hints, where, from_text=False)
    else:
        path = _locate(source)
        if path.is_dir():
            table = _read_cache(path, hints, where)
        else:
            cells = without_decoration(respell_numbers(read_cells(path)))
            name = Path(path.name.removesuffix(".gz")).stem
            table = _read_plain(name, cells, hints, where, from_text=True)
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


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    if frame.empty or frame.columns.has_duplicates:
        raise UserError("The DataFrame needs rows, and a different name for each column.")
    return frame


def _read_plain(
    name: str, frame: pd.DataFrame, hints: Hints, where: Mapping[str, Any], from_text: bool
) -> Table:
    frame = _keep_rows(frame, where, from_text)
    table = build_table(name, frame, assign_roles(frame, hints), from_text)
    if table.has_times and table.has_epochs and not hints.time:
        refuse_running_totals(table)
    if not hints.params:
        refuse_stray_text(table)
    return table


def _keep_rows(frame: pd.DataFrame, where: Mapping[str, Any], from_text: bool) -> pd.DataFrame:
    for name, wanted in where.items():
        values, positions = to_values(frame[find_column(frame, name)], from_text)
        spellings = [wanted, parse_cell(wanted)] if isinstance(wanted, str) else [wanted]
        keep = np.array([value in map(to_value, spellings) for value in values])[positions]
        if not keep.any():
            raise unknown(f"row where {name} is", str(wanted), map(str, values[:20]))
        frame = frame[keep]
    return frame


def _read_cache(folder: Path, hints: Hints, where: Mapping[str, Any]) -> Table:
    manifest = cache.read_manifest(folder)
    study = manifest["study"]
    planned = {
        cache.run_key(params, seed)
        for params in cache.configurations(study["grid"])
        for seed in range(study["seeds"])
    }
    recorded = {cache.run_key(r["params"], r["seed"]): r for r in cache.read_runs(folder)[0]}
    runs = [run for key, run in recorded.items() if key in planned]
    if not runs:
        raise UserError(f"{folder} has no finished run yet. Run `hpsearch train` to fill it.")

    params = list(dict.fromkeys(name for block in study["grid"] for name in block))
    outcomes = pd.DataFrame(
        metrics | {"seed": run["seed"], "epoch": epoch}
        for run in runs
        for epoch, metrics in enumerate(run["epochs"], 1)
    )
    epoch_counts = [len(run["epochs"]) for run in runs]
    values = {
        name: pd.Series([run["params"].get(name) for run in runs], dtype=object)
        .repeat(epoch_counts)
        .reset_index(drop=True)
        for name in params
    }
    frame = pd.concat(
        [pd.DataFrame(values), outcomes.drop(columns=params, errors="ignore")], axis=1
    )
    frame = _keep_rows(frame, where, from_text=False)
    roles = assign_roles(frame, replace(hints, params=hints.params or params))
    table = build_table(folder.resolve().name, frame, roles, from_text=False)

    notes = []
    if missing := len(planned) - len(runs):
        notes.append(f"The cache is unfinished: it has {len(runs)} of {len(planned)} runs.")
    if outside := len(recorded) - len(runs):
        notes.append(
            f"{outside} recorded runs lie outside the study's present grid, and are left out."
        )
    if len(devices := sorted({run["device"] for run in runs})) > 1:
        notes.append(
            f"The runs were trained on different devices ({'; '.join(devices)}), "
            "so their times are not comparable."
        )
    if manifest.get("earlier_code"):
        notes.append("The task's code was changed between some of the runs.")
    return replace(table, notes=table.notes + notes, manifest=manifest, missing_runs=missing)
