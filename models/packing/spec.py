"""The specification: the bytes that a constant must have in memory.

LangRef stores a vector as one integer, made by joining its lanes with no gaps. Where that leaves spare bits, LangRef
lets the target choose; here the integer is zero-extended, as NVPTX's own loads and stores have it. Spare bits,
padding, and the bits of undef and poison lanes constrain nothing.
"""

from math import gcd
from typing import Any, NamedTuple

from laneproof import U8, Undefined
from models.packing.layout import Scalar, Type, Vector, members, offsets, store_size


class Byte(NamedTuple):
    value: U8
    care: U8
    """The bits that are specified. `value` is zero in the others."""


PADDING = Byte(U8(0), U8(0))


def allows(wanted: Byte, got: U8) -> bool:
    return got & wanted.care == wanted.value


def wanted_bytes(kind: Type, value: Any, big_endian: bool = False) -> list[Byte]:
    """All `store_size(kind)` bytes of a constant, lowest address first."""
    if isinstance(kind, Scalar):
        return wanted_bytes(Vector(1, kind.bits), [value], big_endian)
    if isinstance(kind, Vector):
        return [vector_byte(kind, value, address, big_endian) for address in range(store_size(kind))]
    image: list[Byte] = []
    for member, item, end in zip(members(kind), value, offsets(kind)[1:], strict=True):
        image += wanted_bytes(member, item, big_endian)
        image += [PADDING] * (end - len(image))
    return image


def vector_byte(kind: Vector, lanes: Any, address: int, big_endian: bool = False) -> Byte:
    """One byte of a vector. The length and the address may be symbolic."""
    significance = store_size(kind) - 1 - address if big_endian else address
    step = gcd(8, kind.bits)  # so many bits in a row always lie in one byte and one lane
    value = care = U8(0)
    for bit in range(0, 8, step):
        rank, place = divmod(8 * significance + bit, kind.bits)  # in the joined integer, from its low end
        if rank < kind.length:
            lane = lanes[kind.length - 1 - rank if big_endian else rank]
            if not isinstance(lane, Undefined):
                mask = (1 << step) - 1 << bit
                value |= U8(lane >> place) << bit & mask
                care |= mask
    return Byte(value, care)
