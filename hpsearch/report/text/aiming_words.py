"""What a report says of limits and of a trade-off."""

from collections.abc import Iterator

from hpsearch.analysis.caps import CAPS
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import listed
from hpsearch.results.metadata import Metadata, SearcherRecord


def in_caption(terms: Terms) -> Iterator[str]:
    if terms.limits:
        yield f"Only a run with {terms.limits} can be a pick."
    if trade_off := terms.trade_off:
        yield (
            f"A search is judged by its best run under each of {CAPS} {terms.caps} on "
            f"{trade_off.name}; the pick is that of the loosest."
        )


def in_methods(metadata: Metadata, terms: Terms) -> Iterator[str]:
    if terms.limits:
        yield (
            f"Only a run with {terms.limits} could be picked, and its rank counts among those "
            "alone; a search without a pick has their number as its rank."
        )
    if trade_off := terms.trade_off:
        yield (
            f"The {CAPS} deciles of {trade_off.name} over the table served as {terms.caps}, "
            "and a search's area is the mean of its areas among the runs that meet each."
        )
    yield from who_was_told(metadata, terms)


def who_was_told(metadata: Metadata, terms: Terms) -> Iterator[str]:
    if metadata.limits or metadata.trade_off:
        # A grid and random draws go by nothing that they are told.
        listening = [r for r in metadata.searchers if r.chooses_epochs or not r.entry.baseline]
        told = {record.name: f"was told {_told(record, metadata)}" for record in listening}
        yield from (f"{clause}." for clause, _ in terms.clauses(told))


def _told(record: SearcherRecord, metadata: Metadata) -> str:
    heard = ["the score"]
    if metadata.trade_off and record.reads_trade_off:
        heard.append(f"a second objective ({metadata.trade_off.name})")
    if metadata.limits and record.reads_limits:
        heard.append("each limit as a constraint" if metadata.limits[1:] else "the limit")
    text = listed(heard) if heard[1:] else "only the score"
    if metadata.limits and not record.reads_limits:
        text += ", and for a broken limit the worst score that it had seen"
    return text
