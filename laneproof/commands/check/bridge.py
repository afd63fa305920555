"""`Spec.run`: a call from a Python claim into a C++ harness. It plays the other side of `lanes.h`."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, NamedTuple, SupportsIndex
from weakref import WeakKeyDictionary

from laneproof.commands.check import extension
from laneproof.cxx.harness import native
from laneproof.cxx.harness.probe import Probe, at_users_line, users_frames
from laneproof.execute.core.guards import Guard
from laneproof.execute.core.loops import LoopSummaries, unknowns_in
from laneproof.execute.memory.elements import MAX_SIZE, Elements
from laneproof.execute.memory.values import Object, Pointer, Storage, term
from laneproof.execute.memory.values import merge as merge_values
from laneproof.execute.source import access
from laneproof.execute.source.buffers import elements_of
from laneproof.execute.source.executor import Arguments, execute
from laneproof.execute.source.library import Hook, HookCall, Repeatable
from laneproof.execute.source.lifetimes import create
from laneproof.execute.source.sizes import Lengths, Sizes
from laneproof.execute.source.state import SourceRun, SourceState
from laneproof.lang.claims import Claim
from laneproof.lang.lanes import POISON, UNDEF, Lanes
from laneproof.lang.words import Word
from laneproof.python import library
from laneproof.python import replay as python
from laneproof.python.cases import arguments_from, parameters_of
from laneproof.python.machine import Machine
from laneproof.python.steps import uncounted
from laneproof.python.values import Ref, Symbolic, Value, Vector, alternatives, int_term, is_number, merge, number
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Term
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Counterexample, Location, Result, Verdict
from laneproof.verify.problem import Obligation
from laneproof.verify.replay import confirm

_STATES = {UNDEF: 1, POISON: 2}
_MAX_LANES = 1 << 16
_NO_SUCH_VALUE = "a lane holds a value that no input has"


class HarnessLane(NamedTuple):
    bits: Term
    state: Term


_BLANK = HarnessLane(t.const(0, 64), t.const(0, 8))


class LongLanes(NamedTuple):
    """Those of an argument or a result, where their number is symbolic. It and the indices have 64 bits."""

    length: Term
    at: Callable[[Term], HarnessLane]


Operand = Sequence[HarnessLane] | LongLanes


@dataclass
class Emitted:
    """What a run of a harness gives."""

    obligations: list[Obligation] = field(default_factory=list)
    returned: Term = t.TRUE
    accepted: Term = t.TRUE
    lanes: dict[int, HarnessLane] = field(default_factory=dict)
    written_at: dict[int, list[Location]] = field(default_factory=dict)
    long: LongLanes | None = None
    """In place of `lanes`, if an argument was long."""

    def vector(self, word: type[Word]) -> Vector:
        if (long := self.long) is None:
            return Vector.of(self.values(word), word.bits)
        return Vector(t.to_int(long.length), {}, lambda at: _value(long.at(t.from_int(at, 64)), word), word.bits)

    def values(self, word: type[Word]) -> list[Value]:
        return [_value(self.lanes.get(index, _BLANK), word) for index in range(max(self.lanes, default=-1) + 1)]


_Concrete = tuple[tuple[HarnessLane, ...], ...]
_LAST_RUN: WeakKeyDictionary[object, tuple[object, Emitted]] = WeakKeyDictionary()


class _LongRun:
    """The hooks of a run whose loops must be summarised. What it emits is kept in memory, where a summary sees it."""

    def __init__(self, word: type[Word], operands: Sequence[Operand]) -> None:
        self._word, self._operands = word, [_as_long(operand) for operand in operands]
        self._bits, self._states = (Object(name, MAX_SIZE, 1, Storage.STATIC) for name in ("result", "result's state"))
        self._length = Object("len(result)", 8, 8, Storage.STATIC)

    @property
    def hooks(self) -> dict[str, Hook]:
        return {
            "laneproof_lanes": Repeatable(lambda call: self._operands[call.concrete(0)].length),
            "laneproof_lane": Repeatable(lambda call: self._lane(call).bits),
            "laneproof_state": Repeatable(lambda call: self._lane(call).state),
            "laneproof_emit": Repeatable(self._emit),
        }

    def start(self, state: SourceState) -> list[Any]:
        for target, bits in ((self._bits, self._word.bits), (self._states, 8)):
            create(state, target)
            state.writable(target).replace(Elements.written(t.Array.filled(64, t.const(0, bits))))
        access.store(state, create(state, self._length), 8, 0)
        state.run.has_symbolic_sizes, state.run.sizes = True, Sizes(Lengths.ANY)
        for operand in self._operands:
            state.run.constants |= unknowns_in([operand.length, *operand.at(t.var("any index", 64))])
        return []

    def _lane(self, call: HookCall) -> HarnessLane:
        operand, index = self._operands[call.concrete(0)], t.resize(call.term(1), 64)
        call.fail(t.le(operand.length, index), "the harness reads past an argument", conclusive=False)
        return operand.at(index)

    def _emit(self, call: HookCall) -> None:
        state, index, bits = call.state, t.resize(call.term(0), 64), call.term(1)
        call.fail(t.lt(t.const((1 << self._word.bits) - 1, 64), bits), _NO_SUCH_VALUE)
        for target, value in ((self._bits, t.resize(bits, self._word.bits)), (self._states, call.term(2))):
            state.writable(target).replace(Elements.written(self._array(state, target).store(index, value)))
        length = self._emitted(state)
        if state.run.paths.is_possible(Guard(state.guard, grows := t.le(length, index))) is not False:
            longer = merge_values(grows, t.add(index, t.const(1, 64)), length, 64)
            access.store(state, Pointer(self._length), 8, longer)

    def _array(self, state: SourceState, target: Object) -> t.Array:
        elements = elements_of(state, target)
        assert elements
        return elements.bits

    def _emitted(self, state: SourceState) -> Term:
        return term(state.number(access.load(state, Pointer(self._length), 8), 64), 64)

    def result(self, states: Sequence[SourceState]) -> LongLanes:
        def either(part: Callable[[SourceState], Term], blank: Term) -> Term:
            return (
                reduce(lambda rest, state: t.ite(state.guard.term, part(state), rest), states[1:], part(states[0]))
                if states
                else blank
            )

        def at(index: Term) -> HarnessLane:
            bits = either(lambda state: t.resize(self._array(state, self._bits)[index], 64), _BLANK.bits)
            return HarnessLane(bits, either(lambda state: self._array(state, self._states)[index], _BLANK.state))

        return LongLanes(either(self._emitted, t.const(0, 64)), at)


def _as_long(operand: Operand) -> LongLanes:
    if isinstance(operand, LongLanes):
        return operand

    def at(index: Term) -> HarnessLane:
        found = operand[0] if operand else _BLANK
        for position, lane in enumerate(operand):
            found = HarnessLane(*map(partial(t.ite, t.eq(index, t.const(position, 64))), lane, found))
        return found

    return LongLanes(t.const(len(operand), 64), at)


class Runner:
    """Runs a harness in the executor: for a proof, and on concrete values for an explanation."""

    def __init__(self, probe: Probe, solver: Solver, summaries: LoopSummaries | None = None) -> None:
        self.probe, self._solver, self._summaries = probe, solver, summaries

    def execute(self, entry: str, word: type[Word], operands: Sequence[Operand], given: Term) -> Emitted:
        short = [operand for operand in operands if not isinstance(operand, LongLanes)]
        if len(short) == len(operands):
            return self._execute_short(entry, word, short, given)
        out, long = Emitted(), _LongRun(word, operands)
        run = self._run(entry, long.start, long.hooks, given, out, self._summaries)
        out.long = long.result(run.final_states)
        return out

    def _execute_short(
        self, entry: str, word: type[Word], operands: Sequence[Sequence[HarnessLane]], given: Term
    ) -> Emitted:
        out = Emitted()

        def lane(call: HookCall) -> HarnessLane:
            lanes, index = operands[call.concrete(0)], call.concrete(1)
            call.fail(t.boolean(index >= len(lanes)), "the harness reads past an argument", conclusive=False)
            return lanes[index]

        def emit(call: HookCall) -> None:
            index, guard, new = call.concrete(0), call.guard, HarnessLane(call.term(1), call.term(2))
            call.fail(t.boolean(index >= _MAX_LANES), f"more than {_MAX_LANES:,} lanes are emitted", conclusive=False)
            call.fail(t.lt(t.const((1 << word.bits) - 1, 64), new.bits), _NO_SUCH_VALUE)
            old = out.lanes.get(index, _BLANK)
            out.lanes[index] = HarnessLane(t.ite(guard, new.bits, old.bits), t.ite(guard, new.state, old.state))
            out.written_at[index] = users_frames(call.stack)

        hooks: dict[str, Hook] = {
            "laneproof_lanes": lambda call: len(operands[call.concrete(0)]),
            "laneproof_lane": lambda call: lane(call).bits,
            "laneproof_state": lambda call: lane(call).state,
            "laneproof_emit": emit,
        }
        self._run(entry, [], hooks, given, out, None)
        return out

    def _run(
        self,
        entry: str,
        arguments: Arguments,
        hooks: dict[str, Hook],
        given: Term,
        out: Emitted,
        summaries: LoopSummaries | None,
    ) -> SourceRun:
        program = self.probe.program
        function = program.function(entry)
        run = execute(program, function, arguments, self._solver, hooks=hooks, assumptions=[given], summaries=summaries)
        facts = t.and_(*run.assumptions)
        located = [at_users_line(obligation, self.probe.location) for obligation in run.obligations]
        out.obligations = [replace(o, violated=t.and_(facts, o.violated)) for o in located]
        out.returned, out.accepted = t.and_(facts, run.returned), t.FALSE if run.value is None else run.value
        return run

    def __call__(self, entry: str, word: type[Word], *arguments: Any) -> Lanes[Any] | None:
        out = _interpreted(self.probe, entry, word, _concrete(arguments))
        if failure := _first_failure(out):
            raise AssertionError(failure.message)
        return Lanes(out.values(word), bits=word.bits) if t.Model()[out.accepted] else None


@contextlib.contextmanager
def running(runner: Runner) -> Iterator[None]:
    token = extension.runner.set(runner)
    try:
        yield
    finally:
        extension.runner.reset(token)


def _run_symbolically(m: Machine, entry: str, word: type[Word], *arguments: Value) -> Value:
    runner = extension.runner.get(None)
    if not isinstance(runner, Runner):
        m.refuse("a claim about C++ needs laneproof check FILE --spec")
    guard = m.state.path.guard
    out = runner.execute(entry, word, [_operand(m, argument) for argument in arguments], guard)
    m.obligations += [replace(o, violated=t.and_(guard, o.violated), detail=None) for o in out.obligations]
    m.restrict(out.returned)
    return merge(out.accepted, m.new(Lanes, out.vector(word)), None)


library.MODELS[extension.Spec.run] = _run_symbolically


def _operand(m: Machine, argument: Value) -> Operand:
    if not isinstance(argument, Ref):
        return [_lane(argument)]
    vector = m.load(argument)
    if not isinstance(vector, Vector):
        m.refuse("Spec.run takes numbers and Lanes")
    if vector.length.is_const:
        return [_lane(vector.read(t.integer(index))) for index in range(vector.length.data)]
    return LongLanes(t.from_int(vector.length, 64), lambda index: _lane(vector.read(t.to_int(index))))


def _concrete(arguments: Sequence[Any]) -> _Concrete:
    return tuple(tuple(map(_lane, argument if isinstance(argument, Lanes) else [argument])) for argument in arguments)


def _interpreted(probe: Probe, entry: str, word: type[Word], operands: _Concrete) -> Emitted:
    """A counterexample is run for its replay, and again for the lines to blame. A long one takes seconds."""
    known = _LAST_RUN.get(probe.program)
    if known is None or known[0] != (entry, word, operands):
        with uncounted():
            out = Runner(probe, Solver()).execute(entry, word, operands, t.TRUE)
        known = _LAST_RUN[probe.program] = (entry, word, operands), out
    return known[1]


def _lane(value: Value) -> HarnessLane:
    bits, state = t.const(0, 64), t.const(0, 8)
    for guard, option in alternatives(value):
        if option is UNDEF or option is POISON:
            state = t.ite(guard, t.const(_STATES[option], 8), state)
        elif isinstance(option, Symbolic) and issubclass(option.kind, Word):
            bits = t.ite(guard, t.resize(option.term, 64, signed=option.kind.signed), bits)
        elif is_number(option):
            bits = t.ite(guard, t.from_int(int_term(option), 64), bits)
        else:
            raise Unsupported("Spec.run takes numbers and Lanes")
    return HarnessLane(bits, state)


def _value(lane: HarnessLane, word: type[Word]) -> Value:
    value = number(word, t.extract(lane.bits, 0, word.bits))
    for undefined, state in _STATES.items():
        value = merge(t.eq(lane.state, t.const(state, 8)), undefined, value)
    return value


def _first_failure(out: Emitted) -> Obligation | None:
    failure = next((obligation for obligation in out.obligations if t.Model()[obligation.violated]), None)
    if failure and not failure.conclusive:
        raise Unsupported(failure.message, failure.location)
    return failure


class _Native(Runner):
    """Takes results from a native run. The executor only says which lines are to blame."""

    def __init__(self, probe: Probe) -> None:
        super().__init__(probe, Solver())
        self.blamed: list[Location] = []
        self.reproducer = self.refusal = ""

    def __call__(self, entry: str, word: type[Word], *arguments: Any) -> Lanes[Any] | None:
        operands = _concrete(arguments)
        out = replace(_interpreted(self.probe, entry, word, operands))
        failure = _first_failure(out)
        if failure and failure.location and failure.location != self.probe.location:
            self.blamed = [failure.location, *failure.stack]
        else:  # the harness itself fails on what the user's code left behind
            self.blamed = [[], *filter(None, out.written_at.values())][-1]
        calls, detail = [(entry, _table(operands))], failure and failure.detail
        self.reproducer = native.program(self.probe, calls, detail)
        try:
            (outcome,) = native.run(self.probe, calls, detail)
        except Unsupported as refusal:
            self.refusal = str(refusal)
        else:
            out.lanes = {int(at): HarnessLane(t.const(n, 64), t.const(n >> 64, 8)) for at, n in outcome.outputs.items()}
            out.accepted = t.boolean(outcome.accepted)
            failure = (failure or Obligation(t.TRUE, "the native run fails")) if outcome.died else None
        if failure:
            raise AssertionError(failure.message)
        return _Watched(out.values(word), word.bits, self, out.written_at) if t.Model()[out.accepted] else None


def _table(operands: Sequence[Sequence[HarnessLane]]) -> dict[str, int]:
    table = {}
    for argument, lanes in enumerate(operands):
        table[f"length[{argument}][0]"] = len(lanes)
        table |= {f"lane[{argument}][{at}]": lane.bits.data for at, lane in enumerate(lanes)}
        table |= {f"state[{argument}][{at}]": lane.state.data for at, lane in enumerate(lanes) if lane.state.data}
    return table


class _Watched(Lanes[Any]):
    """A claim stops at the first wrong lane, so the line that wrote the last one it read is to blame."""

    def __init__(self, values: list[Any], bits: int, runner: _Native, written_at: dict[int, list[Location]]) -> None:
        super().__init__(values, bits=bits)
        self._runner, self._written_at = runner, written_at

    def __getitem__(self, index: SupportsIndex) -> Any:
        self._runner.blamed = self._written_at.get(index.__index__(), [])
        return super().__getitem__(index)


def fails_natively(probe: Probe, claim: Claim[Any], example: Counterexample, fallback: Location) -> bool:
    """Runs the claim once more with the real machine code, and points the counterexample at the user's line."""
    runner = _Native(probe)
    arguments = arguments_from(parameters_of(claim.function), example.inputs)
    if arguments is None:
        raise InputError("the saved vector is too long to replay")
    with running(runner):
        failure = python.run_once(claim.name, claim.function, arguments)
    example.location, *example.stack = runner.blamed or [fallback]
    example.files[".cpp"] = runner.reproducer
    if runner.refusal:
        raise Unsupported(runner.refusal)
    return failure is not None


def replay(probe: Probe, claim: Claim[Any], inputs: dict[str, Any]) -> Counterexample | None:
    with running(Runner(probe, Solver())):
        example = python.replay(claim, inputs)
    if example is None:
        return None
    refuted = Result(claim.name, Verdict.REFUTED, counterexample=example)
    result = confirm(refuted, partial(fails_natively, probe, claim, example, probe.location))
    if result.counterexample is None:
        raise Unsupported(result.reason)
    return example
