"""Measure thrifty against other searchers, on the tables that it was not tuned on.

Each searcher's results on each table are saved under --out, and the figures are printed from there.
With --searchers, only those are replayed, and the others' saved results are used as they are.
"""

import argparse
import json
import time
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import hpsearch
from hpsearch.readers.catalogue import suites
from hpsearch.searchers.thrifty import Thrifty

TUNING = [
    "fcnet/protein_structure",
    "nasbench201/cifar100",
    *("hpobench-mlp/credit_g", "hpobench-mlp/vehicle"),
    *("mlp-curves/diabetes", "mlp-curves/modechoice", "mlp-curves/wine"),
]
SUITES = ["fcnet", "nasbench201", "hpobench-mlp", "mlp-curves"]
HELD_OUT = [name for suite in SUITES for name in suites()[suite] if name not in TUNING]
HELD_OUT += ["imdb-lstm-small", "imdb-optimizers"]
# The slow searchers get the first held-out table of each sound suite.
FEW = ["fcnet/naval_propulsion", "nasbench201/cifar10", "mlp-curves/anes96"]
# Limits and trade-offs are measured on tables that were used for tuning.
OUTCOMES = {"fcnet/protein_structure": "model_size", "nasbench201/cifar100": "latency"}
SHARE_WITHIN_LIMIT = 0.2
PARTS = {
    "time": {"tables": HELD_OUT, "trials": None, "seeds": 30, "rivals": ["optuna-tpe"]},
    "trials": {"tables": HELD_OUT, "trials": 100, "seeds": 30, "rivals": ["optuna-tpe"]},
    "slow": {"tables": FEW, "trials": 50, "seeds": 10, "rivals": ["optuna-gp", "smac"]},
    "limit": {"tables": list(OUTCOMES), "trials": 100, "seeds": 12, "rivals": ["optuna-tpe"]},
    "trade-off": {"tables": list(OUTCOMES), "trials": 100, "seeds": 12, "rivals": ["optuna-tpe"]},
}
# Its cheap runs are so cheap that the default budget buys a thousand trials.
HPOBENCH_SEEDS_BY_TIME = 10


def read(source):
    """Return the name and the table of NAME, FILE or FILE:SCORE:PARAMETER,PARAMETER,..."""
    path, _, roles = source.partition(":")
    if not roles:
        return name_of(source), hpsearch.read_table(path)
    score, parameters = roles.split(":")
    return name_of(source), hpsearch.read_table(path, score=score, params=parameters.split(","))


def name_of(source):
    return source if source in HELD_OUT + TUNING else Path(source.partition(":")[0]).stem


def aims(title, name, table):
    if title == "limit":
        bound = table.to_frame()[OUTCOMES[name]].quantile(SHARE_WITHIN_LIMIT)
        return {"limits": [f"{OUTCOMES[name]}<={bound}"]}
    return {"trade_off": OUTCOMES[name]} if title == "trade-off" else {}


def measure(name, table, searcher, title, out):
    part = PARTS[title]
    fewer_seeds = title == "time" and name.startswith("hpobench")
    trials = part["trials"] and min(part["trials"], len(table.space.recorded) // 2)
    result = hpsearch.compare(
        table,
        [searcher],
        budget=trials,
        seeds=HPOBENCH_SEEDS_BY_TIME if fewer_seeds else part["seeds"],
        # On grids of one shape, equal seeds have equal luck.
        first_seed=zlib.crc32(name.encode()) % 10**9,
        jobs=1,
        out=out / name / searcher,
        **aims(title, name, table),
    )
    assert result.errors.empty, result.errors
    [summary] = result.summary.itertuples()
    searches = result.searches
    row = {
        "speedup": summary.speedup,
        "low": summary.speedup_low,
        "high": summary.speedup_high,
        "final_rank": result.analysis.ranking.ranks[searcher]["y"].iloc[-1],
        "trials": searches["iterations"].mean(),
        "ms_a_trial": 1000 * searches["search_seconds"].sum() / searches["iterations"].sum(),
    }
    (out / name / f"{searcher}.json").write_text(json.dumps(row))


def geometric_mean(values):
    """Word the geometric mean, with Student's 95% interval over the tables."""
    logs = np.log(values.to_numpy())
    if len(logs) < 2:
        return f"{np.exp(logs.mean()):.2f}"
    low, high = np.exp(stats.t.interval(0.95, len(logs) - 1, logs.mean(), stats.sem(logs)))
    return f"{np.exp(logs.mean()):.2f} [{low:.2f}, {high:.2f}]"


def show(names, rivals, out):
    saved = {
        (searcher, name): json.loads((out / name / f"{searcher}.json").read_text())
        for name in names
        for searcher in ["thrifty", *rivals]
    }
    rows = pd.DataFrame.from_dict(saved, orient="index")
    print(rows.swaplevel().round(2).to_string())
    groups = {
        "all": names,
        "without hpobench-mlp": [name for name in names if not name.startswith("hpobench")],
        **{suite: [name for name in names if name.startswith(f"{suite}/")] for suite in SUITES},
    }
    for rival in rivals:
        means = {}
        for group, members in groups.items():
            if members:
                ours, theirs = rows.loc["thrifty"].loc[members], rows.loc[rival].loc[members]
                means[group] = {
                    "tables": len(members),
                    "thrifty": geometric_mean(ours["speedup"]),
                    rival: geometric_mean(theirs["speedup"]),
                    "ratio": geometric_mean(ours["speedup"] / theirs["speedup"]),
                    "final rank ratio": geometric_mean(ours["final_rank"] / theirs["final_rank"]),
                }
        print(pd.DataFrame.from_dict(means, orient="index").to_string(), flush=True)


def own_time():
    """Print thrifty's CPU time for trials 91 to 110, which include a refit of its lengths."""

    class Timed(Thrifty):
        def __init__(self, space, seed):
            super().__init__(space, seed)
            moments.append([])

        def ask(self):
            moments[-1].append(time.process_time())
            return super().ask()

    name = "fcnet/protein_structure"
    table = hpsearch.read_table(name)
    for title in ("plain", "limit", "trade-off"):
        moments = []
        options = aims(title, name, table)
        hpsearch.compare(table, [Timed], budget=111, seeds=5, jobs=1, **options)
        seconds = np.mean([(asked[110] - asked[90]) / 20 for asked in moments if asked])
        print(f"{title}: {1000 * seconds:.1f} ms for a trial, the replay's own work included")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "files", nargs="*", help="more tables, as FILE or FILE:SCORE:PARAMETER,PARAMETER,..."
    )
    parser.add_argument("--parts", nargs="+", choices=[*PARTS, "own"], default=[*PARTS, "own"])
    parser.add_argument("--searchers", nargs="*", help="replay only these; none only prints")
    parser.add_argument("--out", type=Path, default=Path("results/thrifty"))
    arguments = parser.parse_args()
    for title in arguments.parts:
        if title == "own":
            own_time()
            continue
        part, out = PARTS[title], arguments.out / title
        sources = [*part["tables"], *(arguments.files if title in ("time", "trials") else [])]
        searchers = ["thrifty", *part["rivals"]]
        if arguments.searchers is not None:
            searchers = [searcher for searcher in searchers if searcher in arguments.searchers]
        for name, table in map(read, sources if searchers else []):
            for searcher in searchers:
                measure(name, table, searcher, title, out)
        print(f"\n{title}")
        try:
            show(list(map(name_of, sources)), part["rivals"], out)
        except FileNotFoundError as error:
            print(f"{error.filename} is not measured yet.")


if __name__ == "__main__":
    main()
