"""The caps under which searches are judged: one for any limits, and ten for a trade-off."""

import numpy as np

from hpsearch.aims import are_within
from hpsearch.analysis.statistics import Flags
from hpsearch.results.results import Results

CAPS = 10


def under_caps(results: Results) -> Flags:
    """Return a row for each run and a column for each cap, from the tightest to the loosest.

    A failed run can lack an outcome. It is then under the loosest cap only, as without any aim.
    """
    within = are_within(results.metadata.limits, results.outcomes)
    trade_off = results.metadata.trade_off
    if trade_off is None:
        return within[:, None]
    losses = trade_off.loss(results.outcomes[trade_off.name].to_numpy())
    ordered = np.sort(losses[within & ~np.isnan(losses)])
    deciles = ordered[np.ceil(np.arange(1, CAPS) * len(ordered) / CAPS).astype(int) - 1]
    return np.column_stack([within & (losses <= cap) for cap in deciles] + [within])
