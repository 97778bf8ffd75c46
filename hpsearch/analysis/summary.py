"""The numbers for each searcher, besides its speed-up."""

import math
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.analysis import horizon, statistics
from hpsearch.analysis.contest import Contest
from hpsearch.analysis.landscape import are_good
from hpsearch.analysis.ranking import Ranking
from hpsearch.analysis.statistics import Estimate, Flags
from hpsearch.analysis.trajectories import Trajectories
from hpsearch.results.results import Results
from hpsearch.space import Floats, Indices

_FRACTIONS = (0.1, 0.25, 0.5, 1.0)
_AMOUNTS = ["iterations", "distinct", "train_seconds", "search_seconds", "wall_seconds"]


def summarize(contest: Contest, ranking: Ranking, tolerance: float | None) -> pd.DataFrame:
    results, rows = contest.results, []
    for name, searcher in contest.trajectories.items():
        good = are_good(results, results.mean_scores(searcher.trials), tolerance)
        estimates = _at_horizon(results, searcher) | _to_match(contest, name)
        estimates |= _picks(results, searcher) | _costs(results, searcher)
        row = statistics.columns(estimates) | _arrivals(results, searcher, good)
        rows.append(row | _usual_pick(results, searcher))
    values = results.runs.filter(regex="^param_")
    frame = _with_ranking(contest, ranking, rows)
    return frame.join(values, on="usual_pick").drop(columns="usual_pick")


def summarize_estimate(contest: Contest, ranking: Ranking) -> pd.DataFrame:
    """Return a row for each searcher without any score, since none was measured."""
    rows = []
    for name, searcher in contest.trajectories.items():
        amounts = {key: statistics.mean(searcher.searches[key], 0) for key in _AMOUNTS}
        rows.append(statistics.columns(_to_match(contest, name) | amounts))
    frame = _with_ranking(contest, ranking, rows)
    frame.insert(2, "estimated", True)
    return frame


