"""The numbers for each searcher, besides its speed-up."""

import math
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.analysis import statistics
from hpsearch.analysis.landscape import are_good
from hpsearch.analysis.ranking import Ranking
from hpsearch.analysis.statistics import Estimate, Flags
from hpsearch.analysis.trajectories import Trajectories
from hpsearch.results.results import Results

_FRACTIONS = (0.1, 0.25, 0.5, 1.0)
AMOUNTS = ["iterations", "distinct", "train_seconds", "search_seconds", "wall_seconds"]


def summarize(
    results: Results, searches: dict[str, Trajectories], ranking: Ranking, tolerance: float | None
) -> pd.DataFrame:
    rows = []
    for own in searches.values():
        good = are_good(results, results.mean_scores(own.trials), tolerance)
        picked = own.searches["configuration"].value_counts().sort_index()
        estimates = _picks(results, own) | _costs(results, own)
        rows.append(
            statistics.columns(estimates)
            | _arrivals(results, own, good)
            | {
                "usual_pick": results.first_runs[picked.index][picked.argmax()]
                if len(picked)
                else -1,
                "usual_pick_share": picked.max() / len(own.seeds) if len(picked) else 0.0,
            }
        )
    values = results.runs.filter(regex="^param_")
    frame = with_ranking(searches, ranking, rows)
    return frame.join(values, on="usual_pick").drop(columns="usual_pick")


def with_ranking(
    searches: dict[str, Trajectories], ranking: Ranking, rows: list[dict[str, Any]]
) -> pd.DataFrame:
    """Each searcher's row, behind its name, its number of seeds and its ranking."""
    leading = {"searcher": list(searches), "seeds": [len(own.seeds) for own in searches.values()]}
    parts = [pd.DataFrame(leading), ranking.rows.reset_index(drop=True), pd.DataFrame(rows)]
    return pd.concat(parts, axis=1)


def _picks(results: Results, own: Trajectories) -> dict[str, Estimate]:
    """Means over the searches with a pick. One without a test score leaves that mean blank."""
    picked = own.searches.dropna(subset="pick_iteration")

    def mean(column: str, possible: pd.Series[float]) -> Estimate:
        values = picked[column].to_numpy(float)
        limits = np.append(values, possible.dropna())
        return statistics.mean(values, limits.min(initial=np.inf), limits.max(initial=-np.inf))

    return {
        "val_score": mean("val_score", results.runs["score"]),
        "test_score": mean("test_score", results.runs["test_score"]),
        "pick_iteration": statistics.mean(picked["pick_iteration"].to_numpy(float), 1),
        "test_seconds": statistics.mean(picked["test_seconds"], 0),
    }


def _arrivals(results: Results, own: Trajectories, good: Flags) -> dict[str, float]:
    searches = own.searches
    found_best = searches["found_best"].to_numpy()
    picked_at = searches["pick_iteration"].fillna(1).to_numpy(int)
    picked_when = own.clock[np.arange(len(picked_at)), picked_at - 1]
    goals = {
        "best": (
            np.where(found_best, picked_at, np.inf),
            np.where(found_best, picked_when, np.inf),
        ),
        "good": own.first_arrival(good),
    }
    # A search that the time budget cut off has used all of it.
    limit = results.metadata.budget.seconds or 0
    all_seconds = searches["train_seconds"].mask(searches["stopped_by"] == "time", limit)
    timed = 1 if results.timed else math.nan
    estimates = {}
    for goal, (trials, seconds) in goals.items():
        found = np.isfinite(trials)
        estimates[f"found_{goal}"] = statistics.share(found)
        for unit, spent in (
            ("seconds", np.where(found, seconds, all_seconds) * timed),
            ("trials", np.where(found, trials, searches["iterations"])),
        ):
            estimates[f"expected_{unit}_to_{goal}"] = statistics.cost_per_success(spent, found)
    trials, seconds = (np.quantile(each, 0.9, method="inverted_cdf") for each in goals["good"])
    nine_in_ten = {"trials_to_good_90": float(trials), "seconds_to_good_90": float(seconds) * timed}
    return statistics.columns(estimates) | nine_in_ten


def _costs(results: Results, own: Trajectories) -> dict[str, Estimate]:
    searches, trials = own.searches, own.trials
    amounts: dict[str, Any] = {
        name: searches[name] for name in (*AMOUNTS, "pruned", "saved_seconds")
    }
    # The same trials under either repeat rule. With free repeats, each epoch is paid once.
    charged = trials["recorded_seconds"].where(trials["repeat"], trials["cost_seconds"])
    for rule, seconds in (
        ("free", trials.groupby(["seed", "configuration"])["recorded_seconds"].max()),
        ("charged", charged.set_axis(pd.Index(trials["seed"]))),
    ):
        totals = seconds.groupby("seed").sum().reindex(own.seeds, fill_value=0)
        amounts[f"seconds_repeats_{rule}"] = totals if results.table.time else totals * np.nan
    saved = searches["saved_seconds"] / (searches["saved_seconds"] + searches["cost_seconds"])
    return {name: statistics.mean(values, floor=0) for name, values in amounts.items()} | {
        "saved_share": statistics.mean(saved, 0, 1),
        "best_pruned": statistics.share(searches["best_pruned"].to_numpy()),
    }


def regrets(results: Results, picks: pd.DataFrame, seeds: Any) -> statistics.Floats:
    """How far each search's pick is from the best. No pick counts as the worst score."""
    every = results.mean_scores(picks).reindex(seeds, fill_value=results.table.worst_score)
    return np.asarray((every - results.table.best_score).abs(), float)


def checkpoints(results: Results, searches: dict[str, Trajectories]) -> pd.DataFrame:
    """Regret and test score of what each search would pick, at equal trials and at equal time.

    Without a time budget, equal time ends where the shortest search does, so that none is idle.
    """
    budget, marks = results.metadata.budget, dict[str, list[float]]()
    if not budget.seconds:
        marks["iteration"] = sorted({math.ceil(f * budget.trials - 1e-9) for f in _FRACTIONS})
    if (whole := budget.seconds or results.searches["train_seconds"].min()) > 0:
        marks["seconds" if results.timed else "trainings"] = [f * whole for f in _FRACTIONS]
    rows = []
    for name, own in searches.items():
        for unit, amounts in marks.items():
            for amount in amounts:
                picks = own.picks(amount) if unit == "iteration" else own.picks(time=amount)
                estimates = {
                    "regret": statistics.mean(regrets(results, picks, own.seeds), floor=0),
                    "test_score": statistics.mean(results.test_scores(picks).reindex(own.seeds)),
                }
                row = {"searcher": name, "unit": unit, "at": amount}
                rows.append(row | statistics.columns(estimates))
    return pd.DataFrame(rows)
