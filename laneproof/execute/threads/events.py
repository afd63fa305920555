"""The log of one arbitrary thread, and how it stands for every thread.

An *instance* of an event is a choice of a block, a thread and a pass of each summarised loop around the event. Every
other unknown that the thread made is rewritten as an uninterpreted function of those (it is *lifted*), so that an
instance is a substitution. Outside a loop, its counter is such a function too: the pass in which the thread left it.

Instances are ordered in *time* as if the threads of a block ran in lockstep: by pass, and then by place in the log.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import gcd
from typing import NamedTuple

from laneproof.execute.core.loops import Unknown
from laneproof.execute.memory.values import Object
from laneproof.execute.target import Rendezvous
from laneproof.smt import terms as t
from laneproof.smt.terms import TRUE, FunctionSymbol, Term
from laneproof.support.results import Location

Binding = Mapping[Term, Term]


@dataclass(eq=False)
class ThreadLoop:
    """A summarised loop. Its conditions leave out the launch's own."""

    passes: Term
    entry: Term = TRUE
    head: Term = TRUE
    """True if the thread starts this pass. It may be true of more passes than are made."""
    again: Term = TRUE
    """True if the thread goes on from this pass to the next."""
    last: Term = TRUE
    """The pass in which the thread leaves it."""
    nest: tuple[ThreadLoop, ...] = ()
    """The loops around it, and last itself."""

    def has_ended(self, last: Binding) -> Term:
        """What is known of a thread that is past it, given the pass in which that left."""
        return at(t.implies(self.entry, t.and_(self.head, t.not_(self.again))), last)


@dataclass(eq=False, kw_only=True)
class ThreadEvent:
    guard: Term
    """It holds of each instance that is executed, and has all that is known of the thread's unknowns."""
    stack: Sequence[Location]
    reach: Term = TRUE
    """It holds of just the instances that are executed, and leaves out what always holds of them."""
    loops: tuple[ThreadLoop, ...] = ()
    position: int = 0

    def rewrite(self, change: Callable[[Term], Term]) -> None:
        """Changes each of its terms."""
        for name, held in vars(self).items():
            if isinstance(held, Term):
                setattr(self, name, change(held))
            elif name in ("operands", "results"):
                setattr(self, name, list(map(change, held)))


