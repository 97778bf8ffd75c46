"""Ax and Rustuna give the very trials of a user's own script."""

from pathlib import Path

import pytest
import rustuna
from ax.api.client import Client
from ax.api.configs import ChoiceParameterConfig, RangeParameterConfig
from own_script import SPACES, Script, SizedScript, is_ordered

AIMS = {"limits": ["n_params<=64"], "trade_off": "n_params"}


def suggested(trial, grid):
    return [
        trial.suggest_int(name, 0, len(values) - 1)
        if is_ordered(values)
        else trial.suggest_categorical(name, list(range(len(values))))
        for name, values in grid.items()
    ]


@SPACES
def test_rustuna(grid, score):
    script = Script(grid, score)
    study = rustuna.create_study(sampler=rustuna.samplers.TPESampler(seed=1))
    study.optimize(lambda trial: script.loss(suggested(trial, grid)), 40)
    script.assert_replayed_by("rustuna-tpe", 1)


def test_rustuna_with_a_limit_and_a_trade_off():
    script = SizedScript()

    def objective(trial):
        loss = script.loss(suggested(trial, script.grid))
        trial.set_constraint("size", script.size() - 64)
        return loss, script.size()

    sampler = rustuna.samplers.TPESampler(seed=1)
    rustuna.create_study(sampler=sampler, directions=["minimize"] * 2).optimize(objective, 40)
    script.assert_replayed_by("rustuna-tpe", 1, **AIMS)


@pytest.mark.slow
@pytest.mark.parametrize("aimed", [False, True])
def test_ax(aimed):
    grid = {"cell": ["gru", "lstm", "rnn"], "drop": [0.5], "width": range(9), "depth": range(5)}
    script = SizedScript() if aimed else Script(grid, "val_accuracy")
    script.order_text(0)
    names = [f"x{position}" for position in range(len(script.grid))]
    client = Client(random_seed=0)
    client.configure_experiment(
        RangeParameterConfig(name, (0, len(values) - 1), "int")
        if is_ordered(values)
        else ChoiceParameterConfig(name, [str(i) for i in range(len(values))], "str", False)
        for name, values in zip(names, script.grid.values(), strict=True)
    )
    client.configure_optimization(*(("-loss, -second", ["excess0 <= 0"]) if aimed else ["-loss"]))
    for _ in range(6 if aimed else 7):
        ((number, values),) = client.get_next_trials(1).items()
        measured = {"loss": float(script.loss([values[name] for name in names]))}
        if aimed:
            measured |= {"second": float(script.size()), "excess0": script.size() - 64.0}
        client.complete_trial(number, measured)
    script.assert_replayed_by("ax", 0, **AIMS if aimed else {})
    assert not list(Path().iterdir())
