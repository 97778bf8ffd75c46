"""What a report across tables holds, in order."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
import pandas as pd

from hpsearch.analysis.ranking import fastest_first
from hpsearch.analysis.standings import Standings
from hpsearch.options import ReportOptions
from hpsearch.report.document import Document, Plot, Section, Sentence, Tabular
from hpsearch.report.figures import draw
from hpsearch.report.figures.plots import plots
from hpsearch.report.layout import label_key, split_by_room
from hpsearch.report.tables import across
from hpsearch.report.text import (
    bibliography,
    captions,
    methods,
    next_step,
    rerun,
    suite_verdict,
    verdict,
)
from hpsearch.report.text.terms import Terms, searcher_labels
from hpsearch.report.text.wording import counted
from hpsearch.results.metadata import Metadata

_DARKEST_SPEEDUP = 5


def compose_suite(
    members: dict[str, Metadata],
    links: dict[str, str],
    standings: Standings,
    options: ReportOptions,
) -> Document:
    """`members` and `links` are by table. A link leads to the table's own report."""
    return _SuiteComposer(members, standings, options).document(links)


def _merged(members: list[Metadata]) -> Metadata:
    """Return the first table's metadata, with the searchers and versions of all the tables."""
    records = [record for member in members for record in member.searchers]
    by_name = {record.name: record for record in records}
    # A searcher may choose epochs on some tables only.
    by_name |= {record.name: record for record in records if record.stops_early}
    versions = {name: version for member in members for name, version in member.versions.items()}
    merged = {"searchers": [*by_name.values()], "versions": versions, "seed_offset": 0}
    return members[0].model_copy(update=merged)


class _SuiteComposer:
    def __init__(
        self, members: dict[str, Metadata], standings: Standings, options: ReportOptions
    ) -> None:
        self._members, self._standings, self._options = members, standings, options
        self._metadata = _merged(list(members.values()))
        unit = "s" if all(member.table.time for member in members.values()) else "trainings"
        self._terms = Terms(
            searcher_labels(self._metadata.searchers, options),
            unit=unit,
            by_trials=not any(member.budget.seconds for member in members.values()),
            rival=options.rival,
            in_shares=True,
        ).with_aims(self._metadata)
        self._caveats = [
            *suite_verdict.on_estimates(members),
            *bibliography.caveats(*members.values()),
        ]
        self._rows = fastest_first(standings.across.set_index("searcher"), "p_value")
        self._plots = plots(standings.curves, self._terms)

    def document(self, links: dict[str, str]) -> Document:
        members = list(self._members.values())
        title = f"Hyperparameter searches on {counted(len(members), 'table')}"
        opening, left_over = verdict.within_limit(self._verdict())
        lead = self._main_table()
        first_screen = Section(title, [opening], [lead], self._figures("speedup"))
        sections, moved = split_by_room(first_screen, list(self._sections(left_over, links)))
        facts = [*(member.model_dump_json() for member in members), repr(self._options)]
        sources = list(dict.fromkeys(bib for m in members for bib in bibliography.sources(m)))
        paragraph = suite_verdict.methods_paragraph(
            self._metadata, list(self._speedups.index), self._terms, self._effort, sources
        )
        cited = [*bibliography.references(self._metadata), *sources]
        ranked = self._rows.dropna(subset=["p_value", "mean_rank"], how="all")
        return Document(
            title=title,
            key=label_key("suite", facts),
            verdict=opening,
            table=lead,
            plot=self._plots.get("speedup"),
            sections=sections,
            appendix=[*moved, self._details()],
            methods=[
                *paragraph,
                *suite_verdict.on_pooling(self._standings),
                *map(Sentence, self._caveats),
            ],
            command=rerun.command(self._metadata, self._options, rerun.suite_arguments(members)),
            bibliography="\n".join([*cited, bibliography.HOLM, bibliography.DEMSAR, ""]),
            suggestion=next_step.suggestion(ranked, self._metadata, self._terms, []),
        )

    @cached_property
    def _effort(self) -> str:
        """The seeds and the budget, in words."""
        seeds = self._standings.per_table.groupby("searcher", sort=False)["seeds"].max()
        grids = [record.name for record in self._metadata.searchers if record.entry.fixed_order]
        seeds = seeds.drop(grids, errors="ignore")
        budget = suite_verdict.budget_in_words(list(self._members.values()))
        return f"{methods.seeds_in_words(seeds, self._terms)} of {budget}" if len(seeds) else budget

    @cached_property
    def _speedups(self) -> pd.DataFrame:
        """A row for each table and a column for each searcher, under the names to show."""
        speedups = self._standings.per_table.pivot(
            index="table", columns="searcher", values="speedup"
        )
        marked = {
            name: f"{name} ({'partly estimated' if member.exact else 'estimated'})"
            for name, member in self._members.items()
            if member.has_estimates
        }
        speedups = speedups.loc[list(self._members), self._rows.index]
        return speedups.rename(index=marked, columns=self._terms.labels)

    @cached_property
    def _shades(self) -> pd.DataFrame:
        return (self._speedups.apply(np.log) / np.log(_DARKEST_SPEEDUP)).clip(-1, 1)

    def _figures(self, *names: str) -> list[Plot]:
        return [self._plots[name] for name in names if name in self._plots]

    def _verdict(self) -> list[str]:
        rows, standings, metadata, terms = self._rows, self._standings, self._metadata, self._terms
        first, *others = suite_verdict.sentences(rows, standings, metadata, terms)
        limits = suite_verdict.limits(rows, standings, metadata, terms)
        return [first, *verdict.disclosures(metadata, terms), *self._caveats, *limits, *others]

    def _main_table(self) -> Tabular:
        rows, members, standings = self._rows, self._members, self._standings
        footnotes = [list(suite_verdict.at_row(name, members, standings)) for name in rows.index]
        caption = captions.of_suite(rows, standings.tables, self._terms, self._effort)
        return across.main(rows, self._terms, [*caption, *self._caveats], footnotes)

    def _sections(self, left_over: list[str], links: dict[str, str]) -> Iterator[Section]:
        remarks = [
            *left_over,
            *suite_verdict.notes(self._members, self._metadata, self._standings, self._terms),
        ]
        if remarks:
            yield Section("Notes", remarks, in_terminal=True)
        pages = [links[name] for name in self._members]
        yield Section("Each table", tables=[across.each_table(self._speedups, self._shades, pages)])
        figures = self._critical_difference() + self._figures("rank-by-budget", "speedup-by-budget")
        if figures:
            yield Section("Ranks", suite_verdict.friedman(self._standings), plots=figures)

    def _critical_difference(self) -> list[Plot]:
        ranks, groups = self._rows["mean_rank"].dropna(), self._standings.groups
        if len(ranks) < 2:
            return []
        labels = self._terms.labels
        diagram = partial(draw.critical_difference, ranks=ranks, groups=groups, labels=labels)
        caption = "Mean ranks. A bar joins searchers that do not clearly differ by Wilcoxon's test."
        height = 0.55 + 0.17 * len(ranks) + 0.1 * len(groups)
        return [Plot("critical-difference", caption, diagram, height)]

    def _details(self) -> Section:
        drawing = partial(draw.heat_map, speedups=self._speedups, shades=self._shades)
        height = 0.9 + 0.17 * len(self._speedups)
        heat_map = Plot("heat-map", "Speed-ups on each table.", drawing, height)
        pairs = across.pairs(self._standings.pairs, self._terms)
        return Section("Pairs and the heat map", tables=pairs, plots=[heat_map])
