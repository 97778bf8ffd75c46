"""Running a task in worker processes."""

import os
import traceback
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from hpsearch.processes import follow_coordinator
from hpsearch.tasks.task import Params, Task
from hpsearch.train.measure import measure

_task: Task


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
    waiting = iter(runs)
    pools: dict[int, ProcessPoolExecutor] = {}
    running: dict[Future[Attempt], tuple[int, Params, int]] = {}

    def start_next(slot: int) -> None:
        if (run := next(waiting, None)) is None:
            return
        if slot not in pools:
            pools[slot] = ProcessPoolExecutor(
                1, initializer=follow_coordinator, initargs=(os.getpid(),), env=environments[slot]
            )
            # A task, not an initializer's argument: loky only then sends it with cloudpickle.
            pools[slot].submit(_receive, task)
        running[pools[slot].submit(_attempt, *run)] = (slot, *run)

    try:
        for slot in range(len(environments)):
            start_next(slot)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, params, seed = running.pop(future)
                try:
                    attempt = future.result()
                except BrokenProcessPool as error:
                    attempt = Attempt(params, seed, error=f"Its worker died. {error}")
                yield attempt
                if attempt.error:
                    pools.pop(slot).shutdown(kill_workers=True)
                start_next(slot)
    finally:
        for pool in pools.values():
            pool.shutdown(kill_workers=bool(running))


def _receive(task: Task) -> None:
    global _task
    _task = task


def _attempt(params: Params, seed: int) -> Attempt:
    try:
        return Attempt(params, seed, measure(_task, params, seed))
    except (Exception, SystemExit):
        return Attempt(params, seed, error=traceback.format_exc())
