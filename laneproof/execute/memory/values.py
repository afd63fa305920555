"""The memory model of source programs: values, the objects that hold them, and how two of either merge.

    Pointer ---------> Object: size, alignment, storage, declared type    one for each lifetime, shared by all paths
      offset             |
      bounds             |  a state's memory
                         v
                       Contents    0       4       8              16
                                   [ cell ][  ..  ][     cell     ]       a cell holds any value of its size
                                              ^ background, or `elements` if there are any

A number is a Python int (never negative) while it is concrete, and a term otherwise; a symbolic i1 is a Boolean term.
A null pointer is the number 0. A pointer stays a `Pointer` when it is cast to an integer. Offsets into `Contents` are
concrete and in bounds: the executor checks an access first. It splits a symbolic offset into cases if those are few,
and otherwise turns the cells into `Elements`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from math import gcd
from typing import Any, NamedTuple, TypeAlias, overload

from laneproof.execute.memory.declared import DeclaredType
from laneproof.execute.memory.elements import Elements, Offset
from laneproof.execute.memory.validity import Stamp, Validity
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, TRUE, Term

Number: TypeAlias = int | Term
Value: TypeAlias = "Number | Pointer | Partial | Unknown | GuardedUnion | tuple[Value, ...] | None"
"""A tuple is a struct's fields. None is in a register that has not been set, and is what a void call gives."""
Width: TypeAlias = Any
"""A number of bits, or a tuple of widths for a struct."""


class Bounds(NamedTuple):
    """The array or field inside an object that a pointer was made from, in bytes, and the size of its elements."""

    low: Number
    high: Number
    unit: int


FOLDED = Bounds(0, 1 << 62, 1 << 62)
"""The bounds of a global's own address, which may as well be that of its first part."""


def is_folded(pointer: Pointer) -> bool:
    return pointer.bounds is not None and pointer.bounds.unit == FOLDED.unit


class Pointer:
    """A concrete offset may be negative. A symbolic one is known to be `phase` plus a multiple of `step`.

    `based_on` has the scopes of the `__restrict` pointers that it was computed from. It has a `stamp` if it was
    computed from one that a container gave out.
    """

    __slots__ = ("based_on", "bounds", "object", "offset", "phase", "stamp", "step")

    def __init__(
        self,
        object_: Object,
        offset: Number = 0,
        bounds: Bounds | None = None,
        step: int = 1,
        phase: int = 0,
        based_on: frozenset[Object] = frozenset(),
        stamp: Stamp | None = None,
    ) -> None:
        self.object, self.offset, self.bounds, self.step, self.phase = object_, offset, bounds, step, phase
        self.based_on, self.stamp = based_on, stamp

    def at(self, offset: Number, bounds: Bounds | None = None, step: int = 1, phase: int = 0) -> Pointer:
        """A pointer that is computed from this one."""
        return Pointer(self.object, offset, bounds, step, phase, self.based_on, self.stamp)

    def stamped(self, stamp: Stamp | None) -> Pointer:
        return Pointer(self.object, self.offset, self.bounds, self.step, self.phase, self.based_on, stamp)

    @property
    def grid(self) -> tuple[int, int]:
        return (0, self.offset) if isinstance(self.offset, int) else (self.step, self.phase)


def overlap(a: Pointer, size_a: Number, b: Pointer, size_b: Number) -> Term:
    """Whether two ranges of one object share a byte."""
    if not (isinstance(size_a, int) and isinstance(size_b, int)):
        x, y, zero = term(a.offset, 64), term(b.offset, 64), t.const(0, 64)
        sizes = term(size_a, 64), term(size_b, 64)
        meet = t.or_(t.lt(t.sub(y, x), sizes[0]), t.lt(t.sub(x, y), sizes[1]))
        return t.and_(t.ne(sizes[0], zero), t.ne(sizes[1], zero), meet)
    (step_a, phase_a), (step_b, phase_b) = a.grid, b.grid
    if not (step := gcd(step_a, step_b)):
        return t.boolean(-size_a < phase_a - phase_b < size_b)
    if size_b <= (phase_a - phase_b) % step <= step - size_a:
        return FALSE
    gap = t.sub(term(a.offset, 64), term(b.offset, 64))
    return t.lt(t.add(gap, t.const(size_a - 1, 64)), t.const(size_a + size_b - 1, 64))


class Partial:
    """A number with the bits in `mask` uninitialised. Copying it is fine; computing with it is not."""

    __slots__ = ("mask", "number")

    def __init__(self, number: Number, mask: Number) -> None:
        self.number, self.mask = number, mask


