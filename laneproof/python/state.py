"""Where a symbolic run is: the conditions that led here, and the content of each mutable object."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from laneproof.python.values import Gap, Ref, Value, merge
from laneproof.python.vectors import Vector, merge_vectors
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_LOOK_BACK = 48


@dataclass(frozen=True, eq=False, slots=True)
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
    if isinstance(a, Vector) and isinstance(b, Vector):
        return merge_vectors(condition, a, b)
    if isinstance(a, dict) and isinstance(b, dict):
        return {name: merge(condition, a.get(name, Gap.UNBOUND), b.get(name, Gap.UNBOUND)) for name in a | b}
    return merge(condition, a, b)
