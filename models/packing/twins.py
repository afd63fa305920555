"""Packers that are wrong on purpose. A claim that could not refute them would say little about the right ones."""

from typing import Any

from laneproof import U8, U32, Lanes
from models.packing.upstream import merge, tail_byte, whole_bytes


def tail_always_written(lanes: Lanes[Any], out: Lanes[U8]) -> None:
    whole_bytes(lanes, out)
    NumElems = U32(len(lanes))
    first = NumElems - NumElems % (8 // lanes.bits)
    out.append(merge(lanes, first, NumElems))


def counter_of_four_bits(lanes: Lanes[Any], out: Lanes[U8]) -> None:
    NumElemsPerByte = U32(8 // lanes.bits)
    for ByteIdx in range(U32(len(lanes)) // NumElemsPerByte):
        start = ByteIdx % 16 * NumElemsPerByte
        out.append(merge(lanes, start, start + NumElemsPerByte))
    tail_byte(lanes, out)
