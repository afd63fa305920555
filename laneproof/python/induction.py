"""Replaces a loop by its invariant.

The invariant is checked on entry. Then everything that a pass changes is made arbitrary, the invariant is assumed, and
the loop's own body runs once, after which the invariant must hold again. What a pass changes is found by running it
and comparing states, until nothing new changes, so aliases and callees are covered.
"""

import ast
import contextlib
import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from types import FunctionType
from typing import Any

from laneproof.lang.claims import Invariant
from laneproof.python.containers import as_index
from laneproof.python.loops import Range
from laneproof.python.machine import FAILURE, Exit, Machine, PathEnded, State
from laneproof.python.operators import truth
from laneproof.python.scalars import encoding
from laneproof.python.scopes import Scope, assign, look_up
from laneproof.python.source import definition_of
from laneproof.python.values import (
    Absent,
    Ref,
    Symbolic,
    Unusable,
    Value,
    Vector,
    alternatives,
    family,
    is_scalar,
    merge,
    number,
    retuple,
    term_of,
    type_of,
)
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

_MADE_IN_LOOP = Unusable("keeping an object from one pass to the next of a loop that has an invariant")
_MAX_TRIALS = 16
_LANES, _LENGTH, _WHOLE = "lanes of a vector", "length of a vector", "items of a list"
Place = tuple[Ref, str]


@dataclass(frozen=True)
class _Member:
    example: Value
    parts: tuple["Shape", ...] = ()


Shape = dict[Hashable, _Member]
"""By family, as in `values.family`."""


def widen(shape: Shape, value: Value, epoch: int) -> Shape:
    """A shape that covers `value` too; `shape` itself if it already does. Objects made since `epoch` are opaque."""
    if value is Absent.NOTHING:
        return shape
    for _, option in alternatives(value):
        if not _outlives(option, epoch):
            option = _MADE_IN_LOOP
        key = family(option)
        known = shape.get(key)
        if isinstance(option, tuple):
            before = known.parts if known else tuple({} for _ in option)
            parts = tuple(widen(part, item, epoch) for part, item in zip(before, option, strict=True))
            if not known or any(a is not b for a, b in zip(parts, before, strict=True)):
                shape = {**shape, key: _Member(option, parts)}
        elif not known:
            shape = {**shape, key: _Member(option)}
    return shape


def _outlives(value: Value, epoch: int) -> bool:
    if isinstance(value, Ref):
        return value.born < epoch
    made_by_the_run = type(value).__module__.startswith("laneproof.python") and not isinstance(value, Symbolic | Absent)
    return not made_by_the_run and not isinstance(value, range | slice | float)


def arbitrary(shape: Shape, name: str, symbol: Callable[[str, int], Term]) -> Value:
    """Any value of a shape. `symbol(name, sort)` gives the unknowns."""
    value: Value = Absent.NOTHING
    for n, member in enumerate(shape.values()):
        option = member.example
        if isinstance(option, tuple):
            option = retuple(
                option, [arbitrary(part, f"{name}.{n}.{i}", symbol) for i, part in enumerate(member.parts)]
            )
        elif is_scalar(option):
            option = Symbolic(type_of(option), symbol(f"{name}.{n}" if n else name, encoding(type_of(option)).sort))
        value = merge(symbol(f"{name}.is{n}", t.BOOL), option, value) if n else option
    return value


def attach(invariants: Sequence[Invariant]) -> dict[ast.AST, list[Invariant]]:
    """The invariants by the loop that each names."""
    attached: dict[ast.AST, list[Invariant]] = {}
    for invariant in invariants:
        model = inspect.unwrap(invariant.model)
        model = getattr(model, "__func__", model)
        tree = definition_of(model) if isinstance(model, FunctionType) else None
        wanted = "".join((invariant.header or "").split())
        headers = {n: _header(n) for n in (ast.walk(tree) if tree else ()) if isinstance(n, ast.For | ast.While)}
        loops = [node for node, header in headers.items() if header.replace(" ", "").startswith(wanted.rstrip(":"))]
        whole_words = [node for node in loops if f"{headers[node]} ".startswith(f"{invariant.header} ")]
        if len(loops := whole_words or loops) != 1:
            found = "; ".join(headers.values()) or "none"
            name = invariant.holds.__name__
            raise Unsupported(f"the invariant {name} names {len(loops)} loops, not one (the model's loops: {found})")
        attached.setdefault(loops[0], []).append(invariant)
    return attached


