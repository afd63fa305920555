"""Memory as arrays, for objects of symbolic size and for offsets with too many values to take case by case.

    bytes     0     4     8     12
    bits      [ f(0)][ f(1)][ f(2)] ...      elements as wide as the program's own, so that `p[i]` is `f(i)`
    unset     [  0  ][  0  ][ ones] ...      the bits of each that hold no value

An access of another width joins or cuts elements. Nothing here knows where an object ends.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from math import gcd
from typing import NamedTuple

from laneproof.smt import terms as t
from laneproof.smt.terms import TRUE, Array, Term

BITS = 64
MAX_SIZE = 1 << 47
"""Of an object, in bytes: the address space of a process."""
ONE = t.const(1, BITS)
_WIDEST_UNIT = 64


class Offset(NamedTuple):
    """A number of bytes that is known to be `phase` plus a multiple of `step`."""

    term: Term
    step: int = 1
    phase: int = 0

    def split(self, unit: int) -> tuple[Term, int] | None:
        """The element that it falls in and the byte of that, unless the byte varies.

        The index is right if it is at most `MAX_SIZE`, which the check of an access must ask: `4 * i` may have wrapped.
        """
        if found := t.divided(self.term, unit):
            return found
        return (t.div(self.term, t.const(unit, BITS)), self.phase % unit) if self.step % unit == 0 else None

    def element(self, unit: int) -> Term:
        found = self.split(unit)
        assert found
        return found[0]

    def is_multiple(self, unit: int) -> bool:
        found = self.split(unit)
        return found is not None and found[1] == 0


class ElementRun(NamedTuple):
    """Neighbouring elements. The arrays count from the first of them."""

    first: Term
    length: Term
    bits: Array
    unset: Array


@dataclass(frozen=True)
class Elements:
    unit: int
    """The bytes in an element."""
    bits: Array
    unset: Array
    is_raw: bool = field(default=False, compare=False)
    """It has only been filled with bytes, so the next access may choose the unit."""

    @staticmethod
    def filled(byte: Term, unset: Term) -> Elements:
        return Elements(1, Array.filled(BITS, byte), Array.filled(BITS, unset), is_raw=True)

    @staticmethod
    def written(bits: Array) -> Elements:
        """With a value in every bit."""
        return Elements(bits.sort // 8, bits, Array.filled(BITS, t.const(0, bits.sort)))

    @staticmethod
    def unknown(name: str, unit: int) -> Elements:
        return Elements.written(Array.unknown(t.FunctionSymbol(name, (BITS,), 8 * unit)))

    def in_units(self, unit: int) -> Elements:
        if unit == self.unit:
            return self
        common = gcd(unit, self.unit)
        bits, unset = (_joined(_cut(each, self.unit // common), unit // common) for each in (self.bits, self.unset))
        return Elements(unit, bits, unset, self.is_raw)

    def read(self, offset: Offset, size: int) -> tuple[Term, Term]:
        """The bits, and those of them that are unset."""
        found = offset.split(self.unit)
        assert found
        index, first = found
        places = [t.add(index, t.const(n, BITS)) for n in range(-(-(first + size) // self.unit))][::-1]
        bits, unset = (t.concat(*[array[place] for place in places]) for array in (self.bits, self.unset))
        return t.extract(bits, 8 * first, 8 * size), t.extract(unset, 8 * first, 8 * size)

    def runs(self, offset: Offset, bits: Term, unset: Term) -> Iterator[ElementRun]:
        """What a store of a value does to each element that it touches."""
        found = offset.split(self.unit)
        assert found
        for number, start in enumerate(range(-8 * found[1], bits.sort, 8 * self.unit)):
            index = t.add(found[0], t.const(number, BITS))
            new = (_spliced(array, index, value, start) for array, value in ((self.bits, bits), (self.unset, unset)))
            yield ElementRun(index, ONE, *map(partial(Array.filled, BITS), new))

    def shifted(self, index: Term) -> Elements:
        return Elements(self.unit, self.bits.shifted(index), self.unset.shifted(index), self.is_raw)

    def with_run(self, run: ElementRun, when: Term = TRUE, *, is_raw: bool = False) -> Elements:
        def stored(array: Array, values: Array) -> Array:
            if run.length is ONE:
                return array.store(run.first, values[t.const(0, BITS)], when)
            return array.store_range(run.first, run.length, values, when)

        return Elements(self.unit, stored(self.bits, run.bits), stored(self.unset, run.unset), is_raw)

    def with_values(self, values: Mapping[int, tuple[Term, Term]]) -> Elements:
        """With the bits, and those that are unset, of some elements."""
        bits, unset = ({index: pair[side] for index, pair in values.items()} for side in (0, 1))
        return Elements(self.unit, self.bits.store_all(bits), self.unset.store_all(unset), self.is_raw and not values)

    def merged(self, condition: Term, other: Elements) -> Elements:
        """These where the condition holds, else the other's."""
        unit = shared_unit(self, other) or min(self.unit, other.unit)
        a, b = self.in_units(unit), other.in_units(unit)
        bits, unset = a.bits.merged(condition, b.bits), a.unset.merged(condition, b.unset)
        return Elements(unit, bits, unset, a.is_raw and b.is_raw)


def shared_unit(*sides: Elements | None) -> int:
    """The widest unit that divides theirs. 0 if all are free to choose."""
    return gcd(*[side.unit for side in sides if side and not side.is_raw])


def unit_for_access(held: Elements | None, offset: Offset, size: int) -> int:
    """The unit in which to load or store."""
    if unit := shared_unit(held):
        return next(each for each in _divisors(unit) if offset.split(each))
    return next(each for each in _divisors(size) if each <= _WIDEST_UNIT and offset.is_multiple(each))


def unit_for_range(wanted: int, *offsets: Offset) -> int:
    """The unit in which to copy or fill. `wanted` is a `shared_unit`, and `offsets` are the starts and the size."""
    return next(each for each in _divisors(wanted or 8) if all(offset.is_multiple(each) for offset in offsets))


def _divisors(number: int) -> Iterator[int]:
    return (each for each in range(number, 0, -1) if number % each == 0)


def _cut(array: Array, ways: int) -> Array:
    if ways == 1:
        return array
    width, count = array.sort // ways, t.const(ways, BITS)

    def part(index: Term) -> Term:
        whole, which = array[t.div(index, count)], t.mod(index, count)
        chosen = t.extract(whole, 0, width)
        for number in range(1, ways):
            chosen = t.ite(t.eq(which, t.const(number, BITS)), t.extract(whole, number * width, width), chosen)
        return chosen

    return Array.of(BITS, part)


def _joined(array: Array, ways: int) -> Array:
    if ways == 1:
        return array

    def whole(index: Term) -> Term:
        first = t.mul(index, t.const(ways, BITS))
        return t.concat(*[array[t.add(first, t.const(number, BITS))] for number in reversed(range(ways))])

    return Array.of(BITS, whole)


def _spliced(array: Array, index: Term, value: Term, start: int) -> Term:
    """An element whose lowest bit is the value's bit `start`. Where the value has none, it keeps its own."""
    low, high = max(0, -start), min(array.sort, value.sort - start)
    parts = [t.extract(value, start + low, high - low)]
    if high < array.sort:
        parts.insert(0, t.extract(array[index], high, array.sort - high))
    if low:
        parts.append(t.extract(array[index], 0, low))
    return t.concat(*parts)
