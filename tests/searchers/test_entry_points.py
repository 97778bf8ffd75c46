"""Each adapter gives the very trials of a user's own script, over value indices."""

import functools
import random
import warnings

import hyperopt
import numpy as np
import optuna
import pandas as pd
import pytest
import skopt
from hyperopt import anneal, atpe, hp, tpe
from hyperopt.pyll import scope
from optuna import pruners, samplers
from own_script import CATEGORIES, SPACES, Script, is_ordered
from samples import MIXED, grid_frame, replay
from skopt.space import Categorical, Integer
from skopt.utils import cook_estimator

from hpsearch.searchers.skopt import QuantileRegressor

optuna.logging.set_verbosity(optuna.logging.ERROR)


def suggest(trial, grid, ordered=False):
    return [
        trial.suggest_int(name, 0, len(values) - 1)
        if ordered or is_ordered(values)
        else trial.suggest_categorical(name, list(range(len(values))))
        for name, values in grid.items()
    ]


def create_study(script, sampler, **options):
    direction = "maximize" if script.maximize else "minimize"
    return optuna.create_study(direction=direction, sampler=sampler, **options)


@SPACES
@pytest.mark.parametrize(
    "searcher, sampler, trials, seed",
    [
        *[("optuna-tpe", samplers.TPESampler, 40, seed) for seed in range(3)],
        (
            "optuna-tpe:multivariate=false:n_startup_trials=5",
            functools.partial(samplers.TPESampler, multivariate=False, n_startup_trials=5),
            25,
            1,
        ),
        ("optuna-random", samplers.RandomSampler, 20, 1),
        ("optuna-cmaes", samplers.CmaEsSampler, 30, 1),
        ("optuna-qmc", samplers.QMCSampler, 20, 1),
        (samplers.QMCSampler, samplers.QMCSampler, 20, 1),
        ("optuna-gp", samplers.GPSampler, 13, 0),
        (samplers.NSGAIISampler, samplers.NSGAIISampler, 60, 0),
    ],
)
@pytest.mark.slow
def test_optuna(grid, score, searcher, sampler, trials, seed):
    script = Script(grid, score)
    ordered = searcher == "optuna-cmaes"
    if sampler in (samplers.CmaEsSampler, samplers.QMCSampler):
        script.order_text(seed)
    study = create_study(script, sampler(seed=seed))
    study.optimize(lambda trial: script.score(suggest(trial, grid, ordered)), trials)
    script.assert_replayed_by(searcher, seed)


@SPACES
def test_optuna_grid(grid, score):
    script = Script(grid, score)
    sampler = samplers.GridSampler({k: list(range(len(v))) for k, v in grid.items()}, seed=1)
    create_study(script, sampler).optimize(lambda trial: script.score(suggest(trial, grid)))
    script.assert_replayed_by("optuna-grid", 1, budget=500)


def test_optuna_with_native_failures_and_ordered_encoding():
    script = Script(CATEGORIES, "val_accuracy")
    script.order_text(0)
    study = create_study(script, samplers.TPESampler(seed=0))
    study.optimize(lambda trial: script.score(suggest(trial, CATEGORIES, True), np.nan), 40)
    trials = script.assert_replayed_by("optuna-tpe", 0, failures="native", encoding="ordered")
    assert (trials["state"] == "failed").any()


def test_optuna_with_categorical_encoding():
    def objective(trial):
        indices = [trial.suggest_categorical(k, range(len(v))) for k, v in script.grid.items()]
        return script.score(indices)

    script = Script(MIXED | {"cell": CATEGORIES["cell"]}, "val_loss")
    create_study(script, samplers.TPESampler(seed=0)).optimize(objective, 30)
    script.assert_replayed_by("optuna-tpe", 0, encoding="categorical")


