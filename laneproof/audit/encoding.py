"""Values as bytes, and back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from laneproof import terms as t
from laneproof.ir.lanes import Lane, pieces, regroup
from laneproof.ir.layout import DataLayout
from laneproof.ir.semantics import truth
from laneproof.ir.types import Type
from laneproof.terms import Term

NO_BITS, ALL_BITS = t.const(0, 8), t.const(255, 8)


class Byte(NamedTuple):
    value: Term
    poison: Term = NO_BITS
    """The bits that are poison or padding."""
    lines: int = 0
    """The PTX instructions that it came through, as a set of bits."""


def either(condition: Term, a: Byte, b: Byte) -> Byte:
    if condition.is_const:
        return a if condition.data else b
    return Byte(t.ite(condition, a.value, b.value), t.ite(condition, a.poison, b.poison), a.lines | b.lines)


def mask(condition: Term, width: int) -> Term:
    return t.ite(condition, t.const(-1, width), t.const(0, width))


def encode(
    lanes: Sequence[Lane], type_: Type, layout: DataLayout, padding: Callable[[int], Term] = lambda n: t.const(0, n)
) -> list[Byte]:
    """The bytes of a stored value. `padding` gives so many bits for where no lane is."""
    order = -1 if layout.big_endian else 1
    stored: list[Byte] = []
    taken = 0
    for piece in pieces(type_, layout):
        stored += [Byte(padding(8), ALL_BITS) for _ in range(piece.offset - len(stored))]
        own = lanes[taken : taken + piece.lanes][::order]
        taken += piece.lanes
        values, poison = [lane.value for lane in own], [mask(lane.poison, piece.bits) for lane in own]
        if spare := -piece.lanes * piece.bits % 8:
            values.append(padding(spare))
            poison.append(t.const(-1, spare))
        stored += list(map(Byte, regroup(values, 8), regroup(poison, 8)))[::order]
    return stored + [Byte(padding(8), ALL_BITS) for _ in range(layout.store_size(type_) - len(stored))]


def decode(stored: Sequence[Byte], type_: Type, layout: DataLayout) -> tuple[list[Lane], Term]:
    """The lanes, and whether a spare bit beside them is set, which no store of this type would have left so."""
    order = -1 if layout.big_endian else 1
    lanes: list[Lane] = []
    foreign = t.FALSE
    for piece in pieces(type_, layout):
        bits = piece.lanes * piece.bits
        own = stored[piece.offset : piece.offset + (bits + 7) // 8][::order]
        value = t.concat(*[byte.value for byte in reversed(own)])
        poison = t.concat(*[byte.poison for byte in reversed(own)])
        if spare := -bits % 8:
            foreign = t.or_(
                foreign, truth(t.bvand(t.extract(value, bits, spare), t.bvnot(t.extract(poison, bits, spare))))
            )
        lanes += [
            Lane(t.extract(value, low, piece.bits), truth(t.extract(poison, low, piece.bits)))
            for low in range(0, bits, piece.bits)
        ][::order]
    return lanes, foreign
