"""A set of paths that are run together: the condition for being on one, and the registers and memory there."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any, NamedTuple, NoReturn, Protocol

from laneproof.execute.core.guards import Guard, PathSet
from laneproof.execute.core.loops import LoopPolicy, LoopSummaries
from laneproof.execute.core.loops import Unknown as Symbol
from laneproof.execute.core.paths import PathOracle
from laneproof.execute.core.summaries import LoopSummary, NoSummary
from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.values import (
    GuardedUnion,
    Number,
    Object,
    Partial,
    Pointer,
    Unknown,
    Value,
    Width,
    choose,
    map_terms,
    merge,
    options,
    term,
)
from laneproof.execute.source.access_logs import OperandLog, PureCall, RestrictScope, WriteLog
from laneproof.execute.source.float_choices import FloatChoices, factors_of
from laneproof.execute.source.program import Executable
from laneproof.execute.source.sizes import Lengths, NeedsAnyLength, Sizes
from laneproof.ir.module import Function
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import FALSE, TRUE, Term, floats
from laneproof.support.results import Location, Narrowing
from laneproof.support.softfloat import Format, Rounding
from laneproof.verify.problem import FailureKind, Obligation

_FRAMES_SHOWN = 40
_BUDGET_PER_STEP = 4
_MAX_SEARCH_STEPS = 60_000
_SERIAL = count()
_DESTRUCTOR = re.compile(r"_Z.*D[012](B\d\w+)?Ev")
RAW_ADDRESS = "computing with the numeric value of an address is not modelled"


class PathEnds(Exception):
    """Every path of the state has failed or been given up, and an obligation says so."""


class Split(Exception):
    """A step needs a term's value. It is run again for each value that the term can have."""

    def __init__(self, term: Term, what: str, for_good: bool) -> None:
        self.term, self.what, self.for_good = term, what, for_good


class Pinned(NamedTuple):
    """States that were parted for good differ in `case`. Each is one of about `share`."""

    share: int = 1
    case: tuple[object, ...] = ()

    def divided(self, ways: int, case: object) -> Pinned:
        return Pinned(self.share * ways, (*self.case, case))


