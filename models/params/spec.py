"""What a parameter's pieces must satisfy (S1 to S5), given where LLVM's data layout puts each lane.

S6 (caller and callee agree) and S7 (accesses are aligned) concern the code that uses the pieces, and are not here.
"""

from typing import NamedTuple

from models.params.types import POWERS_OF_TWO, Array, Piece, Run, Struct, Type, Vector


class Field(NamedTuple):
    vector: Vector
    offset: int


def allocation(type_: Type) -> int:
    """The bytes that a value takes, padding included. This, not the store size, is the size of the array."""
    if isinstance(type_, Vector):
        return next(size for size in POWERS_OF_TWO if 8 * size >= type_.lanes * type_.element.bits)
    if isinstance(type_, Array):
        return type_.length * allocation(type_.item)
    return rounded_up(field_offsets(type_)[-1] + allocation(type_.fields[-1]), alignment(type_))


def alignment(type_: Type) -> int:
    if isinstance(type_, Vector):
        return allocation(type_)
    if isinstance(type_, Array):
        return alignment(type_.item)
    return 1 if type_.packed else max(alignment(field) for field in type_.fields)


def rounded_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def field_offsets(struct: Struct) -> list[int]:
    offsets, end = [], 0
    for field in struct.fields:
        offset = end if struct.packed else rounded_up(end, alignment(field))
        offsets.append(offset)
        end = offset + allocation(field)
    return offsets


def flatten(type_: Type, offset: int = 0) -> list[Field]:
    """The vectors and scalars of a type, in order, each at its byte offset."""
    if isinstance(type_, Vector):
        return [Field(type_, offset)]
    if isinstance(type_, Array):
        parts = [(type_.item, index * allocation(type_.item)) for index in range(type_.length)]
    else:
        parts = list(zip(type_.fields, field_offsets(type_), strict=True))
    return [field for part, start in parts for field in flatten(part, offset + start)]


def same_count(pieces: Run, registers: Run) -> bool:
    """S1. Piece j is paired with register j."""
    return pieces.number == registers.number


def same_shape(pieces: Run, registers: Run) -> bool:
    """S2. A piece has its register's lanes, and none wider."""
    same_last = pieces.lanes - pieces.missing == registers.lanes - registers.missing
    return same_last and (pieces.number == 1 or pieces.lanes == registers.lanes) and pieces.bits <= registers.bits


def covers(pieces: Run, vector: Vector) -> bool:
    """S3, first half. Each lane, and all of it, is in a piece."""
    return pieces.number * pieces.lanes - pieces.missing >= vector.lanes and pieces.bits >= vector.element.bits


def in_place(piece: Piece, field: Field) -> bool:
    """S3, second half. Each lane is where memory has it, which leaves only padding for a piece's spare lanes."""
    return all(
        8 * piece.offset + position * piece.bits
        == 8 * field.offset + (piece.first_lane + position) * field.vector.element.bits
        for position in range(piece.lanes)
        if piece.first_lane + position < field.vector.lanes
    )


def in_bounds(piece: Piece, field: Field) -> bool:
    """S4. A piece lies within its vector's allocation."""
    return field.offset <= piece.offset and piece.end <= field.offset + allocation(field.vector)


def ends_before(one: Piece, following: Piece) -> bool:
    """S5. If each piece ends before the next starts, no two share a byte."""
    return one.end <= following.offset
