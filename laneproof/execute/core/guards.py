"""Path conditions."""

from __future__ import annotations

from collections.abc import Iterator

from laneproof.smt import intervals
from laneproof.smt import terms as t
from laneproof.smt.terms import TRUE, Term

_RECALLED = 48  # conditions of a guard that are searched for one that is tested again


class Guard:
    """A path condition, as a node in the tree of the branches that led to it."""

    __slots__ = ("condition", "depth", "parent", "possible", "ranges", "sibling", "term")

    def __init__(self, parent: Guard | None, condition: Term) -> None:
        self.parent, self.condition = parent, condition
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
        if (value := intervals.decided(self.ranges, condition)) is not None:
            return t.boolean(value)
        guard: Guard | None = self
        opposite = t.not_(condition)
        for _ in range(_RECALLED):
            if guard is None:
                break
            if guard.condition is condition or guard.condition is opposite:
                return t.boolean(guard.condition is condition)
            guard = guard.parent
        return condition

    def rule_out(self) -> None:
        """No input gets here, so the other arm of the branch needs no condition."""
        self.possible = False
        if self.sibling and self.parent:
            self.sibling.condition, self.sibling.term = TRUE, self.parent.term
