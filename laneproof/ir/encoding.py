"""Values as bytes, and back."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from laneproof.ir.lanes import NO_PROVENANCE, Lane, pieces, regroup
from laneproof.ir.layout import DataLayout
from laneproof.ir.semantics import truth
from laneproof.ir.types import Type
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

NO_BITS, ALL_BITS = t.const(0, 8), t.const(255, 8)


class Byte(NamedTuple):
    value: Term
    poison: Term = NO_BITS
    """The bits that are poison or padding."""
    lines: int = 0
    """The machine instructions that it came through, as a set of bits."""
    padding: Term = NO_BITS
    """Those of the `poison` bits that are only padding. Nobody may rely on them, but a load gives undef, not poison."""
    provenance: Term = NO_PROVENANCE
    """Of the pointer that starts at this byte."""


PADDING = Byte(NO_BITS, ALL_BITS, padding=ALL_BITS)


def either(condition: Term, a: Byte, b: Byte) -> Byte:
    if condition.is_const:
        return a if condition.data else b
    value, poison = t.ite(condition, a.value, b.value), t.ite(condition, a.poison, b.poison)
    padding, provenance = t.ite(condition, a.padding, b.padding), t.ite(condition, a.provenance, b.provenance)
    return Byte(value, poison, a.lines | b.lines, padding, provenance)


def mask(condition: Term, width: int) -> Term:
    return t.ite(condition, t.const(-1, width), t.const(0, width))


def encode(
    lanes: Sequence[Lane], type_: Type, layout: DataLayout, filler: Callable[[int], Term] = lambda n: t.const(0, n)
) -> list[Byte]:
    """The bytes of a stored value. `filler` gives so many bits for where no lane is."""
    order = -1 if layout.big_endian else 1
    stored: list[Byte] = []

    def pad_to(size: int) -> list[Byte]:
        return [PADDING._replace(value=filler(8)) for _ in range(size - len(stored))]

    taken = 0
    for piece in pieces(type_, layout):
        stored += pad_to(piece.offset)
        own = lanes[taken : taken + piece.lanes][::order]
        taken += piece.lanes
        values, poison = [lane.value for lane in own], [mask(lane.poison, piece.bits) for lane in own]
        if spare := -piece.lanes * piece.bits % 8:
            values.append(filler(spare))
            poison.append(t.const(-1, spare))
        *whole, last = map(Byte, regroup(values, 8), regroup(poison, 8))
        stored += [*whole, last._replace(padding=t.const(-1 << 8 - spare, 8))][::order]
        for n, lane in enumerate(own[::order] if piece.is_pointer else ()):
            start = piece.offset + n * piece.bits // 8
            stored[start] = stored[start]._replace(provenance=lane.provenance)
    return stored + pad_to(layout.store_size(type_))


def decode(
    stored: Sequence[Byte], type_: Type, layout: DataLayout, undef: Callable[[int], Term]
) -> tuple[list[Lane], Term]:
    """The lanes, and whether a spare bit beside them is set, which no store of this type would have left so.

    `undef` gives so many bits for a lane that overlaps padding.
    """
    order = -1 if layout.big_endian else 1
    lanes: list[Lane] = []
    foreign = t.FALSE

    def lane(value: Term, poison: Term, padding: Term) -> Lane:
        if not padding.hi:
            return Lane(value, truth(poison))
        return Lane(t.bvor(value, t.bvand(undef(value.sort), padding)), truth(t.bvand(poison, t.bvnot(padding))))

    for piece in pieces(type_, layout):
        bits = piece.lanes * piece.bits
        own = stored[piece.offset : piece.offset + (bits + 7) // 8][::-order]
        value, poison = t.concat(*[byte.value for byte in own]), t.concat(*[byte.poison for byte in own])
        padding = t.concat(*[byte.padding for byte in own])
        if spare := -bits % 8:
            set_bits = t.bvand(t.extract(value, bits, spare), t.bvnot(t.extract(poison, bits, spare)))
            foreign = t.or_(foreign, truth(set_bits))
        found = [
            lane(*[t.extract(part, low, piece.bits) for part in (value, poison, padding)])
            for low in range(0, bits, piece.bits)
        ][::order]
        if piece.is_pointer:
            starts = [stored[piece.offset + low // 8] for low in range(0, bits, piece.bits)]
            found = [each._replace(provenance=start.provenance) for each, start in zip(found, starts, strict=True)]
        lanes += found
    return lanes, foreign


def lines_of(sources: Iterable[int]) -> int:
    """The union of several `lines`."""
    return reduce(or_, sources, 0)
