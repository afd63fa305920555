"""Objects, and the bytes that they hold on one path. Offsets here are concrete and in bounds."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import TYPE_CHECKING, Any

from laneproof.execute.memory.values import (
    Choice,
    Number,
    Partial,
    Pointer,
    Unknown,
    Value,
    choose,
    merge,
    number,
    partial,
    split,
    term,
)
from laneproof.smt import terms as t
from laneproof.smt.terms import TRUE, Term

if TYPE_CHECKING:
    from laneproof.execute.source.type_aliasing import Declared

_TORN = Unknown("the use of a pointer's separate bytes is not modelled")
_ALL = 1 << 62
_NO_BYTE = Partial(0, 0xFF)


class Storage(Enum):
    """The value says how such an object is released."""

    STACK = "the end of its scope"
    STATIC = "nothing"
    CONSTANT = "nothing, being constant"
    FUNCTION = "nothing, being a function"
    NEW = "delete"
    NEW_ARRAY = "delete[]"
    MALLOC = "free"


class Object:
    """A variable or an allocation. `is_buffer` marks one whose size was computed, such as a vector's elements."""

    __slots__ = (
        "align",
        "declared",
        "initial",
        "is_buffer",
        "is_observed",
        "name",
        "origin",
        "size",
        "storage",
        "text",
        "unsized",
    )

    def __init__(self, name: str, size: int, align: int, storage: Storage, is_buffer: bool = False) -> None:
        self.name, self.size, self.align, self.storage, self.is_buffer = name, size, align, storage, is_buffer
        self.initial: Contents | None = None
        """What a global holds until it is written."""
        self.declared: Declared | None = None
        """The type of a variable of the user's."""
        self.text: str | None = None
        """What a constant string says."""
        self.origin: Any = None
        """For a function, its program and its symbol."""
        self.is_observed = False
        """Whether the run's `Observer` hears of each access."""
        self.unsized = ""
        """If the real object may be larger: the reason to give for not modelling what lies outside this one."""

    @property
    def is_external(self) -> bool:
        """Whether it is defined elsewhere, so that neither its size nor its contents are known."""
        return self.initial is not None and not self.size


class Contents:
    """Cells map an offset to a size and a value, and never overlap. Every other byte is `background`.

    States share contents until they write: only the state whose token is `owner` may change them in place.
    """

    __slots__ = ("_buffers", "alive", "background", "cells", "in_use", "is_const", "owner", "widest")

    def __init__(self, owner: object = None, background: Value = _NO_BYTE) -> None:
        self.cells: dict[int, tuple[int, Value]] = {}
        self.owner, self.background, self.widest = owner, background, 1
        self.alive = TRUE
        self.in_use: Number = _ALL
        """In a vector's buffer, the bytes that its elements fill."""
        self.is_const = False
        """Whether it is a const variable's, and the initialiser has run."""
        self._buffers: frozenset[object] | None = None

    @property
    def is_watched(self) -> bool:
        return self.in_use != _ALL

    def copy(self, owner: object) -> Contents:
        twin = Contents(owner, self.background)
        twin.cells, twin.widest, twin.alive, twin.in_use = self.cells.copy(), self.widest, self.alive, self.in_use
        twin.is_const = self.is_const
        return twin

    def read(self, offset: int, size: int) -> Value:
        cell = self.cells.get(offset)
        if cell is not None and cell[0] == size:
            return cell[1]
        parts, position = [], 0
        for start, length, value in [*self.pieces(offset, size), (size, 0, 0)]:
            parts += [(start - position, _repeat(self.background, start - position)), (length, value)]
            position = start + length
        return _join([part for part in parts if part[0]])

    def write(self, offset: int, size: int, value: Value) -> None:
        cell = self.cells.get(offset)
        if cell is None or cell[0] != size:
            self.clear(offset, size)
            self.widest = max(self.widest, size)
        self.cells[offset] = size, value
        self._buffers = None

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
        self._buffers = None

    def excerpt(self, offset: int, size: int) -> Contents:
        """A range, as contents of their own."""
        part = Contents(None, self.background)
        part.cells = {start: (length, value) for start, length, value in self.pieces(offset, size)}
        part.widest = self.widest
        return part

    def paste(self, offset: int, size: int, part: Contents) -> None:
        """Replaces a range with an `excerpt` of the same size."""
        self.clear(offset, size)
        if part.background != self.background:
            part = part.spelled_out(size)
        self.cells.update({offset + start: cell for start, cell in part.cells.items()})
        self.widest = max(self.widest, part.widest)

    def spelled_out(self, size: int) -> Contents:
        """The same bytes, all in cells."""
        full, position = self.copy(None), 0
        for start, (length, _) in [*sorted(self.cells.items()), (size, (0, 0))]:
            for low in range(position, start, 8):
                full.cells[low] = min(8, start - low), _repeat(self.background, min(8, start - low))
            position = start + length
        full.widest = max(full.widest, 8)
        return full

    def merged(self, condition: Term, other: Contents, owner: object) -> Contents:
        """These contents where the condition holds, else the other's."""
        result = self.copy(owner)
        result.alive, result.is_const = t.ite(condition, self.alive, other.alive), self.is_const or other.is_const
        result.in_use = merge(condition, self.in_use, other.in_use, 64)
        result.background = merge(condition, self.background, other.background, 8)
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
    return (value.object, value.offset) if isinstance(value, Pointer) and value.object.is_buffer else None


def _repeat(byte: Value, count: int) -> Value:
    ones = (1 << 8 * count) - 1
    if isinstance(byte, int):
        return byte * (ones // 0xFF)
    return Partial(0, ones) if byte is _NO_BYTE or not count else _join([(1, byte)] * count)


def _slice(value: Value, whole: int, start: int, size: int) -> Value:
    if size == whole or isinstance(value, Unknown):
        return value
    if isinstance(value, int):
        return value >> 8 * start & ((1 << 8 * size) - 1)
    if isinstance(value, Term):
        return number(t.extract(value, 8 * start, 8 * size))
    if isinstance(value, Partial):
        return partial(_slice(value.number, whole, start, size), _slice(value.mask, whole, start, size))
    if isinstance(value, Choice):
        return choose([(when, _slice(option, whole, start, size)) for when, option in value.options], 8 * size)
    return _TORN


def _join(parts: list[tuple[int, Value]]) -> Value:
    """One value from sized pieces, the lowest address first."""
    size, value = parts[0]
    for length, part in parts[1:]:
        size, value = size + length, _concat(value, size, part, length)
    return value


def _concat(low: Value, low_size: int, high: Value, high_size: int) -> Value:
    width = 8 * (low_size + high_size)
    if isinstance(low, int) and isinstance(high, int):
        return high << 8 * low_size | low
    if isinstance(low, int | Term) and isinstance(high, int | Term):
        return number(t.concat(term(high, 8 * high_size), term(low, 8 * low_size)))
    if isinstance(low, Choice):
        return choose([(when, _concat(option, low_size, high, high_size)) for when, option in low.options], width)
    if isinstance(high, Choice):
        return choose([(when, _concat(low, low_size, option, high_size)) for when, option in high.options], width)
    for part in (low, high):
        if isinstance(part, Pointer | Unknown):
            return part if isinstance(part, Unknown) else _TORN
    return partial(*[_concat(a, low_size, b, high_size) for a, b in zip(split(low), split(high), strict=True)])
