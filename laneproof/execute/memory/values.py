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

from collections.abc import Callable, Iterable
from enum import Enum
from math import gcd
from typing import Any, NamedTuple, TypeAlias, overload

from laneproof.execute.memory.declared import DeclaredType
from laneproof.execute.memory.validity import Stamp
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
        "is_endless",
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
        self.initial: Any = None
        """For a global: its `Contents` until it is written."""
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
        self.is_endless = False
        """Whether it is taken to be as long as the code needs."""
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
