"""Which inputs may overlap in memory, and whether that can matter."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import islice, permutations
from typing import NamedTuple

from laneproof.cxx.harness.footprint import InputFootprint
from laneproof.cxx.harness.layout import (
    INTEGER,
    MAX_TARGETS,
    Holder,
    PartKind,
    Region,
    Span,
    may_lie_anywhere,
    offsets_in,
    span_of,
)
from laneproof.execute.memory.values import Object
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.verify.inputs import Path, path_text

_WHOLE_ARRAYS = (Holder.ARRAY, Holder.VIEW)


class AliasTarget(NamedTuple):
    """A place that a pointer or a reference may lead to, in place of its own object."""

    label: str
    object: Object
    offset: int
    exists: Term


@dataclass(frozen=True)
class Overlaps:
    """For one run."""

    regions: Sequence[Region]
    """The objects that a caller's pointer could lead to."""
    footprint: InputFootprint
    restricted: Set[Region]
    read_only: Set[Region]
    is_typed: bool
    """Whether the build has strict aliasing."""

    def conflicts(self) -> Iterator[tuple[Region, Region]]:
        """The pairs whose overlap could change the run. For the others it is the same as a run on equal copies."""
        accessed, written = (self._with_owners(each) for each in (self.footprint.accesses, self.footprint.writes))
        for inner, outer in permutations(self.regions, 2):
            pair = {inner.object, outer.object}
            matters = (pair <= accessed and pair & written) or self._are_compared(inner, outer)
            if matters and self._is_allowed(inner, outer) and _may_overlap(inner, outer, self.is_typed):
                yield inner, outer

    def _with_owners(self, log: Mapping[Object, Collection[Span]]) -> set[Object]:
        """Two vectors share their elements only if they are one."""
        used = {target for target, spans in log.items() if spans}
        return used | {region.owner.object for region in self.regions if region.owner and region.object in used}

    def is_enumerable(self, inner: Region, outer: Region) -> bool:
        """Whether `targets` has every way for the two to overlap. Arrays may also do so in part."""
        places = islice(_places(inner, outer, self.is_typed), MAX_TARGETS, None)
        return inner.holder not in _WHOLE_ARRAYS and outer.object.has_fixed_size and next(places, None) is None

    def targets(self, inner: Region) -> list[AliasTarget]:
        found: dict[str, AliasTarget] = {}
        if inner not in self.regions or inner.holder is Holder.VIEW:
            return []
        for outer in self.regions:
            if outer is not inner and outer.object.has_fixed_size and self._is_allowed(inner, outer):
                for target in islice(_places(inner, outer, self.is_typed), MAX_TARGETS):
                    found.setdefault(target.label, target)
        return list(found.values())

    def _are_compared(self, a: Region, b: Region) -> bool:
        return frozenset((a.object, b.object)) in self.footprint.compared_pairs

    def _is_allowed(self, inner: Region, outer: Region) -> bool:
        """`__restrict` and `const` rule out an overlap that is written through, and leave one that is only compared."""
        is_restricted = inner in self.restricted or outer in self.restricted
        is_const = outer in self.read_only and bool(self.footprint.writes.get(inner.object))
        return inner.is_indirect and (self._are_compared(inner, outer) or not (is_restricted or is_const))


def _may_overlap(inner: Region, outer: Region, is_typed: bool) -> bool:
    if inner.holder in _WHOLE_ARRAYS:
        elements = {(part.type, part.span.size) for part in inner.parts}
        are_bytes = (INTEGER, 1) in elements or not (is_typed and outer.parts)
        if are_bytes or any((part.type, part.span.size) in elements for part in outer.parts):
            return True
    return next(_places(inner, outer, is_typed), None) is not None


def _places(inner: Region, outer: Region, is_typed: bool) -> Iterator[AliasTarget]:
    size, align = inner.object.size, inner.object.align
    if not isinstance(size, int):
        return

    def within(path: Path, span: Span, exists: Term) -> Iterator[AliasTarget]:
        for offset in offsets_in(span, size, align):
            label = f"&{path_text(path)}" + (f" + {offset - span.offset} bytes" if offset > span.offset else "")
            yield AliasTarget(label, outer.object, offset, exists)

    for part, exists in outer.parts.items():
        if part.kind is PartKind.UNTYPED or (part.type, part.span.size) == (inner.type, size):
            yield from within(part.path, part.span, exists)
    if may_lie_anywhere(inner.type, size, is_typed) or not outer.parts:
        yield from within(outer.path, span_of(0, outer.object.size), next(iter(outer.parts.values()), t.TRUE))
