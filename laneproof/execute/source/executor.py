"""Runs a function on symbolic inputs, and gathers what must hold for it never to fail."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any, Protocol

from laneproof.cxx.clang import driver
from laneproof.cxx.clang.program import Program
from laneproof.execute.core.guards import Guard
from laneproof.execute.core.loops import LoopPolicy, Passes
from laneproof.execute.core.paths import PathOracle
from laneproof.execute.memory.objects import Object, Storage
from laneproof.execute.memory.values import Value, choose, number, term
from laneproof.execute.source import access, restrict
from laneproof.execute.source.calls import Hook
from laneproof.execute.source.control import may_recurse, merged, run_code
from laneproof.execute.source.decode import RESULT, Code, decode
from laneproof.execute.source.lifetimes import create
from laneproof.execute.source.sequencing import Footprint
from laneproof.execute.source.state import PathEnds, State
from laneproof.execute.source.statics import const_globals, initialisers
from laneproof.execute.source.type_aliasing import WriteLog
from laneproof.execute.source.variables import is_destructor
from laneproof.ir.module import Function
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import FALSE, TRUE, Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Location
from laneproof.verify.problem import FailureKind, Obligation

DEEPEST_CALLS = 10_000
_FRAMES_SHOWN = 40
_BUDGET_PER_STEP = 4

Arguments = Sequence[int | Term] | Callable[[State], Sequence[Value]]


class Observer(Protocol):
    """Hears how the code uses memory."""

    def accessed(self, state: State, places: Sequence[tuple[Term, Object, int]], size: int, is_write: bool) -> None:
        """It is sure to be called only for objects that are marked `is_observed`. To free one is to write all of it."""

    def compared(self, state: State, a: Value, b: Value) -> None:
        """At least one may be a `Pointer`."""


class Run:
    def __init__(
        self, program: Program, solver: Solver, hooks: Mapping[str, Hook], assumptions: Iterable[Term]
    ) -> None:
        self.program, self.hooks = program, hooks
        self.obligations: list[Obligation] = []
        self.assumptions = list(assumptions)
        """The caller's, and what is known of where objects lie. They belong in the `Problem`."""
        self.hidden: dict[str, Term] = {}
        """Unknowns that are not inputs: volatile reads, and addresses."""
        self.value: Term | None = None
        self.returned = FALSE
        self.assertions: dict[Term, None] = {}
        """The guard at each, in order."""
        self.paths = PathOracle(solver, self.assumptions, self._failed)
        self.loops = LoopPolicy(self.paths, program.options.unroll)
        self.heap: dict[object, Object] = {}
        self.bases: dict[Object, Term] = {}
        self.list_nodes: dict[Object, list[Term]] = {}
        self.uniqued: dict[Object, str] = {}
        self.dynamic_stack: list[Object] = []
        """Variable-length arrays and copied arguments, which die with the call that made them."""
        self.restricted: list[restrict.Scope] = []
        self.write_logs: dict[Object, WriteLog] = defaultdict(WriteLog)
        self.exposed: set[Object] = set()
        """Has each global and each input that is written, or whose address is compared with another object's."""
        self.footprints: dict[object, dict[int, Footprint]] = {}
        self.unordered: list[tuple[dict[int, Footprint], int]] = []
        """For each unordered operand that is being computed: what it and its rivals access, and its position."""
        self.order_matters: dict[str, dict[Term, None]] = defaultdict(dict)
        """By an object's name, the inputs on which unordered operands clash over it."""
        self.has_buffers = False
        self.observer: Observer | None = None
        self.work = 0
        self._solver, self._recorded = solver, set[tuple[Term, bool]]()
        self._frames: list[tuple[Code, Instruction | None, Guard]] = []
        """Each running function, the instruction that called it, and the guard there."""
        self._active = dict[Function, int]()
        self._most_work, self._next_look = solver.settings.budget // _BUDGET_PER_STEP, 0

    @property
    def depth(self) -> int:
        return len(self._frames)

    @property
    def reached(self) -> Term:
        """True on the inputs that reach an assertion."""
        return t.or_(*self.assertions)

    def _failed(self) -> Term:
        return t.or_(*[obligation.violated for obligation in self.obligations if obligation.conclusive])

    def call(
        self, state: State, program: Program, function: Function, values: Sequence[Value], site: Instruction | None
    ) -> list[tuple[State, Value]]:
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
            registers[index] = restrict.based_on(restrict.enter(state, parameter.name), registers[index])
        state.registers = registers
        self._frames.append((code, site, state.guard))
        self._active[function] = depth + 1
        returned = run_code(code, state)
        self._active[function] = depth
        self._frames.pop()
        ended = []
        for after in returned:
            after.at = site
            for dying in self.dynamic_stack[height:]:
                after.kill(dying)
            ended.append((after, after.registers[RESULT]))
        del self.dynamic_stack[height:], self.restricted[scopes:]
        return ended

    def _admit(self, state: State, program: Program, function: Function) -> Code:
        try:
            code = decode(program, function)
        except Unsupported as refusal:
            state.end(str(refusal), conclusive=False)
        if self.is_running(function) and not self._may_recurse(state, function):
            raise PathEnds
        return code

    @property
    def code(self) -> Code:
        """That of the innermost call."""
        return self._frames[-1][0]

    def is_running(self, function: Function) -> bool:
        return self._active.get(function, 0) > 0

    @property
    def is_destroying(self) -> bool:
        return any(is_destructor(code.function.name) for code, _, _ in self._frames)

    def _may_recurse(self, state: State, function: Function) -> bool:
        depth = self._active[function]
        if len(self._frames) > DEEPEST_CALLS:
            state.end(f"calls nest more than {DEEPEST_CALLS:,} deep, which is not modelled", conclusive=False)
        is_open = state.guard is not self._frames[-depth][2]
        return may_recurse(state, Passes(depth, depth if is_open else 0))

    def may_spend(self, state: State, steps: int) -> bool:
        """Counted steps bound a run, and not time, so that a busy machine gives the same verdict."""
        self.work += steps
        if self.work > self._next_look:
            if self._solver.out_of_time() or self.work > self._most_work:
                late = self._solver.out_of_time()
                reason = "the time limit ran out" if late else f"it is still running after {self._most_work:,} steps"
                self.record(state, None, f"{reason} (raise {'--timeout' if late else '--budget'})", False)
                return False
            self._next_look = self.work + 1000
        return True

    def arbitrary(self, name: str, width: int, lo: int | None = None, hi: int | None = None) -> Term:
        """The name is unique among all runs, whose terms may meet in one query."""
        shown = name if name not in self.hidden else f"{name} ({len(self.hidden) + 1})"
        self.hidden[shown] = t.var(f"{shown} #{next(_SERIAL)}", width, lo, hi)
        return self.hidden[shown]

    def stack(self, state: State) -> list[Location]:
        """The running instruction and the calls that led to it, innermost first."""
        frames = self._frames[: -_FRAMES_SHOWN - 1 : -1]
        sites = [state.at, *[site for _, site, _ in frames]]
        return [code.program.locate(site, code.function) for site, (code, _, _) in zip(sites, frames, strict=False)]

    def place(self, state: State) -> Location:
        return self._own_stack(state)[0]

    def _own_stack(self, state: State) -> list[Location]:
        """A failure inside a library belongs to the line that called it."""
        stack = self.stack(state)
        return (
            [place for place in stack if not driver.is_library(place.file)] or stack or [Location(self.program.file, 1)]
        )

    def record(
        self,
        state: State,
        when: Term | None,
        message: str,
        conclusive: bool,
        detail: Any = None,
        kind: FailureKind = FailureKind.UNDEFINED,
    ) -> None:
        violated = t.and_(state.guard.term, TRUE if when is None else when)
        if violated is not FALSE and (violated, conclusive) not in self._recorded:
            self._recorded.add((violated, conclusive))
            place, *callers = self._own_stack(state)
            self.obligations.append(Obligation(violated, message, place, conclusive, tuple(callers), detail, kind))


