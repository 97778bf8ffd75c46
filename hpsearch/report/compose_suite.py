"""What a report across tables holds, in order."""

from functools import partial

import numpy as np
import pandas as pd

from hpsearch.analysis.standings import Standings
from hpsearch.options import ReportOptions
from hpsearch.report.document import Document, Plot, Section
from hpsearch.report.figures import draw
from hpsearch.report.figures.plots import plots
from hpsearch.report.layout import label_key, split_by_room
from hpsearch.report.tables import across as tables
from hpsearch.report.text import captions, methods, suite_verdict, verdict
from hpsearch.report.text.terms import Terms, searcher_labels
from hpsearch.report.text.wording import counted
from hpsearch.results.metadata import Metadata


def compose_suite(
    members: dict[str, Metadata],
    links: dict[str, str],
    standings: Standings,
    options: ReportOptions,
) -> Document:
    records = {each.name: each for member in members.values() for each in member.searchers}
    # A searcher may choose epochs on some tables only.
    records |= {r.name: r for each in members.values() for r in each.searchers if r.stops_early}
    first = next(iter(members.values()))
    versions = {name: each for member in members.values() for name, each in member.versions.items()}
    merged = first.model_copy(update={"searchers": list(records.values()), "versions": versions})
    timed = all(member.table.time for member in members.values())
    terms = Terms(searcher_labels(records.values(), options), unit="s" if timed else "trainings")
    rows = standings.across.set_index("searcher")
    rows = rows.loc[
        sorted(
            rows.index, key=lambda n: (pd.isna(rows["p_value"][n]), -rows["speedup"].fillna(0)[n])
        )
    ]

    seeds = standings.per_table.groupby("searcher", sort=False)["seeds"].max()
    seeds = seeds[[not records[name].entry.fixed_order for name in seeds.index]]
    effort = suite_verdict.budget_in_words(list(members.values()))
    effort = f"{methods.seeds_in_words(seeds, terms)} of {effort}" if len(seeds) else effort
    marks = [list(suite_verdict.at_row(name, members, standings)) for name in rows.index]
    estimated = [name for name, each in members.items() if each.model]
    partly = [f"On {counted(len(estimated), 'table')} the speed-ups are estimated from a model."]
    partly *= bool(estimated)
    lead = tables.main(
        rows, terms, captions.of_suite(rows, standings.tables, effort, partly), marks
    )
    limits = [*partly, *suite_verdict.limits(rows, standings, merged, terms)]
    sentences = list(suite_verdict.sentences(rows, standings, merged, terms))
    opening, remarks = verdict.within_limit([sentences[0], *limits, *sentences[1:]])
    remarks += suite_verdict.notes(members, standings, terms)

    figures = plots(standings.curves, terms)
    speedups = standings.per_table.pivot(index="table", columns="searcher", values="speedup")
    speedups = speedups.loc[list(members), rows.index].rename(columns=terms.labels)
    marked = {name: f"{name} (estimated)" for name in estimated}
    speedups, links = speedups.rename(marked), {marked.get(n, n): links[n] for n in links}
    shades = (speedups.apply(np.log) / np.log(tables.DARKEST_SPEEDUP)).clip(-1, 1)
    heat = partial(draw.heat_map, speedups=speedups, shades=shades)
    heat_map = Plot("heat-map", "Speed-ups on each table.", heat, 0.9 + 0.17 * len(speedups))
    rank_plots = [figures["rank-by-budget"]] if "rank-by-budget" in figures else []
    if len(ranks := rows["mean_rank"].dropna()) > 1:
        diagram = partial(
            draw.critical_difference, ranks=ranks, groups=standings.groups, labels=terms.labels
        )
        caption = "Mean ranks. A bar joins searchers that do not clearly differ by Wilcoxon's test."
        height = 0.55 + 0.17 * len(ranks) + 0.1 * len(standings.groups)
        rank_plots.insert(0, Plot("critical-difference", caption, diagram, height))

    title = f"Hyperparameter searches on {counted(len(members), 'table')}"
    lead_plot = figures.get("speedup")
    sections = [
        *[Section("Notes", remarks, in_terminal=True)] * bool(remarks),
        Section("Each table", [], [tables.each_table(speedups, shades, links)]),
        *[Section("Ranks", suite_verdict.friedman(standings), [], rank_plots)] * bool(rank_plots),
    ]
    front, moved = split_by_room(
        Section(title, [opening], [lead], [lead_plot] if lead_plot else []), sections
    )
    details = Section(
        "Pairs and the heat map", [], tables.pairs(standings.pairs, terms), [heat_map]
    )
    sources = list(dict.fromkeys(e for each in members.values() for e in methods.sources(each)))
    return Document(
        title,
        label_key("suite", [*(each.model_dump_json() for each in members.values()), repr(options)]),
        opening,
        lead,
        lead_plot,
        front,
        [*moved, details],
        list(suite_verdict.methods_paragraph(merged, list(speedups.index), terms, effort, sources)),
        methods.command(merged, options, suite_verdict.arguments(list(members.values()))),
        "\n".join([*methods.references(merged), *sources, methods.HOLM, suite_verdict.DEMSAR, ""]),
    )
