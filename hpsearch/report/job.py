"""From tables or saved folders to a report, and where its results go."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hpsearch.errors import UserError, unknown
from hpsearch.options import ComputeOptions, ReplayOptions, ReportOptions
from hpsearch.replay import saved
from hpsearch.replay.plan import checked_budget
from hpsearch.replay.replay import replay
from hpsearch.replay.totals import run_frame
from hpsearch.report.comparison import Comparison
from hpsearch.report.estimate import comparison_of
from hpsearch.report.render.figures import images
from hpsearch.report.render.painters import Painter, painters
from hpsearch.report.suite import Suite, check_alike, check_suite_folder, table_folders
from hpsearch.report.text.terms import check_names
from hpsearch.runtime.outfolder import check_free
from hpsearch.runtime.progress import say
from hpsearch.searchers.spec import Spec
from hpsearch.tables.description import describe, reading
from hpsearch.tables.suites import Member, distinct_names
from hpsearch.tables.table import Table


class Job:
    def __init__(
        self, specs: list[Spec], options: dict[str, Any], report: bool, overwrite: bool
    ) -> None:
        self._specs, self._report, self._overwrite = specs, report, overwrite
        self._rules, self._shown = ReplayOptions.of(options), ReportOptions.of(options)
        self._compute = ComputeOptions.of(options)

    def on_table(self, member: Member, out: Path | None, make_room: bool) -> Comparison:
        """With `make_room`, an `out` that holds another table's results gets a number."""
        table = self._checked(member)
        if out and make_room:
            first = out
            numbered = (first.with_name(f"{first.name}-{n}") for n in itertools.count(2))
            options = itertools.chain([first], numbered)
            out = next(each for each in options if not self._is_taken(each, member, table))
        self._check_folder(out, member, table)
        loaded = replace(member, load=lambda: table)
        ((_, result),) = self._comparisons([(loaded, out)], self._report, images)
        return result

    def on_suite(self, members: list[Member], out: Path | None) -> Suite:
        if self._shown.by:
            raise UserError("--by compares values within one table. Give it one table at a time.")
        scratch = None if out else TemporaryDirectory(prefix="hpsearch-")
        root = out or Path(scratch.name if scratch else "")
        check_suite_folder(root, self._overwrite)
        folders = {n: root / path for n, path in table_folders(m.name for m in members).items()}
        # A mistake in the last table should not wait for the searches on the first.
        for member in members:
            self._check_folder(folders[member.name], member, self._checked(member))
        tables: list[tuple[Member, Path | None]] = [(each, folders[each.name]) for each in members]
        with painters(self._compute.jobs) as paint:
            comparisons = self._comparisons(tables, self._report and bool(out), paint)
            suite = Suite(folders, comparisons, self._shown, scratch=scratch)
        if out:
            suite.write_overview(out, self._report)
        return suite

    def _comparisons(
        self, tables: list[tuple[Member, Path | None]], report: bool, paint: Painter
    ) -> Iterator[tuple[str, Comparison]]:
        folders = {member.name: folder for member, folder in tables}
        for member, results in replay(tables, self._specs, self._rules, self._shown, self._compute):
            result = comparison_of(results, self._shown)
            if folder := folders[member.name]:
                result._write(folder, report, self._overwrite, paint)
            yield member.name, result

    def _checked(self, member: Member) -> Table:
        table = member.load()
        if member.users_file:
            say("\n".join([*reading(describe(table, self._rules.epoch)), *table.notes]))
        parameters = [each.name for each in table.space.parameters]
        check_names(self._shown, [spec.name for spec in self._specs], parameters)
        checked_budget(table, self._specs, self._rules)
        return table

    def _is_taken(self, folder: Path, member: Member, table: Table) -> bool:
        if self._overwrite or not folder.is_dir():
            return False
        runs = run_frame(table, epoch := self._rules.epoch)
        return saved.holds_other_table(folder, member.origin, table.arguments, runs, epoch)

    def _check_folder(self, folder: Path | None, member: Member, table: Table) -> None:
        if folder:
            check_free(folder)
            if self._is_taken(folder, member, table):
                raise saved.taken(folder)


def reopen(
    folders: list[Path], searchers: list[str] | None, options: dict[str, Any]
) -> Comparison | Suite:
    """Options that are not given stay as they were given to the replay."""
    given, places = ReportOptions.of(options), list[Path]()
    given_names: dict[Path, str] = {}
    for folder in folders:
        suite = saved.load_suite(folder)
        inside = {folder / path: name for name, path in suite.tables.items()} if suite else {}
        given_names |= inside
        for place in inside or [folder]:
            if any(place.resolve() == other.resolve() for other in places):
                raise UserError(f"The results in {place} are given twice. Keep one.")
            places.append(place)
    members = [saved.load_metadata(place) for place in places]
    known = list({each.name: None for member in members for each in member.searchers})
    for name in searchers or []:
        if name not in known:
            raise unknown("saved searcher", name, known)
    shown = replace(members[0].report, **{name: getattr(given, name) for name in options})
    check_names(shown, known + list(members[0].refused), list(members[0].table.parameters))
    if places == folders[:1]:
        return comparison_of(saved.load(folders[0]), shown, searchers)
    if given.by:
        raise UserError("--by compares values within one table. Give it one folder at a time.")
    names = [given_names.get(p, m.table.name) for p, m in zip(places, members, strict=True)]
    names = distinct_names(names, [place.name for place in places])
    check_alike(dict(zip(names, members, strict=True)))
    shown = replace(shown, by=None)
    named = dict(zip(names, places, strict=True))
    comparisons = (
        (name, comparison_of(saved.load(named[name]), shown, searchers)) for name in named
    )
    return Suite(named, comparisons, shown, searchers)
