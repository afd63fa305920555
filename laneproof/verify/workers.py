"""Runs jobs in worker processes, so that one that hangs, is killed or runs out of memory costs only its own result."""

import contextlib
import gc
import math
import os
import pickle
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeVar

from laneproof.smt.solver import Solver
from laneproof.support import cleanup
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Result, Verdict
from laneproof.support.settings import Settings

T = TypeVar("T")
_GRACE = 1.0  # seconds past --timeout in which a job may still give its own, more telling, answer
_POLL = 0.1  # seconds
_LONGEST_STOP = 50  # polls for which a worker may be suspended while we are not
_WORTH_COLLECTING, _WORTH_COLLECTING_ALL = 0.05, 0.5  # CPU seconds


@dataclass(frozen=True, eq=False, repr=False)
class Job:
    """The work for one result."""

    name: str
    run: Callable[[Solver], Result]
    expected: Verdict = Verdict.PROVED
    group: str = ""


@dataclass(frozen=True, repr=False)
class Lost:
    """Stands in for the answer of a task that gave none."""

    reason: str


def run_job(job: Job, settings: Settings) -> Result:
    """A job's result, computed in this process."""
    started, solver = time.monotonic(), Solver(settings, job.name)
    result = _as_result(job, attempt(lambda: job.run(solver)))
    result.notes += solver.remarks()
    result.seconds = time.monotonic() - started
    return result


def run_jobs(jobs: Sequence[Job], settings: Settings) -> list[Result]:
    answers = in_workers(lambda n: run_job(jobs[n], settings), len(jobs), settings)
    return [_as_result(job, answer) for answer, job in zip(answers, jobs, strict=True)]


def in_workers(task: Callable[[int], T], count: int, settings: Settings) -> Iterator[T | Lost]:
    """`task(0)` to `task(count - 1)`, in order. Workers are forked, so only the answers need to be picklable."""
    answers: dict[int, Any] = {}
    waiting = iter(range(count))
    with cleanup.scratch(), contextlib.ExitStack() as stack:
        workers = [stack.enter_context(_Worker(task, settings.timeout)) for _ in range(min(settings.jobs, count))]
        advance = stack.enter_context(_progress(count))
        for wanted in range(count):
            while wanted not in answers:
                for worker in workers:
                    if worker.number is None and (number := next(waiting, None)) is not None:
                        worker.give(number)
                busy = {worker.answers: worker for worker in workers if worker.number is not None}
                ready = select.select(busy, [], [], _POLL)[0]
                for pipe, worker in busy.items():
                    if (hang := "" if pipe in ready else worker.hang()) or pipe in ready:
                        answers.update([worker.collect(hang)])
                        advance()
            answer = answers.pop(wanted)
            if isinstance(answer, InputError):
                raise answer
            yield answer


def _as_result(job: Job, answer: Result | Lost) -> Result:
    result = (
        Result(job.name, Verdict.UNKNOWN, job.expected, reason=answer.reason) if isinstance(answer, Lost) else answer
    )
    result.group = result.group or job.group
    return result


def _with_room(task: Callable[[], T]) -> T:
    return task()


# CPython maps and unmaps a small chunk of frames each time a call crosses a chunk's end, which costs a deep
# interpreter a quarter of its time. One oversized frame makes the chunk large.
_with_room.__code__ = _with_room.__code__.replace(co_stacksize=1 << 17)


def attempt(task: Callable[[], T]) -> T | Lost:
    """What a task gives in this process, unless it reaches a limit."""
    try:
        return _with_room(task)
    except Unsupported as refusal:
        return Lost(f"{refusal} at {refusal.location}" if refusal.location else str(refusal))
    except (MemoryError, RecursionError) as error:
        return Lost("ran out of memory" if isinstance(error, MemoryError) else "calls or terms nest too deeply")


@contextlib.contextmanager
def _progress(count: int) -> Iterator[Callable[[], object]]:
    if count < 2 or not sys.stderr.isatty():
        yield lambda: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would not survive a fork
    with tqdm(total=count, leave=False, unit="result") as bar:
        yield bar.update


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    reader, writer = os.pipe()
    return open(reader, "rb"), open(writer, "wb")


def _send(message: object, pipe: BinaryIO) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


class _Worker(contextlib.AbstractContextManager["_Worker"]):
    """A process that is started when first needed, and again after it was lost.

    The pools of `multiprocessing` cannot kill one task, and importing them adds a twentieth to a typical check.
    """

    answers: BinaryIO
    _tasks: BinaryIO
    _group: cleanup.ProcessGroup

    def __init__(self, task: Callable[[int], Any], seconds: float | None) -> None:
        self._task, self._seconds = task, math.inf if seconds is None else seconds + _GRACE
        self._pid: int | None = None
        self.number: int | None = None
        self._deadline, self._stopped = math.inf, 0

    def give(self, number: int) -> None:
        if self._pid is None:
            (tasks, self._tasks), (self.answers, answers) = _pipe(), _pipe()
            sys.stdout.flush()
            gc.freeze()  # the worker then neither scans nor copies what it inherits
            self._group, self._pid = cleanup.ProcessGroup(), os.fork()
            if self._pid == 0:
                self._serve(tasks, answers)
            self._group.attach(self._pid)
            tasks.close()
            answers.close()
        self.number, self._deadline, self._stopped = number, time.monotonic() + self._seconds, 0
        with contextlib.suppress(BrokenPipeError):  # `collect` reports its death
            _send(number, self._tasks)

    def hang(self) -> str:
        """Why its answer is not worth waiting for any longer, if it is not."""
        if time.monotonic() > self._deadline:
            return "the time limit ran out; raise --timeout"
        if hasattr(os, "waitid") and self._pid is not None:
            state = os.waitid(os.P_PID, self._pid, os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT)
            self._stopped = self._stopped + 1 if state else 0
        return "the worker process was stopped" if self._stopped > _LONGEST_STOP else ""

    def collect(self, hang: str) -> tuple[int, Any]:
        assert self.number is not None
        number, self.number = self.number, None
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            if not hang:
                return number, pickle.load(self.answers)
        self.__exit__()
        return number, Lost(hang or "the worker process died, perhaps for lack of memory")

    def __exit__(self, *_: object) -> None:
        if self._pid is not None:
            os.kill(self._pid, signal.SIGKILL)  # it may not lead a group yet
            self._group.kill()
            os.waitpid(self._pid, 0)
            self.answers.close()
            with contextlib.suppress(BrokenPipeError):
                self._tasks.close()
            self._pid = None

    def _serve(self, tasks: BinaryIO, answers: BinaryIO) -> None:
        try:
            cleanup.become_child()
            self._tasks.close()
            self.answers.close()
            os.dup2(2, 1)  # what a user's claim prints must not mix with the results
            while True:
                number, started = pickle.load(tasks), time.process_time()
                _send(self._answer(number), answers)
                # A z3 context is large, and the collector counts only objects. A short task's are all young.
                if (spent := time.process_time() - started) > _WORTH_COLLECTING:
                    gc.collect(2 if spent > _WORTH_COLLECTING_ALL else 1)
        finally:
            os._exit(0)

    def _answer(self, number: int) -> Any:
        try:
            return attempt(lambda: self._task(number))
        except InputError as error:
            return error
        except Exception as error:
            if os.environ.get("LANEPROOF_DEBUG"):
                sys.excepthook(type(error), error, error.__traceback__)
            return Lost(f"internal error: {error!r} (LANEPROOF_DEBUG=1 shows where)")
