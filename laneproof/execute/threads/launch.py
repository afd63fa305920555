"""The one way in: a host's state launches a kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Protocol

from laneproof.execute.core.guards import Guard
from laneproof.execute.core.loops import SHORT, LoopSummaries, unknowns_in
from laneproof.execute.memory.elements import Elements
from laneproof.execute.memory.values import Number, Object
from laneproof.execute.source.buffers import set_elements
from laneproof.execute.source.state import SourceRun, SourceState
from laneproof.execute.threads.arbitrary import ArbitraryThread, StaleRead, arbitrary_id
from laneproof.execute.threads.events import ThreadEvent
from laneproof.execute.threads.family import Family
from laneproof.execute.threads.grid import Launch, ThreadId, ThreadWitness
from laneproof.execute.threads.races import ThreadPair
from laneproof.execute.threads.thread import Launched
from laneproof.execute.threads.values import Values
from laneproof.smt import terms as t
from laneproof.smt.terms import TRUE, Array, FunctionSymbol, Term
from laneproof.verify.problem import FailureKind, Obligation


class Emulator(Protocol):
    """What stands in for the device during a replay."""

    @property
    def hidden(self) -> Mapping[str, int]: ...

    def launch(self, state: SourceState, call: Launch) -> None: ...


emulator: ContextVar[Emulator | None] = ContextVar("emulator", default=None)
_EFFORT_ON_LENGTH = 0.005
_SERIAL = count()


def launch(state: SourceState, call: Launch) -> None:
    """Records what can fail in any thread among the run's obligations, and leaves the kernel's writes in `state`.

    Like any step, it raises `PathEnds` if no path goes on.
    """
    state.run.assertions.setdefault(state.guard.term)
    state.run.sizes.has_launched = True
    if concrete := emulator.get():
        concrete.launch(state, call)
    else:
        run_all_threads(state, call)


def device_property(run: SourceRun, name: str, least: int, greatest: int) -> Number:
    """A figure in which devices differ. It has one value throughout a run."""
    if concrete := emulator.get():
        return concrete.hidden.get(name, least)
    return run.hidden[name] if name in run.hidden else run.arbitrary(name, 32, least, greatest)


def check_limits(state: SourceState, call: Launch) -> None:
    for is_refused, why in call.refusals():
        state.fail(is_refused, f"the device refuses the launch of {call.name}: {why}", kind=FailureKind.STOP)


def run_all_threads(state: SourceState, call: Launch) -> None:
    check_limits(state, call)
    state.token = object()  # the thread shares the contents
    launched, who = Launched(call, state, call.shared_objects()), arbitrary_id(call, state)
    is_accepted = t.and_(*[t.not_(is_refused) for is_refused, _ in call.refusals()])
    guard = Guard(Guard(state.guard, is_accepted), call.has(who))
    while True:
        try:
            (thread := ArbitraryThread(launched, who)).execute(guard)
            break
        except StaleRead:
            continue
    host, pending = state.run, _Pending.of(state.run)
    values = Values(Family(thread, guard, is_accepted, pending.resolve))
    host.assumptions += thread.run.assumptions[len(host.assumptions) :]
    host.loop_facts += thread.run.loop_facts
    host.obligations += _of_one_thread(thread, values)
    if not host.trial:  # which only finds what a pass of the host's loop changes
        _note_lengths(values.family, host.loops.summaries)
        pair = ThreadPair(values)
        for each in (*pair.divergences(), *pair.races()):
            host.obligations.append(_obligation(values, each.condition, each.message, each.event, each.other))
    for target in values.stores:
        if target not in launched.per_block:
            _leave(state, target, values, pending)


def _note_lengths(family: Family, summaries: LoopSummaries | None) -> None:
    """Tells the later attempts whether unrolling could help."""
    for loop in family.loops if summaries else ():
        assert summaries
        is_long = t.lt(t.const(SHORT, loop.passes.sort), loop.passes)
        if family.ask(family.exists({}), loop.head, is_long, effort=_EFFORT_ON_LENGTH).unsat:
            summaries.was_hasty = True
        else:
            summaries.is_final = True


def _of_one_thread(thread: ArbitraryThread, values: Values) -> Iterator[Obligation]:
    family = values.family
    for use, condition in values.unwritten_uses():
        yield _obligation(values, condition, use.message, use)
    for each in thread.run.obligations:
        violated = each.violated
        if any(map(values.is_placeholder, unknowns_in([violated]))):
            if family.ask(violated).unsat:
                continue
            violated = values.expand(family.lifter.lift(violated, ()))
        yield replace(each, violated=violated, detail=ThreadWitness(family.call.kernel.name, (family.who,)))


def _obligation(values: Values, condition: Term, message: str, event: ThreadEvent, *others: ThreadId) -> Obligation:
    family, (place, *callers) = values.family, event.stack
    witness = ThreadWitness(family.call.kernel.name, (family.who, *others))
    return Obligation(
        t.and_(family.given, condition), message, place, True, tuple(callers), witness, FailureKind.UNDEFINED
    )


def _leave(state: SourceState, target: Object, values: Values, pending: _Pending) -> None:
    if (before := values.before(target)) is None:
        state.refuse(TRUE, f"a kernel writes {target.name}, which holds pointers: that is not modelled")
        return
    bits, unset = (
        pending.array(target, before.unit, partial(values.after, target, unset=each)) for each in (False, True)
    )
    if before.unset.body.hi == 0 and values.reads_only_written:
        unset = before.unset
    set_elements(state, target, Elements(before.unit, bits, unset))


class _Pending(Mapping[FunctionSymbol, Array]):
    """What kernels wrote, as unknown arrays. Each is worked out at the end of the run, if an obligation reads it."""

    def __init__(self, run: SourceRun) -> None:
        self._run = run
        self._makers: dict[FunctionSymbol, Callable[[], Array]] = {}
        self._made: dict[FunctionSymbol, Array] = {}
        run.at_end.append(self._finish)

    @staticmethod
    def of(run: SourceRun) -> _Pending:
        if _Pending not in run.models:
            run.models[_Pending] = _Pending(run)
        found: _Pending = run.models[_Pending]
        return found

    def array(self, target: Object, unit: int, make: Callable[[], Array]) -> Array:
        symbol = FunctionSymbol(f"{target.name} after launch {next(_SERIAL)}", (64,), 8 * unit)
        self._makers[symbol] = make
        return Array.unknown(symbol)

    def resolve(self, term: Term) -> Term:
        return t.substitute_arrays([term], self)[0]

    def __getitem__(self, symbol: FunctionSymbol) -> Array:
        if symbol not in self._made:
            self._made[symbol] = self._makers[symbol]().with_arrays(self)
        return self._made[symbol]

    def __contains__(self, symbol: object) -> bool:
        return symbol in self._makers

    def __iter__(self) -> Iterator[FunctionSymbol]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def _finish(self) -> None:
        run = self._run
        conditions = t.substitute_arrays([each.violated for each in run.obligations], self)
        run.obligations[:] = [
            replace(each, violated=new) for each, new in zip(run.obligations, conditions, strict=True)
        ]
        run.assumptions[:] = t.substitute_arrays(run.assumptions, self)
        run.assertions = dict.fromkeys(t.substitute_arrays(run.assertions, self))
