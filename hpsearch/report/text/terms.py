"""What a report calls things: its searchers, its metrics and its unit of time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from hpsearch.aims import Limit, TradeOff, outcomes_named
from hpsearch.options import ReportOptions
from hpsearch.report.text.wording import listed, rough
from hpsearch.results.metadata import Metadata, SearcherRecord

_UNITS = ((86400, "days"), (3600, "h"), (60, "min"), (1, "s"))
_WORDS = {"val": "validation", "valid": "validation", "acc": "accuracy"}
_MOST_NAMED = 3


@dataclass(frozen=True)
class Terms:
    labels: dict[str, str]
    score: str = ""
    test: str = ""
    unit: str = "trainings"
    unit_size: float = 1
    """In seconds, where the table has times."""
    by_trials: bool = False
    rival: str | None = None
    """The searcher that the others are judged against, if that is not a shuffled grid."""
    in_shares: bool = False
    """Whether budgets are shares of each table's horizon, as in a suite."""
    limits: str = ""
    trade_off: TradeOff | None = None
    outcomes: Sequence[str] = ()

    @staticmethod
    def of(metadata: Metadata, options: ReportOptions, usual_time: float) -> Terms:
        table = metadata.table
        size, unit = (1, "trainings") if table.time is None else unit_of_time(usual_time)
        labels = searcher_labels(metadata.searchers, options)
        if metadata.exact:
            kinds = {name: "exact" if name in metadata.exact else "estimated" for name in labels}
            labels = {name: f"{label} ({kinds[name]})" for name, label in labels.items()}
        score, test = _in_words(table.score), _in_words(table.test or "")
        terms = Terms(labels, score, test, unit, size, not metadata.budget.seconds, options.rival)
        return terms.with_aims(metadata)

    def with_aims(self, metadata: Metadata) -> Terms:
        limits = listed(map(_limit_in_words, metadata.limits))
        outcomes = outcomes_named(metadata.limits, metadata.trade_off)
        return replace(self, limits=limits, trade_off=metadata.trade_off, outcomes=outcomes)

    @property
    def caps(self) -> str:
        """What the bounds on the trade-off's outcome are called."""
        return "floors" if self.trade_off and self.trade_off.maximize else "caps"

    @property
    def scope(self) -> str:
        """What the speed-ups are about, to follow a verdict's opening words."""
        scope = f", with {self.limits}" if self.limits else ""
        if self.trade_off:
            scope += f", across {self.caps} on {self.trade_off.name}"
        return scope

    @property
    def reference(self) -> str:
        return self.name(self.rival)

    @property
    def that_reference(self) -> str:
        """The reference, where it has just been named."""
        return self.reference if self.rival else "that grid"

    def name(self, searcher: str | None) -> str:
        return self.labels.get(searcher, searcher) if searcher else "a shuffled grid"

    def names(self, searchers: Iterable[str]) -> str:
        return listed([self.labels[name] for name in searchers], _MOST_NAMED)

    def clauses(self, predicates: dict[str, str]) -> Iterator[tuple[str, list[str]]]:
        """Group searchers by what is said of them, and yield each group's clause and names."""
        for predicate in filter(None, dict.fromkeys(predicates.values())):
            names = [name for name in predicates if predicates[name] == predicate]
            subject = listed(self.labels[name] for name in names)
            if len(names) > 1:
                subject = f"Each of {subject}"
            yield f"{subject} {predicate}", names

    def time(self, seconds: float) -> str:
        return f"{rough(seconds / self.unit_size)} {self.unit}"

    def amount(self, of_budget: float) -> str:
        """Word an amount on the budget's own clock."""
        if self.in_shares:
            return f"{of_budget:.0%} of the horizon"
        if self.by_trials:
            return "1 trial" if of_budget == 1 else f"{rough(of_budget)} trials"
        return self.time(of_budget)


def searcher_labels(records: Iterable[SearcherRecord], options: ReportOptions) -> dict[str, str]:
    """Give each searcher the user's label, or else its name without the folder of its file."""
    short = {r.name: r.typed if ".py:" in r.name and r.typed else r.name for r in records}
    labels = {}
    for number, (name, text) in enumerate(short.items(), 1):
        unique = f"{text} ({number})" if list(short.values()).count(text) > 1 else text
        labels[name] = (options.labels or {}).get(name, unique)
    return labels


def _limit_in_words(limit: Limit) -> str:
    return f"{limit.name} at {'most' if limit.upper else 'least'} {limit.bound:,.12g}"


def unit_of_time(seconds: float) -> tuple[float, str]:
    for size, unit in _UNITS:
        if seconds >= 3 * size:
            return size, unit
    return (0.001, "ms") if 0 < seconds < 1 else (1, "s")


def _in_words(metric: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_/ ]*", metric):
        return metric
    return " ".join(_WORDS.get(word, word) for word in re.findall(r"[^_/ ]+", metric))
