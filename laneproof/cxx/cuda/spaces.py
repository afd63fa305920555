"""Who may touch which memory: the host, a kernel, or a copy in one of its directions."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from laneproof.cxx.cuda.streams import HOST, Queue, Streams
from laneproof.execute.memory.values import Object
from laneproof.execute.source.access import NO_SANITIZER
from laneproof.execute.source.state import SourceRun, SourceState
from laneproof.smt import terms as t
from laneproof.smt.terms import Term


class Work(NamedTuple):
    """A launch, a copy or a fill. Each side is True for the device's memory, False for the host's, None for either."""

    what: str
    stream: Queue
    reads_device: bool | None = True
    writes_device: bool | None = True


class _Running(NamedTuple):
    work: Work
    streams: Streams
    guard: Term
    """The host's."""


_running: ContextVar[_Running | None] = ContextVar("running", default=None)


def streams_of(run: SourceRun) -> Streams:
    if Streams not in run.models:
        run.models[Streams] = Streams(run)
    streams: Streams = run.models[Streams]
    return streams


@contextmanager
def running(state: SourceState, work: Work) -> Iterator[None]:
    """Watches the host's objects meanwhile, which slows each access. A harness's inputs may be on either side."""
    streams, run = streams_of(state.run), state.run
    streams.issue(work.stream, state.guard.term)
    ordinary = [each for each in {*state.memory, *run.program.objects.values()} if each.on_access is None]
    for each in ordinary:
        each.on_access = _input if each.is_observed and each.initial is None else _on_host
    token = _running.set(_Running(work, streams, state.guard.term))
    try:
        yield
    finally:
        _running.reset(token)
        for each in ordinary:
            each.on_access = None


def on_device(state: SourceState, when: Term, target: Object, is_write: bool) -> None:
    if _running.get():
        _require_side(state, when, target, is_write, is_on_device=True)
        _input(state, when, target, is_write)
    elif not state.run.program.is_device and "9laneproof" not in state.run.frames[-1].function.name:  # a harness
        verb = "writes" if is_write else "reads"
        state.fail(when, f"the host {verb} {target.name}, which is in the device's memory", detail=NO_SANITIZER)


def on_constant(state: SourceState, when: Term, target: Object, is_write: bool) -> None:
    if is_write and state.run.thread:
        state.fail(when, f"device code writes {target.name}, which is in constant memory", detail=NO_SANITIZER)
    on_device(state, when, target, is_write)


def on_both(state: SourceState, when: Term, target: Object, is_write: bool) -> None:
    """Managed and page-locked memory."""
    if _running.get():
        _input(state, when, target, is_write)
    elif not state.run.program.is_device:
        streams_of(state.run).use(HOST, target, t.and_(state.guard.term, when), is_write=is_write)


def _on_host(state: SourceState, when: Term, target: Object, is_write: bool) -> None:
    _require_side(state, when, target, is_write, is_on_device=False)


def _input(state: SourceState, when: Term, target: Object, is_write: bool) -> None:
    if now := _running.get():
        now.streams.use(now.work.stream, target, now.guard, is_write=is_write)


def _require_side(state: SourceState, when: Term, target: Object, is_write: bool, *, is_on_device: bool) -> None:
    now = _running.get()
    assert now
    if (now.work.writes_device if is_write else now.work.reads_device) not in (None, is_on_device):
        verb, owner = "writes" if is_write else "reads", "device" if is_on_device else "host"
        state.fail(when, f"{now.work.what} {verb} {target.name}, which is in the {owner}'s memory", detail=NO_SANITIZER)
