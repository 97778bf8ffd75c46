"""Worker processes, and the processor that they run on."""

import multiprocessing
import os
import pickle
import platform
import re
import signal
import subprocess
import sys
import threading
import time
import traceback
import warnings
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Request:
    """One call for a worker process, packed so that only that process imports what it needs."""

    process: str
    """A name. Another name gets a new process."""
    variables: dict[str, str]
    call: bytes
    shared_key: str
    shared: bytes | None
    """None where the process is thought to hold it."""


@dataclass(frozen=True)
class Reply:
    value: Any = None
    error: str = ""
    """A traceback, or why the process is gone."""
    died: bool = False
    lacks_shared: bool = False


class Worker:
    """One process at a time, since a pool fails all its work when any of its processes dies."""

    def __init__(self) -> None:
        self.name = ""
        self._pool: Any = None

    def submit(self, request: Request) -> Future[Reply]:
        from loky import ProcessPoolExecutor

        if request.process != self.name:
            self.stop()
            warnings.filterwarnings("ignore", "A worker .* while some jobs were given")
            # dask's workers are daemons, which may not have children; ours end with their parent.
            multiprocessing.current_process().daemon = False
            self.name = request.process
            self._pool = ProcessPoolExecutor(
                1, initializer=_follow_parent, initargs=(os.getpid(),), env=request.variables
            )
        future: Future[Reply] = Future()
        try:
            future = self._pool.submit(_answer, request)
        except BrokenExecutor as error:
            future.set_exception(error)
        return future

    def stop(self, kill: bool = True) -> None:
        pool, self._pool, self.name = self._pool, None, ""
        if pool:
            pool.shutdown(kill_workers=kill)


def _follow_parent(parent_pid: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed.

    An orphan would keep its core or GPU busy, and so inflate the times of a resumed job.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


_shared: dict[str, Any] = {}


def _answer(request: Request) -> Reply:
    try:
        if request.shared_key not in _shared:
            if request.shared is None:
                # Between calls, loky replaces a process whose memory has grown.
                return Reply(lacks_shared=True)
            _shared.clear()
            _shared[request.shared_key] = pickle.loads(request.shared)
        function, argument = pickle.loads(request.call)
        return Reply(function(_shared[request.shared_key], argument))
    except Exception, SystemExit:
        return Reply(error=traceback.format_exc())


@cache
def processor_name() -> str:
    # platform.processor() gives only the architecture on Linux and macOS; py-cpuinfo takes 1 s.
    if sys.platform == "darwin":
        command = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    if sys.platform == "linux":
        found = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
        return found[1].strip() if found else platform.machine()
    return platform.processor()