class SourceState(PathSet[Sequence[tuple[int, Width]]]):
    """`registers` are those of the innermost call. An object that is missing from `memory` is dead or untouched."""

    __slots__ = ("allocations", "at", "guard", "known", "memory", "pinned", "registers", "run", "token")

    def __init__(self, run: SourceRun, guard: Guard) -> None:
        self.run, self.guard = run, guard
        self.registers: list[Value] = []
        self.memory: dict[Object, Contents] = {}
        self.token = object()
        self.allocations: dict[object, int] = {}
        """How many of each kind these paths have made. Like `known`, it is shared: replace it, never change it."""
        self.known: dict[Term, Term] = {}
        """Terms that have one value on these paths."""
        self.pinned = Pinned()
        self.at: Instruction | None = None
        """The instruction that is running."""

    def part(self, condition: Term) -> SourceState:
        other = SourceState(self.run, Guard(self.guard, condition))
        other.registers, other.memory, self.token = self.registers.copy(), self.memory.copy(), object()
        other.allocations, other.known, other.at, other.pinned = self.allocations, self.known, self.at, self.pinned
        return other

    def twin(self) -> SourceState:
        """A second handle on these paths, for when this one is about to `become` others."""
        other = SourceState(self.run, self.guard)
        other.become(self)
        return other

    def become(self, other: SourceState) -> None:
        for name in SourceState.__slots__:
            setattr(self, name, getattr(other, name))

    def fail(
        self,
        violated: Term,
        message: str,
        *,
        conclusive: bool = True,
        detail: Any = None,
        kind: FailureKind = FailureKind.UNDEFINED,
    ) -> None:
        """Records a check. The guard is not narrowed: the engine blames the first check that an input fails."""
        if violated is not FALSE and (violated := self.guard.settle(violated)) is not FALSE:
            self.run.record(self, violated, message, conclusive, detail, kind)
            if violated is TRUE or not conclusive:  # what follows an unmodelled step must not be taken for a bug
                self.assume(t.not_(violated))

    def assume(self, condition: Term) -> None:
        if condition is FALSE:
            raise PathEnds
        if condition is not TRUE:
            self.guard = Guard(self.guard, condition)

    def refuse(self, when: Term, reason: str) -> None:
        self.fail(when, reason, conclusive=False)

    def end(
        self, message: str, *, conclusive: bool = True, detail: Any = None, kind: FailureKind = FailureKind.UNDEFINED
    ) -> NoReturn:
        self.run.record(self, TRUE, message, conclusive, detail, kind)
        raise PathEnds

    def number(self, value: Value, width: int, when: Term = TRUE, name: str = "") -> Number:
        """A value that is about to be computed with, on the paths where `when` holds."""
        if isinstance(value, int | Term):
            return value
        if isinstance(value, GuardedUnion):
            cases = [(c, self.number(option, width, t.and_(when, c), name)) for c, option in value.options]
            return choose(cases, width)
        if isinstance(value, Partial):
            if self.run.thread:
                return self.run.thread.unwritten(self, when, value, width)
            unset = t.ne(term(value.mask, width), term(0, width))
            message = f"{name} is read before it is initialised" if name else "an uninitialised value is used"
            self.fail(t.and_(when, unset), message, detail="memory")
            return value.number
        assert isinstance(value, Pointer | Unknown)
        self.refuse(when, RAW_ADDRESS if isinstance(value, Pointer) else value.reason)
        return 0

    def initialised(self, value: Value, width: int, name: str = "") -> Value:
        """A value that the source reads, though it may only copy it."""
        cases = [(c, self.number(v, width, c, name) if isinstance(v, Partial) else v) for c, v in options(value)]
        return choose(cases, width)

    def concrete(self, value: Value, width: int, what: str, *, for_good: bool = False) -> int:
        """A number's one value. A step must ask before it changes anything, since it may be started again.

        With `for_good`, the states for the different values do not merge again.
        """
        found = self.number(value, width)
        if isinstance(found, Term) and self.known:
            found = map_terms(found, self._rewriter())
        if isinstance(found, Term):
            raise Split(found, what, for_good)
        return found

    def size(self, value: Value, what: str, *, for_good: bool = False) -> Number:
        """Like `concrete` for a number of bytes that has few values. One with many stays symbolic."""
        try:
            return self.concrete(value, 64, what, for_good=for_good)
        except Split as split:
            by_cases = self.run.sizes.lengths is Lengths.BY_CASES
            if by_cases or self.run.paths.has_few_values(self.guard, unscaled(split.term)):
                raise
            self.run.has_symbolic_sizes = self.run.sizes.were_symbolic = True
            return split.term

    def kill(self, object_: Object, when: Term = TRUE) -> None:
        if object_.is_observed and self.run.observer:
            self.run.observer.accessed(self, [(when, object_, 0)], object_.size, True)
        if when is TRUE:
            self.memory.pop(object_, None)
        elif object_ in self.memory:
            contents = self.writable(object_)
            contents.alive = t.and_(contents.alive, t.not_(when))

    def contents(self, object_: Object) -> Contents | None:
        return self.memory.get(object_) or object_.initial

    def writable(self, object_: Object) -> Contents:
        contents = self.contents(object_)
        assert contents is not None
        if contents.owner is not self.token:
            contents = self.memory[object_] = contents.copy(self.token)
            self.run.exposed.add(object_)
        return contents

    def buffers(self) -> frozenset[object]:
        """Which cells of which objects point where in a buffer."""
        return frozenset((object_, cells) for object_, held in self.memory.items() if (cells := held.buffers()))

    def learn(self, facts: dict[Term, Term]) -> None:
        """Puts simpler terms, mostly constants, in place of those that are known to equal them."""
        self.known = self.known | facts
        self.rewrite_registers()
        change = self._rewriter()
        for object_, contents in list(self.memory.items()):
            if any(not isinstance(value, int) for _, value in contents.cells.values()):
                for start, (size, value) in contents.cells.copy().items():
                    self.writable(object_).write(start, size, map_terms(value, change))
            if contents.elements or object_.grows or isinstance(contents.in_use, Term) or contents.validity.epoch.args:
                self.writable(object_).rewrite_beneath(change)

    def rewrite_registers(self) -> None:
        change = self._rewriter()
        self.registers[:] = [map_terms(value, change) for value in self.registers]

    def _rewriter(self) -> Callable[[Term], Term]:
        done = dict(self.known)

        def change(root: Term) -> Term:
            for node in list(t.walk([root], skip=done)):
                done[node] = t.rebuild(node, [done[arg] for arg in node.args])
                if node.op == "float":
                    self.run.note_product(node.data.name, node.data.format, [done[arg] for arg in node.args])
            return done[root]

        return change

    def absorb(self, condition: Term, other: SourceState, live: Sequence[tuple[int, Width]]) -> None:
        """Takes the other's registers and memory where the condition holds."""
        mine, theirs = self.registers, other.registers
        for index, width in live:
            if mine[index] is not theirs[index]:
                unset = mine[index] is None or theirs[index] is None
                mine[index] = (
                    (theirs[index] if mine[index] is None else mine[index])
                    if unset
                    else merge(condition, theirs[index], mine[index], width)
                )
        for object_ in self.memory | other.memory:
            a, b = other.contents(object_), self.contents(object_)
            if a is b:
                continue
            if a and b:
                self.memory[object_] = a.merged(condition, b, self.token)
            elif only := a or b:
                contents = self.memory[object_] = only.copy(self.token)
                contents.alive = t.and_(condition if a else t.not_(condition), only.alive)
        if (ours := self.allocations) is not other.allocations:
            self.allocations = ours | {kind: max(n, ours.get(kind, 0)) for kind, n in other.allocations.items()}
        if self.known is not other.known:
            self.known = {key: value for key, value in self.known.items() if other.known.get(key) is value}


