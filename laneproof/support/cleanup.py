"""Sees to it that no child process and no temporary file outlives a run, however the run ends."""

import contextlib
import fcntl
import os
import shutil
import signal
import tempfile
from collections.abc import Iterator

from laneproof.support.errors import InputError

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_groups: set["ProcessGroup"] = set()
_scratch: list[str] = []


class ProcessGroup:
    """A child and all that it starts. The child must lead the group, and inherit `lifeline`.

    That is a pipe. On Linux the kernel kills the group when our end closes, so even SIGKILL leaves no orphan.
    """

    def __init__(self) -> None:
        self.lifeline, self._end = os.pipe()
        self._pid: int | None = None
        _groups.add(self)

    def attach(self, pid: int) -> None:
        self._pid = pid
        if hasattr(fcntl, "F_SETSIG"):
            fcntl.fcntl(self.lifeline, fcntl.F_SETOWN, -pid)
            fcntl.fcntl(self.lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(self.lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def kill(self) -> None:
        """Kills the child, and all that it started."""
        if self._pid is not None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL)
        _groups.remove(self)
        os.close(self._end)
        os.close(self.lifeline)


def become_child() -> None:
    """What a forked process does first: it leads a group of its own, and leaves the cleaning up to its parent."""
    os.setsid()
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    while _groups:
        os.close(_groups.pop()._end)


@contextlib.contextmanager
def scratch() -> Iterator[None]:
    """Puts all temporary files, those of children too, in one folder that is removed afterwards."""
    if _scratch:
        yield
        return
    try:
        folder = tempfile.mkdtemp(prefix="laneproof-")
    except OSError as error:
        raise InputError(f"cannot make a temporary folder: {error.strerror}; set TMPDIR") from None
    before, variable = tempfile.tempdir, os.environ.get("TMPDIR")
    _scratch.append(folder)
    with _removed_if_we_die(folder):
        try:
            tempfile.tempdir = os.environ["TMPDIR"] = folder
            yield
        finally:
            tempfile.tempdir = before
            del os.environ["TMPDIR"]
            os.environ |= {} if variable is None else {"TMPDIR": variable}
            shutil.rmtree(_scratch.pop(), ignore_errors=True)


@contextlib.contextmanager
def _removed_if_we_die(folder: str) -> Iterator[None]:
    """A shell waits for the end of a pipe, which comes when this process and its workers are gone."""
    reader, writer = os.pipe()
    command = ["sh", "-c", 'exec >&- 2>&-; read -r _; rm -rf -- "$0"', folder]
    pid = os.posix_spawn("/bin/sh", command, {}, file_actions=[(os.POSIX_SPAWN_DUP2, reader, 0)], setpgroup=0)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(reader)
        os.close(writer)


def exit_on_signals() -> None:
    """The handler raises nothing: a finalizer could swallow that, and a second signal cut the unwinding short."""
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, _stop)


def _stop(*_: object) -> None:
    try:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        for group in list(_groups):
            group.kill()
            with contextlib.suppress(ChildProcessError):
                if group._pid is not None:
                    os.waitpid(group._pid, 0)
        for folder in _scratch:
            shutil.rmtree(folder, ignore_errors=True)
        os.write(2, b"laneproof: interrupted\n")
    finally:
        os._exit(130)