def _with_ranking(contest: Contest, ranking: Ranking, rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Put each searcher's name, number of seeds and ranking in front of its row."""
    seeds = [len(searcher.seeds) for searcher in contest.trajectories.values()]
    leading = pd.DataFrame({"searcher": list(contest.trajectories), "seeds": seeds})
    ranked = ranking.rows.loc[list(contest.trajectories)].reset_index(drop=True)
    return pd.concat([leading, ranked, pd.DataFrame(rows)], axis=1)


def beside(estimated: pd.DataFrame, exact: pd.DataFrame, ranking: Ranking) -> pd.DataFrame:
    """Return the rows of both summaries, with the ranking that they share."""
    rows = pd.concat([exact, estimated]).set_index("searcher")
    rows = rows.loc[ranking.rows.index]
    rows[ranking.rows.columns] = ranking.rows
    return rows.reset_index(names="searcher")


def _at_horizon(results: Results, searcher: Trajectories) -> dict[str, Estimate]:
    picked = horizon.pick_scores(results, searcher)
    return {
        "val_at_horizon": _mean_score(picked["score"], results.runs["score"]),
        "test_at_horizon": _mean_score(picked["test_score"], results.runs["test_score"]),
    }


def _to_match(contest: Contest, name: str) -> dict[str, Estimate]:
    if name not in contest.measured:
        return dict.fromkeys(("trials_to_match", "seconds_to_match"), Estimate(math.nan))
    return horizon.costs_to_match(contest.results, contest.measured[name])


def _mean_score(scores: pd.Series[float], possible: pd.Series[float]) -> Estimate:
    """Average the picks' scores. One pick without a score leaves the mean blank."""
    values = scores.to_numpy(float)
    limits = np.append(values, possible.dropna())
    return statistics.mean(values, limits.min(initial=np.inf), limits.max(initial=-np.inf))


def _usual_pick(results: Results, searcher: Trajectories) -> dict[str, float]:
    """Return the first run of the configuration picked most often, and its share of the seeds."""
    counts = searcher.searches["configuration"].value_counts().sort_index()
    if counts.empty:
        return {"usual_pick": -1, "usual_pick_share": 0.0}
    first_run = results.first_runs[counts.index][counts.argmax()]
    return {"usual_pick": first_run, "usual_pick_share": counts.max() / len(searcher.seeds)}


def _picks(results: Results, searcher: Trajectories) -> dict[str, Estimate]:
    picked = searcher.searches.dropna(subset="pick_iteration")
    return {
        "val_score": _mean_score(picked["val_score"], results.runs["score"]),
        "test_score": _mean_score(picked["test_score"], results.runs["test_score"]),
        "pick_iteration": statistics.mean(picked["pick_iteration"].to_numpy(float), 1),
        "test_seconds": statistics.mean(picked["test_seconds"], 0),
    }


def _arrivals(results: Results, searcher: Trajectories, good: Flags) -> dict[str, float]:
    """Return how often, and at what cost, searches reach the best configuration and a good one."""
    searches = searcher.searches
    found_best = searches["found_best"].to_numpy()
    pick_trials = searches["pick_iteration"].fillna(1).to_numpy(int)
    pick_times = searcher.clock[np.arange(len(pick_trials)), pick_trials - 1]
    to_best = np.where(found_best, pick_trials, np.inf), np.where(found_best, pick_times, np.inf)
    to_good = searcher.first_arrival(good)
    # A search that the time budget cut off has used all of it.
    limit = results.metadata.budget.seconds or 0
    all_seconds = searches["train_seconds"].mask(searches["stopped_by"] == "time", limit)
    estimates = {}
    for goal, (trials, seconds) in (("best", to_best), ("good", to_good)):
        arrived = np.isfinite(trials)
        estimates[f"found_{goal}"] = statistics.share(arrived)
        spent = {
            "seconds": _if_timed(results, np.where(arrived, seconds, all_seconds)),
            "trials": np.where(arrived, trials, searches["iterations"]),
        }
        for unit, costs in spent.items():
            estimates[f"expected_{unit}_to_{goal}"] = statistics.cost_per_success(costs, arrived)
    trials_90, seconds_90 = np.quantile(to_good, 0.9, axis=1, method="inverted_cdf")
    return statistics.columns(estimates) | {
        "trials_to_good_90": float(trials_90),
        "seconds_to_good_90": float(_if_timed(results, seconds_90)),
    }


def _if_timed(results: Results, seconds: Any) -> Any:
    """Blank out `seconds` on a table without times, where the clock counts trainings."""
    return seconds if results.timed else seconds * math.nan


def _costs(results: Results, searcher: Trajectories) -> dict[str, Estimate]:
    searches, trials = searcher.searches, searcher.trials
    amounts = {name: searches[name] for name in (*_AMOUNTS, "pruned", "saved_seconds")}
    # The same trials under either repeat rule. With free repeats, each epoch is paid once.
    free = trials.groupby(["seed", "configuration"])["recorded_seconds"].max()
    charged = trials["recorded_seconds"].where(trials["repeat"], trials["cost_seconds"])
    for rule, seconds in (("free", free), ("charged", charged.set_axis(pd.Index(trials["seed"])))):
        totals = seconds.groupby("seed").sum().reindex(searcher.seeds, fill_value=0)
        amounts[f"seconds_repeats_{rule}"] = _if_timed(results, totals)
    saved = searches["saved_seconds"] / (searches["saved_seconds"] + searches["cost_seconds"])
    return {name: statistics.mean(values, floor=0) for name, values in amounts.items()} | {
        "saved_share": statistics.mean(saved, 0, 1),
        "best_pruned": statistics.share(searches["best_pruned"].to_numpy()),
    }


def regrets(results: Results, picks: pd.DataFrame, seeds: Indices) -> Floats:
    """Return how far each search's pick is from the best. No pick counts as the worst score."""
    scores = results.mean_scores(picks).reindex(seeds, fill_value=results.table.worst_score)
    # One run can be within the limits though its better configuration, on average, is not.
    return np.asarray(((results.table.best_score - scores) * results.sign).clip(lower=0), float)


def checkpoints(results: Results, trajectories: dict[str, Trajectories]) -> pd.DataFrame:
    """Return the regret and test score of each searcher's picks, at equal trials and equal time.

    Without a time budget, equal time ends where the shortest search does, so that none is idle.
    """
    budget = results.metadata.budget
    marks: list[tuple[str, float]] = []
    if not budget.seconds:
        iterations = {math.ceil(fraction * budget.trials - 1e-9) for fraction in _FRACTIONS}
        marks += [("iteration", iteration) for iteration in sorted(iterations)]
    whole = budget.seconds or results.searches["train_seconds"].min()
    if whole > 0:
        unit = "seconds" if results.timed else "trainings"
        marks += [(unit, fraction * whole) for fraction in _FRACTIONS]
    rows = []
    for name, searcher in trajectories.items():
        for unit, amount in marks:
            picks = searcher.picks(amount, "trials_spent" if unit == "iteration" else "clock")
            estimates = {
                "regret": statistics.mean(regrets(results, picks, searcher.seeds), floor=0),
                "test_score": statistics.mean(results.test_scores(picks).reindex(searcher.seeds)),
            }
            row = {"searcher": name, "unit": unit, "at": amount}
            rows.append(row | statistics.columns(estimates))
    return pd.DataFrame(rows)
