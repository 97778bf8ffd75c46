"""SMAC, Nevergrad and FLAML give the very trials of a user's own script, and leave no files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import nevergrad as ng
import numpy as np
import pandas as pd
import pytest
from flaml import CFO, tune
from own_script import SPACES, Script, is_ordered
from samples import HPSEARCH, MIXED, grid_frame, replay

from hpsearch import UserError

SMAC_SCRIPT = """
import json, pandas, smac
from ConfigSpace import ConfigurationSpace

frame, asked = pandas.read_csv("table.csv"), {"smac": [], "smac-hyperband": []}
losses = frame.set_index(["a", "b", "c", "epoch"])["val_loss"]

def whole(config, seed):
    asked["smac"].append([int(config[name]) for name in "abc"] + [9])
    return losses[tuple(asked["smac"][-1])]

def part(config, seed, budget):
    asked["smac-hyperband"].append([int(config[name]) for name in "abc"] + [round(budget)])
    return losses[tuple(asked["smac-hyperband"][-1])]

for facade, function, budgets in (
    (smac.HyperparameterOptimizationFacade, whole, {}),
    (smac.MultiFidelityFacade, part, {"min_budget": 1, "max_budget": 9}),
):
    space = ConfigurationSpace({"a": (0, 11), "b": (0, 1), "c": (0, 7)})
    scenario = smac.Scenario(space, deterministic=True, n_trials=20, seed=1, **budgets)
    facade(scenario, function, logging_level=False).optimize()
print(json.dumps(asked))
"""


@pytest.mark.slow
def test_smac_whatever_the_hash_seed():
    frame = grid_frame({"a": range(12), "b": range(2), "c": range(8)}, score="val_loss", epochs=9)
    frame.to_csv("table.csv", index=False)
    Path("scratch").mkdir()

    def run(*command, hash_seed):
        variables = {"PYTHONHASHSEED": hash_seed, "TMPDIR": str(Path("scratch").resolve())}
        return subprocess.check_output(command, env=os.environ | variables)

    options = ["--searchers=smac,smac-hyperband", "--seeds=2", "--budget=20", "--jobs=1"]
    run(*HPSEARCH, "replay", "table.csv", *options, "--out=out", hash_seed="7")
    assert sorted(path.name for path in Path().iterdir()) == ["out", "scratch", "table.csv"]
    assert not list(Path("scratch").iterdir())
    trials = pd.read_parquet("out/trials.parquet").query("seed == 1").set_index("searcher")
    for name, asked in json.loads(run(sys.executable, "-c", SMAC_SCRIPT, hash_seed="0")).items():
        made = trials.loc[name, ["param_a", "param_b", "param_c", "epochs"]].values.tolist()
        # SMAC counts a part of a run as a trial, and the budget only as its share.
        assert made[:20] == asked and (len(made) > 20) == (name == "smac-hyperband")


@SPACES
@pytest.mark.parametrize("name", ["NGOpt", "TwoPointsDE", "DiscreteOnePlusOne", "CMA", "Powell"])
@pytest.mark.slow
def test_nevergrad(grid, score, name):
    script = Script(grid, score)
    script.order_text(1)
    choices = (ng.p.TransitionChoice(len(v), ordered=is_ordered(v)) for v in grid.values())
    parameters = ng.p.Tuple(*choices)
    parameters.random_state = np.random.RandomState(1)
    np.random.seed(1)
    ng.optimizers.registry[name](parameters, budget=35).minimize(script.loss)
    searcher = "nevergrad" if name == "NGOpt" else f"nevergrad:optimizer={name}"
    script.assert_replayed_by(searcher, 1)
    assert not list(Path().iterdir())


def test_nevergrads_metamodel_runs_where_it_can_fit_its_model():
    bowl = pd.DataFrame({"x": range(40)}).eval("val_loss = (x - 14.8) ** 2")
    result = replay(bowl, "nevergrad:optimizer=MetaModel", seeds=4, budget=30, params=["x"])
    assert result.errors.empty and len(result.trials) == 4 * 30


def test_nevergrad_starts_anew_where_the_time_outlasts_its_plan():
    result = replay(grid_frame(MIXED), "nevergrad:optimizer=LHSSearch", budget="30runs")
    assert result.searches.iterations[0] > 30 and result.searches.stopped_by[0] == "time"


def test_nevergrad_does_not_take_categories_for_noise():
    frame = grid_frame({name: list("abcd") for name in ("w", "x", "y", "z")})
    assert replay(frame, "nevergrad", seeds=3, budget=50).searches["distinct"].min() > 30


@pytest.mark.parametrize("name", ["CmaFmin2", "MetaModelFmin2", "Carola13", "MultiDS"])
def test_an_optimizer_that_does_not_repeat_with_a_seed_is_refused(cli, name):
    grid_frame(MIXED).to_csv("table.csv", index=False)
    ran = cli("compare", "table.csv", f"--searchers=random,nevergrad:optimizer={name}", code=2)
    assert "other trials each time that a seed is replayed" in ran.err
    assert not Path("results").exists()


def test_an_optimizer_that_lacks_its_package_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "pybobyqa", None)
    with pytest.raises(UserError, match="pybobyqa"):
        replay(grid_frame(MIXED), "nevergrad:optimizer=BOBYQA")


def test_a_new_optimizer_that_does_not_repeat_is_found_out(monkeypatch):
    class Unseeded(ng.optimizers.base.Optimizer):
        def _internal_ask(self):
            # Only late, as the last link of a chain would.
            rng = np.random.default_rng() if self.num_ask >= 20 else self._rng
            return rng.normal(size=self.dimension)

    monkeypatch.setitem(ng.optimizers.registry, "Unseeded", Unseeded)
    assert len(replay(grid_frame(MIXED), "nevergrad:optimizer=Unseeded", budget=20).trials) == 20
    with pytest.raises(UserError, match="other trials each time"):
        replay(grid_frame(MIXED), "nevergrad:optimizer=Unseeded", budget=30)


@pytest.mark.parametrize(
    "name, message", [("NGopt", "Did you mean 'NGOpt'"), ("Powell", "Use one worker")]
)
def test_an_optimizer_that_cannot_run_is_refused(name, message):
    with pytest.raises(UserError, match=message):
        replay(grid_frame(MIXED), f"nevergrad:optimizer={name}", workers=2)


@SPACES
@pytest.mark.parametrize("seed", [0, 1])
def test_cfo(grid, score, seed):
    script = Script(grid, score)
    script.order_text(seed)
    space = {
        name: tune.randint(0, len(values))
        if is_ordered(values)
        else tune.choice([str(index) for index in range(len(values))])
        for name, values in grid.items()
    }
    tune.run(
        lambda config: {"loss": script.loss([config[name] for name in grid])},
        search_alg=CFO(metric="loss", mode="min", space=space, seed=seed),
        num_samples=30,
        verbose=0,
    )
    script.assert_replayed_by("flaml-cfo", seed, budget=30)
