"""What a report on one table holds, in order. An estimate is called one wherever it appears."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import pandas as pd

from hpsearch.analysis.analysis import Analysis
from hpsearch.report.document import Document, Plot, Section, Sentence, Tabular
from hpsearch.report.figures.plots import as_estimate, plots
from hpsearch.report.layout import label_key, split_by_room
from hpsearch.report.tables import grid
from hpsearch.report.tables import searchers as searcher_tables
from hpsearch.report.text import (
    bibliography,
    by,
    captions,
    methods,
    modelling,
    next_step,
    notes,
    rerun,
    verdict,
)
from hpsearch.report.text.terms import Terms


def compose(analysis: Analysis) -> Document:
    return _Composer(analysis).document()


class _Composer:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._options = analysis, analysis.options
        self._results, self._metadata = analysis.results, analysis.results.metadata
        self._table = self._metadata.table
        self._model = self._metadata.model if analysis.estimated else None
        self._ranking, self._status = analysis.ranking, analysis.status
        self._landscape = analysis.landscape
        self._is_mixed = analysis.exact is not None
        self._terms = Terms.of(self._metadata, self._options, analysis.compared.usual_time)
        self._horizon = self._ranking.horizon
        self._shows_searchers = self._ranking.withheld != "sparse"
        self._is_judged = not self._model and not self._ranking.withheld

    def document(self) -> Document:
        metadata, name = self._metadata, self._table.name
        subject = "Estimated hyperparameter searches" if self._model else "Hyperparameter searches"
        if self._is_mixed:
            subject = "Exact and estimated hyperparameter searches"
        title = f"{subject} on {name}"
        opening, left_over = verdict.within_limit(self._verdict())
        lead = self._main_table() if self._shows_searchers else self._top_table()
        first_screen = Section(title, [opening], [lead], self._figures("speedup"))
        remarks = Section("Notes", [*left_over, *self._notes()], in_terminal=True)
        sections, moved = split_by_room(first_screen, [remarks, *self._sections()])
        ranked = self._rows[self._rows["rank"].notna() & (not self._ranking.withheld)]
        study = next_step.study_arguments(metadata)
        return Document(
            title=title,
            key=label_key(name, [metadata.model_dump_json(), repr(self._options)]),
            verdict=opening,
            table=lead,
            plot=self._plots.get("speedup"),
            sections=sections,
            appendix=[*moved, *self._appendix()],
            methods=list(self._methods()),
            command=rerun.command(metadata, self._options, metadata.table_arguments),
            bibliography=self._bibliography(),
            suggestion=next_step.suggestion(ranked, metadata, self._terms, study),
        )

    @cached_property
    def _rows(self) -> pd.DataFrame:
        """The summary by searcher, in the order to show."""
        rows = verdict.in_order(self._analysis.summary.set_index("searcher"))
        # One fixed order has no intervals, however often it was run.
        fixed = self._status.index[self._status["fixed_order"]]
        rows.loc[fixed, rows.filter(regex="_(low|high)$").columns] = float("nan")
        return rows

    @cached_property
    def _effort(self) -> str:
        """The seeds and the budget, in words."""
        seeds = self._rows["seeds"] + self._status["crashed"]
        grids = [record.name for record in self._metadata.searchers if record.entry.fixed_order]
        if len(grids) < len(seeds):
            seeds = seeds.drop(grids, errors="ignore")
        budget = methods.budget_in_words(self._results, self._terms)
        return f"{methods.seeds_in_words(seeds, self._terms)} of {budget}"

    @cached_property
    def _plots(self) -> dict[str, Plot]:
        drawn = plots(self._analysis.curves, self._terms)
        # Beside exact searchers the labels say it, and the ranks are the estimated ones' alone.
        marked = ["rank-by-time"] if self._is_mixed else list(drawn) if self._model else []
        return {name: as_estimate(plot) if name in marked else plot for name, plot in drawn.items()}

    @cached_property
    def _has_tests(self) -> bool:
        return bool(self._rows["p_value"].notna().any())

    def _figures(self, *names: str) -> list[Plot]:
        return [self._plots[name] for name in names if name in self._plots]

    def _verdict(self) -> list[str]:
        compared, terms = self._analysis.compared, self._terms
        limits = verdict.disclosures(self._metadata, terms)
        if self._model:
            if self._landscape.epochs_disagree:
                limits.append(verdict.on_epochs(self._metadata))
            first, *others = verdict.sentences(compared, self._ranking, terms, limits)
            return [f"{modelling.quality(self._model, self._is_mixed)} {first}", *others]
        limits += bibliography.caveats(self._metadata)
        limits += verdict.on_reversals(
            self._analysis.reversals, self._horizon, self._metadata, terms
        )
        if self._landscape.epochs_disagree:
            limits.append(verdict.on_epochs(self._metadata))
        limits += verdict.on_unspent(self._status, terms)
        return verdict.sentences(compared, self._ranking, terms, limits)

    def _main_table(self) -> Tabular:
        rows, terms, compared = self._rows, self._terms, self._analysis.compared
        footnotes = [list(notes.at_row(compared, self._status, name)) for name in rows.index]
        for row_notes, horizon in zip(footnotes, rows["horizon"], strict=True):
            if horizon < 0.95 * self._horizon:
                row_notes.append(f"Over the first {terms.amount(horizon)} only, half of the table.")
        if self._model:
            caption = captions.of_estimate(rows, self._metadata, terms, self._effort, self._horizon)
            table = searcher_tables.main if self._is_mixed else searcher_tables.estimated
            return table(rows, terms, caption, footnotes)
        caption = captions.of_table(rows, self._table, terms, self._effort, self._horizon)
        caption += bibliography.caveats(self._metadata)
        return searcher_tables.main(rows, terms, caption, footnotes)

    def _top_table(self) -> Tabular:
        return grid.top(self._table, self._landscape, self._terms)

    def _notes(self) -> Iterator[str]:
        if self._ranking.withheld:
            yield from bibliography.caveats(self._metadata)
        yield from notes.on_table(self._results, self._landscape, self._terms)
        if self._shows_searchers:
            yield from notes.on_searchers(self._results, self._status, self._terms)

    def _sections(self) -> Iterator[Section]:
        terms = self._terms
        if advice := self._analysis.advice:
            paragraphs = list(modelling.where_next(self._table, advice, terms))
            tables = [grid.importance(advice)]
            yield Section("Where to search next", paragraphs, tables, in_terminal=True)
        if self._model:
            yield Section("The best recorded rows", tables=[self._top_table()])
        if terms.trade_off:
            front = grid.front(self._table, self._analysis.front, self._landscape, terms)
            figures = self._figures("pareto-front")
            yield Section("The trade-off", tables=[front], plots=figures, in_terminal=True)
        if self._is_judged:
            totals = searcher_tables.whole_searches(self._rows, terms)
            # Searches that end at the horizon add little to the main table.
            budget = self._metadata.budget
            longer = (budget.seconds or budget.trials) > 1.001 * self._horizon
            yield Section("Totals", tables=[totals], in_terminal=longer)
        if tuning := self._analysis.tuning:
            paragraphs, tables = list(by.paragraphs(tuning, terms)), [grid.by_value(tuning, terms)]
            figures = self._figures("by-trials")
            yield Section(f"By {tuning.parameter}", paragraphs, tables, figures, in_terminal=True)
        if self._is_judged:
            tolerance = self._options.tolerance
            rule = "the top 5%" if tolerance is None else f"within {tolerance:g} of the best"
            good = f"{rule}, {self._landscape.good:,} in all"
            gains = searcher_tables.at_horizon(self._rows, terms, good)
            figures = self._figures("speedup-by-budget", "rank-by-time")
            yield Section("Up to the horizon", tables=[gains], plots=figures)

    def _appendix(self) -> Iterator[Section]:
        table, landscape, terms = self._table, self._landscape, self._terms
        if tuning := self._analysis.tuning:
            yield Section("Tuning", tables=grid.by_details(tuning, landscape.varying))
        pairs = searcher_tables.pairs(self._ranking.pairs, terms)
        if self._model:
            mark = [] if self._is_mixed else ["Estimated."]
            pairs = [replace(t, caption_parts=[*mark, *t.caption_parts]) for t in pairs]
            figures = self._figures("speedup-by-budget", "rank-by-time")
            figures += self._figures("parameter-effects", "learning-curves")
            yield Section("Pairs and curves", tables=pairs, plots=figures)
            return
        on_table = [*grid.variance(table, landscape, terms), *grid.failed(table, landscape, terms)]
        if self._shows_searchers:
            yield Section("Searchers in detail", tables=self._details(pairs))
            curves = self._figures("best-by-time", "best-by-iteration", "time-by-iteration")
            yield Section("Curves", plots=curves)
            on_table.insert(0, self._top_table())
        figures = self._figures("learning-curves", "parameter-effects")
        yield Section("The table", tables=on_table, plots=figures)

    def _details(self, pairs: list[Tabular]) -> list[Tabular]:
        rows, terms = self._rows, self._terms
        stopping = [record.name for record in self._metadata.searchers if record.stops_early]
        return [
            *searcher_tables.tests(rows, terms),
            *pairs,
            searcher_tables.reaching(rows, terms),
            searcher_tables.costs(rows, terms),
            *searcher_tables.pruning(rows[rows.index.isin(stopping)], terms),
            searcher_tables.usual_picks(rows, terms, self._landscape.varying),
        ]

    def _methods(self) -> Iterator[Sentence]:
        if self._shows_searchers:
            yield from methods.on_replay(self._metadata, self._terms, self._aim(), self._effort)
        yield from methods.on_table(self._results)
        if self._metadata.exact:
            yield Sentence(modelling.ON_EXACT)
        if self._model:
            yield from modelling.method(self._model, self._results.timed, self._is_mixed)
        if self._model or not self._ranking.withheld:
            yield methods.on_speedup(self._terms.amount(self._horizon), self._terms)
            yield methods.on_matching()
        if self._has_tests and (self._is_mixed or not self._model):
            yield from methods.on_tests(self._ranking.pairs, self._terms)

    def _aim(self) -> str:
        aim = f"{self._table.name}, to {self._table.direction} {self._terms.score}"
        if self._model and not self._is_mixed:
            return f"a model of {aim}"
        if self._table.epochs:
            return f"{aim} at each run's {self._results.rules.epoch} epoch"
        return aim

    def _bibliography(self) -> str:
        entries = [*bibliography.references(self._metadata), *bibliography.sources(self._metadata)]
        if self._has_tests or self._model:
            entries.append(bibliography.HOLM)
        return "\n".join([*entries, ""])