class Observer(Protocol):
    """Hears how the code uses memory."""

    def accessed(
        self, state: SourceState, places: Sequence[tuple[Term, Object, Number]], size: Number, is_write: bool
    ) -> None:
        """It is sure to be called only for objects that are marked `is_observed`. To free one is to write all of it."""

    def compared(self, state: SourceState, a: Value, b: Value) -> None:
        """At least one may be a `Pointer`."""


class DeviceThread(Protocol):
    """The thread of a kernel that a run is. Memory that other threads can write is its own business."""

    restricted: int
    """How many of the run's first `__restrict` scopes are the kernel's parameters, which it checks across threads."""
    is_noncoherent: bool
    """Set during a read through the cache of read-only data."""

    def shares(self, target: Object) -> bool: ...

    def serves(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int, write: bool) -> bool:
        """Hears of an access before it is checked. True if it must be made by `read` or `write`."""

    def read(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int) -> Value: ...

    def write(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int, value: Value) -> None: ...

    def atomic(
        self, state: SourceState, address: Value, size: int, update: Callable[[Term], Term] | None, scope: str = ""
    ) -> Term:
        """The old value. With no `update` it only reads. `scope` is LLVM's."""

    def fence(self, state: SourceState) -> None: ...

    def perform(self, state: SourceState, intrinsic: str, operands: Sequence[Term]) -> Sequence[Term]:
        """The parts of the result of one of the target's thread operations."""

    def call(self, call: Any) -> Value:
        """`perform`, for a `HookCall` of any intrinsic."""

    def unwritten(self, state: SourceState, when: Term, value: Partial, width: int) -> Number:
        """Device code may compute with bits that nothing wrote, until it branches on the result or indexes by it."""

    def branches(self, state: SourceState, condition: Term, *, is_assertion: bool) -> None: ...

    def is_likely_aligned(self, state: SourceState, when: Term, target: Object, align: int) -> bool:
        """For an object that is declared with less alignment."""


