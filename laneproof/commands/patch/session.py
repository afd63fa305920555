"""What the checks of one patch share: its two sides, the options, the clock and the caches."""

import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from laneproof.commands.check.extension import Spec
from laneproof.commands.patch.config import PatchRequest, configured, settings_text
from laneproof.commands.patch.repository import Repository, Snapshot, snapshots
from laneproof.cxx.clang import allowed_flags
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.flags import database
from laneproof.cxx.flags.configurations import Configuration
from laneproof.cxx.slice.index import Index, Preprocessing, Summaries
from laneproof.cxx.slice.meaning import Operations
from laneproof.reports.wording import plain
from laneproof.smt.solver import Solver
from laneproof.support.project import FILE_NAME

_QUIET_SECONDS = 2.0
_GRACE = 1.5
_SHARE_OF_BUDGET = 30  # a patch asks hundreds of questions, and none of them is worth a long wait


class OutOfTime(BaseException):
    """Not an `Exception`, so that nothing on the way up takes it for a failure of its own."""


class PatchSession:
    def __init__(self, request: PatchRequest) -> None:
        self._started = self._last_word = time.monotonic()
        self._limit = request.time_limit
        self.repository = Repository(Path.cwd())
        root = self.repository.root
        self.old, self.new = snapshots(self.repository, request.since, request.staged)
        self.is_trusted = request.trust
        self.config = configured(root, settings_text(root, self._home_of_settings()), request)
        self.specs: list[tuple[Spec, str]] = []
        """Each with what `--spec` would call it."""
        self.function, self.lines = request.function, request.lines
        self.settings = request.settings
        listed = database.find(None, request.flags.compile_commands)
        if listed:
            database.entries_of(listed)  # a damaged one stops the run
        self.build_arguments = replace(
            request.flags,
            include=tuple(self.config.include),
            define=tuple(self.config.define),
            compile_commands=listed,
            replay=request.flags.replay and self.is_trusted,
        )
        self.builds: list[Configuration] = []
        """Those of one entry for the file at hand. `builds.py` sets them, with the options and all that follows."""
        self.options = Options(request.flags.clang, (), self.build_arguments.replay, request.flags.unroll)
        self.operations = Operations(self.options)
        self.summaries = Summaries()

    def _home_of_settings(self) -> Snapshot | None:
        """A range may not choose how it is checked. None stands for the disk."""
        if not self.new.tree:
            return None
        if not self.is_trusted:
            return self.old
        return self.new if FILE_NAME in self.new.blobs else None

    def selects(self, name: str, lines: range) -> bool:
        """Whether `--function` and `--lines` leave this function or definition in."""
        named = self.function is None or f"::{name}".endswith(f"::{self.function}")
        return named and (self.lines is None or (lines.start < self.lines.stop and self.lines.start < lines.stop))

    def index(self, snapshot: Snapshot, path: str, builds: Sequence[Configuration]) -> Index:
        """What a file can see in these builds."""
        root, flags = self.repository.root, [flag for build in builds for flag in build.options.flags]
        folders = [Path(folder).resolve() for folder in allowed_flags.search_path(flags).folders]
        given = Preprocessing(
            tuple(folder.relative_to(root).as_posix() for folder in folders if folder.is_relative_to(root)),
            tuple(allowed_flags.forced_includes(flags)),
            tuple(self.config.macros),
            is_complete=all(build.entry and not build.is_borrowed for build in builds),
        )
        return Index(self.summaries, snapshot, path, given)

    def is_on_disk(self, paths: list[str]) -> bool:
        """Whether these files of the new version are the ones that clang would read."""
        return self.new.read(paths) == Snapshot(self.repository, "the disk", dict.fromkeys(paths)).read(paths)

    def has_time_to_spare(self) -> bool:
        return self.seconds_left() > self._limit / 2

    def seconds_left(self) -> float:
        return self._started + self._limit - time.monotonic()

    @contextmanager
    def within_time(self) -> Iterator[None]:
        """Interrupts what is still running just after the limit. Solvers stop by themselves before that."""

        def interrupt(*_: object) -> None:
            raise OutOfTime

        if self.seconds_left() <= 0:
            raise OutOfTime
        earlier = signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, min(self.seconds_left() + _GRACE, 10**8))
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, earlier)

    def solver(self, name: str, share: int = _SHARE_OF_BUDGET) -> Solver:
        seconds = min(self.settings.timeout or self._limit, max(self.seconds_left(), 0.01))
        return Solver(replace(self.settings, budget=max(self.settings.budget // share, 1), timeout=seconds), name)

    def progress(self, what: str) -> None:
        """A quick run stays silent."""
        if (now := time.monotonic()) - self._last_word > _QUIET_SECONDS:
            self._last_word = now
            print(f"laneproof: {now - self._started:.0f} s, checking {plain(what)}", file=sys.stderr, flush=True)
