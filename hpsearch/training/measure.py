"""Timing one run of a task, in a worker process."""

import copy
import math
import tempfile
import time
from collections.abc import Generator, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hpsearch.table.cache import Json
from hpsearch.tasks.task import RUN_DIR, Params, Task, Unusable
from hpsearch.training.gpu_use import has_used_gpu
from hpsearch.training.metrics import Step, to_epochs
from hpsearch.usercode.children import scratch_folder

LONGEST_TIMED_AGAIN = 60
"""In seconds. In a longer first run, a worker's start-up hardly matters."""

_QUICKEST_SHARE = 0.2
# Runs that take no time differ by more than that share.
_JITTER_SECONDS = 0.02

type TimedStep = tuple[Step, float]


class Run(NamedTuple):
    params: Params
    seed: int

    def __str__(self) -> str:
        return f"{self.params}, seed {self.seed}"


class RunRequest(NamedTuple):
    run: Run
    folder: Path | None = None
    """Where a command keeps this run's files. Without one, it gets a scratch folder."""
    epochs: float = math.inf
    seconds: float = math.inf
    """The run pauses once it has so many epochs, or has trained for longer than this."""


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
    paused: bool = False
    """Whether `epochs` are those so far. Its worker must next go on with it, or `stop` it."""
    again: Measured | None = None
    """A cold run's second training, if that has followed at once."""


@dataclass
class Bench:
    """What all runs have in common. Each worker process is sent one copy, and keeps it."""

    task: Task
    device: str
    """cuda, mps or cpu."""
    has_run: bool = False
    paused: tuple[list[TimedStep], Generator[TimedStep]] | None = None
    """A paused run's steps so far, and those to come."""


def measure(bench: Bench, request: RunRequest) -> Measured:
    task = bench.task
    is_function = bool(task.user_code) and not task.is_command
    cold, bench.has_run = is_function and not bench.has_run, True
    steps, coming = bench.paused or ([], _timed_steps(task, request))
    bench.paused = None
    seconds = sum(map(_seconds_claimed, steps))
    try:
        for timed in coming:
            steps.append(timed)
            seconds += _seconds_claimed(timed)
            may_pause = len(steps) >= request.epochs or seconds > request.seconds
            # Only a whole run can be timed again.
            to_time_again = cold and seconds < LONGEST_TIMED_AGAIN
            if may_pause and not to_time_again and (epochs := _enough_epochs(steps, request)):
                bench.paused = steps, coming
                return Measured(epochs, paused=True)
        measured = Measured(to_epochs(steps), cold=cold)
    except Unusable as error:
        return Measured(unusable=str(error))
    measured.left_out = {name for step, _ in steps for name in step.others}
    measured.gpu_idle = is_function and bench.device != "cpu" and not has_used_gpu(bench.device)
    return measured


def stop(bench: Bench, _: None) -> None:
    """End the paused run, so that it frees its memory or ends its command."""
    paused, bench.paused = bench.paused, None
    if paused:
        paused[1].close()


def _seconds_claimed(timed: TimedStep) -> float:
    step, seconds = timed
    return step.numbers.get("train_seconds", seconds)


def _enough_epochs(steps: list[TimedStep], request: RunRequest) -> list[Json]:
    """Return the epochs so far, if the run can pause there. A step may be a test instead."""
    with suppress(Unusable):  # A score may be yet to come.
        epochs = to_epochs(steps)
        seconds = sum(epoch["train_seconds"] for epoch in epochs)
        if len(epochs) >= request.epochs or seconds > request.seconds:
            return epochs
    return []


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=scratch_folder().name, ignore_cleanup_errors=True)


def _timed_steps(task: Task, request: RunRequest) -> Generator[TimedStep]:
    # fit may change what it is given.
    params, seed = copy.deepcopy(task.settings | request.run.params), request.run.seed
    if task.warm_up:
        task.warm_up(params, seed)
    with ExitStack() as stack:
        if task.is_command:
            folder = request.folder or Path(stack.enter_context(_scratch()), "run")
            params[RUN_DIR] = str(folder)
        started = time.perf_counter()
        for metrics in _as_steps(task.fit(params, seed)):
            # Reading a tensor waits for its device, so it comes before the clock is read.
            step, ended = Step.of(metrics), time.perf_counter()
            yield step, ended - started
            # A command trains on while its run is paused.
            started = ended if task.is_command else time.perf_counter()


def _as_steps(returned: Any) -> Iterable[Any]:
    """Treat what `fit` returned as a single step, unless it is a generator or a list of steps."""
    is_one_value = isinstance(returned, Mapping | str) or hasattr(returned, "shape")
    return returned if isinstance(returned, Iterable) and not is_one_value else [returned]


def seconds_of(epochs: list[Json]) -> float:
    return float(sum(epoch["train_seconds"] + epoch.get("test_seconds", 0) for epoch in epochs))


def is_too_quick(seconds: float, of_a_training: float) -> bool:
    """Tell whether a run cannot have trained, as when it has loaded its own checkpoint."""
    return seconds + _JITTER_SECONDS < _QUICKEST_SHARE * of_a_training
