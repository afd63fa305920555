"""Runs jobs in worker processes, so that one that hangs, is killed or runs out of memory costs only its own result."""

import contextlib
import gc
import os
import pickle
import select
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeVar

from laneproof.errors import InputError, Unsupported
from laneproof.results import Result, Verdict
from laneproof.settings import Settings
from laneproof.solver import Solver

T = TypeVar("T")
_GRACE = 1.0  # seconds past --timeout in which a job may still give its own, more telling, answer
_WORTH_COLLECTING = 0.05  # CPU seconds


@dataclass(frozen=True)
class Job:
    name: str
    run: Callable[[Solver], Result]
    expected: Verdict = Verdict.PROVED
    group: str = ""


@dataclass(frozen=True)
class Lost:
    """Stands in for the answer of a task that gave none."""

    reason: str


def run_job(job: Job, settings: Settings) -> Result:
    """A job's result, computed in this process."""
    started, solver = time.monotonic(), Solver(settings, job.name)
    result = _as_result(job, _attempt(lambda: job.run(solver)))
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
    with tempfile.TemporaryDirectory(prefix="laneproof-") as scratch, contextlib.ExitStack() as stack:
        workers = [stack.enter_context(_Worker(task, scratch)) for _ in range(min(settings.jobs, count))]
        advance = stack.enter_context(_progress(count))
        limit = None if settings.timeout is None else settings.timeout + _GRACE
        for wanted in range(count):
            while wanted not in answers:
                for worker in workers:
                    if worker.number is None and (number := next(waiting, None)) is not None:
                        worker.give(number)
                busy = {worker.answers: worker for worker in workers if worker.number is not None}
                ready = select.select(busy, [], [], None if limit is None else 0.1)[0]
                for pipe, worker in busy.items():
                    if pipe in ready or (limit is not None and time.monotonic() - worker.started > limit):
                        answers.update([worker.collect(pipe in ready)])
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


def _attempt(task: Callable[[], T]) -> T | Lost:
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

    def __init__(self, task: Callable[[int], Any], scratch: str) -> None:
        self._task, self._scratch = task, scratch
        self._pid: int | None = None
        self.number: int | None = None
        self.started = 0.0

    def give(self, number: int) -> None:
        if self._pid is None:
            (tasks, self._tasks), (self.answers, answers) = _pipe(), _pipe()
            sys.stdout.flush()
            gc.freeze()  # the worker then neither scans nor copies what it inherits
            self._pid = os.fork()
            if self._pid == 0:
                self._serve(tasks, answers)
            tasks.close()
            answers.close()
        self.number, self.started = number, time.monotonic()
        with contextlib.suppress(BrokenPipeError):  # `collect` reports its death
            _send(number, self._tasks)

    def collect(self, answered: bool) -> tuple[int, Any]:
        assert self.number is not None
        number, self.number = self.number, None
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            if answered:
                return number, pickle.load(self.answers)
        self.__exit__()
        return number, Lost("the worker process died" if answered else "the time limit ran out; raise --timeout")

    def __exit__(self, *_: object) -> None:
        if self._pid is not None:
            os.kill(self._pid, signal.SIGKILL)
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL)  # the compilers that it started
            os.waitpid(self._pid, 0)
            self.answers.close()
            with contextlib.suppress(BrokenPipeError):
                self._tasks.close()
            self._pid = None

    def _serve(self, tasks: BinaryIO, answers: BinaryIO) -> None:
        try:
            self._tasks.close()
            self.answers.close()
            os.setsid()
            os.dup2(2, 1)  # what a user's claim prints must not mix with the results
            tempfile.tempdir = os.environ["TMPDIR"] = self._scratch
            while True:
                number, started = pickle.load(tasks), time.process_time()
                _send(self._answer(number), answers)
                if time.process_time() - started > _WORTH_COLLECTING:
                    gc.collect()  # a z3 context is large, and the collector counts only objects
        finally:
            os._exit(0)

    def _answer(self, number: int) -> Any:
        try:
            return _attempt(lambda: self._task(number))
        except InputError as error:
            return error
        except Exception as error:
            if os.environ.get("LANEPROOF_DEBUG"):
                sys.excepthook(type(error), error, error.__traceback__)
            return Lost(f"internal error: {error!r} (LANEPROOF_DEBUG=1 shows where)")
