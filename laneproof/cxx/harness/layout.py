"""Where a harness's inputs lie in memory: its objects, and the parts of each."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from laneproof.execute.memory.elements import MAX_SIZE
from laneproof.execute.memory.values import Number, Object
from laneproof.smt.terms import Term
from laneproof.verify.inputs import Path

MAX_TARGETS = 256
"""The most places in one object that a pointer to another is tried at."""
INTEGER = "integer"
"""The name that `probe.h` gives every integer type but bool."""
FINAL = "final"
"""The type that it gives the pointer to the virtual functions of a final class."""


class Holder(IntEnum):
    """How the code gets at an object. `probe.h` has the same numbers."""

    VALUE = 0
    COPY = 1  # it is copied into an optional or a sequence
    REFERENCE = 2
    POINTER = 3
    VIEW = 4
    ARRAY = 5
    GLOBAL = 6
    OWNER = 7  # it is the elements of a vector
    BUFFER = 8  # --var gives it, with a size that is an expression
    INTERNED = 9  # it cannot change, and equal values are one object


class PartKind(IntEnum):
    """`probe.h` has the same numbers."""

    DATA = 0
    POINTER = 1
    REFERENCE = 2
    UNTYPED = 3  # it may hold an object of any type
    VIRTUALS = 4  # the pointer to the virtual functions


class Span(NamedTuple):
    offset: int
    size: int

    def overlaps(self, other: "Span") -> bool:
        return self.offset < other.offset + other.size and other.offset < self.offset + self.size

    def contains(self, other: "Span") -> bool:
        return self.offset <= other.offset and other.offset + other.size <= self.offset + self.size


ANYWHERE = Span(0, MAX_SIZE)


def span_of(offset: Number, size: Number) -> Span:
    return Span(offset, size) if isinstance(offset, int) and isinstance(size, int) else ANYWHERE


def offsets_in(span: Span, size: int, align: int) -> range:
    """Where an object fits."""
    return range(span.offset + -span.offset % align, span.offset + span.size - size + 1, align)


def may_lie_anywhere(type_: str, size: int, strict_aliasing: bool) -> bool:
    """A byte may, as may anything in a build without strict aliasing. Other objects lie in parts of their own type."""
    return not strict_aliasing or (size == 1 and (type_ == INTEGER or "std::byte" in type_))


class Part(NamedTuple):
    path: Path
    type: str
    span: Span
    kind: PartKind


@dataclass(eq=False)
class Region:
    """An object that holds an input, or a global."""

    object: Object
    path: Path
    type: str
    holder: Holder
    parts: dict[Part, Term] = field(default_factory=dict)
    """Each with the condition under which it exists. Of a sequence of any length, those of the first element."""
    deferred: dict[Path, Span] = field(default_factory=dict)
    """The parts that have no value until the code is seen to touch them."""
    opaque: set[Span] = field(default_factory=set)
    """The parts that can be given none."""
    owner: "Region | None" = None
    """For a vector's elements: where the vector lies."""

    @property
    def key(self) -> tuple[Path, str]:
        """A pointer and its target have one path, so the type tells them apart."""
        return self.path, self.type

    @property
    def is_indirect(self) -> bool:
        """Whether the caller chooses its address."""
        return Holder.REFERENCE <= self.holder <= Holder.ARRAY