class Unknown:
    """Bits that are not modelled. They too may be copied."""

    __slots__ = ("reason",)

    def __init__(self, reason: str) -> None:
        self.reason = reason


class GuardedUnion:
    """Values of different kinds, or pointers to different objects. Exactly one of the conditions holds."""

    __slots__ = ("options",)

    def __init__(self, options: list[tuple[Term, Value]]) -> None:
        self.options = options


def term(number: Number, width: int) -> Term:
    if not isinstance(number, int):
        return number
    return t.const(number, width) if width > 1 else t.boolean(bool(number))


def number(value: Term) -> Number:
    return value.data if value.op == "const" else value


def plus(a: Number, b: Number) -> Number:
    if isinstance(a, int) and isinstance(b, int):
        return a + b
    return a if b == 0 else number(t.add(term(a, 64), term(b, 64)))


def partial(bits: Number, mask: Number) -> Value:
    return bits if mask == 0 else Partial(bits, mask)


def uninitialised(width: Width) -> Value:
    return tuple(map(uninitialised, width)) if isinstance(width, tuple) else Partial(0, (1 << width) - 1)


def split(value: Value) -> tuple[Number, Number]:
    """The bits, and the mask of those that are uninitialised."""
    if isinstance(value, Partial):
        return value.number, value.mask
    assert isinstance(value, int | Term)
    return value, 0


def fields(struct: Value) -> tuple[Value, ...]:
    assert isinstance(struct, tuple)
    return struct


def options(value: Value) -> list[tuple[Term, Value]]:
    return value.options if isinstance(value, GuardedUnion) else [(TRUE, value)]


@overload
def choose(cases: Iterable[tuple[Term, Number]], width: Width) -> Number: ...
@overload
def choose(cases: Iterable[tuple[Term, Value]], width: Width) -> Value: ...
def choose(cases: Iterable[tuple[Term, Value]], width: Width) -> Value:
    """One value from cases that exclude each other. The last also stands for whatever they leave out."""
    *others, (_, result) = cases
    for condition, value in reversed(others):
        result = merge(condition, value, result, width)
    return result


@overload
def merge(condition: Term, a: Number, b: Number, width: Width) -> Number: ...
@overload
def merge(condition: Term, a: Value, b: Value, width: Width) -> Value: ...
def merge(condition: Term, a: Value, b: Value, width: Width) -> Value:
    """`a` where the condition holds, else `b`."""
    if a is b or a == b or condition is TRUE:
        return a
    if condition is FALSE:
        return b
    if isinstance(a, int | Term) and isinstance(b, int | Term):
        return number(t.ite(condition, term(a, width), term(b, width)))
    if isinstance(a, tuple):
        return tuple(merge(condition, *parts) for parts in zip(a, fields(b), width, strict=True))
    if isinstance(a, GuardedUnion) or isinstance(b, GuardedUnion) or kind_of(a) != kind_of(b):
        return _merge_options(condition, a, b, width)
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        return _merge_pointers(condition, a, b)
    if isinstance(a, Unknown):
        return a
    (bits_a, mask_a), (bits_b, mask_b), ones = split(a), split(b), (1 << width) - 1
    bits = bits_b if mask_a == ones else bits_a if mask_b == ones else merge(condition, bits_a, bits_b, width)
    return partial(bits, merge(condition, mask_a, mask_b, width))


def kind_of(value: Value) -> object:
    if isinstance(value, Pointer):
        return (value.object, value.based_on) if value.based_on else value.object
    return value.reason if isinstance(value, Unknown) else None


def _merge_options(condition: Term, a: Value, b: Value, width: int) -> Value:
    first, second = ({kind_of(value): (when, value) for when, value in options(side)} for side in (a, b))
    merged = []
    for kind in first | second:
        (when_a, value_a), (when_b, value_b) = first.get(kind, (FALSE, None)), second.get(kind, (FALSE, None))
        if (when := t.ite(condition, when_a, when_b)) is not FALSE:
            both = kind in first and kind in second
            value = merge(condition, value_a, value_b, width) if both else value_a if kind in first else value_b
            merged.append((when, value))
    return merged[0][1] if len(merged) == 1 else GuardedUnion(merged)