@dataclass(eq=False, kw_only=True)
class MemoryEvent(ThreadEvent):
    object: Object
    index: Term
    """Where it starts, in units."""
    unit: int
    """Bytes that divide its offset and its size."""
    size: int
    is_write: bool
    value: Term | None = None
    """What a write stores. For a read, the unknown that stands for the result, unless no thread had written yet."""
    is_atomic: bool = False
    is_block_scoped: bool = False
    is_noncoherent: bool = False
    """As `__ldg` is, which need not see what the launch has written."""
    based_on: frozenset[str] = frozenset()
    """The kernel's `__restrict__` parameters from which its address was computed."""

    def start(self, unit: int) -> Term:
        """In a unit that divides its own."""
        return t.mul(self.index, t.const(self.unit // unit, 64))

    def overlap(self, index: Term, other: MemoryEvent, other_index: Term) -> Term:
        """Whether instances of the two with these indices share a byte."""
        unit = gcd(self.unit, other.unit)
        if self.size == self.unit and other.size == other.unit:  # the narrower lies within the wider, or outside it
            scales = t.const(other.unit // unit, 64), t.const(self.unit // unit, 64)
            if min(self.unit, other.unit) == unit:
                return t.eq(t.div(index, scales[0]), t.div(other_index, scales[1]))
        a, b = (t.mul(at, t.const(each.unit // unit, 64)) for each, at in ((self, index), (other, other_index)))
        length, other_length = self.size // unit, other.size // unit
        return t.lt(t.add(t.sub(a, b), t.const(length - 1, 64)), t.const(length + other_length - 1, 64))


@dataclass(eq=False, kw_only=True)
class Meeting(ThreadEvent):
    operation: Rendezvous
    operands: Sequence[Term]
    results: Sequence[Term]

    @property
    def mask(self) -> Term | None:
        return None if self.operation.mask is None else self.operands[self.operation.mask]


@dataclass(eq=False, kw_only=True)
class ValueUse(ThreadEvent):
    """A value that must have been written."""

    value: Term
    message: str


@dataclass(eq=False, kw_only=True)
class Garbage(ThreadEvent):
    """A read of bits that nothing wrote."""

    value: Term


class Instance(NamedTuple):
    event: ThreadEvent
    binding: Binding

    def of(self, term: Term) -> Term:
        return at(term, self.binding)

    def passes(self, loop: ThreadLoop) -> Term:
        return self.binding.get(loop.passes, loop.passes)


def at(term: Term, binding: Binding) -> Term:
    return t.substitute([term], binding)[0] if binding else term


def common_loops(a: Sequence[ThreadLoop], b: Sequence[ThreadLoop]) -> tuple[ThreadLoop, ...]:
    return tuple(mine for mine, theirs in zip(a, b, strict=False) if mine is theirs)


def lexically_less(pairs: Sequence[tuple[Term, Term]], if_equal: Term) -> Term:
    for a, b in reversed(pairs):
        if_equal = t.or_(t.lt(a, b), t.and_(t.eq(a, b), if_equal))
    return if_equal


def is_earlier(a: Instance, b: Instance) -> Term:
    pairs = [(a.passes(loop), b.passes(loop)) for loop in common_loops(a.event.loops, b.event.loops)]
    return lexically_less(pairs, t.boolean(a.event.position < b.event.position))


def symbol_of(leaf: Term) -> Unknown:
    return leaf if leaf.op == "var" else leaf.data


@dataclass
class Lifter:
    """Rewrites a thread's own unknowns as functions of the instance."""

    thread: Sequence[Term]
    block: Sequence[Term]
    """The coordinates that are variables."""
    shared: set[Unknown]
    """The unknowns that are the same in all threads. To leave one out is sound."""
    uniform: set[Unknown] = field(default_factory=set)
    """Those that are the same in all threads of a block, pass by pass."""
    scopes: dict[Unknown, tuple[ThreadLoop, ...]] = field(default_factory=dict)
    """The loops with whose passes an unknown may change. By default, those around its first use."""
    lifted: dict[Unknown, FunctionSymbol] = field(default_factory=dict)
    _done: dict[tuple[ThreadLoop, ...], dict[Term, Term]] = field(default_factory=dict)

    def parameters(self, loops: Sequence[ThreadLoop]) -> list[Term]:
        return [*self.thread, *self.block, *[loop.passes for loop in loops]]

    def lift(self, root: Term, loops: tuple[ThreadLoop, ...]) -> Term:
        """For a term that is computed inside these loops."""
        if loops not in self._done:
            self._done[loops] = {parameter: parameter for parameter in self.parameters(loops)}
        done = self._done[loops]
        for term in list(t.walk([root], skip=done)):
            args = [done[arg] for arg in term.args]
            if term.op in ("var", "apply") and symbol_of(term) not in self.shared:
                done[term] = self._application(term, args, loops)
            else:
                done[term] = t.rebuild(term, args)
        return done[root]

    def _application(self, leaf: Term, args: list[Term], loops: tuple[ThreadLoop, ...]) -> Term:
        symbol = symbol_of(leaf)
        passes = [self.lift(loop.passes, loops) for loop in self.scopes.setdefault(symbol, loops)]
        args = [*args, *(() if symbol in self.uniform else self.thread), *self.block, *passes]
        if not args:
            return leaf
        if symbol not in self.lifted:
            name = leaf.data if leaf.op == "var" else leaf.data.name
            domain = tuple(arg.sort for arg in args)
            self.lifted[symbol] = FunctionSymbol(f"{name} of a thread", domain, leaf.sort, leaf.lo, leaf.hi)
        return t.apply(self.lifted[symbol], *args)
