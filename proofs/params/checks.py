"""S1 to S5 as assertions about arbitrary pieces, so that no claim has to walk a list of them."""

from collections.abc import Callable
from typing import Literal, TypeAlias

from laneproof import assume
from models.params import spec
from models.params.pieces import piece_at, pieces
from models.params.registers import Target, registers
from models.params.spec import Field
from models.params.types import Element, Piece, Run, Type, Vector

ByteSized: TypeAlias = Literal[
    Element.half, Element.bfloat, Element.float, Element.double, Element.i8, Element.i16, Element.i32, Element.i64
]


def vector_of(count: int, element: Element) -> Vector:
    assume(0 < count < 2**32)
    return Vector(count, element)


def check_count(vector: Vector, split: Run, held: Run) -> None:
    assert spec.same_count(split, held), "S1: the pieces and the registers differ in number"


def check_bounds(field: Field, split: Run, index: int) -> Piece:
    assume(0 <= index < split.number)
    piece = piece_at(split, index, field.offset)
    assert spec.in_bounds(piece, field), "S4: a piece reaches outside its vector"
    return piece


def check_split(field: Field, split: Run, held: Run, index: int) -> None:
    """S1 to S5, within one vector. Pieces ascend, so it is enough that each ends before the next."""
    check_count(field.vector, split, held)
    assert spec.same_shape(split, held), "S2: a piece does not fit its register lane for lane"
    assert spec.covers(split, field.vector), "S3: a lane is in no piece"
    assume(0 <= index < split.number)
    piece = piece_at(split, index, field.offset)
    assert spec.in_place(piece, field), "S3: a lane is not where memory has it"
    check_bounds(field, split, index)
    if index + 1 < split.number:
        following = piece_at(split, index + 1, field.offset)
        assert spec.ends_before(piece, following), "S5: two pieces share a byte"


def check_release(field: Field, target: Target, index: int) -> None:
    check_split(field, pieces(field.vector, target), registers(field.vector, target), index)


def check_fields(aggregate: Type, rule: Callable[[Vector, Target], Run], target: Target) -> None:
    """S4 and S5, across the vectors of a struct or an array."""
    end = 0
    for field in spec.flatten(aggregate):
        split = rule(field.vector, target)
        assert end <= piece_at(split, 0, field.offset).offset, "S5: two fields share a byte"
        end = piece_at(split, split.number - 1, field.offset).end
    assert end <= spec.allocation(aggregate), "S4: a piece reaches outside the array"
