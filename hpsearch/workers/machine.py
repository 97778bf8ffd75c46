"""The machine that a process runs on."""

import platform
import re
import subprocess
import sys
from functools import cache
from pathlib import Path


@cache
def processor_name() -> str:
    # platform.processor() gives only the architecture on Linux and macOS; py-cpuinfo takes 1 s.
    if sys.platform == "darwin":
        command = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    if sys.platform == "linux":
        model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
        return model[1].strip() if model else platform.machine()
    return platform.processor()
