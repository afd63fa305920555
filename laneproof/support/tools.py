"""The one runner for outside programs."""

import contextlib
import errno
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from laneproof.support.cleanup import ProcessGroup
from laneproof.support.errors import InputError, Unsupported

_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXCPU)
_CHILD_KILLED = r"unable to execute command: (Killed|Terminated)"
_NO_MEMORY = r"LLVM ERROR: out of memory|'std::bad_alloc'|failed to map segment|[Cc]annot allocate memory"


class Run(NamedTuple):
    status: int | None
    """The exit status; minus the number of a fatal signal; None if it ran out of time."""
    stdout: str
    stderr: str


def run_tool(
    command: Sequence[str | Path],
    *,
    stdin: str = "",
    timeout: float | None = 60,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Run:
    """Runs a program with no shell. `env` adds to the environment.

    One that cannot start is an `InputError`. One that is killed or runs out of memory is `Unsupported`, since that
    says nothing about its input.
    """
    group = ProcessGroup()
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
            cwd=cwd,
            env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1", "LLVM_DISABLE_CRASH_REPORT": "1", **(env or {})},
            start_new_session=True,
            pass_fds=[group.lifeline],
        )
    except OSError as error:
        group.kill()
        is_starved = error.errno in (errno.ENOMEM, errno.EAGAIN)
        raise (Unsupported if is_starved else InputError)(f"cannot run {command[0]}: {error.strerror}") from None
    with process:
        try:
            group.attach(process.pid)
            stdout, stderr = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            return Run(None, "", "")
        finally:
            group.kill()
    if -process.returncode in _FROM_OUTSIDE or (process.returncode and re.search(_CHILD_KILLED, stderr)):
        raise Unsupported(f"{Path(command[0]).name} was killed")
    if process.returncode and re.search(_NO_MEMORY, stderr):
        raise Unsupported(f"{Path(command[0]).name} ran out of memory")
    return Run(process.returncode, stdout, stderr)


def find_tool(name: str) -> str | None:
    """The program `name-N` with the highest N on the path, else plain `name`."""
    versions: set[int] = set()
    for folder in os.get_exec_path():
        with contextlib.suppress(OSError):
            suffixes = [file[len(name) + 1 :] for file in os.listdir(folder) if file.startswith(f"{name}-")]
            versions.update(map(int, filter(str.isdecimal, suffixes)))
    candidates = [*(f"{name}-{version}" for version in sorted(versions, reverse=True)), name]
    return next(filter(None, map(shutil.which, candidates)), None)
