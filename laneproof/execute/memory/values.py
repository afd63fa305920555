"""What a register or a memory cell holds, and how two of them merge.

A number is a Python int (never negative) while it is concrete, and a term otherwise; a symbolic i1 is a Boolean term.
A null pointer is the number 0. A pointer stays a `Pointer` when it is cast to an integer.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import gcd
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, TRUE, Term

if TYPE_CHECKING:
    from laneproof.execute.memory.objects import Object

Number: TypeAlias = int | Term
Value: TypeAlias = Any
"""A number, a `Pointer`, `Partial`, `Unknown` or `Choice`, or a tuple of values for a struct."""
Width: TypeAlias = Any
"""A number of bits, or a tuple of widths for a struct."""


class Bounds(NamedTuple):
    """The array or field inside an object that a pointer was made from, in bytes, and the size of its elements."""

    low: Number
    high: Number
    unit: int


FOLDED = Bounds(0, 1 << 62, 1 << 62)
"""The bounds of a global's own address, which may as well be that of its first part: see `folding`."""


def is_folded(pointer: Pointer) -> bool:
    return pointer.bounds is not None and pointer.bounds.unit == FOLDED.unit


class Pointer:
    """A concrete offset may be negative. A symbolic one is known to be `phase` plus a multiple of `step`.

    `based_on` has the scopes of the `__restrict` pointers that it was computed from.
    """

    __slots__ = ("based_on", "bounds", "object", "offset", "phase", "step")

    def __init__(
        self,
        object_: Object,
        offset: Number = 0,
        bounds: Bounds | None = None,
        step: int = 1,
        phase: int = 0,
        based_on: frozenset[Object] = frozenset(),
    ) -> None:
        self.object, self.offset, self.bounds, self.step, self.phase = object_, offset, bounds, step, phase
        self.based_on = based_on

    def at(self, offset: Number, bounds: Bounds | None = None, step: int = 1, phase: int = 0) -> Pointer:
        """A pointer that is computed from this one."""
        return Pointer(self.object, offset, bounds, step, phase, self.based_on)

    @property
    def grid(self) -> tuple[int, int]:
        return (0, self.offset) if isinstance(self.offset, int) else (self.step, self.phase)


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


class Choice:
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


def split(value: Number | Partial) -> tuple[Number, Number]:
    """The bits, and the mask of those that are uninitialised."""
    return (value.number, value.mask) if isinstance(value, Partial) else (value, 0)


def options(value: Value) -> list[tuple[Term, Value]]:
    return value.options if isinstance(value, Choice) else [(TRUE, value)]


def choose(cases: Iterable[tuple[Term, Value]], width: Width) -> Value:
    """One value from cases that exclude each other. The last also stands for whatever they leave out."""
    *others, (_, result) = cases
    for condition, value in reversed(others):
        result = merge(condition, value, result, width)
    return result


def merge(condition: Term, a: Value, b: Value, width: Width) -> Value:
    """`a` where the condition holds, else `b`."""
    if a is b or a == b or condition is TRUE:
        return a
    if condition is FALSE:
        return b
    if isinstance(a, int | Term) and isinstance(b, int | Term):
        return number(t.ite(condition, term(a, width), term(b, width)))
    if isinstance(a, tuple):
        return tuple(merge(condition, *parts) for parts in zip(a, b, width, strict=True))
    if isinstance(a, Choice) or isinstance(b, Choice) or _kind(a) != _kind(b):
        return _merge_options(condition, a, b, width)
    if isinstance(a, Pointer):
        return _merge_pointers(condition, a, b)
    if isinstance(a, Unknown):
        return a
    (bits_a, mask_a), (bits_b, mask_b), ones = split(a), split(b), (1 << width) - 1
    bits = bits_b if mask_a == ones else bits_a if mask_b == ones else merge(condition, bits_a, bits_b, width)
    return partial(bits, merge(condition, mask_a, mask_b, width))


def _kind(value: Value) -> object:
    if isinstance(value, Pointer):
        return (value.object, value.based_on) if value.based_on else value.object
    return value.reason if isinstance(value, Unknown) else None


def _merge_options(condition: Term, a: Value, b: Value, width: int) -> Value:
    first, second = ({_kind(value): (when, value) for when, value in options(side)} for side in (a, b))
    merged = []
    for kind in first | second:
        (when_a, value_a), (when_b, value_b) = first.get(kind, (FALSE, None)), second.get(kind, (FALSE, None))
        if (when := t.ite(condition, when_a, when_b)) is not FALSE:
            both = kind in first and kind in second
            value = merge(condition, value_a, value_b, width) if both else value_a if kind in first else value_b
            merged.append((when, value))
    return merged[0][1] if len(merged) == 1 else Choice(merged)


def _merge_pointers(condition: Term, a: Pointer, b: Pointer) -> Pointer:
    bounds = a.bounds
    if bounds != b.bounds:
        whole = Bounds(0, a.object.size, 1)
        x, y = bounds or whole, b.bounds or whole
        bounds = Bounds(merge(condition, x.low, y.low, 64), merge(condition, x.high, y.high, 64), max(x.unit, y.unit))
    (step_a, phase_a), (step_b, phase_b) = a.grid, b.grid
    step = gcd(step_a, step_b, phase_a - phase_b) or 1
    return a.at(merge(condition, a.offset, b.offset, 64), bounds, step, phase_a)


def map_terms(value: Value, change: Callable[[Term], Term]) -> Value:
    """A value with each term in it changed for an equal one."""
    if isinstance(value, Term):
        return number(change(value))
    if isinstance(value, Pointer):
        bounds = value.bounds and Bounds(*map_terms(tuple(value.bounds), change))
        return value.at(map_terms(value.offset, change), bounds, value.step, value.phase)
    if isinstance(value, Partial):
        return partial(map_terms(value.number, change), map_terms(value.mask, change))
    if isinstance(value, Choice):
        changed = [(change(when), map_terms(option, change)) for when, option in value.options]
        left = [option for option in changed if option[0] is not FALSE] or changed
        return left[0][1] if len(left) == 1 else Choice(left)
    return tuple(map_terms(part, change) for part in value) if isinstance(value, tuple) else value
