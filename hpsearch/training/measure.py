"""Timing one run of a task, in a worker process."""

import copy
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from hpsearch.table.cache import Json
from hpsearch.tasks.task import Params, Task
from hpsearch.training.gpu_use import has_used_gpu
from hpsearch.training.metrics import Step, Unusable, to_epochs
from hpsearch.usercode.project import Project
from hpsearch.usercode.reads import Opened, Watcher

Run = tuple[Params, int]
"""A configuration and a seed."""


@dataclass
class Measured:
    epochs: list[Json] = field(default_factory=list)
    left_out: set[str] = field(default_factory=set)
    """The metrics that are no numbers."""
    unusable: str = ""
    """Why there are no epochs."""
    opened: Opened = field(default_factory=Opened)
    gpu_idle: bool = False


@dataclass(frozen=True)
class Bench:
    """What every run needs."""

    task: Task
    device: str
    """cuda, mps or cpu."""
    project: Project | None
    """Where a user's task has its files."""
    since: float = field(default_factory=time.time)

    @cached_property
    def _watcher(self) -> Watcher | None:
        return Watcher(self.project, self.since) if self.project else None

    @contextmanager
    def noting(self, opened: Opened) -> Iterator[None]:
        if not self._watcher:
            yield
            return
        with self._watcher.watching():
            yield
        opened.add(self._watcher.news())


def measure(bench: Bench, run: Run) -> Measured:
    task, measured = bench.task, Measured()
    configuration, seed = run
    # fit may change what it is given.
    params = copy.deepcopy(task.settings | configuration)
    if task.warm_up:
        with bench.noting(measured.opened):
            task.warm_up(params, seed)
    try:
        with bench.noting(measured.opened):
            steps = _timed_steps(task, params, seed)
        measured.epochs = to_epochs(steps)
    except Unusable as error:
        return Measured(unusable=str(error))
    measured.left_out = {name for step, _ in steps for name in step.others}
    measured.gpu_idle = bool(task.own) and bench.device != "cpu" and not has_used_gpu(bench.device)
    return measured


def _timed_steps(task: Task, params: Params, seed: int) -> list[tuple[Step, float]]:
    steps = []
    started = time.perf_counter()
    returned = task.fit(params, seed)
    yields = isinstance(returned, Iterable) and not isinstance(returned, Mapping | str)
    for metrics in returned if yields and not hasattr(returned, "shape") else [returned]:
        # Reading a tensor waits for its device, so it comes before the clock is read.
        steps.append((Step.of(metrics), time.perf_counter() - started))
        started = time.perf_counter()
    return steps
