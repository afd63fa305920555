"""`Spec.run`: a call from a Python claim into a C++ harness. It plays the other side of `lanes.h`."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, SupportsIndex

from laneproof.commands.check import extension
from laneproof.cxx.harness import native
from laneproof.cxx.harness.probe import Probe, at_users_line, users_frames
from laneproof.execute.source.executor import execute
from laneproof.execute.source.library import Hook, HookCall
from laneproof.lang.claims import Claim
from laneproof.lang.lanes import POISON, UNDEF, Lanes
from laneproof.lang.words import Word
from laneproof.python import library
from laneproof.python import replay as python
from laneproof.python.cases import arguments_from, parameters_of
from laneproof.python.machine import Machine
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


class HarnessLane(NamedTuple):
    bits: Term
    state: Term


_BLANK = HarnessLane(t.const(0, 64), t.const(0, 8))


@dataclass
class Emitted:
    """What a run of a harness gives."""

    obligations: list[Obligation] = field(default_factory=list)
    returned: Term = t.TRUE
    accepted: Term = t.TRUE
    lanes: dict[int, HarnessLane] = field(default_factory=dict)
    written_at: dict[int, list[Location]] = field(default_factory=dict)

    def values(self, word: type[Word]) -> list[Value]:
        return [_value(self.lanes.get(index, _BLANK), word) for index in range(max(self.lanes, default=-1) + 1)]


class Runner:
    """Runs a harness in the executor: for a proof, and on concrete values for an explanation."""

    def __init__(self, probe: Probe, solver: Solver) -> None:
        self.probe, self._solver = probe, solver

    def execute(self, entry: str, word: type[Word], operands: Sequence[Sequence[HarnessLane]], given: Term) -> Emitted:
        out = Emitted()

        def lane(call: HookCall) -> HarnessLane:
            lanes, index = operands[call.concrete(0)], call.concrete(1)
            call.fail(t.boolean(index >= len(lanes)), "the harness reads past an argument", conclusive=False)
            return lanes[index]

        def emit(call: HookCall) -> None:
            index, guard, new = call.concrete(0), call.guard, HarnessLane(call.term(1), call.term(2))
            call.fail(t.boolean(index >= _MAX_LANES), f"more than {_MAX_LANES:,} lanes are emitted", conclusive=False)
            call.fail(t.lt(t.const((1 << word.bits) - 1, 64), new.bits), "a lane holds a value that no input has")
            old = out.lanes.get(index, _BLANK)
            out.lanes[index] = HarnessLane(t.ite(guard, new.bits, old.bits), t.ite(guard, new.state, old.state))
            out.written_at[index] = users_frames(call.stack)

        hooks: dict[str, Hook] = {
            "laneproof_lanes": lambda call: len(operands[call.concrete(0)]),
            "laneproof_lane": lambda call: lane(call).bits,
            "laneproof_state": lambda call: lane(call).state,
            "laneproof_emit": emit,
        }
        program = self.probe.program
        run = execute(program, program.function(entry), [], self._solver, hooks=hooks, assumptions=[given])
        facts = t.and_(*run.assumptions)
        located = [at_users_line(obligation, self.probe.location) for obligation in run.obligations]
        out.obligations = [replace(o, violated=t.and_(facts, o.violated)) for o in located]
        out.returned, out.accepted = t.and_(facts, run.returned), t.FALSE if run.value is None else run.value
        return out

    def __call__(self, entry: str, word: type[Word], *arguments: Any) -> Lanes[Any] | None:
        out = self.execute(entry, word, _concrete(arguments), t.TRUE)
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
    out = runner.execute(entry, word, [list(map(_lane, _items(m, argument))) for argument in arguments], guard)
    m.obligations += [replace(o, violated=t.and_(guard, o.violated), detail=None) for o in out.obligations]
    m.restrict(out.returned)
    return merge(out.accepted, m.new(Lanes, Vector.of(out.values(word), word.bits)), None)


library.MODELS[extension.Spec.run] = _run_symbolically


def _items(m: Machine, argument: Value) -> list[Value]:
    if not isinstance(argument, Ref):
        return [argument]
    vector = m.load(argument)
    if not isinstance(vector, Vector) or not vector.length.is_const:
        m.refuse("Spec.run takes numbers, and Lanes of a known length")
    return [vector.read(t.integer(index)) for index in range(vector.length.data)]


def _concrete(arguments: Sequence[Any]) -> list[list[HarnessLane]]:
    return [list(map(_lane, argument if isinstance(argument, Lanes) else [argument])) for argument in arguments]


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
            raise Unsupported("Spec.run takes numbers, and Lanes of a known length")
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
        out = self.execute(entry, word, operands, t.TRUE)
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
