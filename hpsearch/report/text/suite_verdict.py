"""The words of a report across tables."""

import math
from collections.abc import Iterator

import pandas as pd

from hpsearch.analysis.standings import FEWEST_TABLES, Standings
from hpsearch.report.document import Sentence
from hpsearch.report.text import aiming_words, methods
from hpsearch.report.text.bibliography import DEMSAR, HOLM, keys
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.verdict import (
    contenders,
    on_epochs,
    on_reversals,
    on_unspent,
    standings_in_words,
)
from hpsearch.report.text.wording import counted, estimate, factor, listed, p_in_prose
from hpsearch.results.metadata import Metadata


def sentences(
    rows: pd.DataFrame, standings: Standings, metadata: Metadata, terms: Terms
) -> Iterator[str]:
    rows = contenders(rows[rows[["p_value", "mean_rank"]].notna().any(axis=1)], metadata, terms)
    opening = f"Over {counted(standings.tables, 'table')}{terms.scope}"
    if rows.empty:
        yield f"There is no searcher to rank against {terms.reference} on these tables."
    elif standings.tables < FEWEST_TABLES:
        leader = rows.iloc[0]
        yield (
            f"{opening}, {terms.names(rows.index[:1])} is on average "
            f"{factor(estimate(leader, 'speedup'))} as fast as {terms.reference}, and clearly "
            f"faster on {leader['wins']} of them. With fewer than six tables, no general claim "
            "follows."
        )
    else:
        pairs = standings.pairs.rename(columns={"better": "sooner", "worse": "later"})
        first, *others = standings_in_words(rows, pairs.assign(seeds_to_settle=math.inf), terms)
        yield from (f"{opening}, {first}", *others)


def on_estimates(members: dict[str, Metadata]) -> list[str]:
    estimated = sum(member.has_estimates for member in members.values())
    if not estimated:
        return []
    exact = any(member.has_estimates and member.exact for member in members.values())
    but = ", except for the searchers that draw only recorded rows" if exact else ""
    return [f"On {counted(estimated, 'table')} the speed-ups are estimated from a model{but}."]


def limits(
    rows: pd.DataFrame, standings: Standings, metadata: Metadata, terms: Terms
) -> Iterator[str]:
    yield from on_reversals(standings.reversals, 1, metadata, terms)
    if standings.epochs_disagree:
        yield on_epochs(metadata, f" on {counted(standings.epochs_disagree, 'table')}")
    yield from on_unspent(rows, terms)


def at_row(name: str, members: dict[str, Metadata], standings: Standings) -> Iterator[str]:
    """Yield the footnotes of one searcher's row in the main table."""
    rows = standings.per_table[standings.per_table["searcher"] == name].set_index("table")
    crashed = [table for table in members if any(e.searcher == name for e in members[table].errors)]
    absent = [table for table in members if table not in rows.index and table not in crashed]
    if rows["estimated"].any():
        yield f"Estimated from a model on {counted(rows['estimated'].sum(), 'table')}."
    if crashed:
        yield f"Crashed on {listed(crashed, 3)}, and is compared on the rest."
    if absent:
        why = "Cannot run" if all(name in members[t].refused for t in absent) else "Not run"
        yield f"{why} on {listed(absent, 3)}, and is compared on the rest."
    fixed = rows.index[rows["speedup"].notna() & rows["rank"].isna()]
    if len(fixed):
        where = "" if rows["rank"].isna().all() else f" on {listed(fixed, 3)}"
        yield f"The same trials with every seed{where}: one lucky or unlucky order, not ranked."


def notes(
    members: dict[str, Metadata], merged: Metadata, standings: Standings, terms: Terms
) -> Iterator[str]:
    judged = set(standings.per_table.dropna(subset="speedup")["table"])
    if left_out := [name for name in members if name not in judged]:
        yield f"Left out, since their own pages give no verdict: {listed(left_out, 10)}."
    if standings.shared_seeds:
        yield (
            "Some tables were replayed with the same seeds, and so share their luck. Intervals and "
            "tests are widened for that; replayed as one suite, each gets seeds of its own."
        )
    yield from aiming_words.who_was_told(merged, terms)
    refused = {name: why for member in members.values() for name, why in member.refused.items()}
    yield from refused.values()
    caveats = {r.name: r.entry.caveat for member in members.values() for r in member.searchers}
    yield from (f"{clause}." for clause, _ in terms.clauses(caveats))


def friedman(standings: Standings) -> list[str]:
    if math.isnan(standings.friedman):
        return []
    verdict = "differ" if standings.friedman < 0.05 else "do not clearly differ"
    if standings.tables < FEWEST_TABLES:
        verdict = "allow no general claim"
    return [f"By Friedman's test, the ranks {verdict} ({p_in_prose(standings.friedman)})."]


def budget_in_words(members: list[Metadata]) -> str:
    rules = members[0].rules
    if rules.budget:
        given = str(rules.budget)
        limit = f"{given} trials" if given.isdigit() else f"a budget of {given}"
        return methods.on_workers(limit, rules.workers)
    defaults = []
    if any(member.budget.seconds for member in members):
        defaults.append("the training time of half the table, at most 100 average runs")
    if not all(member.budget.seconds for member in members):
        defaults.append("the table's size in trials, at most 100")
    return methods.on_workers(", or where no run is stopped early ".join(defaults), rules.workers)


def methods_paragraph(
    metadata: Metadata, tables: list[str], terms: Terms, effort: str, sources: list[str]
) -> Iterator[Sentence]:
    yield from methods.on_replay(metadata, terms, counted(len(tables), "table"), effort)
    yield Sentence(f"The tables are {listed(tables)}.", keys(sources))
    yield methods.on_speedup("the budget, and at most half of the table", terms)


def on_pooling(standings: Standings) -> Iterator[Sentence]:
    yield Sentence(
        "The table is the unit of evidence: we give geometric means, with Student's 95% interval "
        "and t-test on the tables' log speed-ups, whose variance is taken to be at least that from "
        "their seeds. Ranks were compared by Friedman's test and pairs by Wilcoxon's signed-rank "
        "test, at the 5% level with Holm's correction in each family.",
        keys([DEMSAR, HOLM]),
    )
    if standings.shared_seeds:
        yield Sentence(
            "Where tables had the same seeds, their errors were taken to be fully correlated. A "
            "pair then also had to pass such a t-test, and Friedman's test needed a pair that did."
        )
    else:
        yield Sentence("Each table had seeds of its own.")
