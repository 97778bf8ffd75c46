"""What every worker process does first."""

import os
import signal
import threading
import time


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
