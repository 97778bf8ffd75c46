"""How the results were made, as a paragraph for a write-up."""

from collections.abc import Iterator

import pandas as pd

from hpsearch.report.document import Sentence
from hpsearch.report.text.bibliography import HOLM, keys, references, sources
from hpsearch.report.text.table_facts import provenance, value_list
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import counted, in_prose, listed
from hpsearch.results.metadata import Metadata
from hpsearch.results.results import Results

_ENCODINGS = {
    "auto": "numbers with more than five values as an integer range, and all else as categories",
    "ordered": "all as integer ranges",
    "categorical": "all as categories",
}


def budget_in_words(results: Results, terms: Terms) -> str:
    budget = results.metadata.budget
    limit = terms.time(budget.seconds) if budget.seconds else counted(budget.trials, "trial")
    return on_workers(limit, results.rules.workers)


def on_workers(budget: str, workers: int) -> str:
    return f"{budget} on {workers:,} workers" if workers > 1 else budget


def seeds_in_words(seeds: pd.Series[int], terms: Terms) -> str:
    """Give the usual count in `seeds`, which is by searcher, and then the exceptions."""
    usual = seeds.mode().max()
    others = [
        f"{count:,} for {terms.names(seeds.index[seeds == count])}"
        for count in seeds.unique()
        if count != usual
    ]
    return counted(usual, "seed") + (f" ({'; '.join(others)})" if others else "")


def on_table(results: Results) -> Iterator[Sentence]:
    table = results.table
    parameters = []
    for name, values in table.parameters.items():
        condition = f", only where {table.conditions[name]}" if name in table.conditions else ""
        parameters.append(f"{name}: {value_list(values, in_prose)}{condition}")
    size = counted(table.configurations, "trained configuration")
    text = f"The table {table.name} has {size} ({'; '.join(parameters)})."
    yield Sentence(text, keys(sources(results.metadata)))
    made = provenance(table) or ["It does not record the hardware that it was trained on."]
    yield from map(Sentence, made)


def on_replay(metadata: Metadata, terms: Terms, against: str, effort: str) -> Iterator[Sentence]:
    """Describe the replay `against` the tables and their aim. `effort` is its seeds and budget."""
    searchers = []
    for record in metadata.searchers:
        label = terms.labels[record.name]
        searchers.append(label if record.typed in (None, label) else f"{label} ({record.typed})")
    text = f"We replayed {listed(searchers)} against {against}."
    yield Sentence(text, keys(references(metadata)))
    yield from map(Sentence, _on_rules(metadata, terms, effort))
    yield from map(Sentence, _on_stopping(metadata, terms))
    yield from map(Sentence, _on_libraries(metadata, terms))


def _on_rules(metadata: Metadata, terms: Terms, effort: str) -> Iterator[str]:
    rules = metadata.rules
    grids = [record.name for record in metadata.searchers if record.entry.fixed_order]
    in_full = f"; {terms.names(grids)} ran in full" if grids and rules.budget is None else ""
    yield f"Each ran with {effort}{in_full}."
    untimed = ", or without times one training" if terms.unit == "trainings" else ""
    yield f"A trial cost its run's recorded time{untimed}."
    repeated = "cost nothing again" if rules.repeats == "free" else "was charged again"
    yield f"A repeated configuration used a trial and {repeated}."
    failed = "the table's worst score"
    if rules.failures == "native":
        failed = f"a failure where it has such a state, and otherwise as {failed}"
    yield f"A failed run was charged, never picked, and told to the searcher as {failed}."


def _on_libraries(metadata: Metadata, terms: Terms) -> Iterator[str]:
    records = metadata.searchers
    if not all(record.entry.baseline for record in records):
        yield (
            "Libraries ran at their defaults except as stated, on indices into each parameter's "
            f"sorted values: {_ENCODINGS[metadata.rules.encoding]}."
        )
    for clause, _ in terms.clauses({record.name: record.entry.departure for record in records}):
        yield f"{clause}."
    versions = listed(f"{name} {version}" for name, version in metadata.versions.items())
    yield (
        f"The searchers' own time is in {'CPU' if metadata.cpu_clock else 'wall-clock'} seconds on "
        f"one thread of {metadata.processor}, with {versions}."
    )
    if quicker := [terms.labels[record.name] for record in records if record.accelerated]:
        yield (
            f"For {listed(quicker)}, hpsearch runs the library faster than its stock entry point, "
            "with the same trials; the option stock=true gives the library's own time."
        )


def _on_stopping(metadata: Metadata, terms: Terms) -> Iterator[str]:
    records = metadata.searchers
    if pruning := [terms.labels[record.name] for record in records if record.prunes]:
        yield (
            f"{listed(pruning)} heard each epoch's score and could prune the trial, which then "
            "paid only for the epochs that it ran."
        )
    if choosing := [terms.labels[record.name] for record in records if record.chooses_epochs]:
        yield (
            f"{listed(choosing)} chose the epoch to which each trial trained and heard its score. "
            "Going on with a run was a trial, and cost only the further epochs."
        )
    if (pruning or choosing) and metadata.unfinished_picks:
        yield (
            "Every epoch that was paid for could be picked from the end of its trial, with its own "
            "test score, also in a run that was cut short."
        )
    elif pruning or choosing:
        yield "A run that was cut short was never picked."


def on_speedup(horizon: str) -> Sentence:
    return Sentence(
        "A search's area is the mean, up to the horizon "
        f"({horizon}), of the logarithm of its pick's rank in the table. The speed-up is how many "
        "times faster a shuffled grid would have to train to reach the same mean area."
    )


def on_tests(pairs: pd.DataFrame) -> Iterator[Sentence]:
    kinds = {True: "a paired t-test where seeds are the same", False: "Welch's where they are not"}
    used = [kinds[paired] for paired in kinds if (pairs["paired"] == paired).any()]
    of_pairs = f", and pairs of searchers by {' and '.join(used)}" if used else ""
    yield Sentence(
        "Each searcher's areas were compared with a shuffled grid's expected area by a one-sample "
        f"t-test{of_pairs}, at the 5% level with Holm's correction within each family.",
        keys([HOLM]),
    )
    yield Sentence(
        "Intervals are 95% and cover the searchers' seeds, given the table: Student's for means "
        "and areas, Wilson's for shares, and a percentile bootstrap for expected times and trials."
    )
