"""`replay` and `compare`: from the tables that the user named to their results and report."""

from collections.abc import Generator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hpsearch.errors import UserError, about_table
from hpsearch.options import ComputeOptions, ReadOptions, ReplayOptions, ReportOptions
from hpsearch.readers.members import Member, Sources, is_suite, members
from hpsearch.replay.refusals import check_replayable
from hpsearch.replay.replay import replay
from hpsearch.replay.totals import run_frame
from hpsearch.report.render.painters import two_painters
from hpsearch.report.text.table_facts import reading
from hpsearch.results import outfolder, owners
from hpsearch.results.results import Results
from hpsearch.searchers.spec import Searchers, parse_searchers
from hpsearch.table.description import describe
from hpsearch.table.table import Table
from hpsearch.workers.progress import say
from hpsearch.workflow.checks import check_names
from hpsearch.workflow.comparison import Comparison, View
from hpsearch.workflow.folders import (
    Output,
    check_outside_suite,
    claim_first,
    default_folder,
    numbered,
    table_folders,
)
from hpsearch.workflow.suite import Suite, write_suite


class Comparer:
    """Compares the same searchers under the same options on one table or on several."""

    def __init__(self, searchers: Searchers, output: Output, options: Mapping[str, Any]) -> None:
        self._specs, self._output = parse_searchers(searchers), output
        self._rules, self._shown = ReplayOptions.of(options), ReportOptions.of(options)
        self._compute, self._reading = ComputeOptions.of(options), ReadOptions.of(options)

    @property
    def runs_users_code(self) -> bool:
        return not all(spec.kind for spec in self._specs)

    def compare(self, sources: Sources, per: list[str], out: Path | None) -> Comparison | Suite:
        """Replay the searchers, and save the results if there is an `out`."""
        tables = members(sources, self._reading, per)
        if is_suite(sources, per):
            return self._on_suite(tables, [out] if out else [])
        return self._on_table(tables[0], self._checked(tables[0]), out)

    def compare_in_default_folder(self, sources: Sources, per: list[str]) -> Comparison | Suite:
        """Save under results/. The folder gets a number if it holds other tables' results."""
        tables = members(sources, self._reading, per)
        folders = numbered(default_folder(sources, tables, per))
        if is_suite(sources, per):
            return self._on_suite(tables, folders)
        member, table = tables[0], self._checked(tables[0])
        free = next(folder for folder in folders if not self._is_taken(folder, member, table))
        return self._on_table(member, table, free)

    def _on_table(self, member: Member, table: Table, out: Path | None) -> Comparison:
        if out:
            self._check_folder(out, member, table)
        loaded = replace(member, load=lambda: table)
        with two_painters(self._compute.jobs if out and self._output.report else 1) as paint:
            ((_, results),) = self._replayed([(loaded, out)])
            comparison = Comparison(results, self._shown)
            if out:
                comparison.write_folder(out, self._output, paint)
        return comparison

    def _on_suite(self, tables: list[Member], folders: list[Path]) -> Suite:
        """Save in the first of `folders` that is free, or without any in a temporary one."""
        if self._shown.by:
            raise UserError("--by compares values within one table. Give it one table at a time.")
        output, scratch = self._output, None
        if not folders:
            scratch = TemporaryDirectory(prefix="hpsearch-")
            folders, output = [Path(scratch.name)], replace(output, report=False)
        # A mistake in the last table should not wait for the searches on the first.
        claim = claim_first(folders, map(self._named_identity, tables), output.overwrite)
        paths = table_folders(member.name for member in tables)
        # Searches are kept in the folder at once, so that an interrupted suite can go on.
        replayed = self._replayed([(one, claim.folder / paths[one.name]) for one in tables])
        view = View(self._shown)
        return write_suite(claim, replayed, paths, view, output, self._compute.jobs, scratch)

    def _replayed(self, tables: list[tuple[Member, Path | None]]) -> Generator[tuple[str, Results]]:
        for member, results in replay(tables, self._specs, self._rules, self._shown, self._compute):
            yield member.name, results

    def _checked(self, member: Member) -> Table:
        table = member.load()
        if member.users_file:
            say("\n".join([*reading(describe(table, self._rules.epoch)), *table.notes]))
        parameters = [parameter.name for parameter in table.space.parameters]
        check_names(self._shown, [spec.name for spec in self._specs], parameters)
        check_replayable(table, self._specs, self._rules)
        return table

    def _named_identity(self, member: Member) -> tuple[str, owners.Identity]:
        with about_table(member.name):
            return member.name, self._identity(member, self._checked(member))

    def _identity(self, member: Member, table: Table) -> owners.Identity:
        epoch = self._rules.epoch
        return owners.Identity(member.origin, table.arguments, run_frame(table, epoch), epoch)

    def _is_taken(self, folder: Path, member: Member, table: Table) -> bool:
        if self._output.overwrite or not folder.is_dir():
            return False
        return owners.holds_other_table(folder, *self._identity(member, table))

    def _check_folder(self, folder: Path, member: Member, table: Table) -> None:
        check_outside_suite(folder)
        outfolder.check_free(folder)
        if self._is_taken(folder, member, table):
            raise owners.taken(folder)
