"""The IR types that a parameter may have, and the runs of machine types that they are split into."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

POWERS_OF_TWO = tuple(1 << shift for shift in range(36))
"""Up to the bytes of the largest vector, which has 2^32 - 1 lanes of 64 bits."""


class Element(Enum):
    """A scalar type, by its name in IR: the letters that LLVM's value types give it, and its width."""

    half = ("f", 16)
    bfloat = ("bf", 16)
    float = ("f", 32)
    double = ("f", 64)
    i8 = ("i", 8)
    i16 = ("i", 16)
    i32 = ("i", 32)
    i64 = ("i", 64)
    i1 = ("i", 1)
    i4 = ("i", 4)
    i2 = ("i", 2)
    i24 = ("i", 24)
    i12 = ("i", 12)

    def __init__(self, kind: str, bits: int) -> None:
        self.kind = kind
        self.bits = bits


class Vector(NamedTuple):
    """A scalar is laid out and split like a vector of one lane."""

    lanes: int
    element: Element


class Array(NamedTuple):
    length: int
    item: Type


class Struct(NamedTuple):
    fields: tuple[Type, ...]
    packed: bool = False


Type = Vector | Array | Struct


class Run(NamedTuple):
    """The registers, or the pieces, of one vector: `number` values of one type, such as 3 x v2f16."""

    number: int
    lanes: int
    kind: str
    bits: int
    """Of one lane."""
    missing: int = 0
    """How many lanes fewer than the others the last value has. No release ends a run short."""


class Piece(NamedTuple):
    offset: int
    """In bytes, from the start of the `.param` array."""
    lanes: int
    bits: int
    first_lane: int

    @property
    def end(self) -> int:
        return self.offset + (self.lanes * self.bits + 7) // 8
