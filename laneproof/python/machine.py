"""The core of a symbolic run: forking and joining states, and recording what must be shown.

A state is a path condition and a heap of immutable contents. Both arms of a branch run, one after the other, and their
states merge where they meet, so there is one current state and no work list. A path that fails, or that goes to an
`Exit`, raises `PathEnded`. No path is dropped but by an obligation, an assumption, or a condition that is false.
"""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from laneproof.execute.core.summaries import LoopSummary, Summariser
from laneproof.lang.claims import Invariant
from laneproof.python.source import Definition
from laneproof.python.values import (
    Absent,
    Choice,
    Ref,
    Symbolic,
    Unusable,
    Value,
    Vector,
    as_vector,
    int_term,
    merge,
    merge_vectors,
    number,
)
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.solver.quantifiers import instantiated
from laneproof.smt.terms import Term
from laneproof.support.files import shown_path
from laneproof.support.results import Location, Narrowing
from laneproof.verify.problem import Obligation

_LOOK_BACK = 48
MAX_STEPS = 3_000_000
FAILURE = "failure"
"""The `detail` of an obligation that is a real check, even where a loop cut has made it inconclusive."""
_MAX_SPLITS = 256
_QUICK = 0.02  # the effort for queries that only steer the run


@dataclass(eq=False, slots=True)
class Path:
    """A list of conditions, whose start is shared with the paths that it forked from."""

    parent: Path | None
    condition: Term
    guard: Term
    """All the conditions together."""
    depth: int
    epoch: int
    """The number of forks that the run had made when this path parted from its parent."""

    def then(self, condition: Term, epoch: int) -> Path:
        return Path(self, condition, t.and_(self.guard, condition), self.depth + 1, epoch)

    def simplify(self, condition: Term) -> Term:
        """A constant if a recent condition settles `condition`. It only saves work."""
        if condition.is_const:
            return condition
        opposite = t.not_(condition)
        path: Path | None = self
        while path and self.depth - path.depth < _LOOK_BACK:
            for fact in (path.condition, *(path.condition.args if path.condition.op == "and" else ())):
                if fact is condition or fact is opposite:
                    return t.boolean(fact is condition)
            path = path.parent
        return condition


START = Path(None, t.TRUE, t.TRUE, 0, 0)


@dataclass(slots=True)
class State:
    path: Path
    heap: dict[Ref, Any]
    """Contents are never changed in place: a `Vector`, a dict of variables or fields, or a value."""


def join(a: tuple[State, Value], b: tuple[State, Value]) -> tuple[State, Value]:
    """One state and value for two that no input reaches both of."""
    (left, left_value), (right, right_value) = a, b
    shared, left_steps, right_steps = _parting(left.path, right.path)
    left_way, right_way = (t.and_(*[step.condition for step in steps]) for steps in (left_steps, right_steps))
    first = left_steps[0].condition
    went_left = first if t.not_(first) is right_steps[0].condition else left_way
    epoch = min(left_steps[0].epoch, right_steps[0].epoch)
    heap = right.heap | left.heap
    for ref in heap:
        x, y = left.heap.get(ref, ref.initial), right.heap.get(ref, ref.initial)
        if x is not y and (ref.born < epoch or (ref in left.heap and ref in right.heap)):
            heap[ref] = _merge_contents(went_left, x, y)
    either = t.or_(left_way, right_way)
    path = shared if either is t.TRUE else shared.then(either, epoch)
    return State(path, heap), merge(went_left, left_value, right_value)


def _parting(a: Path, b: Path) -> tuple[Path, list[Path], list[Path]]:
    left, right = [], []
    while a is not b:
        if a.depth >= b.depth and a.parent:
            left.append(a)
            a = a.parent
        elif b.parent:
            right.append(b)
            b = b.parent
    return a, left[::-1], right[::-1]


def _merge_contents(condition: Term, a: Any, b: Any) -> Any:
    if isinstance(a, Vector) or isinstance(b, Vector):
        return merge_vectors(condition, as_vector(a), as_vector(b))
    if isinstance(a, dict) and isinstance(b, dict):
        return {name: merge(condition, a.get(name, Absent.UNBOUND), b.get(name, Absent.UNBOUND)) for name in a | b}
    return merge(condition, a, b)


