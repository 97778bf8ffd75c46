"""Worker processes."""

import multiprocessing
import os
import warnings
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from typing import Any

lazy from loky import ProcessPoolExecutor

from hpsearch.errors import UserError, own_traceback
from hpsearch.usercode.children import act_as_main_program, load_packed, scratch_folder
lazy from hpsearch.workers.lifetime import end_with_parent, sweep_up_afterwards

_SECONDS_TO_EXIT = 10
"""How long a finished worker waits for the threads and processes that a user's code has left."""


@dataclass(frozen=True)
class Request:
    """One call for a worker process, packed so that only that process imports what it needs."""

    process: str
    """The process's name. A request with another name than the last gets a new process."""
    variables: dict[str, str]
    call: bytes
    shared_key: str
    shared: bytes | None
    """None if the process should hold it from an earlier request."""
    start_method: str | None
    """The start method of multiprocessing that the user's program has chosen, if any."""


@dataclass(frozen=True)
class Reply:
    value: Any = None
    error: str = ""
    """A traceback, or why the process is gone."""
    died: bool = False
    lacks_shared: bool = False


class Worker:
    """A pool of one process, since a pool fails all its work when any of its processes dies."""

    def __init__(self) -> None:
        self.name = ""
        self._pool: Any = None

    def submit(self, request: Request) -> Future[Reply]:
        if request.process != self.name:
            self.stop()
            warnings.filterwarnings("ignore", "A worker .* while some jobs were given")
            # dask's workers are daemons, which may not have children; ours end with their parent.
            multiprocessing.current_process().daemon = False
            self.name = request.process
            arguments = os.getpid(), _SECONDS_TO_EXIT, request.start_method
            self._pool = ProcessPoolExecutor(
                1, initializer=_set_up, initargs=arguments, env=request.variables
            )
        future: Future[Reply] = Future()
        try:
            future = self._pool.submit(_answer, request)
        except BrokenExecutor as error:
            future.set_exception(error)
        return future

    def stop(self, kill: bool = True) -> None:
        pool, self._pool = self._pool, None
        self.name = ""
        if pool:
            pool.shutdown(kill_workers=kill)


def _set_up(parent_pid: int, seconds_to_exit: float, start_method: str | None) -> None:
    sweep_up_afterwards(scratch_folder().name)
    end_with_parent(parent_pid, seconds_to_exit)
    act_as_main_program(start_method)


_shared: dict[str, Any] = {}


def _answer(request: Request) -> Reply:
    try:
        if request.shared_key not in _shared:
            if request.shared is None:
                # Between calls, loky replaces a process whose memory has grown.
                return Reply(lacks_shared=True)
            _shared.clear()
            _shared[request.shared_key] = load_packed(request.shared)
        function, argument = load_packed(request.call)
        return Reply(function(_shared[request.shared_key], argument))
    except UserError as error:
        return Reply(error=str(error))
    except (Exception, SystemExit) as error:
        return Reply(error=own_traceback(error))
