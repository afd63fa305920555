"""Which of the iterators, pointers and references into a container are still valid, though their bytes are there."""

from __future__ import annotations

from typing import NamedTuple

from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, Term

_EPOCH, _OFFSET = t.var("epoch of a pointer", 64), t.var("offset of a pointer", 64)
ZERO, NEVER = t.const(0, 64), t.const(-1, 64)


class Stamp(NamedTuple):
    """What a container was like when it gave out a pointer."""

    epoch: Term = NEVER
    capacity: Term = NEVER
    """The bytes that it could hold without moving. The defaults are for a pointer that cannot become invalid."""

    def merged(self, condition: Term, other: Stamp) -> Stamp:
        return Stamp(t.ite(condition, self.epoch, other.epoch), t.ite(condition, self.capacity, other.capacity))


class Validity(NamedTuple):
    epoch: Term = ZERO
    """How often pointers into the object have been invalidated."""
    spared: Term = FALSE
    """Which of those of earlier epochs are valid, in terms of `_EPOCH` and `_OFFSET`."""

    def holds(self, epoch: Term, offset: Term) -> Term:
        if epoch is self.epoch:
            return t.TRUE
        (is_spared,) = t.substitute([self.spared], {_EPOCH: epoch, _OFFSET: offset})
        return t.or_(t.eq(epoch, self.epoch), t.eq(epoch, NEVER), is_spared)

    def cut(self, when: Term, start: int | Term, size: int | Term | None) -> Validity:
        """Without the pointers into a range. With no size, it is the whole object."""
        if size is not None:
            low, length = (t.const(each, 64) if isinstance(each, int) else each for each in (start, size))
            when = t.and_(when, t.lt(t.sub(_OFFSET, low), length))
        spared = t.and_(t.not_(when), t.or_(t.eq(_EPOCH, self.epoch), self.spared))
        return Validity(t.add(self.epoch, t.const(1, 64)), spared)

    def merged(self, condition: Term, other: Validity) -> Validity:
        if self is other:
            return self
        return Validity(t.ite(condition, self.epoch, other.epoch), t.ite(condition, self.spared, other.spared))
