"""Running a task in worker processes."""

import functools
import os
import pickle
import traceback
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any

import cloudpickle
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from hpsearch.errors import UserError
from hpsearch.processes import follow_coordinator
from hpsearch.tasks.task import Params, Task
from hpsearch.train.measure import measure

_DIED = "Its worker process died. If memory ran out, lower --jobs."
_packed_task: bytes


@dataclass(frozen=True)
class Attempt:
    """A finished run's epochs, or the reason that there are none."""

    params: Params
    seed: int
    epochs: list[dict[str, Any]] | None = None
    error: str = ""


def run_all(
    task: Task, runs: Iterable[tuple[Params, int]], environments: list[dict[str, str]]
) -> Generator[Attempt, None, None]:
    """Yield each attempt as it ends, from one worker for each of `environments`.

    Each worker is a pool of its own, because a pool fails all its work when one process dies.
    A worker is replaced after any error, which may have left its GPU context unusable.
    """
    try:
        packed = cloudpickle.dumps(task)
    except (pickle.PicklingError, TypeError) as error:
        raise UserError(
            f"The task cannot be sent to a worker process: {error}. Create that object inside fit."
        ) from error
    waiting = iter(runs)
    pools: dict[int, ProcessPoolExecutor] = {}
    running: dict[Future[Attempt], tuple[int, Params, int]] = {}

    def start_next(slot: int) -> None:
        if (run := next(waiting, None)) is None:
            return
        if slot not in pools:
            pools[slot] = ProcessPoolExecutor(
                1, initializer=_start, initargs=(os.getpid(), packed), env=environments[slot]
            )
        running[pools[slot].submit(_attempt, *run)] = (slot, *run)

    try:
        for slot in range(len(environments)):
            start_next(slot)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, params, seed = running.pop(future)
                try:
                    attempt = future.result()
                except BrokenProcessPool:
                    attempt = Attempt(params, seed, error=_DIED)
                yield attempt
                if attempt.error:
                    pools.pop(slot).shutdown(kill_workers=True)
                start_next(slot)
    finally:
        for pool in pools.values():
            pool.shutdown(kill_workers=bool(running))


def _start(coordinator_pid: int, packed_task: bytes) -> None:
    global _packed_task
    follow_coordinator(coordinator_pid)
    _packed_task = packed_task


@functools.cache
def _task() -> Task:
    """Unpacked within the first attempt, so that an import that fails is reported as one."""
    task: Task = pickle.loads(_packed_task)
    return task


def _attempt(params: Params, seed: int) -> Attempt:
    try:
        return Attempt(params, seed, measure(_task(), params, seed))
    except (Exception, SystemExit):
        return Attempt(params, seed, error=traceback.format_exc())
