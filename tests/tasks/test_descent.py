"""Optimizers, schedules and the two surfaces."""

import math
from pathlib import Path

import pytest
import torch

import hpsearch
from hpsearch.tasks.descent import Descent

OPTIMIZERS = ["sgd", "momentum", "adagrad", "rmsprop", "adam", "nesterov"]


@pytest.mark.parametrize(
    "study, rate, steps",
    [("ravine", 0.096, [623, 44, 1171, 48, 54, -1]), ("saddle", 0.08, [485, 72, 29, 5, 12, 70])],
)
@pytest.mark.slow
def test_published_step_counts(cli, study, rate, steps):
    cli("train", study)
    table = hpsearch.read_table(f"caches/{study}", where={"lr": rate})
    counts = table.to_frame().set_index("optimizer")["val_steps"].fillna(-1)
    assert counts[OPTIMIZERS].tolist() == steps
    assert table.direction == "minimize"


def rates(steps, **params):
    weight = torch.zeros(1, requires_grad=True)
    descent, seen = Descent([weight], {"optimizer": "sgd", "lr": 2} | params, steps), []
    for _ in range(steps):
        seen.append(descent.rate)
        weight.sum().backward()
        descent.step()
    # The gradient is always 1, so the weight has moved by the sum of the rates.
    assert weight.item() == pytest.approx(-sum(seen), rel=1e-5)
    return seen


def test_schedules():
    assert rates(3) == [2, 2, 2]
    assert rates(6, schedule="step") == pytest.approx([2, 2, 0.2, 0.2, 0.02, 0.02])
    assert rates(4, schedule="step", drops=1, drop_factor=0.5) == [2, 2, 1, 1]
    cosine = [1 + math.cos(math.pi * step / 7) for step in range(7)]
    assert rates(7, schedule="cosine") == pytest.approx(cosine)
    assert rates(10, schedule="warmup-cosine", warmup=0.3) == pytest.approx([0.5, 1, 1.5, *cosine])
    assert rates(1, schedule="warmup-cosine", warmup=0.9) == [2]


@pytest.mark.parametrize(
    "params, make",
    [
        ({}, lambda w: torch.optim.Adam(w, 0.1)),
        ({"beta1": 0, "beta2": 0.5}, lambda w: torch.optim.Adam(w, 0.1, (0.0, 0.5))),
        ({"optimizer": "adamw"}, lambda w: torch.optim.AdamW(w, 0.1)),
        (
            {"optimizer": "adamw", "weight_decay": 0.5},
            lambda w: torch.optim.AdamW(w, 0.1, weight_decay=0.5),
        ),
        ({"optimizer": "rmsprop", "decay": 0.5}, lambda w: torch.optim.RMSprop(w, 0.1, 0.5)),
        (
            {"optimizer": "nesterov", "momentum": 0.5},
            lambda w: torch.optim.SGD(w, 0.1, 0.5, nesterov=True),
        ),
        (
            {"optimizer": "sgd", "momentum": 0.5, "weight_decay": 0.2},
            lambda w: torch.optim.SGD(w, 0.1, weight_decay=0.2),
        ),
    ],
)
def test_an_optimizers_own_parameters_reach_torch(params, make):
    ours, theirs = (
        torch.tensor([1.0, -2.0], dtype=torch.float64, requires_grad=True) for _ in range(2)
    )
    descent, optimizer = Descent([ours], {"lr": 0.1} | params, 5), make([theirs])
    for _ in range(5):
        optimizer.zero_grad()
        (ours**4 + theirs**4).sum().backward()
        descent.step()
        optimizer.step()
    torch.testing.assert_close(ours, theirs)


def test_clipping_bounds_the_gradients_norm():
    weight = torch.zeros(2, requires_grad=True)
    weight.grad = torch.tensor([30.0, 40.0])
    Descent([weight], {"optimizer": "sgd", "lr": 1, "clip": 5}, 1).step()
    assert weight.tolist() == pytest.approx([-3, -4])


@pytest.mark.slow
def test_a_parameter_is_conditional_on_its_optimizer_and_refused_elsewhere(cli):
    blocks = 'task = "saddle"\n[[grid]]\noptimizer = ["adam"]\nlr = [0.08]\n'
    blocks += '[[grid]]\noptimizer = ["momentum"]\nlr = [0.08]\nmomentum = [0, 0.9]\n'
    Path("study.toml").write_text(blocks)
    cli("train", "study.toml")
    assert hpsearch.read_table("caches/study").to_frame()["val_steps"].tolist() == [12, 485, 72]
    assert (
        "warmup does nothing with schedule = 'constant'"
        in cli("train", "study.toml", "--set=warmup=0.2", code=2).err
    )
    assert (
        "momentum does nothing with optimizer = 'sgd'"
        in cli("train", "study.toml", "--set=optimizer=sgd", code=2).err
    )
    assert "clip was 0 and is now 1" in cli("train", "study.toml", "--set=clip=1", code=2).err
