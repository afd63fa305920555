"""`getVectorTypeBreakdown`: the registers that generic code splits a vector into, whatever the pieces are."""

from enum import Enum
from typing import NamedTuple

from models.params.types import POWERS_OF_TWO, Element, Run, Vector


class Revision(Enum):
    llvm19 = 19
    llvm20 = 20
    review = 20.5
    """PR 126337, which added packed f32, while it was being reviewed."""
    llvm21 = 21
    llvm22 = 22
    llvm23 = 23


class Target(NamedTuple):
    revision: Revision
    packed_f32: bool
    """sm_100 or later, PTX 8.6 or later, and no `-nvptx-no-f32x2`."""


def legal_vectors(target: Target) -> list[Vector]:
    """Narrowest integers first."""
    legal = [Vector(4, Element.i8), Vector(2, Element.i16), Vector(2, Element.half), Vector(2, Element.bfloat)]
    if target.revision in (Revision.review, Revision.llvm21):
        legal.append(Vector(2, Element.float))  # on every sm
    elif target.revision in (Revision.llvm22, Revision.llvm23) and target.packed_f32:
        legal += [Vector(2, Element.float), Vector(2, Element.i32)]
    return legal


def is_power_of_two(count: int) -> bool:
    return count in POWERS_OF_TWO


def registers(vector: Vector, target: Target) -> Run:
    count, element = vector
    kind, bits = element.kind, element.bits
    if element is Element.i1:
        return Run(count, 1, kind, 1)
    for legal in legal_vectors(target):
        if legal.element == element:
            if legal.lanes // 2 < count <= legal.lanes:  # the type itself, or widened to it
                return Run(1, legal.lanes, kind, bits)
            if count > legal.lanes and is_power_of_two(count):  # halved until it is legal
                return Run(count // legal.lanes, legal.lanes, kind, bits)
        elif legal.element.kind == kind == "i" and legal.element.bits > bits and legal.lanes == count:
            return Run(1, legal.lanes, kind, legal.element.bits)  # its lanes are promoted
    return Run(count, 1, kind, min(width for width in (16, 32, 64) if width >= bits))
