"""Which inputs may overlap in memory, and whether that can matter."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from laneproof import terms as t
from laneproof.cpp.memory import Object
from laneproof.cut.footprint import Footprint
from laneproof.cut.layout import INTEGER, Holder, PartKind, Region, Span
from laneproof.cut.places import Path, path_text
from laneproof.terms import Term

MAX_TARGETS = 256
_WHOLE_ARRAYS = (Holder.ARRAY, Holder.VIEW)


class Target(NamedTuple):
    """A place that a pointer or a reference may lead to, in place of its own object."""

    label: str
    object: Object
    offset: int
    exists: Term


def conflicts(regions: Sequence[Region], footprint: Footprint, *, is_typed: bool) -> Iterator[tuple[Region, Region]]:
    """The pairs whose overlap could change a run. Otherwise it is the same as a run on equal copies."""
    for inner, outer in permutations(regions, 2):
        objects = {inner.object, outer.object}
        is_written = all(footprint.accesses.get(o) for o in objects) and any(footprint.writes.get(o) for o in objects)
        is_written &= Holder.RESTRICT not in (inner.holder, outer.holder)
        matters = is_written or frozenset(objects) in footprint.compared_pairs
        if matters and inner.is_indirect and _may_overlap(inner, outer, is_typed):
            yield inner, outer


def is_enumerable(inner: Region, outer: Region, is_typed: bool) -> bool:
    """Whether `targets` has every way for the two to overlap. Arrays may also do so in part."""
    is_array = inner.holder in _WHOLE_ARRAYS
    return not is_array and sum(1 for _ in _places(inner, outer, is_typed)) <= MAX_TARGETS


def targets(inner: Region, regions: Sequence[Region], *, is_typed: bool) -> list[Target]:
    found: dict[str, Target] = {}
    for outer in regions:
        are_restricted = Holder.RESTRICT in (inner.holder, outer.holder)
        if outer is not inner and not are_restricted:
            for target in list(_places(inner, outer, is_typed))[:MAX_TARGETS]:
                found.setdefault(target.label, target)
    return list(found.values())


def _may_overlap(inner: Region, outer: Region, is_typed: bool) -> bool:
    if inner.holder in _WHOLE_ARRAYS:
        elements = {(part.type, part.span.size) for part in inner.parts}
        are_bytes = (INTEGER, 1) in elements or not (is_typed and outer.parts)
        if are_bytes or any((part.type, part.span.size) in elements for part in outer.parts):
            return True
    return next(_places(inner, outer, is_typed), None) is not None


def _places(inner: Region, outer: Region, is_typed: bool) -> Iterator[Target]:
    """An object lies in a part of its own type. A byte may lie anywhere, as may anything in a build without TBAA."""
    size, align = inner.object.size, inner.object.align
    is_byte = size == 1 and (inner.type == INTEGER or "std::byte" in inner.type)

    def within(path: Path, span: Span, exists: Term) -> Iterator[Target]:
        for offset in range(span.offset + -span.offset % align, span.offset + span.size - size + 1, align):
            label = f"&{path_text(path)}" + (f" + {offset - span.offset} bytes" if offset > span.offset else "")
            yield Target(label, outer.object, offset, exists)

    for part, exists in outer.parts.items():
        if part.kind is PartKind.UNTYPED or (part.type, part.span.size) == (inner.type, size):
            yield from within(part.path, part.span, exists)
    if is_byte or not is_typed or not outer.parts:
        yield from within(outer.path, Span(0, outer.object.size), next(iter(outer.parts.values()), t.TRUE))