OnReturn = Callable[[SourceState, Function, Sequence[Value], Value], None]
"""Hears of a function's arguments and result."""


class CallFrame(NamedTuple):
    """A running function, the instruction that called it, and the guard there."""

    program: Executable
    function: Function
    site: Instruction | None
    guard: Guard
    is_library: bool


@dataclass(eq=False)
class LoopBody:
    """One run of a loop's body that stands for all of its passes."""

    entry: Guard
    summary: LoopSummary | None
    """None in a trial pass, which is taken back."""
    flag: Term | None = None
    """The free condition under which a trial pass runs."""
    defeat: NoSummary | None = None
    """Why a trial pass is of no use."""
    again: Term = FALSE
    exits: list[Guard] = field(default_factory=list)
    """With `again`, the paths that go round and those that leave, once the body has run."""


class RunMark(NamedTuple):
    """How much a run had recorded at some time."""

    obligations: int
    loop_facts: int
    lengths: list[tuple[Any, int]]
    """Of the lists and dictionaries that only grow."""
    writes: dict[Object, int]


class SourceRun(ABC):
    """What all the states of one run share, and what it finds."""

    def __init__(
        self,
        program: Executable,
        solver: Solver,
        hooks: Mapping[str, Callable[[Any], Value]],
        assumptions: Iterable[Term],
        choices: FloatChoices,
        summaries: LoopSummaries | None = None,
    ) -> None:
        self.program, self.hooks, self.choices = program, hooks, choices
        self._chosen = Counter[Hashable]()
        self.products: dict[tuple[Format, int], dict[tuple[Term, Term], None]] = defaultdict(dict)
        """The factors of each constant product that was rounded, by its magnitude. A sum may be fused with it."""
        self.obligations: list[Obligation] = []
        self.assumptions = list(assumptions)
        """The caller's, and what is known of where objects lie. They belong in the `Problem`."""
        self.hidden: dict[str, Term] = {}
        """Unknowns that are not inputs: volatile reads, and addresses."""
        self.value: Term | None = None
        self.returned = FALSE
        self.final_states: list[SourceState] = []
        self.assertions: dict[Term, None] = {}
        """The guard at each, in order."""
        self.paths = PathOracle(solver, self.assumptions, self._failed)
        self.loops = LoopPolicy(self.paths, program.unroll, summaries=summaries)
        self.summarising: list[LoopBody] = []
        """Those that are running, outermost first."""
        self.loop_facts: list[Term] = []
        """The quantified facts of summaries. They join the assumptions when the run ends."""
        self.last_passes: list[Term] = []
        """True where each summarised pass is its loop's last. Only there is a guard that is false a path not taken."""
        self.trial_flags: dict[Term, Term] = {}
        """What holds where each is true: FALSE, unless the trial pass stands for those of a summarised loop."""
        self.constants: set[Symbol] = set()
        """The unknowns that hooks give, and that are the same in every pass of a loop."""
        self.logs: list[list[Any]] = []
        """Those of hooks and observers, which are cut back when passes are taken back."""
        self.heap: dict[object, Object] = {}
        self.bases: dict[Object, Term] = {}
        self.list_nodes: dict[Object, list[Term]] = {}
        self.uniqued: dict[Object, str] = {}
        self.dynamic_stack: list[Object] = []
        """Variable-length arrays and copied arguments, which die with the call that made them."""
        self.restricted: list[RestrictScope] = []
        self.write_logs: dict[Object, WriteLog] = defaultdict(WriteLog)
        self.const_members: dict[Object, dict[tuple[Term, Number], tuple[int, str]]] = {}
        """Those of heap blocks that have their values: the size and name, by condition and offset."""
        self.exposed: set[Object] = set()
        """Has each global and each input that is written, or whose address is compared with another object's."""
        self.operand_logs: dict[object, dict[int, OperandLog]] = {}
        self.unordered: list[tuple[dict[int, OperandLog], int]] = []
        """For each unordered operand that is being computed: what it and its rivals access, and its position."""
        self.pure_calls: list[PureCall] = []
        self._narrowings: dict[Narrowing, dict[Term, None]] = defaultdict(dict)
        self.models: dict[type, Any] = {}
        """What the front end's models keep between calls."""
        self.has_buffers = False
        self.is_in_case = False
        """Whether one of several pinned cases is running, on its share of the budget."""
        self.sizes = Sizes()
        self.has_symbolic_sizes = False
        self.observer: Observer | None = None
        self.on_return: Mapping[str, OnReturn] = {}
        self.thread: DeviceThread | None = None
        self.at_end: list[Callable[[], None]] = []
        """What a model has put off until the whole program has run."""
        self.work = 0
        self._solver, self._recorded = solver, set[tuple[Term, bool]]()
        self.frames: list[CallFrame] = []
        self._active = dict[Function, int]()
        self._max_work, self._next_look = solver.settings.budget // _BUDGET_PER_STEP, 0

    @property
    def depth(self) -> int:
        return len(self.frames)

    @property
    def reached(self) -> Term:
        """True on the inputs that reach an assertion."""
        return t.or_(*self.assertions)

    @property
    def trial(self) -> LoopBody | None:
        """The innermost trial pass that is running."""
        return next((body for body in reversed(self.summarising) if body.summary is None), None)

    def defeat_summary(self, why: NoSummary) -> None:
        """For what a trial pass cannot do. Its paths are then to be ended."""
        if trial := self.trial:
            trial.defeat = trial.defeat or why

    def mark(self) -> RunMark:
        growing = [self.assumptions, self.loop_facts, self.last_passes, self.assertions, self.hidden, self.bases]
        growing += [self._narrowings, *self._narrowings.values(), self.logs, *self.logs]
        writes = {target: len(log) for target, log in self.write_logs.items()}
        return RunMark(len(self.obligations), len(self.loop_facts), [(each, len(each)) for each in growing], writes)

    def take_back(self, mark: RunMark) -> None:
        """Forgets what has been recorded since, except for the logs of accesses."""
        self._recorded -= {(each.violated, each.conclusive) for each in self.obligations[mark.obligations :]}
        del self.obligations[mark.obligations :]
        for record, length in mark.lengths:
            if isinstance(record, list):
                del record[length:]
            else:
                for key in list(islice(record, length, None)):
                    del record[key]

    def forget_writes(self, since: RunMark, until: RunMark) -> None:
        """A write that is taken back must not hide the type of an earlier one."""
        for target, stop in until.writes.items():
            self.write_logs[target].forget(since.writes.get(target, 0), stop)

    @property
    def solver(self) -> Solver:
        return self._solver

    def inherit(self, host: SourceRun, max_work: int | None = None) -> None:
        """Makes this a part of the host's run, with frames and obligations of its own."""
        self._chosen, self.products, self.observer = host._chosen, host.products, host.observer
        self._narrowings, self.exposed, self.sizes = host._narrowings, host.exposed, host.sizes
        self._max_work = max_work or self._max_work

    def narrow(self, narrowing: Narrowing, when: Term) -> None:
        self._narrowings[narrowing].setdefault(when)

    def narrowings(self, domain: Term = TRUE) -> list[Narrowing]:
        """The limits of the executor's own that some input may meet."""
        goals = {
            narrowing: [*self.assumptions, domain, t.or_(*inputs)] for narrowing, inputs in self._narrowings.items()
        }
        return [narrowing for narrowing, goal in goals.items() if not self._solver.check(goal).unsat]

    def _failed(self) -> Term:
        return t.or_(*[obligation.violated for obligation in self.obligations if obligation.conclusive])

    @abstractmethod
    def call(
        self,
        state: SourceState,
        program: Executable,
        function: Function,
        values: Sequence[Value],
        site: Instruction | None,
    ) -> list[tuple[SourceState, Value]]:
        """The states that return, each with its result."""

    def is_in_library(self) -> bool:
        return self.frames[-1].is_library

    def is_running(self, function: Function) -> bool:
        return self._active.get(function, 0) > 0

    @property
    def is_destroying(self) -> bool:
        return any(is_destructor(frame.function.name) for frame in self.frames)

    def may_spend(self, state: SourceState, steps: int) -> bool:
        """Counted steps bound a run, and not time, so that a busy machine gives the same verdict."""
        self.work += steps
        if self.summarising and (trial := self.trial) and trial.defeat:
            return False
        if self.work > self._next_look:
            if self.sizes.is_search and (self.summarising or self.work > _MAX_SEARCH_STEPS):
                raise NeedsAnyLength
            if self._solver.out_of_time() or self.work > self._max_work:
                too_long = f"it is still running after {self._max_work:,} steps (raise --budget)"
                self.record(state, None, self._solver.why_stopped() or too_long, False)
                return False
            self._next_look = self.work + 1000
        return True

    def arbitrary(self, name: str, width: int, lo: int | None = None, hi: int | None = None) -> Term:
        """The name is unique among all runs, whose terms may meet in one query."""
        shown = name if name not in self.hidden else f"{name} ({len(self.hidden) + 1})"
        self.hidden[shown] = t.var(f"{shown} #{next(_SERIAL)}", width, lo, hi)
        return self.hidden[shown]

    def choice(self, operation: Hashable, topic: str, usual: Term, *, is_predictable: bool = True) -> Term:
        """A new open result of floating point. `operation` finds its counterpart in a run that shares `choices`."""
        self._chosen[key := (operation, topic, usual.sort)] += 1
        return self.choices.variable((key, self._chosen[key]), topic, usual, is_predictable=is_predictable)

    def note_product(self, name: str, format: Format, operands: Sequence[Term]) -> None:
        factors = factors_of(name, format, operands) if all(x.is_const for x in operands) else None
        if factors and floats.mul(format, *factors, Rounding.UP) is not floats.mul(format, *factors, Rounding.DOWN):
            self.products[format, floats.mul(format, *factors).data & ~format.sign_mask].setdefault(factors)

    def stack(self, state: SourceState) -> list[Location]:
        """The running instruction and the calls that led to it, innermost first."""
        frames = self.frames[: -_FRAMES_SHOWN - 1 : -1]
        sites = [state.at, *[frame.site for frame in frames]]
        return [frame.program.locate(site, frame.function) for site, frame in zip(sites, frames, strict=False)]

    def place(self, state: SourceState) -> Location:
        return self.own_stack(state)[0]

    def own_stack(self, state: SourceState) -> list[Location]:
        """A failure inside a library belongs to the line that called it."""
        stack = self.stack(state)
        return (
            [place for place in stack if place.line and not self.program.source.is_library(place.file)]
            or stack
            or [Location(self.program.file, 1)]
        )

    def record(
        self,
        state: SourceState,
        when: Term | None,
        message: str,
        conclusive: bool,
        detail: Any = None,
        kind: FailureKind = FailureKind.UNDEFINED,
    ) -> None:
        violated = t.and_(state.guard.term, TRUE if when is None else when)
        if violated is not FALSE and (violated, conclusive) not in self._recorded:
            self._recorded.add((violated, conclusive))
            place, *callers = self.own_stack(state)
            if conclusive and (reason := self.choices.why_inexact(violated)):
                message, conclusive = reason, False
            self.obligations.append(Obligation(violated, message, place, conclusive, tuple(callers), detail, kind))


def is_destructor(symbol: str | None) -> bool:
    return bool(_DESTRUCTOR.fullmatch(symbol or ""))


def unscaled(term: Term) -> Term:
    """What a size was computed from by scaling and widening. Knowing that settles more than knowing the size."""
    while term.op in ("add", "mul", "concat", "sext"):
        unknowns = [arg for arg in term.args if not arg.is_const]
        if len(unknowns) > 1:
            break
        term = unknowns[0]
        if term.op == "extract" and term.data == 0 and term.args[0].hi == term.hi:
            term = term.args[0]
    return term
