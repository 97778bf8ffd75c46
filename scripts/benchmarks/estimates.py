"""Estimates from random rows of the public grids, against replays on the whole grids."""

import argparse

import numpy as np
import pandas as pd

import hpsearch
from hpsearch.readers.public import TABLES

# The model was tuned on these, so only the others say how good it is.
TUNING = [
    "fcnet/protein_structure",
    "hpobench-mlp/australian",
    "hpobench-mlp/car",
    "hpobench-mlp/vehicle",
    "nasbench201/cifar10",
]
COLUMNS = ["speedup", "speedup_low", "speedup_high"]


def measure(name, arguments):
    table = hpsearch.read_table(name)
    grid = table.to_frame().query("seed == 0").drop(columns="seed")
    params = table.params
    options = {"params": params, "seeds": arguments.seeds, "budget": 50, "jobs": arguments.jobs}
    whole = hpsearch.compare(grid, arguments.searchers, **options).summary
    for count in arguments.rows:
        rows = whole[["searcher"]].assign(table=name, rows=count, whole=whole["speedup"])
        try:
            sample = grid.sample(count, random_state=count)
            result = hpsearch.compare(sample, arguments.searchers, sampled=True, **options)
            yield rows.join(result.summary[COLUMNS])
        except hpsearch.UserError as error:
            print(f"{name}, {count} rows: {error}")
            yield rows


def judged(rows):
    given = rows.dropna(subset="speedup")
    errors = np.log(given["speedup"] / given["whole"])
    return pd.Series(
        {
            "tables": rows["table"].nunique(),
            "refused": rows["table"].nunique() - given["table"].nunique(),
            "typical factor": np.exp(errors.abs().mean()),
            "bias": np.exp(errors.mean()),
            "held": given["whole"].between(given["speedup_low"], given["speedup_high"]).mean(),
            "width": np.exp(np.log(given["speedup_high"] / given["speedup"]).mean()),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["tuning", "others"])
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 300, 1000])
    parser.add_argument("--searchers", default="optuna-tpe,hyperopt-tpe")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--csv", help="Save every row there.")
    arguments = parser.parse_args()
    parts = {name: "tuning" if name in TUNING else "others" for name in TABLES}
    names = [name for name in parts if arguments.only in (None, parts[name])]
    measured = pd.concat(rows for name in names for rows in measure(name, arguments))
    if arguments.csv:
        measured.to_csv(arguments.csv, index=False)
    print(measured.round(2).to_string(index=False))
    by_part = measured.groupby([measured["table"].map(parts).to_numpy(), "rows"])
    print(by_part[measured.columns].apply(judged).round(2))
