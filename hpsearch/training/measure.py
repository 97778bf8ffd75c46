"""Timing one run of a task, in a worker process."""

import copy
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hpsearch.table.cache import Json
from hpsearch.tasks.task import RUN_DIR, Params, Task, Unusable
from hpsearch.training.gpu_use import has_used_gpu
from hpsearch.training.metrics import Step, to_epochs
from hpsearch.usercode.children import scratch_folder

_QUICKEST_SHARE = 0.2
# Runs that take no time differ by more than that share.
_JITTER_SECONDS = 0.02


class Run(NamedTuple):
    params: Params
    seed: int

    def __str__(self) -> str:
        return f"{self.params}, seed {self.seed}"


class RunRequest(NamedTuple):
    run: Run
    folder: Path | None = None
    """Where a command keeps this run's files. Without one, it gets a scratch folder."""


@dataclass
class Measured:
    epochs: list[Json] = field(default_factory=list)
    left_out: set[str] = field(default_factory=set)
    """The metrics that are no numbers."""
    unusable: str = ""
    """Why no run can have epochs."""
    error: str = ""
    """Why this run has none."""
    gpu_idle: bool = False
    cold: bool = False
    """Whether it was the first call of a user's function in its process."""


@dataclass
class Bench:
    """What all runs have in common. Each worker process is sent one copy, and keeps it."""

    task: Task
    device: str
    """cuda, mps or cpu."""
    has_run: bool = False


def measure(bench: Bench, request: RunRequest) -> Measured:
    task, run = bench.task, request.run
    # fit may change what it is given.
    params = copy.deepcopy(task.settings | run.params)
    if task.warm_up:
        task.warm_up(params, run.seed)
    try:
        with ExitStack() as stack:
            if task.is_command:
                folder = request.folder or Path(stack.enter_context(_scratch()), "run")
                params[RUN_DIR] = str(folder)
            steps = _timed_steps(task, params, run.seed)
        measured = Measured(to_epochs(steps))
    except Unusable as error:
        return Measured(unusable=str(error))
    measured.left_out = {name for step, _ in steps for name in step.others}
    if task.user_code and not task.is_command:
        measured.cold, bench.has_run = not bench.has_run, True
        measured.gpu_idle = bench.device != "cpu" and not has_used_gpu(bench.device)
    return measured


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=scratch_folder().name, ignore_cleanup_errors=True)


def _timed_steps(task: Task, params: Params, seed: int) -> list[tuple[Step, float]]:
    steps = []
    started = time.perf_counter()
    for metrics in _as_steps(task.fit(params, seed)):
        # Reading a tensor waits for its device, so it comes before the clock is read.
        steps.append((Step.of(metrics), time.perf_counter() - started))
        started = time.perf_counter()
    return steps


def _as_steps(returned: Any) -> Iterable[Any]:
    """Treat what `fit` returned as a single step, unless it is a generator or a list of steps."""
    is_one_value = isinstance(returned, Mapping | str) or hasattr(returned, "shape")
    return returned if isinstance(returned, Iterable) and not is_one_value else [returned]


def seconds_of(epochs: list[Json]) -> float:
    return float(sum(epoch["train_seconds"] + epoch.get("test_seconds", 0) for epoch in epochs))


def is_too_quick(seconds: float, of_a_training: float) -> bool:
    """Tell whether a run cannot have trained, as when it has loaded its own checkpoint."""
    return seconds + _JITTER_SECONDS < _QUICKEST_SHARE * of_a_training
