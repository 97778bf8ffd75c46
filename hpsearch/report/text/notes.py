"""What a reader must know beside the verdict: at a searcher's row, or for the whole table."""

from collections.abc import Iterator

import pandas as pd

from hpsearch.analysis.landscape import Landscape
from hpsearch.report.text.aiming_words import who_was_told
from hpsearch.report.text.bibliography import caveats
from hpsearch.report.text.table_facts import best_sentence, oddities
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import (
    amount_text,
    counted,
    from_to,
    in_prose,
    listed,
    number,
    percent,
)
from hpsearch.results.results import Results

_SOME, _MANY = 0.02, 0.25
_ENDS = {
    "trials": "out of trials",
    "cap": "at the cap on free repeats",
    "exhausted": "with nothing left to propose",
}


def at_row(results: Results, status: pd.DataFrame, name: str) -> Iterator[str]:
    """Yield the footnotes of one searcher's row in the main table."""
    row = status.loc[name].to_dict()
    if row["crashed"]:
        errors = [error for error in results.metadata.errors if error.searcher == name]
        kinds = listed(dict.fromkeys(error.error for error in errors))
        seeds = row["crashed"] + (results.searches["searcher"] == name).sum()
        yield (
            f"Raised {kinds} in {row['crashed']:,} of {seeds:,} seeds, first with seed "
            f"{errors[0].seed}. Not ranked; its figures are of the others alone."
        )
    elif row["fixed_order"]:
        yield "The same trials with every seed, or nearly: one lucky or unlucky order, not ranked."
    if row["ended_early"] >= _MANY:
        why = _ENDS[row["ended_by"]]
        yield f"{percent(row['ended_early'])} of its searches ended well before the horizon, {why}."
    elif row["unspent"] >= _SOME:
        why = _ENDS[row["unspent_by"]]
        yield f"It left {percent(row['unspent'])} of the budget unspent, {why}."
    if results.metadata.limits and row["empty_handed"]:
        yield (
            f"{percent(row['empty_handed'])} of its searches had no run within the limits by the "
            "horizon. Its score is that of the others."
        )
    if row["unguided"] >= _MANY:
        yield f"{percent(row['unguided'])} of its searches never got past their random start-up."


def on_table(results: Results, landscape: Landscape, terms: Terms) -> Iterator[str]:
    table, params = results.table, results.table.best_params
    values = {name: in_prose(params[name]) for name in landscape.varying if name in params}
    best = best_sentence(table, values, terms.score, terms.test, number)
    if terms.limits:
        limited = landscape.top.iloc[0]
        values_there = listed(
            f"{name} is {amount_text(limited[f'outcome_{name}'])}" for name in results.outcomes
        )
        means = ", as means over their runs" if table.runs > table.configurations else ""
        best = (
            f"{results.eligible.sum():,} of the {counted(table.configurations, 'configuration')} "
            f"have a score with {terms.limits}{means}. Among them, t{best[1:]} Its {values_there}."
        )
    if landscape.within_error:
        best += (
            f" The validation set's sampling error is \N{PLUS-MINUS SIGN}"
            f"{landscape.sampling_error:.2g}, and {counted(landscape.within_error, 'other')} "
            f"{'lies' if landscape.within_error == 1 else 'lie'} within it."
        )
    yield best
    # The verdict has these.
    yield from (note for note in oddities(table) if note not in caveats(results.metadata))


def on_searchers(results: Results, status: pd.DataFrame, terms: Terms) -> Iterator[str]:
    table, records = results.table, results.metadata.searchers
    yield from results.metadata.refused.values()
    yield from who_was_told(results.metadata, terms)
    if lost := [record.name for record in records if record.name not in status.index]:
        yield f"{terms.names(lost)} raised an error with every seed."
    if table.failed:
        told = "the table's worst score"
        if results.rules.failures == "native":
            deaf = [record.name for record in records if not record.entry.hears_failures]
            but = f" ({terms.names(deaf)} cannot be told that, and got {told})" if deaf else ""
            told = f"that they failed{but}"
        yield (
            f"{table.failed:,} of {counted(table.runs, 'run')} failed, and searchers were told "
            f"{told}. --failures changes that, and can move results a good deal."
        )
    shown = {record.name: record.entry for record in records if record.name in status.index}
    for clause, _ in terms.clauses({name: shown[name].caveat for name in shown}):
        yield f"{clause}."
    swapping = {name: shown[name].on_swaps for name in shown if status["swaps"][name]}
    for clause, names in terms.clauses(swapping):
        yield f"{clause}: {_range(status['swaps'][names])} of its trials."
    shares = status["neighbours"][status["neighbours"] > 0]
    if len(shares):
        yield (
            "A proposal that the table lacks is answered by the nearest recorded configuration: "
            f"{_range(shares)} of the trials of {terms.names(shares.index)}."
        )
    without_pick = status.index[status["without_pick"] > 0]
    if len(without_pick):
        within = f" with {terms.limits}" if terms.limits else ""
        yield (
            f"Some searches of {terms.names(without_pick)} completed no run{within}. Mean "
            "scores cover only the others."
        )
    untested = status.index[status["untested"]]
    if len(untested):
        yield (
            f"Some picks have no recorded {terms.test} at the epoch that scores them. A mean of "
            f"the rest would be biased, so there is none for {terms.names(untested)}."
        )


def _range(shares: pd.Series[float]) -> str:
    return from_to(percent(shares.min()), percent(shares.max()))
