"""Vectors of lanes, the undefined values that a lane may hold, and refinement."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from enum import Enum
from typing import Any, Final, Generic, SupportsIndex, TypeVar, get_args

from laneproof.lang.floats import Float
from laneproof.lang.words import Word

T = TypeVar("T")


class Undefined(Enum):
    UNDEF = "undef"
    POISON = "poison"

    def __repr__(self) -> str:
        return self.name


UNDEF: Final = Undefined.UNDEF
POISON: Final = Undefined.POISON

on_store: ContextVar[Callable[[Lanes[Any], int], None] | None] = ContextVar("on_store", default=None)
"""Replay listens here, to tell which line wrote a lane."""


def width_of(kind: object) -> int | None:
    """The width of the word or float type in `kind`, which may be a union."""
    for member in get_args(kind) or (kind,):
        if isinstance(member, type) and issubclass(member, Float):
            return member.format.bits
        if isinstance(member, type) and issubclass(member, Word | bool):
            return member.bits if issubclass(member, Word) else 1
    return None


class Lanes(Generic[T]):
    """A mutable vector. Any index outside `0 <= i < len(v)` fails, and stores convert nothing."""

    def __init__(self, values: Iterable[T] = (), *, bits: int | None = None) -> None:
        self._values = list(values)
        self._bits = bits

    @classmethod
    def filled(cls, length: SupportsIndex, value: T, *, bits: int | None = None) -> Lanes[T]:
        if operator.index(length) < 0:
            raise ValueError(f"a vector cannot have {length} lanes")
        return cls([value] * operator.index(length), bits=width_of(type(value)) if bits is None else bits)

    @property
    def bits(self) -> int:
        """The width of a lane: as given, else that of the word or float type."""
        if width := self._stated_bits() or (self._values and width_of(type(self._values[0]))):
            return width
        raise TypeError("these lanes have no width: give bits=")

    def _stated_bits(self) -> int | None:
        declared = get_args(getattr(self, "__orig_class__", None))
        return self._bits or (width_of(declared[0]) if declared else None)

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[T]:
        return iter(self._values)

    def __getitem__(self, index: SupportsIndex) -> T:
        return self._values[self._position(index)]

    def __setitem__(self, index: SupportsIndex, value: T) -> None:
        position = self._position(index)
        self._values[position] = value
        if listener := on_store.get():
            listener(self, position)

    def append(self, value: T) -> None:
        self._values.append(value)
        if listener := on_store.get():
            listener(self, len(self) - 1)

    def __eq__(self, other: object) -> bool:
        return self._values == other._values if isinstance(other, Lanes) else NotImplemented

    def __repr__(self) -> str:
        return f"Lanes({self._values}{'' if self._bits is None else f', bits={self._bits}'})"

    def _position(self, index: SupportsIndex) -> int:
        if not 0 <= (position := operator.index(index)) < len(self):
            raise IndexError(f"index {position} is outside a vector of {len(self)} lanes")
        return position


def refines(got: object, wanted: object) -> bool:
    """Whether `got` may stand where `wanted` is specified: poison allows anything, and undef anything but poison."""
    if isinstance(got, Lanes) and isinstance(wanted, Lanes):
        return len(got) == len(wanted) and all(refines(got[i], wanted[i]) for i in range(len(got)))
    if isinstance(got, Float) and isinstance(wanted, type(got)):
        return bool(got.bits == wanted.bits) or (got.is_nan and wanted.is_nan)
    return wanted is POISON or (wanted is UNDEF and got is not POISON) or got == wanted
