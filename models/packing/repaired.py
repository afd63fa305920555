"""A printer with none of the defects: it never consults the size of the buffer, and pads from what it has written."""

from typing import Any

from laneproof import U8, Lanes, Undefined
from models.packing.layout import Scalar, Type, Vector, members, offsets


def emit(kind: Type, value: Any) -> Lanes[U8]:
    """Every byte that is written for a global."""
    out = Lanes[U8]()
    put(kind, value, out)
    return out


def put(kind: Type, value: Any, out: Lanes[U8]) -> None:
    """Scalars, vectors, and the members of arrays and structs."""
    if isinstance(kind, Scalar):
        stream(Lanes([value], bits=kind.bits), out)
    elif isinstance(kind, Vector):
        packer = group if 8 % kind.bits == 0 else stream
        packer(value, out)
    else:
        start = len(out)
        for member, item, end in zip(members(kind), value, offsets(kind)[1:], strict=True):
            put(member, item, out)
            add_padding(out, start + end)


def add_padding(out: Lanes[U8], end: int) -> None:
    """The padding after a member."""
    for _ in range(end - len(out)):
        out.append(U8(0))


def group(lanes: Lanes[Any], out: Lanes[U8]) -> None:
    """Lanes that share a byte evenly."""
    whole_bytes(lanes, out)
    tail_byte(lanes, out)


def whole_bytes(lanes: Lanes[Any], out: Lanes[U8]) -> None:
    """The bytes that sub-byte lanes fill."""
    per_byte = 8 // lanes.bits
    for byte_index in range(len(lanes) // per_byte):
        out.append(merge(lanes, byte_index * per_byte, per_byte))


def tail_byte(lanes: Lanes[Any], out: Lanes[U8]) -> None:
    """The last byte, if the lanes fill only a part of it."""
    tail = len(lanes) % (8 // lanes.bits)
    if tail != 0:
        out.append(merge(lanes, len(lanes) - tail, tail))


def merge(lanes: Lanes[Any], first: int, count: int) -> U8:
    """One byte from its lanes."""
    byte = U8(0)
    for slot in range(count):
        lane = lanes[first + slot]
        if not isinstance(lane, Undefined):
            byte |= U8(lane) << slot * lanes.bits
    return byte


def stream(lanes: Lanes[Any], out: Lanes[U8]) -> None:
    """Lanes of any width, which may straddle bytes."""
    byte, filled = U8(0), 0
    for lane in lanes:
        left = lanes.bits
        while left != 0:
            if not isinstance(lane, Undefined):
                byte |= U8(lane >> lanes.bits - left) << filled
            taken = min(left, 8 - filled)
            left -= taken
            filled += taken
            if filled == 8:
                out.append(byte)
                byte, filled = U8(0), 0
    if filled != 0:
        out.append(byte)
