"""Each library hears of limits and of a trade-off as it would in a user's own script."""

import json
import os
import subprocess
import sys

import nevergrad as ng
import numpy as np
import optuna
import pandas as pd
import pytest
from own_script import SIZED_GRID as GRID
from own_script import SizedScript
from samples import HPSEARCH, grid_frame, replay, words

import hpsearch


@pytest.mark.parametrize(
    "searcher, sampler, trials",
    [
        ("optuna-tpe", optuna.samplers.TPESampler, 40),
        ("optuna-nsga2", optuna.samplers.NSGAIISampler, 120),
        pytest.param("optuna-gp", optuna.samplers.GPSampler, 13, marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("limited, traded", [(True, False), (False, True), (True, True)])
def test_optuna(searcher, sampler, trials, limited, traded):
    script = SizedScript()

    def objective(trial):
        score = script.score([trial.suggest_int(name, 0, len(GRID[name]) - 1) for name in GRID])
        if limited:
            trial.set_constraint("size", script.size() - 64)
        return (score, script.size()) if traded else score

    directions = ["maximize", "minimize"][: 1 + traded]
    optuna.create_study(sampler=sampler(seed=1), directions=directions).optimize(objective, trials)
    limits, trade_off = ["n_params<=64"] if limited else None, "n_params" if traded else None
    script.assert_replayed_by(searcher, 1, limits=limits, trade_off=trade_off)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["NGOpt", "TwoPointsDE"])
def test_nevergrad(name):
    script = SizedScript()
    parameters = ng.p.Tuple(*(ng.p.TransitionChoice(len(values)) for values in GRID.values()))
    parameters.random_state = np.random.RandomState(1)
    np.random.seed(1)
    optimizer = ng.optimizers.registry[name](parameters, budget=50)
    optimizer.minimize(lambda indices: [script.loss(indices), script.size()])
    script.assert_replayed_by(f"nevergrad:optimizer={name}", 1, trade_off="n_params")


SMAC_SCRIPT = """
import json, pandas, smac
from ConfigSpace import ConfigurationSpace

rows, asked = pandas.read_csv("table.csv").set_index(["a", "b"]), []

def both(config, seed):
    asked.append([int(config[name]) for name in "ab"])
    return rows.loc[tuple(asked[-1]), ["val_loss", "latency"]].to_dict()

space = ConfigurationSpace({"a": (0, 11), "b": (0, 7)})
scenario = smac.Scenario(
    space, objectives=["val_loss", "latency"], deterministic=True, n_trials=20, seed=0
)
smac.HyperparameterOptimizationFacade(scenario, both, logging_level=False).optimize()
print(json.dumps(asked))
"""


@pytest.mark.slow
def test_smac():
    frame = grid_frame({"a": range(12), "b": range(8)}, score="val_loss")
    frame.assign(latency=frame["train_seconds"] / 7).to_csv("table.csv", index=False)
    options = ["--searchers=smac", "--seeds=1", "--budget=20", "--trade-off=latency", "--out=out"]
    subprocess.run([*HPSEARCH, "replay", "table.csv", *options], check=True)
    fixed = os.environ | {"PYTHONHASHSEED": "0"}
    asked = json.loads(subprocess.check_output([sys.executable, "-c", SMAC_SCRIPT], env=fixed))
    assert pd.read_parquet("out/trials.parquet")[["param_a", "param_b"]].values.tolist() == asked


TABLE = pd.DataFrame(
    {
        "x": np.arange(4).repeat(2),
        "epoch": [1, 2] * 4,
        "val_loss": [5, 3, 9, 4, 7, 1, 8, 2],
        "test_loss": range(8),
        "latency_ms": [9, 9, 2, 2, np.nan, 8, 1, 1],
        "n_params": 100,
        "train_seconds": [2, 1] * 4,
    }
)


def listener(requests, heard, **abilities):
    class Listener:
        def __init__(self, space, seed):
            vars(self).update(abilities, left=list(requests), space=space)

        def ask(self):
            return self.left.pop(0) if self.left else None

        def tell(self, point, outcome):
            heard.append((outcome, self.space))

    return Listener


@pytest.mark.parametrize("reads, scores", [(False, [3, 4, 4, 2]), (True, [3, 4, 1, 2])])
def test_a_users_searcher_hears_the_named_outcomes_and_no_others(reads, scores):
    heard = []
    searcher = listener([[0], [1], [2], [3]], heard, reads_limits=reads)
    result = replay(
        TABLE, searcher, budget=4, limits=["latency_ms <= 5"], trade_off="train_seconds"
    )
    assert [outcome.score for outcome, _ in heard] == scores
    outcome, space = heard[2]
    assert outcome.metrics == {"latency_ms": 8, "train_seconds": 3}
    assert [(limit.name, limit.bound) for limit in space.limits] == [("latency_ms", 5)]
    assert space.trade_off.name == "train_seconds"
    assert result.searches["val_score"].tolist() == [2]
    assert ("worst score that it had seen" in words(result)) != reads


def test_a_stopped_run_tells_only_what_was_paid_for():
    heard = []
    requests = [hpsearch.Train([x], epochs) for x, epochs in [(1, 1), (0, 1), (2, 1), (2, 2)]]
    limits = ["latency_ms<=5", "train_seconds<=9"]
    replay(TABLE, listener(requests, heard), budget=4, limits=limits)
    assert [outcome.score for outcome, _ in heard] == [9, 9, 7, 9]
    assert np.isnan(heard[2][0].metrics["latency_ms"])
    assert [outcome.metrics["train_seconds"] for outcome, _ in heard] == [2, 2, 2, 3]


@pytest.mark.slow
def test_every_family_copes_with_failed_runs_that_have_no_outcome():
    frame = grid_frame(GRID, failed=60, epochs=3)
    frame["n_params"] = frame.eval("width * depth").where(frame["epoch"] == 3)
    frame["n_params"] = frame["n_params"].mask(frame["val_accuracy"].isna())
    searchers = [
        *("optuna-tpe", "optuna-tpe:pruner=median", "optuna-nsga2:population_size=5", "hyperband"),
        *("optuna-cmaes", "hyperopt-tpe", "skopt-forest", "nevergrad", "flaml-cfo"),
        "smac-hyperband",
    ]
    aims = {"limits": ["n_params<=200"], "trade_off": "n_params"}
    result = hpsearch.compare(frame, searchers, seeds=1, budget=14, workers=2, jobs=1, **aims)
    assert result.errors.empty and result.summary["speedup"].notna().all()
    told = words(result)
    assert "optuna-tpe:pruner=median was told the score and the limit." in told
    assert "nevergrad was told the score and a second objective (n_params)" in told
