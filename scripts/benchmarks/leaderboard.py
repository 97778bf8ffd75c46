"""Every family of searcher on the sound suites, with the default budget.

Each finished speed-up is added to docs/leaderboard.csv, and only those that it lacks are replayed.
Delete rows, or the file, to measure them again. leaderboard_page.py puts them into the docs.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from thrifty import TUNING

import hpsearch
from hpsearch.readers.catalogue import suites
from hpsearch.searchers.registry import REGISTRY

ROWS = Path(__file__).parents[2] / "docs" / "leaderboard.csv"
COLUMNS = ["speedup", "log_error", "seeds", "first_seed", "estimated", "unspent"]
SEEDS, SEEDS_OF_A_BASELINE = 10, 100

# The tables that thrifty was tuned on judge no searcher.
TABLES = {name: [t for t in tables if t not in TUNING] for name, tables in suites().items()}
TABLES["imdb-lstm-small"] = ["imdb-lstm-small"]

TIMED = ["fcnet", "nasbench201", "mlp-curves", "imdb-lstm-small"]
GRIDS = [*TIMED, "nasbench-graph", "nmt", "nmt-lora"]
WITH_CURVES = ["mlp-curves", "imdb-lstm-small", "nmt-lora"]
SECOND_OUTCOMES = {
    "fcnet": "model_size",
    "nasbench201": "latency",
    "nasbench-graph": "latency",
    "nmt": "dev_gpu_time",
}

PARALLEL = ["random", "thrifty", "optuna-tpe", "rustuna-tpe", "hyperopt-tpe", "nevergrad"]
QUICK = [*PARALLEL, "flaml-cfo", "optuna-cmaes", "optuna-nsga2"]
SLOW = ["skopt-gp-lcb", "optuna-gp", "smac", "ax"]
PAUSING = ["asha", "halving", "hyperband", "one-epoch"]
PRUNING = ["optuna-tpe:pruner=median", "optuna-tpe:pruner=hyperband"]
SMALL_TABLES = ["imdb-lstm-small", "nmt/zh-en"]
LARGE_TABLES = ["nasbench201/cifar10"]


class Part(NamedTuple):
    board: str
    tables: list[str]
    searchers: list[str]
    options: dict


def parts():
    """Yield what is to be measured, the slowest searchers last."""
    for suite in GRIDS:
        yield Part("default", TABLES[suite], QUICK, {})
    # Among TaskSet's 1,000 values for each parameter, Nevergrad takes a minute for a search.
    yield Part("default", TABLES["taskset-imdb"], [n for n in QUICK if n != "nevergrad"], {})
    yield Part("default", TABLES["taskset-imdb"][:1], ["nevergrad"], {})
    for board, options in (("default", {}), ("best epoch", {"epoch": "best"})):
        for suite in WITH_CURVES:
            yield Part(board, TABLES[suite], ["thrifty", "optuna-tpe", *PAUSING, *PRUNING], options)
        yield Part(board, TABLES["taskset-imdb"], PAUSING, options)
    for suite in TIMED:
        pausing = PAUSING[:2] if suite in WITH_CURVES else []
        yield Part("4 workers", TABLES[suite], [*PARALLEL, *pausing], {"workers": 4})
    for suite, outcome in SECOND_OUTCOMES.items():
        yield Part("trade-off", TABLES[suite], [*PARALLEL, "optuna-nsga2"], {"trade_off": outcome})
    for table in SMALL_TABLES:
        yield Part("default", [table], SLOW, {})
    for table in LARGE_TABLES:
        yield Part("default", [table], [name for name in SLOW if name != "ax"], {})


def measured():
    if not ROWS.exists():
        return pd.DataFrame(columns=["board", "table", "searcher", *COLUMNS])
    return pd.read_csv(ROWS)


def lacking(part):
    """Return the part's searchers that have no row yet, by their number of seeds."""
    rows = measured()
    done = set(rows["searcher"][(rows["board"] == part.board) & rows["table"].isin(part.tables)])
    by_seeds = {}
    for name in part.searchers:
        if name not in done:
            is_baseline = REGISTRY[name.partition(":")[0]].baseline
            by_seeds.setdefault(SEEDS_OF_A_BASELINE if is_baseline else SEEDS, []).append(name)
    return by_seeds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, default=Path("results/leaderboard"))
    arguments = parser.parse_args()
    for part in parts():
        for seeds, searchers in lacking(part).items():
            print(part.board, part.tables[0], searchers, flush=True)
            # The folder keeps the searches of a part that is cut short.
            out = arguments.out / part.board / part.tables[0]
            options = part.options | {"seeds": seeds, "jobs": arguments.jobs, "overwrite": True}
            suite = hpsearch.compare(part.tables, searchers, out=out, **options)
            if len(suite.errors):
                raise SystemExit(f"Some searches raised an error:\n{suite.errors}")
            new = suite.per_table.assign(board=part.board)[measured().columns]
            header = not ROWS.exists()
            new.to_csv(ROWS, mode="a", header=header, index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
