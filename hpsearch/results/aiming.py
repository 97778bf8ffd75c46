"""From --limit and --trade-off to the aims of a search, and the front of a trade-off."""

from dataclasses import replace

import numpy as np

from hpsearch.aims import TIME, Limit, TradeOff
from hpsearch.errors import UserError, unknown
from hpsearch.readers import names
from hpsearch.space import Floats, Indices


def parse_aims(
    limits: list[str] | None,
    trade_off: str | None,
    outcomes: list[str] | None,
    tests: list[str],
    score: str | None = None,
) -> tuple[tuple[Limit, ...], TradeOff | None]:
    """Return the limits and the trade-off. `outcomes` and `score` are None until known."""
    parsed = tuple(
        replace(limit, improves=names.is_measure(limit.name))
        for limit in dict.fromkeys(map(Limit.parse, limits or []))
    )
    for name in [limit.name for limit in parsed]:
        _check_name(name, outcomes, tests)
    if trade_off is None:
        return parsed, None
    _check_name(trade_off, outcomes, tests)
    if trade_off == score:
        raise UserError(f"{trade_off} is the score. Give --trade-off another outcome.")
    return parsed, TradeOff(trade_off, maximize=bool(names.is_maximized(trade_off)))


def _check_name(name: str, outcomes: list[str] | None, tests: list[str]) -> None:
    if name in (outcomes or []):
        return
    if name in tests or names.is_test(name):
        raise UserError(
            f"{name} is measured on the test set, which must not steer a search. "
            "Use an outcome of training or validation."
        )
    if outcomes is not None:
        hint = f" {TIME} is a run's training time, in seconds." if TIME in outcomes else ""
        raise UserError(f"{unknown('outcome', name, outcomes)}{hint}")


def pareto_front(merits: Floats, costs: Floats) -> Indices:
    """Return the rows that no other beats, the cheapest first. Of equal rows, the first stands.

    A row with a NaN is not among them.
    """
    known = np.flatnonzero(~np.isnan(merits + costs))
    order = known[np.lexsort((-merits[known], costs[known]))]
    best_before = np.maximum.accumulate(np.append(-np.inf, merits[order]))[:-1]
    return order[merits[order] > best_before]
