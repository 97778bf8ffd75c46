"""What a report on a sampled table holds. An estimate is called one wherever it appears."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
lazy from matplotlib.axes import Axes

from hpsearch.analysis.estimates import Advice
from hpsearch.analysis.landscape import Landscape
from hpsearch.analysis.ranking import Ranking
from hpsearch.analysis.tuning import Tuning
from hpsearch.options import ReportOptions
from hpsearch.replay.results import ModelRecord, Results
from hpsearch.report.compose import by_sections, effort_in_words, fit, label_key, shown_rows
from hpsearch.report.document import Document, Plot, Section, Sentence, Tabular
from hpsearch.report.tables import landscape as grid_tables
from hpsearch.report.tables import searchers as searcher_tables
from hpsearch.report.text import methods, notes, verdict
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import MISSING, listed, percent, rough


def compose_estimate(
    results: Results,
    options: ReportOptions,
    landscape: Landscape,
    ranking: Ranking,
    summary: pd.DataFrame,
    status: pd.DataFrame,
    tuning: Tuning | None,
    plots: dict[str, Plot],
    advice: Advice,
) -> Document:
    metadata, table, modelled = results.metadata, results.table, results.as_modelled()
    terms, model = Terms.of(modelled, options), metadata.model
    terms = replace(terms, test=Terms.of(results, options).test)
    assert model
    rows = shown_rows(summary, status)
    effort = effort_in_words(modelled, rows, status, terms)

    quality = (
        f"Estimated from a model of {model.rows:,} random rows (cross-validated R² {model.r2:.2f})."
    )
    first, *others = verdict.sentences(modelled, ranking, terms, [])
    opening, remarks = verdict.within_limit([f"{quality} {first}", *others])
    remarks += notes.on_table(results, landscape, terms)
    remarks += notes.on_searchers(results, status, terms)

    headings = {"speedup": "Estimated speed-up", "iterations": "Iterations"}
    shown = searcher_tables.columns(rows, terms, **headings, wall_seconds="Estimated wall time")
    marks = [list(notes.at_row(modelled, status, name)) for name in rows.index]
    labels, footnotes = searcher_tables.with_footnotes([terms.labels[n] for n in rows.index], marks)
    caption = (
        f"Estimates for searchers on a model of {table.name} ({model.rows:,} random rows), "
        f"with {effort}. The speed-up is how many times faster a shuffled grid would have to train "
        f"to do as well over the first {terms.time(ranking.horizon)}, the horizon. "
        + "Bold is faster than that grid by a test with Holm's correction, and in every refit. "
        * bool((rows["different"] & (rows["speedup"] > 1)).any())
        + "Brackets are 95% intervals: for the speed-up over seeds, refits and the model's error."
    )
    lead = Tabular("summary", "", caption, shown | {"Searcher": labels}, footnotes=footnotes)

    title = f"Estimated hyperparameter searches on {table.name}"
    plots = {name: _estimated(plot) for name, plot in plots.items()}
    by_front, by_appendix = by_sections(tuning, landscape, terms, plots)
    sections = [
        Section("Notes", remarks, in_terminal=True),
        Section(
            "Where to search next",
            list(_next(results, advice, terms)),
            [_parameters(advice)],
            [],
            True,
        ),
        Section("The best recorded rows", [], [grid_tables.top(table, landscape, terms)]),
        *by_front,
    ]
    lead_plot = plots.pop("speedup", None)
    front, moved = fit(
        Section(title, [opening], [lead], [lead_plot] if lead_plot else []), sections
    )
    pairs = [
        replace(each, caption=f"Estimated. {each.caption}")
        for each in searcher_tables.pairs(ranking.pairs, terms)
    ]
    figures = [plot for name, plot in plots.items() if name != "by-trials"]
    aim = f"a model of {table.name}, to {table.direction} {terms.score}"
    return Document(
        title,
        label_key(table.name, [metadata.model_dump_json(), repr(options)]),
        opening,
        lead,
        lead_plot,
        front,
        [*moved, *by_appendix, Section("Pairs and curves", [], pairs, figures)],
        [
            *methods.on_replay(metadata, terms, aim, effort),
            *methods.on_table(results),
            *_method(model, results.timed),
            methods.on_speedup(terms.time(ranking.horizon)),
        ],
        methods.command(metadata, options, metadata.table_arguments),
        "\n".join([*methods.references(metadata), methods.HOLM, ""]),
    )


def _estimated(plot: Plot) -> Plot:
    """A figure's file goes into a paper without its caption, so an axis says it too."""
    if plot.name not in ("speedup", "rank-by-time"):
        return plot

    def draw(axes: Axes) -> None:
        plot.draw(axes)
        label = (axes.xaxis if plot.name == "speedup" else axes.yaxis).label
        label.set_text(f"estimated {label.get_text()}")

    return replace(plot, caption=f"Estimated. {plot.caption}", draw=draw)


def _next(results: Results, advice: Advice, terms: Terms) -> Iterator[str]:
    for end, rows in advice.parameters[advice.parameters["end"] != ""].groupby("end"):
        yield (
            f"The model does best at the {end} {listed(rows['parameter'], 5)} that was drawn, so "
            "that range may be cut too short."
        )
    yield (
        f"Another {results.table.configurations:,} random trials have at most an even chance of "
        f"beating the best row, and an estimated mean gain of {rough(advice.gain, 2)} in "
        f"{terms.score}."
    )


def _parameters(advice: Advice) -> Tabular:
    rows = advice.parameters
    good = [
        " to ".join(dict.fromkeys(f"{end:.3g}" if end % 1 else f"{end:.0f}" for end in (low, high)))
        if pd.notna(low)
        else str(values or MISSING)
        for low, high, values in rows[["low", "high", "values"]].to_numpy()
    ]
    shown = {"Parameter": list(rows["parameter"]), "Good values": good}
    shown["Estimated importance"] = [percent(share) for share in rows["importance"]]
    caption = (
        "Four in five of the best tenth of the rows have these values. Importance is the share of "
        "the model's variance that involves the parameter, so the shares can add up to over 100%."
    )
    return Tabular("parameters", "Which parameters matter", caption, shown, text_columns=2)


def _method(model: ModelRecord, timed: bool) -> Iterator[Sentence]:
    yield Sentence(
        "All figures on searchers are estimates. A Gaussian process on the normal quantiles of "
        f"{model.rows:,} recorded scores, with failed runs below all others, answered each proposal"
        + ", and another on the logarithm of the times gave its cost"
        * timed
        + f". Its kernel was refitted {model.refits} times, each without a part of the rows, "
        f"which it then predicted with an R² of {model.r2:.2f}. Seeds took the refits in turn, "
        "each as a posterior draw with fixed noise, and ranks were taken in a large random draw."
    )
    yield Sentence(
        "Intervals of the log speed-up are normal, at 95%, and cover seeds, refits and a margin "
        "for the model's error. A difference is claimed only at the 5% level with Holm's "
        "correction, and where all refits agree.",
        methods.keys([methods.HOLM]),
    )
