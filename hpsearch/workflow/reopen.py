"""`report`: from saved folders to a Comparison or a Suite."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hpsearch.errors import UserError, unknown
from hpsearch.options import ReportOptions
from hpsearch.readers.members import distinct_names
from hpsearch.report.render.painters import two_painters
from hpsearch.results import owners, saved
from hpsearch.results.saved_suite import load_suite
from hpsearch.workflow.checks import check_alike, check_names
from hpsearch.workflow.comparison import Comparison, View
from hpsearch.workflow.folders import ACROSS_FOLDER, Output, numbered
from hpsearch.workflow.per_table import TableWork
from hpsearch.workflow.saved_tables import SavedTables
from hpsearch.workflow.suite import Suite, rewrite_suite


def reopen(
    folders: list[Path], searchers: list[str], options: Mapping[str, Any]
) -> Comparison | Suite:
    opened = _opened(folders, searchers, options)
    if isinstance(opened, Comparison):
        return opened
    work = TableWork(opened.view, {}, Output(report=False, overwrite=False))
    return Suite(opened, work.digests(opened.results(), len(opened.folders)))


def report_on(
    folders: list[Path],
    searchers: list[str],
    options: Mapping[str, Any],
    out: Path | None,
    overwrite: bool,
) -> Comparison | Suite:
    """Do as `reopen` and then `write`, but analyse each table only once."""
    opened = _opened(folders, searchers, options)
    if isinstance(opened, Comparison):
        with two_painters() as paint:
            opened.write_folder(out or folders[0], Output(True, overwrite), paint)
        return opened
    places = [out] if out else numbered(ACROSS_FOLDER) if len(folders) > 1 else folders
    return rewrite_suite(opened, places, Output(True, overwrite))


def _opened(
    folders: list[Path], searchers: list[str], options: Mapping[str, Any]
) -> Comparison | SavedTables:
    """Open saved results. Options that are not given stay as they were given to the replay."""
    given = ReportOptions.of(options)
    suite_names = _table_folders(folders)
    stored = {folder: saved.load_metadata(folder) for folder in suite_names}
    records = [record for metadata in stored.values() for record in metadata.searchers]
    known = list(dict.fromkeys(record.name for record in records))
    for name in searchers:
        if name not in known:
            raise unknown("saved searcher", name, known)
    first = next(iter(stored.values()))
    shown = replace(first.report, **{name: getattr(given, name) for name in options})
    check_names(shown, known + list(first.refused), list(first.table.parameters))
    if list(stored) == folders[:1]:
        return Comparison(saved.load(folders[0]), shown, searchers)

    if given.by:
        raise UserError("--by compares values within one table. Give it one folder at a time.")
    shown = replace(shown, by=None)
    names = [suite_names[folder] or metadata.table.name for folder, metadata in stored.items()]
    names = distinct_names(names, [folder.name for folder in stored])
    tables = dict(zip(names, stored, strict=True))
    check_alike({name: stored[folder] for name, folder in tables.items()})
    saved_tables = SavedTables(tables, View(shown, searchers))
    # The tables are opened one by one, so a write meanwhile would mix old results with new.
    for folder in _table_folders(folders) | suite_names:
        if saved.load_metadata(folder) != stored.get(folder):
            raise owners.rewritten(folder)
    return saved_tables


def _table_folders(folders: list[Path]) -> dict[Path, str | None]:
    """Return each table's folder, with the name that it has in a suite."""
    names: dict[Path, str | None] = {}
    for folder in folders:
        inside: list[tuple[Path, str | None]] = [(folder, None)]
        if suite := load_suite(folder):
            inside = [(folder / path, name) for name, path in suite.tables.items()]
        for table_folder, name in inside:
            if any(table_folder.resolve() == earlier.resolve() for earlier in names):
                raise UserError(f"The results in {table_folder} are given twice. Keep one.")
            names[table_folder] = name
    return names