_SERIAL = iter(range(1 << 62))


def execute(
    program: Program,
    function: Function,
    arguments: Arguments,
    solver: Solver,
    *,
    hooks: Mapping[str, Hook] | None = None,
    assumptions: Iterable[Term] = (),
    observer: Observer | None = None,
) -> Run:
    """`arguments` may be a function that makes them, with the objects that they point to, in the state given."""
    run = Run(program, solver, hooks or {}, assumptions)
    with _room_to_run():
        states = [State(run, Guard(None, TRUE, solver.confirm if solver.settings.cross_check else None))]
        for initialiser in initialisers(program, function):
            states = [after for state in merged(states, []) for after, _ in _enter(state, initialiser, [])]
        for state, target in product(states, const_globals(program, function)):
            state.writable(target).is_const = True
        run.observer = observer
        ended = [end for state in states for end in _enter(state, function, arguments)]
    for warning in program.doubtful_constants():
        place = Location(warning.file, warning.line)
        run.obligations.append(Obligation(TRUE, f"a constant's value is undefined: {warning.text}", place, False))
    run.returned = t.or_(*[state.guard.term for state, _ in ended])
    if ended and all(isinstance(value, int | Term) for _, value in ended):
        width = program.module.layout.bits(function.signature.result)
        run.value = term(choose([(state.guard.term, value) for state, value in ended], width), width)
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


def _enter(state: State, function: Function, arguments: Arguments) -> list[tuple[State, Value]]:
    try:
        given = arguments(state) if callable(arguments) else arguments
        values = [number(value) if isinstance(value, Term) else value for value in given]
        return state.run.call(state, state.run.program, function, values, None)
    except PathEnds:
        return []
