"""Where searches stand at the horizon: their picks, and what it cost to match a shuffled grid."""

import math

import numpy as np
import pandas as pd

from hpsearch.analysis import differences, statistics
from hpsearch.analysis.contest import Contestant
from hpsearch.analysis.statistics import Estimate
from hpsearch.analysis.trajectories import Trajectories
from hpsearch.readers import names
from hpsearch.results.results import Results
from hpsearch.table.table import at_least

TARGET_CHANCE = 0.6
"""The target is the best rank that a shuffled grid holds at the horizon with this chance."""


def pick_scores(results: Results, searcher: Trajectories) -> pd.DataFrame:
    """Return the `score` and `test_score` of each search's pick, for those that have one."""
    picks = searcher.picks(results.horizon, results.budget_clock)
    return pd.DataFrame({"score": picks["pick_score"], "test_score": results.test_scores(picks)})


def gains(
    results: Results, contestant: Contestant, rival: Contestant | None
) -> dict[str, Estimate]:
    """Return how much better the picks are than the rival's, or than a shuffled grid's."""
    ours = pick_scores(results, contestant.searcher)
    test_signs = {True: 1, False: -1, None: results.sign}
    test_sign = test_signs[names.is_maximized(results.table.test or "")]
    columns = {"val_gain": ("score", results.sign), "test_gain": ("test_score", test_sign)}
    if rival:
        theirs = pick_scores(results, rival.searcher)
    else:
        weights = contestant.yardstick.weights
        picks = [grid.picks(results.horizon) for grid in weights]
        means = np.array([scores.mean(skipna=False) for scores in picks])
        variances = np.array([scores.var(ddof=0) for scores in picks])
        expected = pd.Series(np.average(means, 0, list(weights.values())), ours.columns)
        deviations = pd.Series(
            np.average(variances, 0, list(weights.values())) ** 0.5, ours.columns
        )

    estimates = {}
    for name, (column, sign) in columns.items():
        if ours.empty or (rival and theirs.empty):
            estimates[name] = Estimate(math.nan)
            continue
        scores = sign * ours[column].to_numpy(float)
        if rival:
            others = sign * theirs[column].to_numpy(float)
            gain = differences.between(scores, others, ours.index.equals(theirs.index))
        else:
            gain = differences.from_zero(scores - sign * expected[column], deviations[column])
        estimates[name] = Estimate(gain.gap, gain.gap - gain.margin, gain.gap + gain.margin)
    return estimates


def costs_to_match(results: Results, contestant: Contestant) -> dict[str, Estimate]:
    """Return the expected trials and seconds until the pick reaches the target.

    All that was spent until then, or until the horizon, is shared among those that got there.
    """
    searcher, horizon = contestant.searcher, results.horizon
    clock = searcher.budget_clock
    targets = np.empty(len(clock))
    for grid, rows in contestant.by_training_seed():
        targets[rows] = grid.merit_held(horizon, TARGET_CHANCE)
    in_time = at_least(-clock, -horizon)
    arrivals = np.where(in_time & (searcher.merit >= targets[:, None]), clock, np.inf)
    arrived = np.isfinite(arrivals).any(axis=1)

    # Free repeats can end at the very moment of the arrival, yet after it.
    arrival = arrivals.min(axis=1, keepdims=True)
    not_later = np.arange(clock.shape[1]) <= arrivals.argmin(axis=1)[:, None]
    counted = (clock < arrival) | ((clock == arrival) & not_later)
    counted &= in_time
    shares = np.diff(np.where(np.isfinite(clock), searcher.trials_spent, 0), axis=1, prepend=0)
    trials = shares.sum(axis=1, where=counted)
    seconds = searcher.clock.max(axis=1, where=counted, initial=0)

    # A search that goes on past the horizon has spent all that lies before it.
    searches = searcher.searches
    goes_on = (searches["stopped_by"] == "time") | (np.isfinite(clock) & ~in_time).any(axis=1)
    spent_on_clock = trials if results.by_trials else seconds
    spent_on_clock[goes_on.to_numpy() & ~arrived] = horizon
    seconds_a_trial = searches["search_seconds"] / searches["iterations"].clip(lower=1)
    seconds += seconds_a_trial.to_numpy() * counted.sum(axis=1)
    if not results.timed:
        seconds[:] = np.nan
    return {
        "trials_to_match": statistics.cost_per_success(trials, arrived),
        "seconds_to_match": statistics.cost_per_success(seconds, arrived),
    }
