"""How the results were made, as a paragraph for a write-up."""

from collections.abc import Iterator

import pandas as pd

from hpsearch.analysis.horizon import TARGET_CHANCE
from hpsearch.report.document import Sentence
from hpsearch.report.text import aiming_words
from hpsearch.report.text.bibliography import HOLM, caveats, keys, references, sources
from hpsearch.report.text.captions import speedup_meaning
from hpsearch.report.text.table_facts import provenance, value_list
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import counted, in_prose, listed
from hpsearch.results.metadata import Metadata
from hpsearch.results.results import Results

_ENCODINGS = {
    "auto": "numbers as an integer range, and all else as categories",
    "ordered": "all as integer ranges",
    "categorical": "all as categories",
}
_EARLIER_ENCODINGS = _ENCODINGS | {
    "auto": "numbers with more than five values as an integer range, and all else as categories"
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
    yield from map(Sentence, [*made, *caveats(results.metadata)])


def on_replay(metadata: Metadata, terms: Terms, against: str, effort: str) -> Iterator[Sentence]:
    """Describe the replay `against` the tables and their aim. `effort` is its seeds and budget."""
    searchers = []
    for record in metadata.searchers:
        label = terms.labels[record.name]
        says_it = record.typed in (None, label, label.rpartition(" (")[0])
        searchers.append(label if says_it else f"{label} ({record.typed})")
    text = f"We replayed {listed(searchers)} against {against}."
    yield Sentence(text, keys(references(metadata)))
    yield from map(Sentence, _on_rules(metadata, terms, effort))
    yield from map(Sentence, aiming_words.in_methods(metadata, terms))
    yield from map(Sentence, _on_stopping(metadata, terms))
    yield from map(Sentence, _on_libraries(metadata, terms))


def _on_rules(metadata: Metadata, terms: Terms, effort: str) -> Iterator[str]:
    rules = metadata.rules
    grids = [record.name for record in metadata.searchers if record.entry.fixed_order]
    in_full = f"; {terms.names(grids)} ran in full" if grids and rules.budget is None else ""
    yield f"Each ran with {effort}{in_full}."
    first_seed = rules.first_seed + metadata.seed_offset
    if first_seed and not terms.in_shares:
        yield f"The seeds were counted from {first_seed}."
    untimed = ", or without times one training" if terms.unit == "trainings" else ""
    yield f"A trial cost its run's recorded time{untimed}."
    repeated = "cost nothing again" if rules.repeats == "free" else "was charged again"
    yield f"A repeated configuration used a trial and {repeated}."
    if terms.by_trials:
        yield (
            "Trials were counted in the order proposed, and a part of a run as its share of the "
            "epochs."
        )
    elif rules.repeats == "free" and metadata.budget.runs and metadata.budget.free_repeats:
        cap = metadata.budget.free_repeats / metadata.budget.runs
        yield (
            f"A search also ended after {metadata.budget.most_free_repeats} free repeats in a row, "
            f"or {cap:g} in all for each average run of its budget."
        )
    failed = "the table's worst score"
    if rules.failures == "native":
        failed = f"a failure where it has such a state, and otherwise as {failed}"
    yield f"A failed run was charged, never picked, and told to the searcher as {failed}."


def _on_libraries(metadata: Metadata, terms: Terms) -> Iterator[str]:
    records = metadata.searchers
    if not all(record.entry.baseline for record in records):
        encodings = _EARLIER_ENCODINGS if metadata.earlier_rules else _ENCODINGS
        yield (
            "Libraries ran at their defaults except as stated, on indices into each parameter's "
            f"values: {encodings[metadata.rules.encoding]}."
        )
        if not metadata.earlier_rules:
            yield "Where a searcher uses the order of text or None, each seed drew a new one."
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


def on_speedup(horizon: str, terms: Terms) -> Sentence:
    relative = f" We give its ratio to that of {terms.reference}." if terms.rival else ""
    return Sentence(
        f"A search's area is the mean, up to the horizon ({horizon}), of the logarithm of its "
        f"pick's rank in the table. The speed-up is {speedup_meaning(terms)} to reach the same "
        f"mean area.{relative}"
    )


def on_matching() -> Sentence:
    return Sentence(
        "The target is the best rank that a shuffled grid holds at the horizon with a chance of "
        f"{TARGET_CHANCE:.0%}. Expected iterations and wall time are all that the searches spent "
        "until they reached it or the horizon, over the number that reached it; the time includes "
        "the searcher's own, spread evenly over its trials."
    )


def on_tests(pairs: pd.DataFrame, terms: Terms) -> Iterator[Sentence]:
    tests = []
    if not terms.rival:
        tests.append(
            "Each searcher's areas were compared with a shuffled grid's expected area by a t-test "
            "and by a normal test with that grid's own variance, of which the larger p-value counts"
        )
    kinds = {True: "a paired t-test where seeds are the same", False: "Welch's where they are not"}
    if used := [kinds[paired] for paired in kinds if (pairs["paired"] == paired).any()]:
        tests.append(
            f"Pairs of searchers were compared by {' and '.join(used)}, with a p-value no lower "
            "than a permutation test's can be"
        )
    yield from (Sentence(f"{test}.") for test in tests)
    yield Sentence(
        "Tests are at the 5% level, with Holm's correction within each family.", keys([HOLM])
    )
    yield Sentence(
        "Intervals are 95% and cover the searchers' seeds, given the table: those of the tests for "
        "speed-ups and gains, Student's for means, Wilson's for shares, and a percentile bootstrap "
        "for expected times and trials."
    )
