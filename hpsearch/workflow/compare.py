"""`replay` and `compare`: from the tables that the user named to their results and report."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hpsearch.errors import UserError
from hpsearch.options import ComputeOptions, ReadOptions, ReplayOptions, ReportOptions
from hpsearch.readers.members import Member, Sources, is_suite, members
from hpsearch.replay.refusals import check_replayable
from hpsearch.replay.replay import replay
from hpsearch.replay.totals import run_frame
from hpsearch.report.render.images import images
from hpsearch.report.render.painters import Painter, painters
from hpsearch.report.text.table_facts import reading
from hpsearch.results import outfolder, owners
from hpsearch.searchers.spec import Searchers, parse_searchers
from hpsearch.table.description import describe
from hpsearch.table.table import Table
from hpsearch.workers.progress import say
from hpsearch.workflow.checks import check_names
from hpsearch.workflow.comparison import Comparison
from hpsearch.workflow.folders import Output, check_suite_folder, default_folder, table_folders
from hpsearch.workflow.suite import Suite


class Comparer:
    """Compares the same searchers under the same options on one table or on several."""

    def __init__(self, searchers: Searchers, output: Output, options: Mapping[str, Any]) -> None:
        self._specs, self._output = parse_searchers(searchers), output
        self._rules, self._shown = ReplayOptions.of(options), ReportOptions.of(options)
        self._compute, self._reading = ComputeOptions.of(options), ReadOptions.of(options)

    def compare(self, sources: Sources, per: str | None, out: Path | None) -> Comparison | Suite:
        """Replay the searchers, and save the results if there is an `out`."""
        tables = members(sources, self._reading, per)
        if is_suite(sources, per):
            return self._on_suite(tables, out)
        return self._on_table(tables[0], self._checked(tables[0]), out)

    def compare_in_default_folder(self, sources: Sources, per: str | None) -> Comparison | Suite:
        """Save under results/. A table's folder gets a number if it holds another's results."""
        tables = members(sources, self._reading, per)
        out = default_folder(sources, tables, per)
        if is_suite(sources, per):
            return self._on_suite(tables, out)
        member, table = tables[0], self._checked(tables[0])
        numbered = (out.with_name(f"{out.name}-{number}") for number in itertools.count(2))
        folders = itertools.chain([out], numbered)
        free = next(folder for folder in folders if not self._is_taken(folder, member, table))
        return self._on_table(member, table, free)

    def _on_table(self, member: Member, table: Table, out: Path | None) -> Comparison:
        if out:
            self._check_folder(out, member, table)
        loaded = replace(member, load=lambda: table)
        ((_, comparison),) = self._comparisons([(loaded, out)], self._output, images)
        return comparison

    def _on_suite(self, tables: list[Member], out: Path | None) -> Suite:
        if self._shown.by:
            raise UserError("--by compares values within one table. Give it one table at a time.")
        if out:
            root, output, scratch = out, self._output, None
        else:
            scratch = TemporaryDirectory(prefix="hpsearch-")
            root, output = Path(scratch.name), replace(self._output, report=False)
        check_suite_folder(root, output.overwrite)
        paths = table_folders(member.name for member in tables)
        folders = {name: root / path for name, path in paths.items()}
        # A mistake in the last table should not wait for the searches on the first.
        for member in tables:
            self._check_folder(folders[member.name], member, self._checked(member))
        with painters(self._compute.jobs) as paint:
            comparisons = self._comparisons(
                [(member, folders[member.name]) for member in tables], output, paint
            )
            suite = Suite(folders, comparisons, self._shown, scratch=scratch)
        if out:
            suite.write_overview(out, output.report)
        return suite

    def _comparisons(
        self, tables: list[tuple[Member, Path | None]], output: Output, paint: Painter
    ) -> Iterator[tuple[str, Comparison]]:
        folders = {member.name: folder for member, folder in tables}
        for member, results in replay(tables, self._specs, self._rules, self._shown, self._compute):
            comparison = Comparison(results, self._shown)
            if folder := folders[member.name]:
                comparison.write_folder(folder, output, paint)
            yield member.name, comparison

    def _checked(self, member: Member) -> Table:
        table = member.load()
        if member.users_file:
            say("\n".join([*reading(describe(table, self._rules.epoch)), *table.notes]))
        parameters = [parameter.name for parameter in table.space.parameters]
        check_names(self._shown, [spec.name for spec in self._specs], parameters)
        check_replayable(table, self._specs, self._rules)
        return table

    def _is_taken(self, folder: Path, member: Member, table: Table) -> bool:
        if self._output.overwrite or not folder.is_dir():
            return False
        epoch = self._rules.epoch
        runs = run_frame(table, epoch)
        return owners.holds_other_table(folder, member.origin, table.arguments, runs, epoch)

    def _check_folder(self, folder: Path, member: Member, table: Table) -> None:
        outfolder.check_free(folder)
        if self._is_taken(folder, member, table):
            raise owners.taken(folder)