@SPACES
@pytest.mark.parametrize(
    "searcher, sampler", [("tpe", samplers.TPESampler), ("random", samplers.RandomSampler)]
)
@pytest.mark.parametrize(
    "name, pruner",
    [
        ("median", pruners.MedianPruner),
        ("halving", pruners.SuccessiveHalvingPruner),
        ("hyperband", pruners.HyperbandPruner),
    ],
)
def test_optuna_pruners(grid, score, searcher, sampler, name, pruner):
    script, epochs_run = Script(grid, score, epochs=9), []

    def objective(trial):
        epochs_run.append(0)
        for epoch, value in enumerate(script.rows(suggest(trial, grid))[score], 1):
            epochs_run[-1] = epoch
            if np.isnan(value):
                return script.worst
            trial.report(value, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value

    create_study(script, sampler(seed=0), pruner=pruner(), study_name="seed-0").optimize(
        objective, 30
    )
    trials = script.assert_replayed_by(f"optuna-{searcher}:pruner={name}", 0, prunes=True)
    assert trials["epochs"].tolist() == epochs_run
    assert (trials["state"] == "pruned").any()


def fmin(objective, space, algo, trials, seed):
    random.seed(seed)
    np.random.seed(seed)
    hyperopt.fmin(objective, space, algo, trials, rstate=np.random.default_rng(seed), verbose=False)


def hyperopt_space(grid, algo=tpe.suggest):
    # ATPE cannot read hp.uniformint.
    integer = (lambda *bounds: hp.quniform(*bounds, 1)) if algo is atpe.suggest else hp.uniformint

    return [
        integer(name, 0, len(values) - 1)
        if is_ordered(values)
        else hp.choice(name, range(len(values)))
        for name, values in grid.items()
    ]


@SPACES
@pytest.mark.parametrize(
    "searcher, algo, trials, seed",
    [
        *[("hyperopt-tpe", tpe.suggest, 45, seed) for seed in range(3)],
        ("hyperopt-tpe:n_startup_jobs=4", functools.partial(tpe.suggest, n_startup_jobs=4), 20, 1),
        ("hyperopt-anneal", anneal.suggest, 30, 1),
        ("hyperopt-atpe", atpe.suggest, 14, 0),
    ],
)
@pytest.mark.slow
def test_hyperopt(grid, score, searcher, algo, trials, seed):
    script = Script(grid, score)
    if algo is atpe.suggest:
        script.order_text(seed)
    fmin(script.loss, hyperopt_space(grid, algo), algo, trials, seed)
    script.assert_replayed_by(searcher, seed)


def test_hyperopt_with_native_failures():
    script = Script(CATEGORIES, "val_loss")

    def objective(indices):
        loss = script.score(indices, failed=np.inf)
        return {"status": "fail"} if loss == np.inf else loss

    fmin(objective, hyperopt_space(CATEGORIES), tpe.suggest, 80, 0)
    trials = script.assert_replayed_by("hyperopt-tpe", 0, failures="native")
    assert (trials["state"] == "failed").any()


def gbrt_minimize(*arguments, random_state, **options):
    """The stock estimator cannot run on this scikit-learn; only its class is replaced."""
    rng = np.random.RandomState(random_state)
    estimator = QuantileRegressor(**cook_estimator("GBRT", random_state=rng).get_params(deep=False))
    return skopt.gbrt_minimize(*arguments, estimator, random_state=rng, **options)


@SPACES
@pytest.mark.parametrize(
    "searcher, minimize, options, trials, seed",
    [
        ("skopt-gp-lcb", skopt.gp_minimize, {"acq_func": "LCB"}, 20, 0),
        ("skopt-gp-lcb", skopt.gp_minimize, {"acq_func": "LCB"}, 13, 1),
        (
            "skopt-gp-ei:xi=0.5:n_initial_points=3",
            skopt.gp_minimize,
            {"acq_func": "EI", "xi": 0.5, "n_initial_points": 3},
            7,
            0,
        ),
        ("skopt-gp-lcb:stock=true", skopt.gp_minimize, {"acq_func": "LCB"}, 12, 0),
        ("skopt-gp-lcb:noise=0.01", skopt.gp_minimize, {"acq_func": "LCB", "noise": 0.01}, 12, 0),
        ("skopt-gp-pi", skopt.gp_minimize, {"acq_func": "PI"}, 13, 0),
        ("skopt-gp-hedge", skopt.gp_minimize, {}, 13, 0),
        (
            "skopt-gp-eips",
            skopt.gp_minimize,
            {"acq_func": "EIps", "acq_optimizer": "sampling"},
            13,
            0,
        ),
        (
            "skopt-gp-pips",
            skopt.gp_minimize,
            {"acq_func": "PIps", "acq_optimizer": "sampling"},
            13,
            0,
        ),
        ("skopt-forest", skopt.forest_minimize, {"base_estimator": "RF"}, 13, 0),
        ("skopt-extra-trees", skopt.forest_minimize, {}, 13, 0),
        ("skopt-gbrt", gbrt_minimize, {}, 13, 0),
    ],
)
@pytest.mark.slow
def test_skopt(grid, score, searcher, minimize, options, trials, seed):
    script = Script(grid, score)
    script.order_text(seed)

    def objective(indices):
        loss = script.loss(indices)
        row = (script.frame[list(grid)] == script.asked[-1]).all(axis=1)
        return (
            (loss, script.frame["train_seconds"][row].item()) if searcher.endswith("ps") else loss
        )

    dimensions = [
        Integer(0, len(v) - 1) if is_ordered(v) else Categorical(range(len(v)))
        for v in grid.values()
    ]
    with warnings.catch_warnings(record=True, action="always") as caught:
        minimize(objective, dimensions, n_calls=trials, random_state=seed, **options)
    script.assert_replayed_by(searcher, seed)
    assert script.search["swaps"] == sum("using random point" in str(w.message) for w in caught)


CONDITIONAL = pd.DataFrame(
    [("adam", None, lr) for lr in range(3)]
    + [("sgd", beta, lr) for beta in range(2) for lr in range(3)],
    columns=["method", "beta", "lr"],
).assign(val_loss=[5, 3, 8, 1, 9, 4, 2, 7, 6])


def conditional_loss(asked, method, beta, lr):
    asked.append(CONDITIONAL["val_loss"][lr + (3 + 3 * beta if method else 0)])
    return asked[-1]


def test_optuna_suggests_a_conditional_parameter_only_where_it_is_active():
    def objective(trial):
        method = trial.suggest_categorical("method", [0, 1])
        beta = trial.suggest_int("beta", 0, 1) if method else None
        return conditional_loss(asked, method, beta, trial.suggest_int("lr", 0, 2))

    asked = []
    optuna.create_study(sampler=samplers.TPESampler(seed=0)).optimize(objective, 30)
    assert replay(CONDITIONAL, "optuna-tpe", budget=30).trials["score"].tolist() == asked


def test_hyperopt_nests_a_conditional_parameter_in_its_parent():
    asked = []
    space = [
        hp.choice("method", [(0, None), (1, hp.uniformint("beta", 0, 1))]),
        hp.uniformint("lr", 0, 2),
    ]
    fmin(lambda drawn: conditional_loss(asked, *drawn[0], drawn[1]), space, tpe.suggest, 40, 0)
    assert replay(CONDITIONAL, "hyperopt-tpe", budget=40).trials["score"].tolist() == asked


def test_hyperopt_nests_a_conditional_parameter_in_an_ordered_parent():
    frame = grid_frame({"layers": [0]}, {"layers": [1, 2], "units": range(6)}, score="val_loss")

    def objective(row):
        asked.append(frame["val_loss"][row])
        return asked[-1]

    asked = []
    units = hp.uniformint("units", 0, 5)
    space = scope.switch(hp.uniformint("layers", 0, 2), 0, 1 + units, 7 + units)
    fmin(objective, space, tpe.suggest, 40, 0)
    assert replay(frame, "hyperopt-tpe", budget=40).trials["score"].tolist() == asked
