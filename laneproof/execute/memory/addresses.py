"""Addresses as sums, so that most questions about two of them need no solver."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Mapping
from functools import lru_cache, reduce
from typing import NamedTuple

from laneproof.smt import terms as t
from laneproof.smt.terms import Term

BITS = 64
_DEEPEST_SUM = 12
_MAX_STEPS = 200  # shared terms can make the tree of a sum far larger than its graph
_Parts = tuple[tuple[Term, int], ...]


class Address(NamedTuple):
    parts: _Parts
    """Terms and their factors, in a fixed order."""
    offset: int

    @property
    def term(self) -> Term:
        return t.add(_total(self.parts), t.const(self.offset, BITS))

    def plus(self, count: int) -> Address:
        return Address(self.parts, t.signed((self.offset + count) % (1 << BITS), BITS))

    def minus(self, other: Address) -> Address:
        return Address(_difference(self.parts, other.parts), t.signed((self.offset - other.offset) % (1 << BITS), BITS))

    def without(self, *terms: Term) -> Address:
        return Address(tuple(part for part in self.parts if part[0] not in terms), self.offset)

    def is_zero(self) -> Term:
        if self.parts and self.parts[0][1] < 0:  # so that a - b and b - a ask about the same term
            return ZERO.minus(self).is_zero()
        return t.eq(_total(self.parts), t.const(-self.offset, BITS))

    def is_multiple(self, size: int) -> Term:
        """`size` is a power of two."""
        bits = size.bit_length() - 1
        return t.eq(t.extract(_total(self.parts), 0, bits), t.const(-self.offset, bits)) if bits else t.TRUE

    def is_within(self, low: int, high: int) -> Term:
        """Both ends are included."""
        return t.boolean(False) if high < low else t.le(self.plus(-low).term, t.const(high - low, BITS))


ZERO = Address((), 0)


def address_of(term: Term, alignments: Mapping[Term, int]) -> Address:
    """`alignments` tells which variables have low zero bits, into which compilers `or` an offset."""
    factors: Counter[Term] = Counter()
    offset, stack = 0, [(term, 1)]
    for _ in range(_MAX_STEPS):
        if not stack:
            break
        term, sign = stack.pop()
        if term.is_const:
            offset += sign * term.data
        elif term.op in ("add", "sub"):
            stack += [(term.args[0], sign), (term.args[1], sign if term.op == "add" else -sign)]
        elif term.op == "bvor" and any(_fits_below(a, b, alignments) for a, b in (term.args, term.args[::-1])):
            stack += [(operand, sign) for operand in term.args]
        else:
            factors[term] += sign
    for term, sign in stack:
        factors[term] += sign
    return Address(_in_order(factors), t.signed(offset % (1 << BITS), BITS))


def offset_from(pointer: Term, bases: Container[Term], depth: int = 0) -> tuple[Term, Term] | None:
    """One of `bases`, and what is added to it to give the pointer."""
    if pointer in bases:
        return pointer, t.const(0, pointer.sort)
    if pointer.op == "add" and depth < _DEEPEST_SUM:
        for part, other in (pointer.args, pointer.args[::-1]):
            if found := offset_from(part, bases, depth + 1):
                return found[0], t.add(found[1], other)
    return None


def _fits_below(base: Term, small: Term, alignments: Mapping[Term, int]) -> bool:
    if small.hi is None or small.hi >= 1 << 16:
        return False
    address, size = address_of(base, alignments), 1 << small.hi.bit_length()
    rest = address.without(*[term for term, _ in address.parts if alignments.get(term, 1) >= size])
    return rest.is_multiple(size) is t.TRUE


def _in_order(factors: Mapping[Term, int]) -> _Parts:
    return tuple(sorted((part for part in factors.items() if part[1]), key=lambda part: part[0].rank))


@lru_cache(maxsize=256)
def _difference(a: _Parts, b: _Parts) -> _Parts:
    factors = Counter(dict(a))
    factors.subtract(dict(b))
    return _in_order(factors)


@lru_cache(maxsize=256)
def _total(parts: _Parts) -> Term:
    added = reduce(t.add, [t.mul(term, t.const(n, BITS)) for term, n in parts if n > 0], t.const(0, BITS))
    return reduce(t.sub, [t.mul(term, t.const(-n, BITS)) for term, n in parts if n < 0], added)
