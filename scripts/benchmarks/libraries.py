"""hpsearch against each library's own entry point, for the same trials on one thread.

hpsearch's time is that of a whole `compare` call, which ranks the searchers only when asked. Its
start-up is the time of a call with one trial, and for SMAC includes a worker process. The exit
status is 1 if the trials differ. SMAC's are the same only under PYTHONHASHSEED=0.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import ConfigSpace
import flaml
import hyperopt
import joblib
import nevergrad as ng
import numpy as np
import optuna
import skopt
import smac
from skopt.space import Categorical, Integer
from threadpoolctl import threadpool_limits
from timing import alternate

import hpsearch
from hpsearch.searchers.order import drawn_orders
from hpsearch.searchers.spec import parse_searchers

TRIALS = 96
CATEGORICAL, ORDERED = "imdb-lstm-small", "mlp-curves/digits"


def with_skopt(minimize, parameters, loss, seed, trials, **options):
    dimensions = [
        Integer(0, len(p.values) - 1) if p.ordered else Categorical(range(len(p.values)))
        for p in parameters
    ]
    minimize(loss, dimensions, n_calls=trials, random_state=seed, **options)


def with_optuna(parameters, loss, seed, trials):
    def suggest(trial, p):
        if p.ordered:
            return trial.suggest_int(p.name, 0, len(p.values) - 1)
        return trial.suggest_categorical(p.name, range(len(p.values)))

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(lambda trial: loss([suggest(trial, p) for p in parameters]), trials)


def with_hyperopt(parameters, loss, seed, trials):
    space = [
        hyperopt.hp.uniformint(p.name, 0, len(p.values) - 1)
        if p.ordered
        else hyperopt.hp.choice(p.name, range(len(p.values)))
        for p in parameters
    ]
    rng = np.random.default_rng(seed)
    hyperopt.fmin(loss, space, hyperopt.tpe.suggest, trials, rstate=rng, verbose=False)


def with_smac(parameters, loss, seed, trials):
    space = ConfigSpace.ConfigurationSpace(
        {
            p.name: (0, len(p.values) - 1) if p.ordered else list(range(len(p.values)))
            for p in parameters
        }
    )

    def target(config, seed):
        return loss([int(config[p.name]) for p in parameters])

    with TemporaryDirectory() as folder, joblib.parallel_config(backend="sequential"):
        scenario = smac.Scenario(
            space, output_directory=Path(folder), deterministic=True, n_trials=trials, seed=seed
        )
        smac.HyperparameterOptimizationFacade(scenario, target, logging_level=False).optimize()


def with_nevergrad(parameters, loss, seed, trials):
    choices = (ng.p.TransitionChoice(len(p.values), ordered=p.ordered) for p in parameters)
    space = ng.p.Tuple(*choices)
    space.random_state = np.random.RandomState(seed)
    np.random.seed(seed)
    ng.optimizers.NGOpt(space, budget=trials).minimize(loss)


def with_flaml(parameters, loss, seed, trials):
    space = {
        p.name: flaml.tune.randint(0, len(p.values))
        if p.ordered
        else flaml.tune.choice([str(index) for index in range(len(p.values))])
        for p in parameters
    }
    flaml.tune.run(
        lambda config: {"loss": loss([int(config[name]) for name in space])},
        search_alg=flaml.CFO(metric="loss", mode="min", space=space, seed=seed),
        num_samples=trials,
        verbose=0,
    )


class Rival(NamedTuple):
    script: Callable
    seeds: int
    """Searches in a round."""
    rounds: int = 3
    tables: tuple[str, ...] = (CATEGORICAL, ORDERED)


_once = partial(Rival, seeds=1, rounds=1, tables=(CATEGORICAL,))
RIVALS = {
    "skopt-gp-lcb": Rival(partial(with_skopt, skopt.gp_minimize, acq_func="LCB"), 1),
    "skopt-gp-hedge": _once(partial(with_skopt, skopt.gp_minimize)),
    "skopt-forest": _once(partial(with_skopt, skopt.forest_minimize, base_estimator="RF")),
    "skopt-extra-trees": _once(partial(with_skopt, skopt.forest_minimize)),
    "optuna-tpe": Rival(with_optuna, 30, rounds=5),
    "hyperopt-tpe": Rival(with_hyperopt, 30),
    # These two run out of new proposals on the small table.
    "smac": Rival(with_smac, 3, rounds=2, tables=(ORDERED,)),
    "flaml-cfo": Rival(with_flaml, 100, tables=(ORDERED,)),
    "nevergrad": Rival(with_nevergrad, 10),
}


def race(name, source, seeds, rounds):
    """Print the times, and return whether both sides made the same trials."""
    table = hpsearch.read_table(source)
    space, encoding = table.space, "auto"
    if source == CATEGORICAL:
        space, encoding = space.encoded(ordered=False), "categorical"
    losses = dict(zip(space.points, (-table.sign * table.mean_scores()).tolist(), strict=True))
    [spec] = parse_searchers(name)

    def stock(seeds, trials):
        asked = []

        def loss(point):
            indices = list(point)
            for position, order in orders.items():
                indices[position] = order[indices[position]]
            asked.append(tuple(indices))
            return losses[asked[-1]]

        for seed in range(seeds):
            orders = drawn_orders(space, seed, spec.needs_order)
            RIVALS[name].script(space.parameters, loss, seed, trials)
        return asked

    def ours(seeds, trials):
        options = {"seeds": seeds, "budget": trials, "encoding": encoding, "jobs": 1}
        return hpsearch.compare(table, [name], **options).trials

    for warm_up in (stock, ours):
        warm_up(1, 12)
    seconds, made = alternate(
        range(rounds), stock=lambda _: stock(seeds, TRIALS), ours=lambda _: ours(seeds, TRIALS)
    )
    one_trial, _ = alternate(range(3), ours=lambda _: ours(1, 1))
    start_up = one_trial["ours"] / seeds
    columns = [f"param_{p.name}" for p in space.parameters]
    same = all(
        [list(space.values(point).values()) for point in asked] == trials[columns].values.tolist()
        for asked, trials in zip(made["stock"], made["ours"], strict=True)
    )
    stock_search = seconds["stock"] / seeds
    our_search = seconds["ours"] / seeds
    print(
        f"{name} on {source}: {stock_search:.3g} s a search, hpsearch {our_search:.3g} s,",
        f"{stock_search / our_search:.2f}x,",
        f"{stock_search / (our_search - start_up):.2f}x without a call's start-up,",
        "the same trials" if same else "OTHER TRIALS",
        flush=True,
    )
    return same


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("searchers", nargs="*", help=f"any of {', '.join(RIVALS)}; by default all")
    parser.add_argument(
        "--table",
        help="a full grid with one run of each configuration and no failed one",
    )
    parser.add_argument("--seeds", type=int, help="searches in a round")
    parser.add_argument("--rounds", type=int, help="turns that each side takes")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    agreed = []
    with threadpool_limits(1):
        for name in arguments.searchers or RIVALS:
            rival = RIVALS[name]
            seeds = arguments.seeds or rival.seeds
            rounds = arguments.rounds or rival.rounds
            sources = [arguments.table] if arguments.table else rival.tables
            agreed += [race(name, source, seeds, rounds) for source in sources]
    sys.exit(not all(agreed))
