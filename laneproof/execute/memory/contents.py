"""What an object holds on some paths. `values` has the picture."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from math import gcd
from typing import TypeAlias, overload

from laneproof.execute.memory.elements import Elements, Offset
from laneproof.execute.memory.validity import Stamp, Validity
from laneproof.execute.memory.values import (
    GuardedUnion,
    Number,
    Object,
    Partial,
    Pointer,
    Unknown,
    Value,
    choose,
    map_terms,
    merge,
    number,
    partial,
    split,
    term,
)
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, TRUE, Term

_TORN = Unknown("the use of a pointer's separate bytes is not modelled")
_ALL = 1 << 62
_NO_BYTE = Partial(0, 0xFF)
_ALL_VALID = Validity()
Destruction: TypeAlias = tuple[int, str]
"""The offset at which a destructor ran, and its class."""
_NONE_DESTROYED: Mapping[Destruction, Term] = {}


class Contents:
    """Cells map an offset to a size and a value, and never overlap. Other bytes are `background`, or in `elements`.

    States share contents until they write: only the state whose token is `owner` may change them in place.
    """

    __slots__ = (
        "_buffers",
        "_flat",
        "alive",
        "background",
        "cells",
        "destroyed",
        "elements",
        "in_use",
        "is_sealed",
        "owner",
        "reserved",
        "validity",
        "widest",
    )

    def __init__(self, owner: object = None, background: Value = _NO_BYTE) -> None:
        self.cells: dict[int, tuple[int, Value]] = {}
        self.owner, self.background, self.widest = owner, background, 1
        self.elements: Elements | None = None
        self.alive = TRUE
        self.in_use: Number = _ALL
        """In a vector's buffer, the bytes that its elements fill."""
        self.reserved: Number = 0
        """In one that `grows`: the most that was allocated, or in use before it last shrank."""
        self.validity = _ALL_VALID
        self.is_sealed = False
        """Whether the variable is const, or has a const member, and its initialiser has run."""
        self.destroyed: Mapping[Destruction, Term] = _NONE_DESTROYED
        """When each of these has happened, with no construction since. Replace it, never change it."""
        self._buffers: frozenset[object] | None = None
        self._flat: tuple[tuple[int, Value], Elements | None] | None = None

    @property
    def is_watched(self) -> Term:
        """Whether `in_use` is known. After a merge, that may be so on some paths only."""
        return FALSE if self.in_use == _ALL else t.ne(term(self.in_use, 64), t.const(_ALL, 64))

    @property
    def capacity(self) -> Term:
        """Of a buffer that `grows`: the bytes that it surely has room for."""
        reserved, in_use = term(self.reserved, 64), term(self.in_use, 64)
        return in_use if self.reserved == 0 else t.ite(t.lt(reserved, in_use), in_use, reserved)

    @property
    def epoch(self) -> Number:
        return number(self.validity.epoch)

    @epoch.setter
    def epoch(self, value: Number) -> None:
        self.validity = self.validity._replace(epoch=term(value, 64))

    def stamp(self, target: Object) -> Stamp:
        return Stamp(self.validity.epoch, self.capacity) if target.grows else Stamp(self.validity.epoch)

    def resize(self, in_use: Number, target: Object) -> None:
        if target.grows and in_use != self.in_use:
            self.reserved = number(self.capacity)
        self.in_use = in_use

    def copy(self, owner: object) -> Contents:
        twin = Contents(owner, self.background)
        twin.cells, twin.widest, twin.alive, twin.in_use = self.cells.copy(), self.widest, self.alive, self.in_use
        twin.is_sealed, twin.destroyed, twin.elements = self.is_sealed, self.destroyed, self.elements
        twin.reserved, twin.validity = self.reserved, self.validity
        return twin

    def read(self, offset: int, size: int) -> Value:
        cell = self.cells.get(offset)
        if cell is not None and cell[0] == size:
            return cell[1]
        parts, position = [], 0
        for start, length, value in [*self.pieces(offset, size), (size, 0, 0)]:
            parts += [(start - position, self._beneath(offset + position, start - position)), (length, value)]
            position = start + length
        return _join([part for part in parts if part[0]])

    def _beneath(self, offset: int, size: int) -> Value:
        """What a range holds if it has no cells."""
        if self.elements is None or not size:
            return _repeat(self.background, size)
        return partial(*map(number, self.elements.read(Offset(t.const(offset, 64)), size)))

    @property
    def usual_unit(self) -> int:
        """That of the elements, or else the size of the cells."""
        if self.elements and not (self.elements.is_raw and self.cells):
            return self.elements.unit
        return gcd(*[gcd(start, size) for start, (size, _) in self.cells.items()]) or 1

    def as_elements(self, unit: int) -> Elements | None:
        """All the bytes. None if some are no numbers."""
        if self._flat is None or self._flat[0] != (unit, self.background):
            self._flat = (unit, self.background), self._flattened(unit)
        return self._flat[1]

    def _flattened(self, unit: int) -> Elements | None:
        if (elements := self._elements_beneath()) is None:
            return None
        values = {}
        for start, (size, _) in self.cells.items():
            for index in range(start // unit, -(-(start + size) // unit)):
                if not isinstance(value := self.read(index * unit, unit), int | Term | Partial):
                    return None
                bits, unset = split(value)
                values[index] = term(bits, 8 * unit), term(unset, 8 * unit)
        return elements.in_units(unit).with_values(values)

    def _elements_beneath(self) -> Elements | None:
        if self.elements or not isinstance(self.background, int | Term | Partial):
            return self.elements
        return Elements.filled(*[term(part, 8) for part in split(self.background)])

    def replace(self, elements: Elements | None) -> None:
        """Forgets all the bytes. With None they are `background`."""
        self.cells, self.elements = {}, elements
        self._buffers = self._flat = None

    def rewrite_beneath(self, change: Callable[[Term], Term]) -> None:
        """Changes each term that is in no cell for an equal one."""
        self.in_use, self._flat = map_terms(self.in_use, change), None
        self.reserved, self.validity = map_terms(self.reserved, change), Validity(*map(change, self.validity))
        if old := self.elements:
            self.elements = Elements(old.unit, old.bits.map(change), old.unset.map(change), old.is_raw)

    def write(self, offset: int, size: int, value: Value) -> None:
        cell = self.cells.get(offset)
        if cell is None or cell[0] != size:
            self.clear(offset, size)
            self.widest = max(self.widest, size)
        self.cells[offset] = size, value
        self._buffers = self._flat = None

    def pieces(self, offset: int, size: int) -> Iterator[tuple[int, int, Value]]:
        """What has been written in a range: each piece's distance from `offset`, size and value."""
        for start in self._overlapping(offset, size):
            length, value = self.cells[start]
            low, high = max(start, offset), min(start + length, offset + size)
            yield low - offset, high - low, _slice(value, length, low - start, high - low)

    def clear(self, offset: int, size: int) -> None:
        end = offset + size
        for start in self._overlapping(offset, size):
            length, value = self.cells.pop(start)
            if start < offset:
                self.cells[start] = offset - start, _slice(value, length, 0, offset - start)
            if (after := start + length - end) > 0:
                self.cells[end] = after, _slice(value, length, end - start, after)
        self._buffers = self._flat = None

    def excerpt(self, offset: int, size: int) -> Contents:
        """A range, as contents of their own."""
        if self.elements:
            return self._spelled_out(offset, size)
        part = Contents(None, self.background)
        part.cells = {start: (length, value) for start, length, value in self.pieces(offset, size)}
        part.widest = self.widest
        return part

    def paste(self, offset: int, size: int, part: Contents) -> None:
        """Replaces a range with an `excerpt` of the same size."""
        self.clear(offset, size)
        if self.elements or part.background != self.background:
            part = part._spelled_out(0, size)
        self.cells.update({offset + start: cell for start, cell in part.cells.items()})
        self.widest = max(self.widest, part.widest)

    def _spelled_out(self, offset: int, size: int) -> Contents:
        """An excerpt whose bytes are all in cells."""
        full, position = Contents(None, self.background), 0
        for start, length, value in [*self.pieces(offset, size), (size, 0, 0)]:
            for low in range(position, start, 8):
                full.cells[low] = min(8, start - low), self._beneath(offset + low, min(8, start - low))
            if length:
                full.cells[start] = length, value
            position = start + length
        full.widest = max(self.widest, 8)
        return full

    def merged(self, condition: Term, other: Contents, owner: object) -> Contents:
        """These contents where the condition holds, else the other's."""
        result = self.copy(owner)
        result.alive, result.is_sealed = t.ite(condition, self.alive, other.alive), self.is_sealed or other.is_sealed
        if self.destroyed is not other.destroyed:
            mine, theirs = self.destroyed, other.destroyed
            result.destroyed = {k: t.ite(condition, mine.get(k, FALSE), theirs.get(k, FALSE)) for k in (*mine, *theirs)}
        result.in_use = merge(condition, self.in_use, other.in_use, 64)
        result.reserved = merge(condition, self.reserved, other.reserved, 64)
        result.validity = self.validity.merged(condition, other.validity)
        result.background = merge(condition, self.background, other.background, 8)
        if self.elements is not other.elements:
            a, b = self._elements_beneath(), other._elements_beneath()
            result.elements = a.merged(condition, b) if a and b else None
            if not result.elements:
                result.background = other.background if a else self.background
        for start, cell in self.cells.items():
            if other.cells.get(start) is not cell:
                result.cells[start] = cell[0], merge(condition, cell[1], other.read(start, cell[0]), 8 * cell[0])
        for start, (size, value) in other.cells.items():
            if self.cells.get(start, (0,))[0] != size:
                result.write(start, size, merge(condition, self.read(start, size), value, 8 * size))
        return result

    def buffers(self) -> frozenset[object]:
        """Which cells point where in a buffer."""
        if self._buffers is None:
            places = ((start, place_in_buffer(value)) for start, (size, value) in self.cells.items() if size == 8)
            self._buffers = frozenset(place for place in places if place[1])
        return self._buffers

    def _overlapping(self, offset: int, size: int) -> list[int]:
        cells = self.cells
        near = range(offset - self.widest + 1, offset + size)
        starts = (
            sorted(filter(near.__contains__, cells)) if len(cells) < len(near) else filter(cells.__contains__, near)
        )
        return [start for start in starts if start + cells[start][0] > offset]


def place_in_buffer(value: Value) -> object:
    """In one of symbolic size, any place needs the solver."""
    if not (isinstance(value, Pointer) and value.object.is_buffer):
        return None
    return value.object, value.offset if value.object.has_fixed_size else None


def _repeat(byte: Value, count: int) -> Value:
    ones = (1 << 8 * count) - 1
    if isinstance(byte, int):
        return byte * (ones // 0xFF)
    return Partial(0, ones) if byte is _NO_BYTE or not count else _join([(1, byte)] * count)


@overload
def _slice(value: Number, whole: int, start: int, size: int) -> Number: ...
@overload
def _slice(value: Value, whole: int, start: int, size: int) -> Value: ...
def _slice(value: Value, whole: int, start: int, size: int) -> Value:
    if size == whole or isinstance(value, Unknown):
        return value
    if isinstance(value, int):
        return value >> 8 * start & ((1 << 8 * size) - 1)
    if isinstance(value, Term):
        return number(t.extract(value, 8 * start, 8 * size))
    if isinstance(value, Partial):
        return partial(_slice(value.number, whole, start, size), _slice(value.mask, whole, start, size))
    if isinstance(value, GuardedUnion):
        return choose([(when, _slice(option, whole, start, size)) for when, option in value.options], 8 * size)
    return _TORN


def _join(parts: list[tuple[int, Value]]) -> Value:
    """One value from sized pieces, the lowest address first."""
    size, value = parts[0]
    for length, part in parts[1:]:
        size, value = size + length, _concat(value, size, part, length)
    return value


def _concat_numbers(low: Number, low_size: int, high: Number, high_size: int) -> Number:
    if isinstance(low, int) and isinstance(high, int):
        return high << 8 * low_size | low
    return number(t.concat(term(high, 8 * high_size), term(low, 8 * low_size)))


def _concat(low: Value, low_size: int, high: Value, high_size: int) -> Value:
    width = 8 * (low_size + high_size)
    if isinstance(low, int | Term) and isinstance(high, int | Term):
        return _concat_numbers(low, low_size, high, high_size)
    if isinstance(low, GuardedUnion):
        return choose([(when, _concat(option, low_size, high, high_size)) for when, option in low.options], width)
    if isinstance(high, GuardedUnion):
        return choose([(when, _concat(low, low_size, option, high_size)) for when, option in high.options], width)
    for part in (low, high):
        if isinstance(part, Pointer | Unknown):
            return part if isinstance(part, Unknown) else _TORN
    return partial(*[_concat_numbers(a, low_size, b, high_size) for a, b in zip(split(low), split(high), strict=True)])
