"""What the API hands back for several tables. Each table's results stay on disk."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from hpsearch.analysis.standings import share_of, stand
from hpsearch.errors import UserError, unknown
from hpsearch.options import ReportOptions
from hpsearch.report.compose_suite import compose_suite
from hpsearch.report.document import Document
from hpsearch.report.render import files
from hpsearch.report.render.painters import painters
from hpsearch.results import saved
from hpsearch.results.owners import Identity
from hpsearch.results.saved_suite import SuiteRecord, save_suite
from hpsearch.workflow.comparison import Comparison
from hpsearch.workflow.folders import ACROSS_FOLDER, Output, claim_first, numbered, table_folders
from hpsearch.workflow.reportable import Reportable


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

    def __init__(
        self,
        folders: dict[str, Path],
        comparisons: Iterable[tuple[str, Comparison]],
        options: ReportOptions,
        searchers: Collection[str] = (),
        scratch: TemporaryDirectory[Any] | None = None,
    ) -> None:
        """Keep a summary of each comparison. Its folder, perhaps in `scratch`, has the rest."""
        self._folders, self._options, self._searchers = folders, options, searchers
        self._scratch = scratch
        metadata, shares, errors = {}, {}, {}
        for name, comparison in comparisons:
            metadata[name], errors[name] = comparison.metadata, comparison.errors
            shares[name] = share_of(comparison.analysis)
        self._saved_metadata = {name: self._metadata_on_disk(name) for name in folders}
        # They come in the order in which their replays finished.
        self._members = {name: metadata[name] for name in folders}
        self._standings = standings = stand({name: shares[name] for name in folders})
        errors = {name: errors[name] for name in folders}
        self.per_table, self.pairs = standings.per_table, standings.pairs
        self.across = self.summary = standings.across
        self.friedman, self.curves = standings.friedman, standings.curves
        self.errors = pd.concat(errors, names=["table", None]).reset_index("table")

    def __getitem__(self, table: str) -> Comparison:
        if table not in self._folders:
            raise unknown("table", table, self._folders)
        results = saved.load(self._folders[table])
        if self._metadata_on_disk(table) != self._saved_metadata[table]:
            raise UserError(
                f"The results in {self._folders[table]} have been replaced since this suite was "
                "made. Open the new ones with read_results."
            )
        return Comparison(results, self._options, self._searchers)

    def _metadata_on_disk(self, table: str) -> str:
        return saved.load_metadata(self._folders[table]).model_dump_json()

    def _compose(self) -> Document:
        links = {name: f"{path}/report.html" for name, path in table_folders(self._folders).items()}
        return compose_suite(self._members, links, self._standings, self._options)

    def write(
        self, out: str | os.PathLike[str], report: bool = True, overwrite: bool = False
    ) -> Path:
        return self._write_to_first([Path(out).expanduser()], Output(report, overwrite))

    def write_in_default_folder(self, overwrite: bool) -> Path:
        """Write to results/across, which gets a number if it holds other tables' results."""
        return self._write_to_first(numbered(ACROSS_FOLDER), Output(True, overwrite))

    def _write_to_first(self, folders: list[Path], output: Output) -> Path:
        claim = claim_first(folders, self._identities(), output.overwrite)
        with claim.replacing() as draft, painters() as paint:
            for name, path in table_folders(self._folders).items():
                self[name].write_folder(draft / path, output, paint)
            self.write_overview(draft, output.report)
        self.follow_tables(claim.folder)
        self.folder = claim.folder
        return claim.folder

    def _identities(self) -> Iterator[tuple[str, Identity]]:
        for name, member in self._members.items():
            runs = saved.load_frame(self._folders[name], "runs")
            yield name, Identity(member.origin, member.table_arguments, runs, member.rules.epoch)

    def write_overview(self, draft: Path, report: bool) -> None:
        """Write all but the tables' own folders into a folder's draft."""
        save_suite(SuiteRecord(tables=table_folders(self._folders)), draft)
        names = ("per_table", "across", "pairs", "curves")
        files.write_frames({name: getattr(self, name) for name in names}, draft)
        if report:
            files.write_document(self.document, draft)

    def follow_tables(self, folder: Path) -> None:
        """Read from their new places the tables that a write to `folder` may have moved."""
        for name, path in table_folders(self._folders).items():
            if self._folders[name].resolve().is_relative_to(folder.resolve()):
                self._folders[name] = folder / path
