"""The globals that the claims range over, each as its type and value."""

from typing import Annotated, Any

from laneproof import U8, Bits, Lanes
from models.packing.layout import Array, Scalar, Struct, Type, Vector

Constant = tuple[Type, Any]
SubByte = Annotated[Lanes[U8], Bits(4, 2, 1)]


def vector_of(lanes: Lanes[Any]) -> Vector:
    return Vector(len(lanes), lanes.bits)


def lone(lanes: Lanes[Any]) -> Constant:
    return vector_of(lanes), lanes


def before_a_field(lanes: Lanes[Any], field: U8) -> Constant:
    return Struct((vector_of(lanes), Scalar(8))), [lanes, field]


def between_fields(lanes: Lanes[Any], first: U8, last: U8) -> Constant:
    """In an inner struct, which starts past byte 0."""
    inner, value = before_a_field(lanes, last)
    return Struct((Scalar(8), inner)), [first, value]


def two_in_an_array(lanes: Lanes[Any]) -> Constant:
    """The first half of the lanes, then the second."""
    half = len(lanes) // 2
    rows = [Lanes([lanes[start + index] for index in range(half)], bits=lanes.bits) for start in (0, half)]
    return Array(2, Vector(half, lanes.bits)), rows


def array_of_scalars(items: Lanes[Any]) -> Constant:
    return Array(len(items), Scalar(items.bits)), list(items)
