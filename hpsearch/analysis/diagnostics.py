"""What happened to each searcher's searches, that a reader of its figures must know."""

from collections import Counter
from typing import Any

import pandas as pd

from hpsearch.analysis.trajectories import Trajectories
from hpsearch.results.metadata import SearcherRecord
from hpsearch.results.picks import period_of_seeds
from hpsearch.results.results import Results

_NEARLY_ALL = 0.75
_WELL_BEFORE = 0.75


def diagnose(results: Results, trajectories: dict[str, Trajectories]) -> pd.DataFrame:
    """Return a row for each searcher, of flags, counts, and shares of its searches or trials."""
    records = {record.name: record for record in results.metadata.searchers}
    crashes = Counter(error.searcher for error in results.metadata.errors)
    rows = [
        _diagnose(results, records[name], searcher) | {"crashed": crashes[name]}
        for name, searcher in trajectories.items()
    ]
    return pd.DataFrame(rows, list(trajectories))


def _diagnose(results: Results, record: SearcherRecord, searcher: Trajectories) -> dict[str, Any]:
    searches, trials = searcher.searches.set_index("seed"), searcher.trials
    ends = trials.groupby("seed")[results.budget_clock].max().reindex(searches.index, fill_value=0)
    reasons = searches["stopped_by"]
    used_up = reasons == "time"
    if results.by_trials:
        # The trial that would have gone past the budget is not among them.
        used_up = (reasons == "trials") & (ends > results.horizon - 1)
    early = reasons[(ends < _WELL_BEFORE * results.horizon) & ~used_up]
    held_back = ~used_up & ((reasons == "cap") | record.stops_early)
    unspent = (1 - ends / (results.horizon or 1)).clip(lower=0).where(held_back, 0)
    # Trials still in flight teach a searcher nothing.
    unguided = record.startup_trials + results.rules.workers - 1 if record.startup_trials else -1
    picks = searcher.picks()
    return {
        "fixed_order": record.entry.fixed_order or _same_trials(results, trials),
        "ended_early": len(early) / len(searches),
        "ended_by": early.mode()[0] if len(early) else "",
        "unspent": unspent.mean(),
        "unspent_by": unspent.groupby(reasons).sum().idxmax() if unspent.any() else "",
        "unguided": (searches["iterations"] <= unguided).mean(),
        "swaps": searches["swaps"].sum() / max(len(trials), 1),
        "neighbours": trials["neighbour"].sum() / max(len(trials), 1),
        "without_pick": len(searches) - len(picks),
        "empty_handed": 1
        - len(searcher.picks(results.horizon, results.budget_clock)) / len(searches),
        "untested": bool(results.table.test and results.test_scores(picks).isna().any()),
    }


def _same_trials(results: Results, trials: pd.DataFrame) -> bool:
    """Tell whether seeds that meet the same runs nearly all try the same, as Sobol's do."""
    seeds, period = trials["seed"].nunique(), period_of_seeds(results.first_runs)
    if seeds < 2:
        return False
    # Searches that have all converged repeat the same trials without being one order.
    new = trials.loc[~trials["repeat"], ["seed", "iteration", "configuration"]]
    new["turn"] = new["seed"] % period if seeds >= 2 * period else 0
    alike = new.groupby(["turn", "iteration", "configuration"])["seed"].transform("size")
    return bool((alike == new.groupby("turn")["seed"].transform("nunique")).mean() > _NEARLY_ALL)
