"""hpsearch against each library's own entry point, for the same trials on one thread.

hpsearch's time is that of the whole `compare` call, statistics included.
"""

import argparse
import warnings
from functools import partial

import hyperopt
import numpy as np
import optuna
import skopt
from skopt.space import Categorical
from threadpoolctl import threadpool_limits
from timing import alternate

import hpsearch

TRIALS = 96
table = hpsearch.read_table("imdb-lstm-small")
scores = dict(zip(table.space.points, table.mean_scores().tolist(), strict=True))
choices = {p.name: range(len(p.values)) for p in table.space.parameters}


def with_skopt(minimize, seed, **options):
    dimensions = [Categorical(each) for each in choices.values()]
    result = minimize(
        lambda x: -scores[tuple(x)], dimensions, n_calls=TRIALS, random_state=seed, **options
    )
    return (-result.func_vals).tolist()


def with_optuna(seed):
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(
        lambda t: scores[tuple(t.suggest_categorical(*each) for each in choices.items())], TRIALS
    )
    return [trial.value for trial in study.trials]


def with_hyperopt(seed):
    space, trials = [hyperopt.hp.choice(*each) for each in choices.items()], hyperopt.Trials()
    rng = np.random.default_rng(seed)
    hyperopt.fmin(
        lambda x: -scores[x],
        space,
        hyperopt.tpe.suggest,
        TRIALS,
        trials=trials,
        rstate=rng,
        verbose=False,
    )
    return [-loss for loss in trials.losses()]


# Each searcher's own script, and how many seeds make a round.
RIVALS = {
    "optuna-tpe": (with_optuna, 30),
    "hyperopt-tpe": (with_hyperopt, 30),
    "skopt-gp-lcb": (partial(with_skopt, skopt.gp_minimize, acq_func="LCB"), 2),
    "skopt-gp-hedge": (partial(with_skopt, skopt.gp_minimize), 2),
    "skopt-forest": (partial(with_skopt, skopt.forest_minimize, base_estimator="RF"), 2),
    "skopt-extra-trees": (partial(with_skopt, skopt.forest_minimize), 2),
}


def race(name, rounds):
    script, seeds = RIVALS[name]
    hpsearch.compare(table, [name], seeds=1, budget=22, jobs=1)
    seconds, trials = alternate(
        range(rounds),
        stock=lambda _: [score for seed in range(seeds) for score in script(seed)],
        ours=lambda _: hpsearch.compare(table, [name], seeds=seeds, jobs=1).trials.score.tolist(),
    )
    stock, ours = seconds["stock"] / seeds, seconds["ours"] / seeds
    same = "the same trials" if trials["stock"] == trials["ours"] else "OTHER TRIALS"
    print(f"{name}: {stock:.3g} s a search, hpsearch {ours:.3g} s, {stock / ours:.2f}x, {same}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("searchers", nargs="*", default=list(RIVALS))
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with threadpool_limits(1):
        for searcher in arguments.searchers:
            race(searcher, arguments.rounds)
