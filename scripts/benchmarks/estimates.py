"""Estimates from random rows, against the same searchers on the whole function or grid."""

import argparse
import types
from unittest import mock

import numpy as np
import pandas as pd
from functions import HELD_OUT, TUNING
from small_searchers import GpLcb, Local

import hpsearch
from hpsearch.readers.public import TABLES

SEARCHERS = {"gp-lcb": GpLcb, "optuna-tpe": "optuna-tpe", "local": Local}
COLUMNS = ["speedup", "speedup_low", "speedup_high", "different"]
TRIALS = 50
STEPS = 200
GRIDS = [name for name in TABLES if name.startswith(("fcnet/", "nasbench201/"))]


def compare(rows, searchers, seeds, **options):
    params = [name for name in rows if name.startswith("x")]
    return hpsearch.compare(rows, searchers, params=params, seeds=seeds, budget=TRIALS, **options)


def rows_at(function, points):
    return pd.DataFrame(points).add_prefix("x").assign(val_loss=function.loss(points))


def on_function(function, searchers, seeds):
    """Return the speed-ups when the function itself answers, with each range in even steps."""
    steps = (np.arange(STEPS) + 0.5) / STEPS
    points = np.random.default_rng(0).permuted(np.tile(steps, (function.parameters, 1)), axis=1).T

    def exact_models(table, epoch, rng):
        return types.SimpleNamespace(
            scores=lambda indices, refit: function.loss(steps[indices]),
            seconds=lambda indices: np.full(len(indices), np.nan),
            refits=[],
            rows=STEPS,
            r2=1,
        )

    with (
        mock.patch("hpsearch.surrogate.surrogate.fit_models", exact_models),
        mock.patch("hpsearch.surrogate.surrogate.parameter_effects", return_value=({}, {})),
    ):
        result = compare(rows_at(function, points), searchers, seeds, sampled=True, jobs=1)
    return result.summary.set_index("searcher")["speedup"]


def drawn(function, count, seed):
    return rows_at(function, np.random.default_rng(seed).random((count, function.parameters)))


def estimated(rows, searchers, truth, seeds, jobs=1):
    """Return a row for each searcher and each pair, with its `truth`; NaN where it is refused."""
    try:
        result = compare(rows, searchers, seeds, sampled=True, jobs=jobs)
    except hpsearch.UserError as error:
        print(error)
        return truth.rename("truth").reset_index().assign(different=False)
    alone = result.summary[["searcher", *COLUMNS]].join(truth.rename("truth"), on="searcher")
    pairs = result.pairs.rename(columns={"ratio": "speedup"})
    pairs["truth"] = pairs["sooner"].map(truth) / pairs["later"].map(truth)
    return pd.concat([alone, pairs[["speedup", "different", "truth"]].assign(searcher="pairs")])


def on_functions(functions, arguments):
    for position, function in enumerate(functions):
        truth = on_function(function, SEARCHERS, arguments.true_seeds)
        for draw, count in enumerate(arguments.rows):
            rows = drawn(function, count, [position, draw, count])
            measured = estimated(rows, SEARCHERS, truth, arguments.seeds, arguments.jobs)
            yield measured.assign(table=function.loss.__name__, rows=count)


def on_grids(arguments):
    searchers = {name: SEARCHERS[name] for name in ("gp-lcb", "optuna-tpe")}
    for name in GRIDS:
        table = hpsearch.read_table(name)
        grid = table.to_frame().query("seed == 0")
        losses = -table.sign * grid[table.legend.score]
        grid = grid[table.params].add_prefix("x_").assign(val_loss=losses)
        whole = compare(grid, searchers, arguments.true_seeds, jobs=arguments.jobs)
        truth = whole.summary.set_index("searcher")["speedup"]
        for draw, count in enumerate(arguments.rows):
            rows = grid.sample(count, random_state=count + draw)
            measured = estimated(rows, searchers, truth, arguments.seeds, arguments.jobs)
            yield measured.assign(table=name, rows=count)


def judged(rows):
    given = rows.dropna(subset="speedup")
    errors = np.log(given["speedup"] / given["truth"])
    claims = given[given["different"].astype(bool)]
    intervals = given.dropna(subset="speedup_low")
    holds = intervals["truth"].between(intervals["speedup_low"], intervals["speedup_high"])
    return pd.Series(
        {
            "estimates": len(given),
            "refused": len(rows) - len(given),
            "typical factor": np.exp(errors.abs().mean()),
            "bias": np.exp(errors.mean()),
            "held": holds.sum() if len(holds) else np.nan,
            "width": (intervals["speedup_high"] / intervals["speedup"]).median(),
            "claims": len(claims),
            "wrong sign": ((claims["speedup"] > 1) != (claims["truth"] > 1)).sum(),
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", choices=["held-out", "tuning", "grids"])
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 300], help="Of each draw.")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--true-seeds", type=int, default=80)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--csv", help="Save every row there.")
    arguments = parser.parse_args()
    if arguments.cases == "grids":
        parts = on_grids(arguments)
    else:
        parts = on_functions(TUNING if arguments.cases == "tuning" else HELD_OUT, arguments)
    measured = pd.concat(parts, ignore_index=True)
    if arguments.csv:
        measured.to_csv(arguments.csv, index=False)
    alone = measured[measured["searcher"] != "pairs"]
    print(alone.round(2).to_string(index=False))
    for groups in (measured.groupby("searcher"), alone.groupby("rows")):
        print(groups[measured.columns].apply(judged).round(2).to_string())
    print(judged(alone).round(2).to_string())


if __name__ == "__main__":
    main()
