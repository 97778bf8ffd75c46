"""Ax's client, with its default strategy: the same trials as its own loop."""

from typing import Any

import numpy as np
from ax.api.client import Client
from ax.api.configs import ChoiceParameterConfig, RangeParameterConfig
from ax.exceptions.core import DataRequiredError, OptimizationComplete
from ax.exceptions.generation_strategy import MaxParallelismReachedException

from hpsearch.searchers.aimed import Losses, excesses
from hpsearch.searchers.protocol import WAIT, NextStep, Outcome, Pending, Proposal
from hpsearch.space import Parameter, Space


class Ax:
    # It starts at the middle category, and goes on with a Sobol sequence over their indices.
    needs_order = True
    reads_limits = True
    reads_trade_off = True

    def __init__(self, space: Space, seed: int, initialization_budget: int | None = None) -> None:
        self._space = space
        self._losses = Losses(space.trade_off)
        self._pending: Pending[int] = Pending()
        # Not the user's names, since Ax parses names as parts of formulas.
        self._names = [f"x{position}" for position in range(len(space.parameters))]
        self._objectives = ["loss", "second"] if space.trade_off else ["loss"]
        self._excesses = [f"excess{number}" for number in range(len(space.limits))]
        self._client = Client(random_seed=seed)
        self._client.configure_experiment(
            list(map(_config, self._names, space.parameters, strict=True))
        )
        self._client.configure_optimization(
            ", ".join(f"-{name}" for name in self._objectives),
            [f"{name} <= 0" for name in self._excesses],
        )
        if initialization_budget is not None:
            self._client.configure_generation_strategy(initialization_budget=initialization_budget)

    def ask(self) -> NextStep | None:
        try:
            trials = self._client.get_next_trials(max_trials=1)
        except DataRequiredError, MaxParallelismReachedException, OptimizationComplete:
            trials = {}
        for number, values in trials.items():
            return self._pending.add([int(values[name]) for name in self._names], number)
        return WAIT if self._pending.all() else None

    def tell(self, point: Proposal, outcome: Outcome) -> None:
        values = [*np.atleast_1d(self._losses.of(outcome)), *excesses(self._space, point, outcome)]
        named = zip([*self._objectives, *self._excesses], map(float, values), strict=True)
        self._client.complete_trial(self._pending.pop(point), raw_data=dict(named))


def _config(name: str, parameter: Parameter) -> Any:
    count = len(parameter.values)
    if parameter.ordered and count > 1:
        return RangeParameterConfig(name, (0, count - 1), "int")
    return ChoiceParameterConfig(name, list(map(str, range(count))), "str", is_ordered=False)
