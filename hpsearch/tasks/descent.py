"""Gradient optimizers and schedules from `torch.optim`, by name, for every built-in task."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, optim
from torch.optim import lr_scheduler

from hpsearch.errors import UserError
from hpsearch.tasks.setting_kinds import AMOUNT, COUNT, RATE, SHARE, Known, one_of
from hpsearch.tasks.task import Params

# The parameters that belong to each optimizer, and to each schedule.
_PARAMETERS = {
    "optimizer": {
        "sgd": (),
        "momentum": ("momentum",),
        "nesterov": ("momentum",),
        "adagrad": (),
        "rmsprop": ("decay",),
        "adam": ("beta1", "beta2"),
        "adamw": ("beta1", "beta2"),
    },
    "schedule": {
        "constant": (),
        "step": ("drops", "drop_factor"),
        "cosine": (),
        "warmup-cosine": ("warmup",),
    },
}
KNOWN: Known = {
    "optimizer": (one_of(*_PARAMETERS["optimizer"]), "adam"),
    "schedule": (one_of(*_PARAMETERS["schedule"]), "constant"),
    "momentum": (SHARE, 0.9),
    "decay": (SHARE, 0.9),
    "beta1": (SHARE, 0.9),
    "beta2": (SHARE, 0.999),
    # None is the optimizer's own: 0.01 for AdamW, and 0 for the others.
    "weight_decay": (AMOUNT, None),
    "clip": (AMOUNT, 0),
    "drops": (COUNT, 2),
    "drop_factor": (RATE, 0.1),
    "warmup": (SHARE, 0.1),
}
DEFAULTS = {name: default for name, (_, default) in KNOWN.items()}


def check_owners(given: Params, configurations: Sequence[Params]) -> None:
    """Refuse a parameter that would change nothing: in a grid, its runs would be duplicates."""
    defaults = {axis: KNOWN[axis][1] for axis in _PARAMETERS}
    runs = [defaults | given | configuration for configuration in configurations]
    for axis, by_choice in _PARAMETERS.items():
        for name in {name for names in by_choice.values() for name in names}:
            owners = [choice for choice, names in by_choice.items() if name in names]
            idle = [
                run
                for run, configuration in zip(runs, configurations, strict=True)
                if name in configuration and run[axis] not in owners
            ]
            if name in given and not any(run[axis] in owners for run in runs):
                idle = runs
            if idle:
                raise UserError(
                    f"{name} does nothing with {axis} = {idle[0][axis]!r}. Give it only in a "
                    f"[[grid]] block or a study whose {axis} is {' or '.join(owners)}."
                )
    if any(run["optimizer"] == "nesterov" and run.get("momentum") == 0 for run in runs):
        raise UserError("nesterov needs a momentum above 0; without any, it is sgd.")


class Descent:
    """An optimizer, its schedule over `steps` steps, and gradient clipping."""

    def __init__(self, weights: Iterable[Tensor], params: Params, steps: int) -> None:
        params = {name: default for name, (_, default) in KNOWN.items()} | params
        self._weights, self._clip = list(weights), params["clip"]
        self._optimizer = _optimizer(self._weights, params)
        self._schedule = _schedule(self._optimizer, params, steps)

    @property
    def rate(self) -> float:
        """The learning rate of the next step."""
        return float(self._optimizer.param_groups[0]["lr"])

    def step(self) -> None:
        """Apply the gradients that have built up, and clear them."""
        if self._clip:
            torch.nn.utils.clip_grad_norm_(self._weights, self._clip)
        self._optimizer.step()
        # A CUDA graph adds to the gradients where they were when it was recorded.
        self._optimizer.zero_grad(set_to_none=False)
        if self._schedule:
            self._schedule.step()


def _optimizer(weights: list[Tensor], params: Params) -> optim.Optimizer:
    name, common = params["optimizer"], {"lr": params["lr"]}
    if params["weight_decay"] is not None:
        common["weight_decay"] = params["weight_decay"]
    if name in ("adam", "adamw"):
        adam = optim.Adam if name == "adam" else optim.AdamW
        betas = float(params["beta1"]), float(params["beta2"])
        return adam(weights, betas=betas, fused=True, **common)
    if name == "rmsprop":
        return optim.RMSprop(weights, alpha=params["decay"], **common)
    if name == "adagrad":
        return optim.Adagrad(weights, **common)
    momentum = 0 if name == "sgd" else params["momentum"]
    return optim.SGD(weights, momentum=momentum, nesterov=name == "nesterov", **common)


def _schedule(
    optimizer: optim.Optimizer, params: Params, steps: int
) -> lr_scheduler.LRScheduler | None:
    name = params["schedule"]
    if name == "constant":
        return None
    if name == "step":
        stages = params["drops"] + 1
        milestones = [-(-steps * stage // stages) for stage in range(1, stages)]
        return lr_scheduler.MultiStepLR(optimizer, milestones, params["drop_factor"])
    warmup = min(round(params["warmup"] * steps), steps - 1) if name == "warmup-cosine" else 0
    if not warmup:
        return lr_scheduler.CosineAnnealingLR(optimizer, steps)
    rise = lr_scheduler.LinearLR(optimizer, 1 / (warmup + 1), total_iters=warmup)
    fall = lr_scheduler.CosineAnnealingLR(optimizer, steps - warmup)
    return lr_scheduler.SequentialLR(optimizer, [rise, fall], [warmup])
