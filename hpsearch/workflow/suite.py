"""What the API hands back for several tables. Each table's results stay on disk."""

import os
from collections.abc import Collection, Generator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from hpsearch.analysis.standings import stand
from hpsearch.errors import unknown
from hpsearch.report.compose_suite import compose_suite
from hpsearch.report.document import Document
from hpsearch.report.render import files
from hpsearch.results.owners import Claim
from hpsearch.results.results import Results
from hpsearch.results.saved_suite import SuiteRecord, save_suite
from hpsearch.workflow.comparison import Comparison, View
from hpsearch.workflow.folders import Output, claim_first, table_folders
from hpsearch.workflow.per_table import Digest, TableWork
from hpsearch.workflow.reportable import Reportable
from hpsearch.workflow.saved_tables import SavedTables


class Suite(Reportable):
    """Searchers compared over several tables. It displays in a notebook, and has these DataFrames:

    across (also summary): a row for each searcher, with its mean `speedup` and an interval over
        tables, `mean_rank`, and its `wins`, `ties` and `losses` against a shuffled grid.
    per_table: a row for each table and searcher, with `speedup`, its interval and `rank`.
    pairs: Wilcoxon's test of each pair of searchers. `friedman` is Friedman's p-value.
    curves: the points of the figures "speedup", "speedup-by-budget" and "rank-by-budget".
    errors: the searches that raised.

    `suite[name]` is that table's own Comparison.
    """

    def __init__(self, tables: SavedTables, digests: dict[str, Digest]) -> None:
        self._tables = tables
        # The digests come in the order in which they were finished.
        digests = {name: digests[name] for name in tables.folders}
        self._members = {name: digest.metadata for name, digest in digests.items()}
        errors = {name: digest.errors for name, digest in digests.items()}
        self._standings = standings = stand({name: d.share for name, d in digests.items()})
        self.per_table, self.pairs = standings.per_table, standings.pairs
        self.across = self.summary = standings.across
        self.friedman, self.curves = standings.friedman, standings.curves
        self.errors = pd.concat(errors, names=["table", None]).reset_index("table")

    def __getitem__(self, table: str) -> Comparison:
        if table not in self._members:
            raise unknown("table", table, self._members)
        return Comparison(self._tables.load(table), *self._tables.view)

    def _compose(self) -> Document:
        links = {name: f"{path}/report.html" for name, path in table_folders(self._members).items()}
        return compose_suite(self._members, links, self._standings, self._tables.view.options)

    def write(
        self, out: str | os.PathLike[str], report: bool = True, overwrite: bool = False
    ) -> Path:
        folder = Path(out).expanduser()
        rewrite_suite(self._tables, [folder], Output(report, overwrite))
        self.folder = folder
        return folder

    def write_overview(self, draft: Path, report: bool) -> None:
        """Write all but the tables' own folders into a folder's draft."""
        save_suite(SuiteRecord(tables=table_folders(self._members)), draft)
        names = ("per_table", "across", "pairs", "curves")
        files.write_frames({name: getattr(self, name) for name in names}, draft)
        if report:
            files.write_document(self.document, draft)


def write_suite(
    claim: Claim,
    results: Generator[tuple[str, Results]],
    names: Collection[str],
    view: View,
    output: Output,
    jobs: int | None = None,
    scratch: TemporaryDirectory[Any] | None = None,
) -> Suite:
    """Write the tables and the report across them. None is replaced until all have results."""
    with claim.replacing() as draft, closing(results):
        drafts = {name: draft / path for name, path in table_folders(names).items()}
        digests = TableWork(view, drafts, output).digests(results, len(drafts), jobs)
        tables = SavedTables(drafts, view, scratch)
        suite = Suite(tables, digests)
        suite.write_overview(draft, output.report)
    tables.follow(claim.folder)
    suite.folder = None if scratch else claim.folder
    return suite


def rewrite_suite(tables: SavedTables, folders: list[Path], output: Output) -> Suite:
    """Write saved tables as a suite, to the first of `folders` that is free."""
    claim = claim_first(folders, tables.identities(), output.overwrite)
    suite = write_suite(claim, tables.results(), tables.folders, tables.view, output)
    tables.follow(claim.folder)
    return suite
