"""hpsearch against Syne Tune's simulator: seconds for a 96-trial search on one thread.

Run it in a throwaway environment that has hpsearch, syne-tune[blackbox-repository] and botorch.
The two libraries' searchers are of the same families, but are not the same code.
"""

import contextlib
import io
import logging
import os
import tempfile
import warnings

import numpy as np
import pandas as pd
import torch
from syne_tune import StoppingCriterion, Tuner, config_space
from syne_tune.backend.simulator_backend.simulator_callback import SimulatorCallback
from syne_tune.blackbox_repository.blackbox_tabular import BlackboxTabular
from syne_tune.blackbox_repository.simulated_tabular_backend import UserBlackboxBackend
from syne_tune.optimizer import baselines
from threadpoolctl import threadpool_limits
from timing import alternate

import hpsearch

TRIALS = 96
table = hpsearch.read_table("imdb-lstm-small")
space = {p.name: config_space.choice(list(range(len(p.values)))) for p in table.space.parameters}
# Each of our searchers, its counterpart, and our seeds in a round.
RIVALS = {
    "random": (lambda **given: baselines.RandomSearch(space, ["score"], **given), 1000),
    "optuna-tpe": (lambda **given: baselines.TPE(space, "score", **given), 30),
    "skopt-gp-lcb": (lambda **given: baselines.BOTorch(space, "score", **given), 1),
    "optuna-gp": (lambda **given: baselines.BOTorch(space, "score", **given), 1),
}


def simulate(make_scheduler, seed):
    runs = table.runs()
    blackbox = BlackboxTabular(
        pd.DataFrame(table.space.recorded, columns=list(space)),
        space,
        {"epoch": config_space.randint(1, 1)},
        runs[["score", "train_seconds"]].to_numpy()[:, None, None, :],
        objectives_names=["score", "seconds"],
    )
    tuner = Tuner(
        UserBlackboxBackend(blackbox, "seconds"),
        make_scheduler(do_minimize=False, random_seed=seed),
        StoppingCriterion(max_num_trials_completed=TRIALS - 1),
        n_workers=1,
        sleep_time=0,
        callbacks=[SimulatorCallback()],
        save_tuner=False,
    )
    # Its clock advances in steps while a run is going. Long steps spare it idle polling.
    tuner.trial_backend.tuner_sleep_time = float(runs["train_seconds"].max())
    with contextlib.redirect_stdout(io.StringIO()):
        tuner.run()
    return tuner.tuning_status.num_trials_completed


def replay(name, seeds, budget):
    options = {"seeds": seeds, "budget": budget, "encoding": "categorical", "jobs": 1}
    return hpsearch.compare(table, [name], **options)


def race(name):
    make_scheduler, seeds = RIVALS[name]
    replay(name, 1, 12)
    seconds, counts = alternate(
        range(2),
        theirs=lambda seed: simulate(make_scheduler, seed),
        ours=lambda _: replay(name, seeds, TRIALS),
    )
    theirs = seconds["theirs"]
    ours = seconds["ours"] / seeds
    print(
        f"{name}: Syne Tune {theirs:.3g} s for {np.mean(counts['theirs']):.0f} trials, "
        f"hpsearch {ours:.3g} s, {theirs / ours:.1f}x"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        os.environ["SYNETUNE_FOLDER"] = folder
        for searcher in RIVALS:
            race(searcher)
