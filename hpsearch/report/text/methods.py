"""How the results were made: a paragraph for a write-up, the command, and whom to cite."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pandas as pd

from hpsearch.options import ReportOptions
from hpsearch.readers.public import citations
from hpsearch.report.document import Sentence
from hpsearch.report.text.table_facts import provenance
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import counted, listed, value_list
from hpsearch.results.costs import default_runs
from hpsearch.results.metadata import Metadata
from hpsearch.results.results import Results
from hpsearch.searchers.registry import LIBRARIES

HOLM = """@article{holm1979,
  author = {Holm, Sture}, title = {A Simple Sequentially Rejective Multiple Test Procedure},
  journal = {Scandinavian Journal of Statistics},
  volume = {6}, number = {2}, pages = {65--70}, year = {1979}}"""
_ENCODINGS = {
    "auto": "numbers with more than five values as an integer range, and all else as categories",
    "ordered": "all as integer ranges",
    "categorical": "all as categories",
}


def keys(entries: Iterable[str]) -> list[str]:
    return re.findall(r"^@\w+\{([^,]+),", "\n".join(entries), re.MULTILINE)


def references(metadata: Metadata) -> list[str]:
    """Of the libraries that ran. A plug-in, such as a user's own sampler, may use any of them."""
    used = [library for each in metadata.searchers for library in each.entry.libraries]
    if not all(each.kind for each in metadata.searchers):
        used += [LIBRARIES[name] for name in metadata.versions if name in LIBRARIES]
    entries = [each.bibtex for each in used] + [each.entry.method for each in metadata.searchers]
    return list(dict.fromkeys(filter(None, entries)))


def sources(metadata: Metadata) -> list[str]:
    """Of a public table's authors."""
    return citations(metadata.table_arguments[0]) if metadata.table_arguments else []


def budget_in_words(results: Results, terms: Terms) -> str:
    budget, workers = results.metadata.budget, results.rules.workers
    limit = terms.time(budget.seconds) if budget.seconds else counted(budget.trials, "trial")
    return limit + f" on {workers:,} workers" * (workers > 1)


def seeds_in_words(seeds: pd.Series[int], terms: Terms) -> str:
    """`seeds` is by searcher."""
    usual = seeds.mode().max()
    others = [
        f"{count:,} for {terms.names(seeds.index[seeds == count])}"
        for count in seeds.unique()
        if count != usual
    ]
    return counted(usual, "seed") + (f" ({'; '.join(others)})" if others else "")


def on_table(results: Results) -> Iterator[Sentence]:
    table = results.table
    values = "; ".join(
        f"{name}: {value_list(values)}"
        + (f", only where {table.conditions[name]}" if name in table.conditions else "")
        for name, values in table.parameters.items()
    )
    size = counted(table.configurations, "trained configuration")
    yield Sentence(
        f"The table {table.name} has {size} ({values}).", keys(sources(results.metadata))
    )
    made = provenance(table) or ["It does not record the hardware that it was trained on."]
    yield from map(Sentence, made)


def on_replay(metadata: Metadata, terms: Terms, against: str, seeds: str) -> Iterator[Sentence]:
    """`against` names the tables and the aim, and `seeds` the seeds and the budget."""
    rules, records = metadata.rules, metadata.searchers
    searchers = [
        terms.labels[each.name]
        + f" ({each.typed})" * (each.typed not in (None, terms.labels[each.name]))
        for each in records
    ]
    yield Sentence(
        f"We replayed {listed(searchers)} against {against}.", keys(references(metadata))
    )
    in_full = [each.name for each in records if each.entry.fixed_order and rules.budget is None]
    failed = "the table's worst score"
    if rules.failures == "native":
        failed = f"a failure where it has such a state, and otherwise as {failed}"
    texts = [
        f"Each ran with {seeds}" + f"; {terms.names(in_full)} ran in full" * bool(in_full) + ".",
        "A trial cost its run's recorded time, or without times one training."
        if terms.unit == "trainings"
        else "A trial cost its run's recorded time.",
        "A repeated configuration used a trial and "
        + ("cost nothing again." if rules.repeats == "free" else "was charged again."),
        f"A failed run was charged, never picked, and told to the searcher as {failed}.",
    ]
    texts += _on_stopping(metadata, terms)
    if not all(each.entry.baseline for each in records):
        texts.append(
            "Libraries ran at their defaults except as stated, on indices into each parameter's "
            f"sorted values: {_ENCODINGS[rules.encoding]}."
        )
    departures = terms.each_of({each.name: each.entry.departure for each in records})
    texts += [f"{clause}." for clause, _ in departures]
    texts.append(
        f"The searchers' own time is in {'CPU' if metadata.cpu_clock else 'wall-clock'} seconds on "
        f"one thread of {metadata.processor}, with "
        f"{listed(f'{name} {version}' for name, version in metadata.versions.items())}."
    )
    if quicker := [terms.labels[each.name] for each in records if each.accelerated]:
        texts.append(
            f"For {listed(quicker)}, hpsearch runs the library faster than its stock entry point, "
            "with the same trials; the option stock=true gives the library's own time."
        )
    yield from map(Sentence, texts)


def _on_stopping(metadata: Metadata, terms: Terms) -> Iterator[str]:
    records = metadata.searchers
    if pruning := [terms.labels[each.name] for each in records if each.prunes]:
        yield (
            f"{listed(pruning)} heard each epoch's score and could prune the trial, which then "
            "paid only for the epochs that it ran."
        )
    if choosing := [terms.labels[each.name] for each in records if each.chooses_epochs]:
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
    yield Sentence(
        "Each searcher's areas were compared with a shuffled grid's expected area by a one-sample "
        "t-test" + f", and pairs of searchers by {' and '.join(used)}" * bool(used) + ", at the "
        "5% level with Holm's correction within each family.",
        keys([HOLM]),
    )
    yield Sentence(
        "Intervals are 95% and cover the searchers' seeds, given the table: Student's for means "
        "and areas, Wilson's for shares, and a percentile bootstrap for expected times and trials."
    )


def with_same_budget(metadata: Metadata) -> Metadata:
    """Names the budget where its searchers, as a report on some of them, would now get another."""
    budget, rules = metadata.budget, metadata.rules
    if rules.budget or bool(budget.seconds) == any(r.stops_early for r in metadata.searchers):
        return metadata
    runs = default_runs(metadata.table.configurations) / rules.workers
    given = f"{runs:.12g}runs" if budget.seconds else budget.trials
    return metadata.model_copy(update={"rules": replace(rules, budget=given)})


def command(metadata: Metadata, options: ReportOptions, tables: list[str]) -> str | None:
    """`tables` are their names and the flags that read them. None for what was a Python object."""
    typed = {each.name: each.typed for each in metadata.searchers}
    if not tables or not all(typed.values()):
        return None
    labels = {str(typed[n]): text for n, text in (options.labels or {}).items() if n in typed}
    first = f"./{tables[0]}" if tables[0].startswith("-") else tables[0]
    words = [first, *tables[1:], f"--searchers={','.join(map(str, typed.values()))}"]
    words += [*metadata.rules.arguments(), *replace(options, labels=labels).arguments()]
    return shlex.join(["hpsearch", "compare", *words])
