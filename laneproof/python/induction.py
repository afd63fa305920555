"""Replaces a loop by the invariant that was written for it.

The invariant is checked on entry. Then everything that a pass changes is made arbitrary, the invariant is assumed, and
the loop's own body runs once, after which the invariant must hold again.
"""

import ast
import contextlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import FunctionType

from laneproof.lang.claims import Invariant
from laneproof.python.carried import MAX_TRIALS, Carried
from laneproof.python.containers import as_index
from laneproof.python.loops import Range
from laneproof.python.machine import FAILURE, Exit, Machine, PathEnded
from laneproof.python.operators import truth
from laneproof.python.scopes import Scope, assign, look_up
from laneproof.python.source import definition_of
from laneproof.python.values import (
    Absent,
    Value,
    number,
    term_of,
    type_of,
)
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported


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
    test: Callable[[], Term] | None = None
    """Of a `while` loop."""
    counter: tuple[str, Range] | None = None
    """Of a `for` loop: its variable and range."""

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
        carried = Carried(m)
        for _ in range(MAX_TRIALS):
            end: Exit = []
            if self._trial(carried, end):
                if not end:
                    raise PathEnded
                m.state = end[0][0]
                return
        m.restore(carried.entry)
        m.calls[-1].line = self._line
        m.refuse("a loop with an invariant keeps changing the size of a tuple, a dict, a set or a string: use a list")

    def _trial(self, carried: Carried, end: Exit) -> bool:
        """One pass from an arbitrary state. True if it changed only what that state had made arbitrary."""
        m = self.m
        carried.start()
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
            stable = not carried.widen()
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
