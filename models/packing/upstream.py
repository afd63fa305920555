"""NVPTX's printer of global initializers: LLVM 14 to 22, the revision reviewed in PR 183628, and LLVM 23.

The printer appends to a buffer that is as large as the whole global and starts out as zeros. Only an assertion guards
its end, so here `out` simply grows, and the claims ask whether it grew too far. The packing loop keeps upstream's names
and its 32-bit counters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from laneproof import POISON, U8, U32, UNDEF, Lanes, Undefined
from models.packing.layout import Array, Scalar, Struct, Type, Vector, alloc_size, members, offsets, store_size

Packer = Callable[[Lanes[Any], Lanes[U8]], None]


class FatalError(Exception):
    """The compiler stops, in a release build too."""


def whole_bytes(lanes: Lanes[Any], out: Lanes[U8]) -> None:
    NumElemsPerByte = U32(8 // lanes.bits)
    for ByteIdx in range(U32(len(lanes)) // NumElemsPerByte):
        out.append(merge(lanes, ByteIdx * NumElemsPerByte, (ByteIdx + 1) * NumElemsPerByte))


def whole_bytes_as_reviewed(lanes: Lanes[Any], out: Lanes[U8]) -> None:
    NumElemsPerByte = U32(8 // lanes.bits)
    for ByteIdx in range(U32(len(lanes)) // NumElemsPerByte):
        out.append(merge(lanes, ByteIdx, ByteIdx + NumElemsPerByte))


def tail_byte(lanes: Lanes[Any], out: Lanes[U8]) -> None:
    NumElems = U32(len(lanes))
    NumTailElems = NumElems % (8 // lanes.bits)
    if NumTailElems > 0:
        out.append(merge(lanes, NumElems - NumTailElems, NumElems))


def merge(lanes: Lanes[Any], start: U32 | int, end: U32) -> U8:
    """Lanes `start` to `end - 1`, filled up with zeros, as LLVM's constant folder casts them to one byte."""
    group = [lanes[start + slot] if slot < end - start else U8(0) for slot in range(8 // lanes.bits)]
    if all(lane is UNDEF for lane in group) or all(lane is POISON for lane in group):
        raise FatalError("Cannot lower vector global with unusual element type")
    group = [U8(0) if isinstance(lane, Undefined) else U8(lane) for lane in group]
    if all(lane == (1 << lanes.bits) - 1 for lane in group):
        return U8(255)  # all ones fold to all ones, even where the group is narrower than a byte
    byte = U8(0)
    for slot, lane in enumerate(group):
        byte |= lane << slot * lanes.bits
    return byte


@dataclass(frozen=True)
class Printer:
    name: str
    packs_with: Packer | None
    """The loop over a sub-byte vector's whole bytes. Before PR 183628 there was none."""
    pads_what_was_written: bool
    """PR 201246. Before it, an aggregate was taken to have filled its alloc size."""

    def emit(self, kind: Type, value: Any) -> Lanes[U8]:
        """Every byte that is written for a global. A blank one gets no initializer."""
        out = Lanes[U8]()
        if not is_blank(kind, value):
            self.contents(kind, value, out, store_size(kind))
        return out

    def contents(self, kind: Type, value: Any, out: Lanes[U8], buffer_size: int) -> None:
        if isinstance(kind, Scalar):
            for index in range(store_size(kind)):
                out.append(U8(value >> 8 * index))
        elif isinstance(kind, Vector):
            self.vector(value, out, buffer_size)
        else:
            starts = offsets(kind)
            for index, member in enumerate(members(kind)):
                slot = starts[index + 1] - starts[index] if isinstance(kind, Struct) else 0
                self.member(member, value[index], slot, out, buffer_size)

    def vector(self, lanes: Lanes[Any], out: Lanes[U8], buffer_size: int) -> None:
        if self.packs_with is None or buffer_size >= len(lanes):
            for lane in lanes:
                self.member(Scalar(lanes.bits), lane, 0, out, buffer_size)
        else:
            self.packs_with(lanes, out)
            tail_byte(lanes, out)

    def member(self, kind: Type, value: Any, slot: int, out: Lanes[U8], buffer_size: int) -> None:
        """One member and its padding. `slot` is the room that a struct gives it, and 0 elsewhere."""
        if is_blank(kind, value):
            _zeros(out, slot or alloc_size(kind))
            return
        start = len(out)
        self.contents(kind, value, out, buffer_size)
        if isinstance(kind, Scalar):
            _zeros(out, slot - store_size(kind))
        elif self.pads_what_was_written:
            _zeros(out, max(slot, alloc_size(kind)) - (len(out) - start))
        else:
            _zeros(out, slot - alloc_size(kind))


LLVM_22 = Printer("LLVM 14 to 22", None, pads_what_was_written=False)
REVIEWED = Printer("the reviewed revision", whole_bytes_as_reviewed, pads_what_was_written=False)
LLVM_23 = Printer("LLVM 23", whole_bytes, pads_what_was_written=True)


def printer_of(llvm: int) -> Printer:
    return LLVM_22 if llvm <= 22 else LLVM_23


def is_blank(kind: Type, value: Any) -> bool:
    """Whether LLVM holds this constant as one `zeroinitializer`, `undef` or `poison`."""
    return _is_all(kind, value, 0) or _is_all(kind, value, UNDEF) or _is_all(kind, value, POISON)


def _is_all(kind: Type, value: Any, filler: int | Undefined) -> bool:
    if isinstance(kind, Array | Struct):
        return all(_is_all(member, value[index], filler) for index, member in enumerate(members(kind)))
    return all(lane == filler for lane in value) if isinstance(kind, Vector) else bool(value == filler)


def _zeros(out: Lanes[U8], count: int) -> None:
    for _ in range(count):
        out.append(U8(0))
