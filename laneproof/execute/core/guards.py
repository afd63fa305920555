"""Path conditions, and how sets of paths part and merge."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count, islice
from typing import Any, Protocol, Self, TypeVar

from laneproof.smt import intervals
from laneproof.smt import terms as t
from laneproof.smt.terms import TRUE, Term

_RECALLED = 48  # conditions of a guard that are searched for one that is tested again

Live = TypeVar("Live", contravariant=True)


class Guard:
    """A path condition, as a node in the tree of the branches that led to it.

    For `--cross-check`, the root has a `confirm`, which is shown each goal that ranges alone find unsatisfiable.
    """

    __slots__ = ("condition", "confirm", "depth", "parent", "possible", "ranges", "sibling", "term")

    def __init__(self, parent: Guard | None, condition: Term, confirm: Callable[[Term], bool] | None = None) -> None:
        self.parent, self.condition = parent, condition
        self.confirm: Callable[[Term], bool] | None = parent.confirm if parent else confirm
        self.depth: int = parent.depth + 1 if parent else 0
        self.term: Term = t.and_(parent.term, condition) if parent else condition
        self.sibling: Guard | None = None
        self.possible: bool | None = None if parent else True
        self.ranges: intervals.Ranges = intervals.narrowed(parent.ranges, condition) if parent else {}

    def conditions(self) -> Iterator[Term]:
        """The latest first."""
        guard: Guard | None = self
        while guard:
            yield guard.condition
            guard = guard.parent

    def settle(self, condition: Term) -> Term:
        """TRUE or FALSE if the way here plainly decides the condition; else the condition."""
        if condition.is_const:
            return condition
        if (value := intervals.decided(self.ranges, condition)) is None:
            opposite = t.not_(condition)
            for earlier in islice(self.conditions(), _RECALLED):
                if earlier is condition or earlier is opposite:
                    return t.boolean(earlier is condition)
            return condition
        if self.confirm and not self.confirm(t.and_(self.term, t.not_(condition) if value else condition)):
            return condition
        return t.boolean(value)

    def rule_out(self) -> None:
        """No input gets here, so the other arm of the branch needs no condition."""
        self.possible = False
        if self.sibling and self.parent:
            self.sibling.condition, self.sibling.term = TRUE, self.parent.term


class PathSet(Protocol[Live]):
    """An executor's state: the paths on which a guard holds, and whatever values they have."""

    __slots__ = ()
    guard: Guard

    def part(self, condition: Term) -> Self:
        """A copy for the paths on which the condition holds too."""

    def absorb(self, condition: Term, other: Self, live: Live) -> None:
        """Takes the other's values where the condition holds. Only what is `live` will be read again."""

    def branch(self, condition: Term) -> Self:
        """Splits off the paths on which the condition holds, and keeps the rest."""
        other = self.part(condition)
        self.guard = Guard(self.guard, t.not_(condition))  # type: ignore[misc]
        self.guard.sibling, other.guard.sibling = other.guard, self.guard
        return other


AnyState = TypeVar("AnyState", bound=PathSet[Any])


def join(states: Sequence[AnyState], live: object) -> AnyState:
    """One state for all. They climb the tree of guards and merge where they parted, which keeps conditions short."""
    if len(states) == 1:
        return states[0]
    # By guard: a state, what its paths satisfy beyond that guard, and the first branch that they take after it.
    held: dict[Guard, tuple[AnyState, Term, Term]] = {}
    deepest: list[tuple[int, int, Guard]] = []
    turns = count()

    def arrive(guard: Guard, state: AnyState, beyond: Term, first: Term) -> None:
        if guard in held:
            host, host_beyond, host_first = held[guard]
            host.absorb(first if first is t.not_(host_first) else beyond, state, live)
            either = t.or_(host_beyond, beyond)
            held[guard] = host, either, either
        else:
            held[guard] = state, beyond, first
            heappush(deepest, (-guard.depth, next(turns), guard))

    for state in states:
        arrive(state.guard, state, TRUE, TRUE)
    while len(held) > 1:
        guard = heappop(deepest)[2]
        state, beyond, _ = held.pop(guard)
        assert guard.parent is not None
        arrive(guard.parent, state, t.and_(guard.condition, beyond), guard.condition)
    guard, (state, beyond, _) = held.popitem()
    state.guard = guard if beyond is TRUE else Guard(guard, beyond)
    return state
