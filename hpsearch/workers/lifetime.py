"""Ending a worker when its parent ends, and the worker's own children when it does.

An orphan would keep its core or GPU busy, and so inflate the times of a resumed job.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

from loky.backend.utils import kill_process_tree

_SECONDS_BETWEEN_CHECKS = 0.2
# Once its input ends, this shell ends its process group and removes the folder $1.
# TERM comes before KILL, so that shared memory is given back.
_SWEEPER = """
trap '' TERM
exec 3<&0
(read -r line <&3; kill -TERM 0; rm -rf "$1"; sleep 1; kill -KILL 0) &
"""


def end_with_parent(parent_pid: int, seconds_to_exit: float) -> None:
    """Kill this process and its descendants once the parent is gone, or if its own exit hangs."""

    def watch() -> None:
        patience = seconds_to_exit
        while os.getppid() == parent_pid and patience > 0:
            time.sleep(_SECONDS_BETWEEN_CHECKS)
            if not threading.main_thread().is_alive():
                patience -= _SECONDS_BETWEEN_CHECKS
        try:
            kill_process_tree(multiprocessing.current_process())
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def sweep_up_afterwards(folder: str) -> None:
    """Leave Ctrl-C to the parent. However this process ends, end its children and remove `folder`.

    A killed process can do neither, so a shell in its process group waits to do it.
    """
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return
    os.setsid()
    reading, writing = os.pipe()
    command = ["/bin/sh", "-c", _SWEEPER, "hpsearch-sweeper", folder]
    subprocess.run(command, stdin=reading, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    os.close(reading)
    # A forked child would keep the pipe open.
    os.register_at_fork(after_in_child=os.fdopen(writing, "wb", buffering=0).close)
