"""Two surfaces in the plane, on which an optimizer is scored by its steps to a goal."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from hpsearch.tasks import descent
from hpsearch.tasks.setting_kinds import COUNT, RATE, Known, checked_settings, departures
from hpsearch.tasks.task import Params, Task
from hpsearch.usercode.libraries import versions_of

_MAX_STEPS = 3000
_KNOWN: Known = {"lr": (RATE, 1e-3), "max_steps": (COUNT, _MAX_STEPS), **descent.KNOWN}


@dataclass(frozen=True)
class Surface:
    height: Callable[[Any, Any], Any]
    start: tuple[float, float]
    has_arrived: Callable[[float, float], bool]

    def path(self, params: Params) -> Iterator[tuple[float, float]]:
        """Yield the position after each step, until it arrives, diverges or runs out of steps."""
        position = torch.tensor(self.start, dtype=torch.float64, requires_grad=True)
        steps = params.get("max_steps", _MAX_STEPS)
        walker = descent.Descent([position], params, steps)
        for _ in range(steps):
            self.height(*position).backward()
            walker.step()
            x, y = position.tolist()
            if not math.isfinite(x + y):
                return
            yield x, y
            if self.has_arrived(x, y):
                return

    def fit(self, params: Params, seed: int) -> dict[str, float]:
        path = list(self.path(params))
        arrived = path and self.has_arrived(*path[-1])
        return {"val_steps": len(path) if arrived else math.nan}

    def warm_up(self, params: Params, seed: int) -> None:
        self.fit(params | {"max_steps": 2}, seed)

    def prepare(self, given: Params, configurations: Sequence[Params], *_: object) -> Task:
        settings = checked_settings(_KNOWN, given, configurations)
        descent.check_owners(given, configurations)
        return Task(
            self.fit,
            settings,
            departures(settings, descent.DEFAULTS),
            unstated=descent.DEFAULTS,
            precision="fp64",
            versions=partial(versions_of, ["torch"]),
            warm_up=self.warm_up,
        )


RAVINE = Surface(
    lambda x, y: (0.05 * x**2 + 20 * y**2) / 2, (-4, 1), lambda x, y: math.hypot(x, y) < 0.2
)
SADDLE = Surface(
    lambda x, y: x**2 / 2 + 0.03 * (y**2 - 1) ** 2, (1.2, 0.02), lambda x, y: abs(y) > 0.9
)
SURFACES = {"ravine": RAVINE, "saddle": SADDLE}
