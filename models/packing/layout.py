"""LLVM's types, with their sizes and offsets in bytes.

A type's value is plain data: a number or `Undefined` for a scalar, and a sequence of values for the others.
"""

from dataclasses import dataclass

WIDEST_SCALAR_ALIGNMENT = 16


@dataclass(frozen=True)
class Scalar:
    """An integer, or the bits of a float or a pointer."""

    bits: int
    align: int | None = None
    """Where a data layout departs from the natural alignment."""


@dataclass(frozen=True)
class Vector:
    length: int
    bits: int


@dataclass(frozen=True)
class Array:
    length: int
    element: "Type"


@dataclass(frozen=True)
class Struct:
    fields: tuple["Type", ...]
    packed: bool = False


Type = Scalar | Vector | Array | Struct


def store_size(kind: Type) -> int:
    """The bytes that a store of this type may write."""
    if isinstance(kind, Scalar):
        return (kind.bits + 7) // 8
    if isinstance(kind, Vector):
        return (kind.length * kind.bits + 7) // 8
    if isinstance(kind, Array):
        return kind.length * alloc_size(kind.element)
    return offsets(kind)[-1]


def alloc_size(kind: Type) -> int:
    """The distance between neighbours of this type in an array."""
    return _round_up(store_size(kind), alignment(kind))


def alignment(kind: Type) -> int:
    if isinstance(kind, Scalar):
        return kind.align or min(_power_of_two(store_size(kind)), WIDEST_SCALAR_ALIGNMENT)
    if isinstance(kind, Vector):
        return _power_of_two(store_size(kind))
    if isinstance(kind, Array):
        return alignment(kind.element)
    return 1 if kind.packed else max([1] + [alignment(field) for field in kind.fields])


def members(kind: Array | Struct) -> list[Type]:
    return [kind.element] * kind.length if isinstance(kind, Array) else list(kind.fields)


def offsets(kind: Array | Struct) -> list[int]:
    """Where each member starts and, last, where the whole ends."""
    packed = isinstance(kind, Struct) and kind.packed
    starts = []
    end = 0
    for member in members(kind):
        start = end if packed else _round_up(end, alignment(member))
        starts.append(start)
        end = start + alloc_size(member)
    return [*starts, _round_up(end, alignment(kind))]


def _round_up(size: int, step: int) -> int:
    return (size + step - 1) // step * step


def _power_of_two(size: int) -> int:
    power = 1
    while power < size:
        power *= 2
    return power
