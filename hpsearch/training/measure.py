"""Timing one run of a task, in a worker process."""

import copy
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from hpsearch.table.cache import Json
from hpsearch.tasks.task import Params, Task
from hpsearch.training.gpu_use import has_used_gpu
from hpsearch.training.metrics import Step, Unusable, to_epochs
from hpsearch.usercode.project import Project
from hpsearch.usercode.reads import Opened, Watcher


class Run(NamedTuple):
    params: Params
    seed: int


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
    """What all runs have in common. It is sent to each worker once."""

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
        """Add to `opened` the files that a user's task opens meanwhile."""
        if not self._watcher:
            yield
            return
        with self._watcher.watching():
            yield
        opened.add(self._watcher.news())


def measure(bench: Bench, run: Run) -> Measured:
    task = bench.task
    measured = Measured()
    # fit may change what it is given.
    params = copy.deepcopy(task.settings | run.params)
    if task.warm_up:
        with bench.noting(measured.opened):
            task.warm_up(params, run.seed)
    try:
        with bench.noting(measured.opened):
            steps = _timed_steps(task, params, run.seed)
        measured.epochs = to_epochs(steps)
    except Unusable as error:
        return Measured(unusable=str(error))
    measured.left_out = {name for step, _ in steps for name in step.others}
    if task.user_code and bench.device != "cpu":
        measured.gpu_idle = not has_used_gpu(bench.device)
    return measured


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