def _merge_pointers(condition: Term, a: Pointer, b: Pointer) -> Pointer:
    bounds = a.bounds
    if bounds != b.bounds:
        whole = Bounds(0, a.object.size, 1)
        x, y = bounds or whole, b.bounds or whole
        bounds = Bounds(merge(condition, x.low, y.low, 64), merge(condition, x.high, y.high, 64), max(x.unit, y.unit))
    (step_a, phase_a), (step_b, phase_b) = a.grid, b.grid
    step = gcd(step_a, step_b, phase_a - phase_b) or 1
    merged = a.at(merge(condition, a.offset, b.offset, 64), bounds, step, phase_a)
    if a.stamp != b.stamp:
        merged.stamp = (a.stamp or Stamp()).merged(condition, b.stamp or Stamp())
    return merged


@overload
def map_terms(value: Number, change: Callable[[Term], Term]) -> Number: ...
@overload
def map_terms(value: Value, change: Callable[[Term], Term]) -> Value: ...
def map_terms(value: Value, change: Callable[[Term], Term]) -> Value:
    """A value with each term in it changed for an equal one."""
    if isinstance(value, Term):
        return number(change(value))
    if isinstance(value, Pointer):
        if bounds := value.bounds:
            bounds = Bounds(map_terms(bounds.low, change), map_terms(bounds.high, change), bounds.unit)
        moved = value.at(map_terms(value.offset, change), bounds, value.step, value.phase)
        return moved.stamped(Stamp(*map(change, value.stamp))) if value.stamp else moved
    if isinstance(value, Partial):
        return partial(map_terms(value.number, change), map_terms(value.mask, change))
    if isinstance(value, GuardedUnion):
        changed = [(change(when), map_terms(option, change)) for when, option in value.options]
        left = [option for option in changed if option[0] is not FALSE] or changed
        return left[0][1] if len(left) == 1 else GuardedUnion(left)
    return tuple(map_terms(part, change) for part in value) if isinstance(value, tuple) else value


_TORN = Unknown("the use of a pointer's separate bytes is not modelled")
_ALL = 1 << 62
_NO_BYTE = Partial(0, 0xFF)
_ALL_VALID = Validity()
Destruction: TypeAlias = tuple[int, str]
"""The offset at which a destructor ran, and its class."""
_NONE_DESTROYED: Mapping[Destruction, Term] = {}


class Storage(Enum):
    """The value says how such an object is released."""

    STACK = "the end of its scope"
    STATIC = "nothing"
    CONSTANT = "nothing, being constant"
    FUNCTION = "nothing, being a function"
    NEW = "delete"
    NEW_ARRAY = "delete[]"
    MALLOC = "free"
    DEVICE = "cudaFree"
    PINNED = "cudaFreeHost"


class Object:
    """A variable or an allocation. `is_buffer` marks one whose size was computed, such as a vector's elements."""

    __slots__ = (
        "align",
        "declared",
        "grows",
        "initial",
        "is_buffer",
        "is_null",
        "is_observed",
        "name",
        "on_access",
        "origin",
        "size",
        "storage",
        "text",
        "unsized",
    )

    def __init__(self, name: str, size: Number, align: int, storage: Storage, is_buffer: bool = False) -> None:
        self.name, self.size, self.align, self.storage, self.is_buffer = name, size, align, storage, is_buffer
        self.initial: Contents | None = None
        """What a global holds until it is written."""
        self.declared: DeclaredType | None = None
        """The type of a variable of the user's."""
        self.text: str | None = None
        """What a constant string says."""
        self.origin: Any = None
        """For a function, its program and its symbol."""
        self.is_observed = False
        """Whether the run's `Observer` hears of each access."""
        self.on_access: Callable[[Any, Term, Object, bool], None] | None = None
        """A further check of each access, given the state, the condition, the object and whether it is a write."""
        self.grows = False
        """Whether it is a vector's buffer that never moves. It then ends where its contents say, and not at `size`."""
        self.is_null = FALSE
        """When it is the storage that an empty sequence does not have, so that its address is null."""
        self.unsized = ""
        """If the real object may be larger: the reason to give for not modelling what lies outside this one."""

    @property
    def is_external(self) -> bool:
        """Whether it is defined elsewhere, so that neither its size nor its contents are known."""
        return self.initial is not None and self.size == 0

    @property
    def has_fixed_size(self) -> bool:
        return isinstance(self.size, int) and not self.grows

    @property
    def size_text(self) -> str:
        """To follow its name in a message."""
        return f" ({self.size} bytes)" if self.has_fixed_size else ""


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
    def is_watched(self) -> bool:
        return self.in_use != _ALL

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
