"""Runs a function on symbolic inputs, and gathers what must hold for it never to fail."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product

from laneproof.execute.core.guards import Guard
from laneproof.execute.core.loops import LoopSummaries, Passes
from laneproof.execute.memory.values import Object, Storage, Value, choose, number, term
from laneproof.execute.source import access, aliasing
from laneproof.execute.source.access_logs import PureCall
from laneproof.execute.source.control import may_recurse, merged, run_code
from laneproof.execute.source.decode import NOFPCLASS, RESULT, Code, decode
from laneproof.execute.source.float_choices import FloatChoices
from laneproof.execute.source.library import Hook
from laneproof.execute.source.lifetimes import create
from laneproof.execute.source.program import Executable
from laneproof.execute.source.sizes import Sizes
from laneproof.execute.source.state import CallFrame, Observer, OnReturn, PathEnds, SourceRun, SourceState
from laneproof.execute.source.statics import const_globals, initialisers
from laneproof.execute.source.summarising import define_trial_flags
from laneproof.ir.module import Function
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import TRUE, Term
from laneproof.support.errors import Unsupported
from laneproof.verify.problem import Obligation

DEEPEST_CALLS = 10_000

Arguments = Sequence[int | Term] | Callable[[SourceState], Sequence[Value]]


class Executor(SourceRun):
    def call(
        self,
        state: SourceState,
        program: Executable,
        function: Function,
        values: Sequence[Value],
        site: Instruction | None,
    ) -> list[tuple[SourceState, Value]]:
        code, depth = program.code.get(function.name), self._active.get(function, 0)
        if code is None or depth:
            code = self._admit(state, program, function)
        registers, height = code.template.copy(), len(self.dynamic_stack)
        registers[1 : 1 + code.arity] = values[: code.arity]
        for index, parameter, declared in code.by_value:
            size = program.module.layout.alloc_size(parameter.attributes["byval"])
            self.dynamic_stack.append(
                copy := Object(parameter.name, size, parameter.attributes["align"], Storage.STACK)
            )
            copy.declared = declared
            original, registers[index] = registers[index], create(state, copy)
            access.write_range(state, registers[index], size, access.read_range(state, original, size))
        scopes = len(self.restricted)
        for index, parameter in code.restricted:
            registers[index] = aliasing.based_on(aliasing.restrict_scope(state, parameter.name), registers[index])
        for index in code.finite.keys() - {RESULT}:
            registers[index] = self._inexact(code, index, registers[index])
        state.registers = registers
        self.frames.append(CallFrame(program, function, site, state.guard, code.is_library))
        self._active[function] = depth + 1
        pure_calls = len(self.pure_calls)
        if code.is_pure:
            outer = frozenset(state.memory).difference(self.dynamic_stack[height:])
            self.pure_calls.append(PureCall(program.name_of(function), code.may_read, outer))
        returned = run_code(code, state)
        self._active[function] = depth
        self.frames.pop()
        ended = []
        for after in returned:
            after.at = site
            if self.on_return and (note := self.on_return.get(function.name)):
                note(after, function, values, after.registers[RESULT])
            for dying in self.dynamic_stack[height:]:
                after.kill(dying)
            result = after.registers[RESULT]
            ended.append((after, self._inexact(code, RESULT, result) if RESULT in code.finite else result))
        del self.dynamic_stack[height:], self.restricted[scopes:], self.pure_calls[pure_calls:]
        return ended

    def _inexact(self, code: Code, register: int, value: Value) -> Value:
        if not isinstance(value, int | Term):
            return value
        return self.choices.inexact(code.finite[register], code.program.source.float_rules.refusal or NOFPCLASS)

    def _admit(self, state: SourceState, program: Executable, function: Function) -> Code:
        try:
            code = decode(program, function)
        except Unsupported as refusal:
            state.end(str(refusal), conclusive=False)
        if self.is_running(function) and not self._may_recurse(state, function):
            raise PathEnds
        return code

    def _may_recurse(self, state: SourceState, function: Function) -> bool:
        depth = self._active[function]
        if len(self.frames) > DEEPEST_CALLS:
            state.end(f"calls nest more than {DEEPEST_CALLS:,} deep, which is not modelled", conclusive=False)
        is_open = state.guard is not self.frames[-depth].guard
        return may_recurse(state, Passes(depth, depth if is_open else 0))


def execute(
    program: Executable,
    function: Function,
    arguments: Arguments,
    solver: Solver,
    *,
    hooks: Mapping[str, Hook] | None = None,
    assumptions: Iterable[Term] = (),
    observer: Observer | None = None,
    on_return: Mapping[str, OnReturn] | None = None,
    choices: FloatChoices | None = None,
    summaries: LoopSummaries | None = None,
    sizes: Sizes | None = None,
) -> SourceRun:
    """`arguments` may be a function that makes them, with the objects that they point to, in the state given.

    Without `summaries` every loop is unrolled. With them, see `core.loops.settle` for what a failure is worth.
    """
    run = Executor(program, solver, hooks or {}, assumptions, choices or FloatChoices(), summaries)
    run.sizes = sizes or run.sizes
    with _room_to_run():
        states = [SourceState(run, Guard(None, TRUE, solver.confirm if solver.settings.cross_check else None))]
        for initialiser in initialisers(program, function):
            states = [after for state in merged(states, []) for after, _ in _enter(state, initialiser, [])]
        for state, target in product(states, const_globals(program, function)):
            state.writable(target).is_sealed = True
        run.observer, run.on_return = observer, on_return or {}
        ended = [end for state in states for end in _enter(state, function, arguments)]
    for place, fault in program.source.unplaced_faults():
        run.obligations.append(Obligation(TRUE, f"a constant's value is undefined: {fault}", place, False))
    run.assumptions += run.loop_facts
    for finish in run.at_end:
        finish()
    define_trial_flags(run)
    run.final_states = [state for state, _ in ended]
    run.returned = t.or_(*[state.guard.term for state, _ in ended])
    numbers = [(state.guard.term, value) for state, value in ended if isinstance(value, int | Term)]
    if ended and len(numbers) == len(ended):
        width = program.module.layout.bits(function.signature.result)
        run.value = term(choose(numbers, width), width)
    return run


@contextmanager
def _room_to_run() -> Iterator[None]:
    """Each call in C++ is a few in Python."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 10 * DEEPEST_CALLS))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def _enter(state: SourceState, function: Function, arguments: Arguments) -> list[tuple[SourceState, Value]]:
    try:
        given = arguments(state) if callable(arguments) else arguments
        values = [number(value) if isinstance(value, Term) else value for value in given]
        return state.run.call(state, state.run.program, function, values, None)
    except PathEnds:
        return []
