"""The table's Pareto front for a trade-off, and the front that each searcher typically reaches."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hpsearch.aims import TradeOff
from hpsearch.analysis.curves import FRONT, Line
from hpsearch.analysis.landscape import configurations
from hpsearch.analysis.trajectories import Trajectories
from hpsearch.results.aiming import pareto_front
from hpsearch.results.results import Results
from hpsearch.space import Floats
from hpsearch.table.table import at_least

_POINTS = 200


def of_table(results: Results, trade_off: TradeOff) -> pd.DataFrame:
    """Return the configurations that no other beats on both means, the tightest cap's first."""
    rows = configurations(results)[results.eligible]
    merits = rows["mean_score"].to_numpy() * results.sign
    losses = trade_off.loss(rows[f"outcome_{trade_off.name}"].to_numpy())
    outcomes = [f"outcome_{name}" for name in results.outcomes]
    shown = [*rows.filter(regex="^param_"), *outcomes, "mean_score", "test_score", "train_seconds"]
    return rows.iloc[pareto_front(merits, losses)][shown].reset_index()


def lines(
    results: Results, trade_off: TradeOff, front: pd.DataFrame, searchers: dict[str, Trajectories]
) -> Iterator[Line]:
    """Yield the best mean score under each cap: in the table, and in each median search."""
    column = f"outcome_{trade_off.name}"
    by_configuration = trade_off.loss(configurations(results).loc[results.eligible, column])
    spread = np.quantile(by_configuration, np.linspace(0, 1, _POINTS), method="lower")
    caps = np.union1d(spread, trade_off.loss(front[column]))
    for name, searcher in searchers.items():
        merits = _typical_merits(results, searcher, by_configuration, caps)
        points = pd.DataFrame({"x": trade_off.loss(caps), "y": merits * results.sign})
        yield "pareto-front", name, points[np.isfinite(merits)]
    yield "pareto-front", FRONT, front[[column, "mean_score"]].set_axis(["x", "y"], axis=1)


def _typical_merits(
    results: Results, searcher: Trajectories, losses: pd.Series[float], caps: Floats
) -> Floats:
    trials = searcher.trials.dropna(subset="pick_score")
    in_time = at_least(results.horizon, trials[results.budget_clock])
    trials = trials[in_time & trials["configuration"].isin(losses.index)]
    best = np.full((len(searcher.seeds), len(caps)), -np.inf)
    searches = np.searchsorted(searcher.seeds, trials["seed"])
    tightest = np.searchsorted(caps, losses[trials["configuration"]])
    np.maximum.at(best, (searches, tightest), results.mean_scores(trials).to_numpy() * results.sign)
    return np.asarray(np.quantile(np.maximum.accumulate(best, axis=1), 0.5, 0, method="lower"))
