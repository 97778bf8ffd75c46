"""What the API hands back for several tables. Each table's results stay on disk."""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from hpsearch.analysis.suite import stand
from hpsearch.errors import UserError, unknown
from hpsearch.options import ReportOptions
from hpsearch.replay import saved
from hpsearch.replay.results import Metadata
from hpsearch.report.comparison import Comparison, Report
from hpsearch.report.compose_suite import compose_suite
from hpsearch.report.document import Document
from hpsearch.report.estimate import comparison_of
from hpsearch.report.render import files
from hpsearch.report.render.painters import painters
from hpsearch.runtime import outfolder
from hpsearch.tables.suites import folder_names


def table_folders(names: Iterable[str]) -> dict[str, str]:
    """Where each table's results go, within a suite's folder."""
    return {name: f"per-table/{folder}" for name, folder in folder_names(names).items()}


def check_alike(members: dict[str, Metadata]) -> None:
    (first_name, first), *others = members.items()
    for name, other in others:
        ours, theirs = (
            vars(replace(m.rules, seeds=None, partial=False, sampled=False)) for m in (first, other)
        )
        for rule in ours:
            same_budget = rule == "budget" and first.budget == other.budget
            if str(ours[rule]) != str(theirs[rule]) and not same_budget:
                raise UserError(
                    f"{first_name} was replayed with --{rule} {ours[rule] or 'at its default'}, "
                    f"and {name} with {theirs[rule] or 'the default'}. Replay them alike."
                )


class Suite(Report):
    """Searchers compared over several tables. It displays in a notebook, and has these DataFrames:

    across (also summary): a row for each searcher, with its mean `speedup` and an interval over
        tables, `mean_rank`, and its `wins`, `ties` and `losses` against a shuffled grid.
    per_table: a row for each table and searcher, with `speedup`, its interval and `rank`.
    pairs: Wilcoxon's test of each pair of searchers. `friedman` is Friedman's p-value.
    curves: the points of the figures "speedup" and "rank-by-budget".
    errors: the searches that raised.

    `suite[name]` is that table's own Comparison.
    """

    def __init__(
        self,
        folders: dict[str, Path],
        comparisons: Iterable[tuple[str, Comparison]],
        options: ReportOptions,
        searchers: Collection[str] | None = None,
        scratch: TemporaryDirectory[Any] | None = None,
    ) -> None:
        """`comparisons` are those of `folders`, which may lie in `scratch`. None is kept."""
        self._folders, self._options, self._searchers = folders, options, searchers
        self._scratch = scratch
        kept = {name: (each.metadata, each._share(), each.errors) for name, each in comparisons}
        self._members = {name: kept[name][0] for name in folders}
        self._standings = standings = stand({name: kept[name][1] for name in folders})
        errors = {name: kept[name][2] for name in folders}
        self.per_table, self.pairs = standings.per_table, standings.pairs
        self.across = self.summary = standings.across
        self.friedman, self.curves = standings.friedman, standings.curves
        self.errors = pd.concat(errors, names=["table", None]).reset_index("table")

    def __getitem__(self, table: str) -> Comparison:
        if table not in self._folders:
            raise unknown("table", table, self._folders)
        return comparison_of(saved.load(self._folders[table]), self._options, self._searchers)

    def _compose(self) -> Document:
        links = {name: f"{path}/report.html" for name, path in table_folders(self._folders).items()}
        return compose_suite(self._members, links, self._standings, self._options)

    def write(
        self, out: str | os.PathLike[str], report: bool = True, overwrite: bool = False
    ) -> Path:
        folder = Path(out).expanduser()
        check_suite_folder(folder, overwrite)
        with painters() as paint:
            for name, path in table_folders(self._folders).items():
                self[name]._write(folder / path, report, overwrite, paint)
        return self.write_overview(folder, report)

    def write_overview(self, folder: Path, report: bool) -> Path:
        """All but the tables' own folders."""
        with outfolder.replacing(folder) as draft:
            saved.save_suite(saved.SuiteRecord(tables=table_folders(self._folders)), draft)
            names = ("per_table", "across", "pairs", "curves")
            files.write_frames({name: getattr(self, name) for name in names}, draft)
            if report:
                files.write_document(self.document, draft)
        self.folder = folder
        return folder


def check_suite_folder(folder: Path, overwrite: bool) -> None:
    outfolder.check_free(folder)
    if saved.holds_one_table(folder) and not overwrite:
        raise saved.taken(folder)