def _header(node: ast.For | ast.While) -> str:
    if isinstance(node, ast.While):
        return f"while {ast.unparse(node.test)}"
    return f"for {ast.unparse(node.target)} in {ast.unparse(node.iter)}"


@dataclass
class Loop:
    """One entry into a loop that has invariants."""

    m: Machine
    scope: Scope
    invariants: Sequence[Invariant]
    body: Callable[[], None]
    exits: Sequence[Exit]
    """Where the body may send states, which a discarded trial must take back."""
    test: Callable[[], Term] | None = None
    """Of a `while` loop."""
    counter: tuple[str, Range] | None = None
    """Of a `for` loop: its variable and range."""
    _shapes: dict[Place, Shape] = field(default_factory=dict)

    def run(self) -> None:
        """Leaves the machine in the state at the loop's end."""
        m = self.m
        if m.observing:
            m.refuse(
                "a loop with an invariant inside an invariant, or inside all() over a long range, is not supported"
            )
        self._line = m.calls[-1].line
        self._ghosts = m.new(Scope, {})
        m.cut = True
        self._update_ghosts("start", self._counter_at(t.integer(0)))
        self._check(t.integer(0), "does not hold when the loop starts")
        entry = m.state
        m.epoch += 1
        self._epoch = m.epoch
        records: list[list[Any]] = [m.obligations, m.reached, m.rules, *self.exits, *m.rule_exits]
        sizes = [len(record) for record in records]
        for _ in range(_MAX_TRIALS):
            m.state = State(entry.path, dict(entry.heap))
            end: Exit = []
            if self._trial(entry, end):
                if not end:
                    raise PathEnded
                m.state = end[0][0]
                return
            for record, size in zip(records, sizes, strict=True):
                del record[size:]
        m.state, m.calls[-1].line = entry, self._line
        m.refuse("a loop with an invariant keeps changing the size of a list or a string: use Lanes")

    def _trial(self, entry: State, end: Exit) -> bool:
        """One pass from an arbitrary state. True if it changed only what that state had made arbitrary."""
        m = self.m
        self._make_arbitrary()
        head = dict(m.state.heap)
        passes = t.var(m.fresh("passes"), t.INT, 0, self.counter[1].count().hi if self.counter else None)
        stable = True
        with contextlib.suppress(PathEnded):
            self._assume(passes)
            measure = self._measure()
            m.calls[-1].line = self._line
            if self.counter:
                count = self.counter[1].count()
                m.leave_if(t.eq(passes, count), end)
                m.restrict(t.lt(passes, count))
                self._set_counter(passes)
            elif self.test:
                m.leave_if(t.not_(self.test()), end)
            self.body()
            self._update_ghosts("step", {})
            stable = not self._widen(entry, head)
            self._check(t.add(passes, t.integer(1)), "is not kept by a pass of the loop")
            self._check_progress(measure)
        return stable

    # The counter of a `for` loop

    def _counter_at(self, passes: Term) -> dict[str, Value]:
        return {self.counter[0]: self.counter[1].at(passes)} if self.counter else {}

    def _set_counter(self, passes: Term) -> None:
        for name, value in self._counter_at(passes).items():
            assign(self.m, self.scope, name, value)

    # The user's functions

    def _call(self, function: Callable[..., object], counter: Mapping[str, Value]) -> Value:
        m = self.m
        known = {**m.load(self._ghosts), **counter}
        arguments = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name in known or self.scope.owner(name):
                arguments[name] = known[name] if name in known else look_up(m, self.scope, name)
            elif name in m.arguments:
                arguments[name] = m.arguments[name]
            elif parameter.default is parameter.empty:
                m.refuse(
                    f"{function.__name__} asks for {name}, which is no local of the model, ghost or input of the claim"
                )
        return m.call(function, **arguments)

    def _observe(self, action: Callable[[], Value]) -> Value:
        self.m.calls[-1].line = self._line
        value = self.m.observe(action, "an invariant")
        if value is Absent.NOTHING:
            raise PathEnded
        return value

    def _holds(self, invariant: Invariant, passes: Term) -> Term:
        counter = self._counter_at(passes)
        return term_of(self._observe(lambda: number(bool, truth(self.m, self._call(invariant.holds, counter)))))

    def _check(self, passes: Term, complaint: str) -> None:
        for invariant in self.invariants:
            self.m.require(self._holds(invariant, passes), f"the invariant {invariant.holds.__name__} {complaint}")

    def _assume(self, passes: Term) -> None:
        m = self.m
        if self.counter:
            m.restrict(t.le(passes, self.counter[1].count()))
        first = len(m.obligations)
        try:
            for invariant in self.invariants:
                m.restrict(self._holds(invariant, passes))
        finally:
            # It was evaluated without failing on entry and after each pass, so it cannot fail in a real state.
            m.obligations[first:] = [o for o in m.obligations[first:] if o.detail is not FAILURE]

    def _update_ghosts(self, when: str, counter: Mapping[str, Value]) -> None:
        m = self.m
        updates: dict[str, Value] = {}
        for function in filter(None, (getattr(invariant, when) for invariant in self.invariants)):
            given = self._observe(partial(self._call, function, counter))
            pairs = m.load(given) if type_of(given) is dict else None
            if not isinstance(pairs, tuple) or not all(isinstance(name, str) for name, _ in pairs):
                m.refuse(f"an invariant's {when}= must return one dict of ghosts by name")
            updates |= dict(pairs)
        if clash := [name for name in updates if self.scope.owner(name)]:
            m.refuse(f"the ghost {clash[0]} has the name of one of the model's variables")
        m.store(self._ghosts, {**m.load(self._ghosts), **updates})

    def _measure(self) -> Term | None:
        function = next(filter(None, (invariant.decreases for invariant in self.invariants)), None)
        if self.counter or function is None:
            return None
        return term_of(self._observe(lambda: number(int, as_index(self.m, self._call(function, {})))))

    def _check_progress(self, before: Term | None) -> None:
        if self.counter:
            return
        after = self._measure()
        if before is None or after is None:
            self.m.refuse("a while loop may never end: its invariant needs decreases=")
        self.m.require(t.le(t.integer(0), before), "a loop may never end: decreases= is negative when a pass starts")
        self.m.require(t.lt(after, before), "a loop may never end: a pass does not lower decreases=")

    # What a pass changes

    def _widen(self, entry: State, head: dict[Ref, Any]) -> bool:
        """Records each place that the pass changed. True if that adds a place or a kind of value."""
        widened = False
        for ref, after in self.m.state.heap.items():
            if ref.born < self._epoch and after is not (before := head.get(ref, ref.initial)):
                original = dict(self._parts(entry.heap.get(ref, ref.initial)))
                for part, value in self._changes(before, after):
                    known = self._shapes.get((ref, part))
                    shape = widen(
                        known or widen({}, original.get(part, Absent.UNBOUND), self._epoch), value, self._epoch
                    )
                    if shape is not known and (shape or known is None):
                        self._shapes[ref, part], widened = shape, True
        return widened

    def _parts(self, content: Any) -> Iterator[tuple[str, Value]]:
        if isinstance(content, Vector):
            yield _LENGTH, 0
            yield _LANES, content.read(t.var(self.m.fresh("any"), t.INT))
        else:
            yield from content.items() if isinstance(content, dict) else [(_WHOLE, content)]

    def _changes(self, before: Any, after: Any) -> Iterator[tuple[str, Value]]:
        for part, value in self._parts(after):
            if part == _LENGTH and after.length is before.length:
                continue
            if not isinstance(after, dict) or value is not before.get(part, Absent.UNBOUND):
                yield part, value

    def _make_arbitrary(self) -> None:
        m = self.m
        for (ref, part), shape in self._shapes.items():
            content, name = m.load(ref), m.fresh(part.split()[0])
            if part == _LENGTH:
                content = replace(content, length=t.var(name, t.INT, 0))
            elif part == _LANES:
                content = replace(content, cells={}, rest=partial(_arbitrary_lane, shape, name))
            else:
                value = arbitrary(shape, name, t.var)
                content = value if part == _WHOLE else {**content, part: value}
            m.store(ref, content)


def _arbitrary_lane(shape: Shape, name: str, position: Term) -> Value:
    return arbitrary(shape, name, lambda symbol, sort: t.apply(t.FunctionSymbol(symbol, (t.INT,), sort), position))
