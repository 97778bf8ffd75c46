"""How far a cap on free repeats moves the speed-ups on the bundled tables, and what it saves.

A cap of K ends a search once its free repeats reach K for each average run of the budget. Such a
search is the start of the uncapped one, so one replay without the cap is cut short for each K.
"""

import argparse
import math
from dataclasses import replace
from unittest.mock import patch

import pandas as pd

import hpsearch
from hpsearch.analysis.analysis import Analysis
from hpsearch.options import ReportOptions
from hpsearch.readers.catalogue import suites
from hpsearch.replay import budgets
from hpsearch.results.picks import SEARCH

TABLES = ["imdb-lstm-small", "imdb-optimizers", *suites()["mlp-curves"]]
# The other default searchers repeat nothing.
SEARCHERS = "random,hyperopt-tpe,skopt-gp-lcb,optuna-tpe"
CAPS = [0.75, 1, 1.25, 1.5, 1.75, 2]


def replayed(table, searchers, seeds, cap):
    with patch.object(budgets, "FREE_REPEATS_A_RUN", cap):
        return hpsearch.compare(table, searchers, seeds=seeds, jobs=1).analysis.results


def cut_short(results, cap):
    """Return the results without the trials that this cap would have prevented."""
    trials = results.trials
    lengths = results.epochs.groupby("run").size()
    shares = (trials["epochs"] / trials["run"].map(lengths)).fillna(1)
    free = shares.where(trials["repeat"] & ~(trials["cost_seconds"] > 0), 0)
    so_far = trials.assign(free=free).groupby(SEARCH)["free"].cumsum()
    kept = trials[so_far - free < cap * results.metadata.budget.runs]
    return replace(results, trials=kept.reset_index(drop=True))


def speedups(results):
    return Analysis(results, ReportOptions()).ranking.rows["speedup"]


def moves(results, caps):
    """Return each searcher's uncapped speed-up, and by how many percent each cap changes it."""
    uncapped = speedups(results)
    percents = {cap: 100 * (speedups(cut_short(results, cap)) / uncapped - 1) for cap in caps}
    return pd.DataFrame({"speed-up": uncapped, **percents})


def own_seconds(results):
    return results.searches.groupby("searcher")["search_seconds"].sum()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES, help="by default all bundled ones")
    parser.add_argument("--searchers", default=SEARCHERS)
    parser.add_argument("--seeds", type=int, help="by default as many as `compare` takes")
    parser.add_argument("--caps", type=float, nargs="+", default=CAPS, metavar="K")
    parser.add_argument(
        "--time",
        action="store_true",
        help="replay under the present cap too, and print the searchers' own CPU seconds",
    )
    arguments = parser.parse_args()
    largest = []
    for table in arguments.tables:
        results = replayed(table, arguments.searchers, arguments.seeds, math.inf)
        rows = moves(results, arguments.caps)
        largest.append(rows[arguments.caps].abs().max())
        if arguments.time:
            cap = budgets.FREE_REPEATS_A_RUN
            capped = replayed(table, arguments.searchers, arguments.seeds, cap)
            assert capped.trials.equals(cut_short(results, cap).trials)
            rows["seconds"] = own_seconds(results)
            rows[f"with K = {cap:g}"] = own_seconds(capped)
        print(table, rows.round(2).to_string(), "", sep="\n", flush=True)
    print("The largest move for each K, in percent:")
    print(pd.concat(largest, axis=1).max(axis=1).round(1).to_string())
