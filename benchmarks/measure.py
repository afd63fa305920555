"""The cost of one whole command, its child processes included."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

LANEPROOF = [sys.executable, "-m", "laneproof"]


@dataclass(frozen=True)
class Usage:
    cpu: float
    wall: float
    megabytes: float
    """The peak of the largest process."""
    status: int
    stdout: str


def measure(command, cwd=None) -> Usage:
    with tempfile.TemporaryFile("w+") as output:
        started = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), stdout=output, cwd=cwd)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        return Usage(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, process.returncode, output.read())
