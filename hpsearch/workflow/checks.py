"""Refusing options and saved results that do not fit together."""

from dataclasses import replace

from hpsearch.errors import UserError, unknown
from hpsearch.options import ReplayOptions, ReportOptions
from hpsearch.results.metadata import Metadata


def check_names(options: ReportOptions, searchers: list[str], parameters: list[str]) -> None:
    if options.by is not None and options.by not in parameters:
        raise unknown("parameter", options.by, parameters)
    if options.baseline == "grid":
        raise UserError("grid is one arbitrary order. As the baseline, use grid-shuffled.")
    if options.rival not in (None, *searchers):
        raise unknown("searcher for --baseline named", str(options.rival), searchers)
    labels = options.labels or {}
    for name in labels:
        if name not in searchers:
            raise unknown("searcher to label named", name, searchers)
    if len({labels.get(name, name) for name in searchers}) < len(searchers):
        raise UserError("Two searchers would have the same label. Give each its own.")


def check_alike(tables: dict[str, Metadata]) -> None:
    """Refuse results that were replayed under different rules or budgets."""
    (first_name, first), *others = tables.items()
    for name, other in others:
        first_rules, other_rules = _rules_that_matter(first), _rules_that_matter(other)
        if first.earlier_rules != other.earlier_rules:
            older = first_name if first.earlier_rules else name
            raise UserError(
                f"{older} was replayed by an earlier hpsearch, under other rules. Replay it again."
            )
        if first.budget == other.budget:
            del first_rules["budget"]
        flags = {option.name: option.typed for option in ReplayOptions.declared()}
        for rule, value in first_rules.items():
            if str(value) != str(other_rules[rule]):
                raise UserError(
                    f"{first_name} was replayed with {flags[rule]} {value or 'at its default'}, "
                    f"and {name} with {other_rules[rule] or 'the default'}. Replay them alike."
                )


def _rules_that_matter(metadata: Metadata) -> dict[str, object]:
    rules = replace(metadata.rules, seeds=None, first_seed=0, partial=False, sampled=False)
    return vars(rules) | {"limits": " and ".join(sorted(map(str, metadata.limits)))}
