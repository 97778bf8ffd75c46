"""Worker processes, and the processor that they run on."""

import os
import platform
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path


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


def processor_name() -> str:
    # platform.processor() gives only the architecture on Linux and macOS.
    if sys.platform == "darwin":
        command = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    if sys.platform == "linux":
        found = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
        return found[1].strip() if found else platform.machine()
    return platform.processor()
