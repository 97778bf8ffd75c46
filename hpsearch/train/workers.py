"""A process that trains one run at a time, on this machine or on a cluster's."""

import functools
import pickle
import traceback
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any

import cloudpickle

from hpsearch.errors import UserError
from hpsearch.processes import child_process
from hpsearch.tasks.task import Params, Task
from hpsearch.train.measure import measure

_packed_task: bytes


@dataclass(frozen=True)
class Attempt:
    """A finished run's epochs, or the reason that there are none."""

    epochs: list[dict[str, Any]] | None = None
    error: str = ""


DIED = Attempt(error="Its worker process died. If memory ran out, train fewer runs at once.")


def pack(task: Task) -> bytes:
    try:
        packed: bytes = cloudpickle.dumps(task)
    except (pickle.PicklingError, TypeError) as error:
        raise UserError(
            f"The task cannot be sent to a worker process: {error}. Create that object inside fit."
        ) from error
    return packed


class Worker:
    def __init__(self, packed_task: bytes, variables: dict[str, str]) -> None:
        self._packed_task, self._variables = packed_task, variables
        self._pool: Any = None

    def attempt(self, params: Params, seed: int) -> Attempt:
        receive = functools.partial(_receive, self._packed_task)
        self._pool = self._pool or child_process(self._variables, receive)
        try:
            attempt: Attempt = self._pool.submit(_attempt, params, seed).result()
        except BrokenExecutor:
            attempt = DIED
        if attempt.error:
            # An error may have left the GPU's context unusable.
            self.stop()
        return attempt

    def stop(self, kill: bool = True) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.shutdown(kill_workers=kill)


def _receive(packed_task: bytes) -> None:
    global _packed_task

    _packed_task = packed_task


@functools.cache
def _task() -> Task:
    """Unpacked within the first attempt, so that an import that fails is reported as one."""
    task: Task = pickle.loads(_packed_task)
    return task


def _attempt(params: Params, seed: int) -> Attempt:
    try:
        return Attempt(measure(_task(), params, seed))
    except (Exception, SystemExit):
        return Attempt(error=traceback.format_exc())
