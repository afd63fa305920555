"""The one runner for outside programs."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from laneproof.errors import InputError


@dataclass(frozen=True)
class Run:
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
    """Runs a program with no shell. `env` adds to the environment. One that cannot start is an `InputError`."""
    try:
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=timeout,
            cwd=cwd,
            env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1", "LLVM_DISABLE_CRASH_REPORT": "1", **(env or {})},
        )
    except subprocess.TimeoutExpired:
        return Run(None, "", "")
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
    return Run(done.returncode, done.stdout, done.stderr)


def find_tool(name: str) -> str | None:
    """The program `name-N` with the highest N on the path, else plain `name`."""
    versions = {
        int(found[1])
        for folder in os.get_exec_path()
        for path in Path(folder).glob(f"{name}-[0-9]*")
        if (found := re.fullmatch(rf"{re.escape(name)}-(\d+)", path.name))
    }
    candidates = [*(f"{name}-{version}" for version in sorted(versions, reverse=True)), name]
    return next(filter(None, map(shutil.which, candidates)), None)
