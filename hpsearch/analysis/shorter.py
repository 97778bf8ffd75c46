"""What a smaller budget would have shown: the speed-ups, and any order that is then reversed."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from hpsearch.analysis import statistics
from hpsearch.analysis.contest import Contest, Contestant
from hpsearch.analysis.differences import Difference

SHARES = np.arange(1, 21) / 20
"""Of the horizon."""
_TESTED_SHARES = (0.05, 0.1, 0.25, 0.5)


class Reversal(NamedTuple):
    """A pair that differs clearly at the horizon, and clearly the other way round before it."""

    early: str | None
    """The searcher that is ahead at first. None is a shuffled grid."""
    late: str | None
    share: float
    """The largest tested share of the horizon at which that shows."""


type Order = tuple[str | None, str | None]
"""The searcher that is clearly ahead at the horizon, and the one behind it."""


def speedups(contest: Contest, rival: Contestant | None) -> pd.DataFrame:
    """Return the ranked searchers' speed-ups at each share of the horizon that is long enough."""
    rows = {}
    for share in SHARES:
        horizon = share * contest.horizon
        if contest.ranked and contest.is_long_enough(horizon):
            ranked = contest.ranked.items()
            rows[share] = {name: one.speedup(rival, horizon) for name, one in ranked}
    return pd.DataFrame.from_dict(rows, orient="index")


def clear_orders(rows: pd.DataFrame, pairs: pd.DataFrame, rival: str | None) -> Iterator[Order]:
    """Yield the clear differences among rows by searcher, and pairs that start with both names."""
    for name, speedup in rows.loc[rows["different"], "speedup"].items():
        yield (str(name), rival) if speedup > 1 else (rival, str(name))
    for ahead, behind in pairs[pairs["different"]].iloc[:, :2].to_numpy():
        if rival not in (ahead, behind):
            yield ahead, behind


def reversals(
    orders: list[Order], shares: pd.Index, lead: Callable[[Order, float], Difference]
) -> list[Reversal]:
    """Test each order at a few of these shares of the horizon, all as one family."""
    cases = list(itertools.product(orders, [share for share in _TESTED_SHARES if share in shares]))
    leads = [lead(order, share) for order, share in cases]
    adjusted = statistics.holm([test.p_value if test.gap < 0 else 1 for test in leads])
    latest = dict(itertools.compress(cases, adjusted < statistics.LEVEL))
    return [Reversal(behind, ahead, share) for (ahead, behind), share in latest.items()]


def lead_on_table(contest: Contest, order: Order, share: float) -> Difference:
    ahead, behind = (contest.measured.get(name or "") for name in order)
    horizon = share * contest.horizon
    if ahead:
        return ahead.lead(behind, horizon)
    assert behind
    test = behind.lead(None, horizon)
    return test._replace(gap=-test.gap)
