"""Worker processes, and the processor that they run on."""

import multiprocessing
import os
import platform
import re
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any


def follow_coordinator(coordinator_pid: int) -> None:
    """Leave Ctrl-C to the coordinator, and end when it does, even if it is killed.

    An orphan would keep its core or GPU busy, and so inflate the times of a resumed job.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == coordinator_pid:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def child_process(
    variables: dict[str, str] | None = None, prepare: Callable[[], None] | None = None
) -> Any:
    """An executor with one process, since a pool fails all its work when any process dies.

    loky replaces a process whose memory has grown, between tasks. Each new one calls `prepare`.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    # dask's workers are daemons, which may not have children; ours ends with its parent anyway.
    multiprocessing.current_process().daemon = False
    return ProcessPoolExecutor(
        1, initializer=_start, initargs=(os.getpid(), prepare), env=variables
    )


def _start(coordinator_pid: int, prepare: Callable[[], None] | None) -> None:
    follow_coordinator(coordinator_pid)
    if prepare:
        prepare()


def processor_name() -> str:
    # platform.processor() gives only the architecture on Linux and macOS.
    if sys.platform == "darwin":
        command = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    if sys.platform == "linux":
        found = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
        return found[1].strip() if found else platform.machine()
    return platform.processor()
