"""What a reader must know beside the verdict: at a searcher's row, or for the whole table."""

import math
from collections.abc import Iterator

import pandas as pd

from hpsearch.analysis.landscape import Landscape
from hpsearch.report.text.table_facts import oddities
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import assignments, counted, listed, number, percent
from hpsearch.results.results import Results

_SOME, _MANY = 0.02, 0.25


def at_row(results: Results, status: pd.DataFrame, name: str) -> Iterator[str]:
    row = status.loc[name].to_dict()
    if row["crashed"]:
        errors = [each for each in results.metadata.errors if each.searcher == name]
        seeds = row["crashed"] + (results.searches["searcher"] == name).sum()
        yield (
            f"Raised {listed(dict.fromkeys(each.error for each in errors))} in {row['crashed']:,} "
            f"of {seeds:,} seeds, first with seed {errors[0].seed}. Not ranked; its figures are "
            "of the others alone."
        )
    elif row["fixed_order"]:
        yield "The same trials with every seed, or nearly: one lucky or unlucky order, not ranked."
    if row["ended_early"] >= _MANY:
        yield f"{percent(row['ended_early'])} of its searches ended well before the horizon" + (
            _mend(results, row["ended_by"])
        )
    elif row["unspent"] >= _SOME:
        yield f"It left {percent(row['unspent'])} of the time unspent" + _mend(
            results, row["unspent_by"]
        )
    if row["unguided"] >= _MANY:
        yield f"{percent(row['unguided'])} of its searches never got past their random start-up."


def _mend(results: Results, reason: str) -> str:
    if reason == "trials":
        whole = f"{math.ceil(results.horizon)}{'s' if results.timed else 'runs'}"
        fraction = f"{results.horizon:.6f}".rstrip("0") + "s"
        budget = fraction if results.timed and results.horizon < 100 else whole
        return f", out of trials; --budget {budget} lets them use it."
    if reason == "cap":
        return ", at the cap on free repeats; --repeats charged lifts it."
    return ", with nothing left to propose."


def on_table(results: Results, landscape: Landscape, terms: Terms) -> Iterator[str]:
    table = results.table
    best = f"The best configuration is {assignments(table.best_params, landscape.varying)}, with "
    best += f"{terms.score} {number(table.best_score)}"
    if table.best_test_score is not None:
        best += f" and {terms.test} {number(table.best_test_score)}"
    best += f"; {table.tied_for_best - 1:,} more tie with it." if table.tied_for_best > 1 else "."
    if landscape.within_error:
        best += (
            f" The validation set's sampling error is \N{PLUS-MINUS SIGN}"
            f"{landscape.sampling_error:.2g}, and {counted(landscape.within_error, 'other')} "
            f"{'lies' if landscape.within_error == 1 else 'lie'} within it."
        )
    yield best
    yield from oddities(table)


def on_searchers(results: Results, status: pd.DataFrame, terms: Terms) -> Iterator[str]:
    table, records = results.table, results.metadata.searchers
    yield from results.metadata.refused.values()
    if lost := [each.name for each in records if each.name not in status.index]:
        yield f"{terms.names(lost)} raised an error with every seed."
    if table.failed:
        told = "the table's worst score"
        if results.rules.failures == "native":
            deaf = [each.name for each in records if not each.entry.hears_failures]
            but = f" ({terms.names(deaf)} cannot be told that, and got {told})" if deaf else ""
            told = f"that they failed{but}"
        yield (
            f"{table.failed:,} of {counted(table.runs, 'run')} failed, and searchers were told "
            f"{told}. --failures changes that, and can move results a good deal."
        )
    shown = [each for each in records if each.name in status.index]
    for clause, _ in terms.each_of({each.name: each.entry.caveat for each in shown}):
        yield f"{clause}."
    swapping = {each.name: each.entry.on_swaps for each in shown if status["swaps"][each.name]}
    for clause, names in terms.each_of(swapping):
        yield f"{clause}: {_range(status['swaps'][names])} of its trials."
    if len(shares := status["neighbours"][status["neighbours"] > 0]):
        yield (
            "A proposal that the table lacks is answered by the nearest recorded configuration: "
            f"{_range(shares)} of the trials of {terms.names(shares.index)}."
        )
    if (without := status["without_pick"] > 0).any():
        yield (
            f"Some searches of {terms.names(status.index[without])} completed no run. Mean scores "
            "cover only the others."
        )
    if len(untested := status.index[status["untested"]]):
        yield (
            f"Some picks have no recorded {terms.test} at the epoch that scores them. A mean of "
            f"the rest would be biased, so there is none for {terms.names(untested)}."
        )


def _range(shares: pd.Series[float]) -> str:
    return " to ".join(dict.fromkeys(map(percent, (shares.min(), shares.max()))))