class PathEnded(BaseException):
    """No input goes on from here: the path failed, was assumed away, or left for an `Exit`."""


Invoke = Callable[["Machine", Value, Sequence[Value], Mapping[str, Value]], Value]
Exit = list[tuple[State, Value]]
"""The states that have left for one place, such as a function's end, each with a value."""


@dataclass(frozen=True)
class RuleCheck:
    name: str
    location: Location
    reached: Term
    holds: Term


@dataclass
class Call:
    file: str
    function: str
    line: int
    definition: Definition
    path: Path
    variables: Ref
    node: ast.Call | None = None
    """The call that it is making."""


@dataclass(frozen=True)
class SummarisedLoop:
    location: Location
    summary: LoopSummary


@dataclass(frozen=True)
class Checkpoint:
    state: State
    epoch: int
    """Objects that were born before it are those of `state`."""
    obligations: int
    cut: bool
    records: list[tuple[list[Any], int]]
    """Each list that a run adds to, with its length."""


@dataclass
class Machine:
    solver: Solver
    invoke: Invoke
    unroll: int
    """How far to follow a loop or a recursion that the solver cannot show to end."""
    invariants: Mapping[ast.AST, Sequence[Invariant]] = field(default_factory=dict)
    ignored_rules: frozenset[str] = frozenset()
    on_leading_assumption: Callable[[Term], None] = lambda assumption: None
    """Told of each assumption that is made before anything has been checked or has branched."""
    on_shape_split: Callable[[], None] = lambda: None
    """Told before the run forks over the size of a list or the values of a number, or asks the solver the way."""
    tries_every_order: bool = False
    """Whether the order of a set is an input, and not the one that CPython happens to take."""
    computes_ints_as_floats: bool = False
    """Whether `n / 2` and `n * 0.5` are modelled. A table would rather run its few inputs than solve circuits."""
    summariser: Summariser | None = None
    """Without one, loops are only unrolled."""

    state: State = field(default_factory=lambda: State(START, {}))
    arguments: dict[str, Value] = field(default_factory=dict)
    """Of the claim, which an invariant may name."""
    leading: Path = START
    """The path of the assumptions that came before any branch."""
    calls: list[Call] = field(default_factory=list)
    obligations: list[Obligation] = field(default_factory=list)
    reached: list[Term] = field(default_factory=list)
    rules: list[RuleCheck] = field(default_factory=list)
    rule_exits: list[Exit] = field(default_factory=list)
    exits: list[Exit] = field(default_factory=list)
    """All to which a state may now leave."""
    summaries: list[SummarisedLoop] = field(default_factory=list)
    obstacles: dict[Location, str] = field(default_factory=dict)
    """Why loops have no summary."""
    assumptions: dict[str, None] = field(default_factory=dict)
    """The text of each `assume`."""
    narrowings: dict[Narrowing, None] = field(default_factory=dict)
    adopted: dict[int, tuple[object, Ref]] = field(default_factory=dict)
    shared: dict[Ref, Location | None] = field(default_factory=dict)
    """The objects that outlive the run, each with the place that first changed it."""
    cache_keys: dict[tuple[object, object], object] = field(default_factory=dict)
    """What each cached function was first called with."""
    orders: dict[tuple[int, int], tuple[object, list[Term]]] = field(default_factory=dict)
    """See `sets.permutation`."""
    cut: bool = False
    """A loop was replaced by its invariant or its summary, so a violation may now be one that no real run has."""
    observing: bool = False
    reads: dict[tuple[Ref, str | None], Any] | None = None
    """If wanted: each object, or variable of a scope, that was read, and what it held."""
    epoch: int = 1
    steps: int = 0
    names_made: int = 0

    def call(self, function: Value, *args: Value, **keywords: Value) -> Value:
        return self.invoke(self, function, args, keywords)

    def fresh(self, name: str) -> str:
        self.names_made += 1
        return f"{name}!{self.names_made - 1}"

    def is_made_since(self, name: str, names_made: int) -> bool:
        """Whether a name is, or was derived from, one that `fresh` has given since it had made so many."""
        return any(int(serial) >= names_made for serial in re.findall(r"!(\d+)", name))

    def here(self) -> Location:
        call = self.calls[-1]
        return Location(shown_path(call.file), call.line, call.function)

    def step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            self.refuse(f"the run is longer than {MAX_STEPS:,} steps")
        if not self.steps % 1024 and self.solver.out_of_time():
            self.steps -= 1  # so that the next step stops too
            self.refuse(self.solver.why_stopped())

    # Objects

    def new(self, kind: type, content: Any) -> Ref:
        return Ref(kind, content, self.epoch)

    def load(self, ref: Ref) -> Any:
        content = self.state.heap.get(ref, ref.initial)
        if self.reads is not None:
            self.reads[ref, None] = content
        return content

    def variable(self, ref: Ref, name: str) -> Value:
        """One variable of a scope."""
        value = self.state.heap.get(ref, ref.initial).get(name, Absent.UNBOUND)
        if self.reads is not None:
            self.reads[ref, name] = value
        return value

    def store(self, ref: Ref, content: Any) -> None:
        if ref.born == self.epoch:  # no other state has seen it, and a small heap is cheap to fork
            ref.initial = content
        else:
            self.state.heap[ref] = content
            if self.calls and ref in self.shared and not self.shared[ref]:
                self.shared[ref] = self.here()

    # Obligations

    def require(self, condition: Term, message: str, *, conclusive: bool = True, detail: Any = None) -> None:
        """Records that `condition` must hold here. The run goes on as if it did."""
        condition = self.state.path.simplify(condition)
        if condition is not t.TRUE:
            violated = t.and_(self.state.path.guard, t.not_(condition))
            detail = FAILURE if conclusive else detail
            location = self.here() if self.calls else None
            self.obligations.append(Obligation(violated, message, location, conclusive and not self.cut, (), detail))
        if condition is t.FALSE:
            raise PathEnded

    def fail(self, message: str) -> NoReturn:
        self.require(t.FALSE, message)
        raise PathEnded

    def refuse(self, reason: str, detail: Any = None) -> NoReturn:
        """Ends the path. The verdict is `unknown` if any input gets here."""
        self.require(t.FALSE, reason, conclusive=False, detail=detail)
        raise PathEnded

    def restrict(self, condition: Term) -> None:
        if condition is t.FALSE:
            raise PathEnded
        if condition is not t.TRUE:
            self.state.path = self.state.path.then(condition, self.epoch)

    def natively(self, function: Callable[..., Value], *args: Value, **keywords: Value) -> Value:
        """Calls a pure function on concrete values. What it raises is a failure."""
        try:
            return function(*args, **keywords)
        except (ArithmeticError, LookupError, TypeError, ValueError, AttributeError) as error:
            self.fail(str(error))

    # Control

    def gather(self, body: Callable[[Exit], Value]) -> Value:
        """Runs `body`, then goes on from its end and from every state that it sent to the exit."""
        arrivals: Exit = []
        self.exits.append(arrivals)
        try:
            value = body(arrivals)
            arrivals.append((self.state, value))
        except PathEnded:
            if not arrivals:
                raise
        finally:
            self.exits.pop()
        joined = arrivals.pop()
        while arrivals:  # the latest first: they share the longest paths
            joined = join(arrivals.pop(), joined)
        self.state, value = joined
        return value

    def checkpoint(self) -> Checkpoint:
        self.epoch += 1
        records: list[list[Any]] = [self.obligations, self.reached, self.rules, self.summaries, *self.exits]
        state = State(self.state.path, dict(self.state.heap))
        return Checkpoint(state, self.epoch, len(self.obligations), self.cut, [(x, len(x)) for x in records])

    def restore(self, checkpoint: Checkpoint) -> None:
        """Takes back all that has been done since."""
        for record, size in checkpoint.records:
            del record[size:]
        self.state, self.cut = State(checkpoint.state.path, dict(checkpoint.state.heap)), checkpoint.cut

    def catching_rules(self, action: Callable[[], Value]) -> Value:
        """The value of `action`, or None where it breaks a rule."""

        def run(rejected: Exit) -> Value:
            self.rule_exits.append(rejected)
            try:
                return action()
            finally:
                self.rule_exits.pop()

        return self.gather(run)

    def leave(self, to: Exit, value: Value = None) -> NoReturn:
        to.append((self.state, value))
        raise PathEnded

    def leave_if(self, condition: Term, to: Exit, value: Value = None) -> None:
        if condition is not t.FALSE:
            self.branch(condition, lambda: self.leave(to, value), lambda: None)

    def branch(self, condition: Term, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        condition = self.state.path.simplify(condition)
        if condition.is_const:
            return then() if condition.data else otherwise()
        return self._fork([(condition, then), (t.not_(condition), otherwise)])

    def each(self, value: Value, action: Callable[[Value], Value]) -> Value:
        """`action` on a value, or on each alternative of a `Choice` under its guard."""
        if isinstance(value, Choice):
            live = [(guard, v) for guard, v in value.alternatives if self.state.path.simplify(guard) is not t.FALSE]
            if sum(type(v) is tuple for _, v in live) > 1:
                self.on_shape_split()
            if len(live) != 1:
                return self._fork([(guard, lambda v=v: self.each(v, action)) for guard, v in live])
            value = live[0][1]
        if isinstance(value, Unusable):
            self.refuse(f"{value.what} is not supported")
        return action(value)

    def each_value(self, value: Value, action: Callable[[Value], Value]) -> Value:
        """Like `each`, and a symbolic number is split into its values too, if they are few."""
        if not isinstance(value, Symbolic):
            return self.each(value, lambda v: self.each_value(v, action) if isinstance(v, Symbolic) else action(v))
        self.on_shape_split()
        found: list[Term] = []
        while len(found) <= _MAX_SPLITS:
            answer = self.solver.check([self.state.path.guard, *[t.ne(value.term, v) for v in found]], effort=_QUICK)
            if answer.unsat:
                found.sort(key=lambda constant: constant.data)
                return self.each(Choice(tuple((t.eq(value.term, v), number(value.kind, v)) for v in found)), action)
            if not answer.sat or not answer.model:
                break
            found.append(t.const(answer.model[value.term], value.term.sort))
        self.refuse(f"a number that must be concrete here can have more than {_MAX_SPLITS} values")

    def _fork(self, arms: Iterable[tuple[Term, Callable[[], Value]]]) -> Value:
        before = self.state
        self.epoch += 1
        epoch = self.epoch

        def run_arms(arrivals: Exit) -> NoReturn:
            for condition, arm in arms:
                self.state = State(before.path.then(condition, epoch), dict(before.heap))
                with contextlib.suppress(PathEnded):
                    value = arm()
                    arrivals.append((self.state, value))
                self.epoch += 1
            raise PathEnded

        return self.gather(run_arms)

    def observe(self, action: Callable[[], Value], what: str) -> Value:
        """The value of something that may only look: it leaves the state as it was. `NOTHING` if it always fails."""
        before, was_observing, checks = self.state, self.observing, len(self.reached)
        self.epoch += 1
        epoch = self.epoch
        self.state, self.observing = State(before.path, dict(before.heap)), True
        exits, self.rule_exits = self.rule_exits, []  # no path may leave from here, since all go on afterwards
        try:
            value = action()
            heap = self.state.heap
            changed = any(ref.born < epoch and heap[ref] is not before.heap.get(ref, ref.initial) for ref in heap)
        except PathEnded:
            value, changed, heap = Absent.NOTHING, False, {}
        finally:
            self.state, self.observing, self.rule_exits = before, was_observing, exits
            del self.reached[checks:]
        if changed:
            self.refuse(f"{what} changes a variable or an object, which is not supported")
        before.heap.update({ref: content for ref, content in heap.items() if ref.born >= epoch})
        return value

    # Questions that steer the run. A wrong "yes" costs only work.

    def possible(self, condition: Term = t.TRUE) -> bool:
        facts = t.and_(self.state.path.guard, condition)
        if facts is t.FALSE:
            return False
        self.on_shape_split()
        answer = self.solver.check([instantiated(facts)], effort=_QUICK)
        return not answer.unsat

    def at_most(self, value: Value, limit: int) -> int | None:
        """A bound, not far above the best, on a number here; None if it may exceed `limit`."""
        term = int_term(value)
        known = term.hi if term.hi is not None and term.hi <= limit else None
        if known is not None and (term.is_const or known <= 64):
            return known
        if known is None and self.possible(t.lt(t.integer(limit), term)):
            return None
        low, high = 0, limit if known is None else known
        while high - low > high // 16:
            middle = min((low + high) // 2, 4 * low + 8)
            low, high = (middle + 1, high) if self.possible(t.lt(t.integer(middle), term)) else (low, middle)
        return high
