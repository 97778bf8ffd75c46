"""What `tune` itself spends on a run, beside Optuna's `study.optimize` with SQLite storage.

Both draw 1,000 random points of one space, whose runs take no time, and save each result before
the next. hpsearch's time includes starting its worker process and making its table of trials.
"""

import tempfile
from contextlib import redirect_stderr
from io import StringIO

import optuna
from timing import alternate

import hpsearch

RUNS = 1000
ROUNDS = 2
RATES, DROPOUTS, DEPTHS = [1e-5, 0.1], [0.0, 0.6], [1, 8]


def fit(params, seed):
    return {"val_loss": params["lr"] + params["dropout"] * params["depth"]}


def objective(trial):
    params = {
        "lr": trial.suggest_float("lr", *RATES, log=True),
        "dropout": trial.suggest_float("dropout", *DROPOUTS),
        "depth": trial.suggest_int("depth", *DEPTHS),
    }
    return fit(params, 0)["val_loss"]


def with_hpsearch(seed):
    space = {"lr": {"log": RATES}, "dropout": {"range": DROPOUTS}, "depth": {"range": DEPTHS}}
    with tempfile.TemporaryDirectory() as out, redirect_stderr(StringIO()):
        options = {"searcher": "random", "budget": RUNS, "seed": seed, "device": "cpu"}
        return hpsearch.tune(fit, space, out=out, **options).trained


def with_optuna(seed):
    with tempfile.TemporaryDirectory() as out:
        sampler = optuna.samplers.RandomSampler(seed)
        study = optuna.create_study(storage=f"sqlite:///{out}/study.db", sampler=sampler)
        study.optimize(objective, n_trials=RUNS)
        return len(study.trials)


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seconds, runs = alternate(range(ROUNDS), hpsearch=with_hpsearch, optuna=with_optuna)
    for name, taken in seconds.items():
        print(f"{name}: {1000 * taken / RUNS:.1f} ms for each trial; new runs: {runs[name]}")
