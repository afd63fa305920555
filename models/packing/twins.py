"""A packer that is wrong on purpose. A claim that could not refute it would say little about the right ones."""

from typing import Any

from laneproof import U8, U32, Lanes
from models.packing.upstream import merge, whole_bytes


def tail_always_written(lanes: Lanes[Any], out: Lanes[U8]) -> None:
    whole_bytes(lanes, out)
    NumElems = U32(len(lanes))
    first = NumElems - NumElems % (8 // lanes.bits)
    out.append(merge(lanes, first, NumElems))
