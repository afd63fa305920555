"""Tells which known defect, if any, a release of LLVM shows on a constant."""

from collections.abc import Iterator
from typing import Any

from laneproof import U8, Lanes
from models.packing.layout import Array, Scalar, Type, Vector, alloc_size, members, store_size
from models.packing.spec import allows, wanted_bytes
from models.packing.upstream import LLVM_22, LLVM_23, FatalError, Printer, is_blank, printer_of

P1 = "P1-nested-vector-not-packed"
P2 = "P2-short-vector-takes-the-shortcut"
P3 = "P3-lanes-do-not-straddle-bytes"
P4 = "P4-wide-lanes-rounded-to-bytes"
P5 = "P5-zero-lane-written-too-wide"
P6 = "P6-array-element-not-padded"
P7 = "P7-undef-byte-is-fatal"
NOT_PACKED = "llvm22-lone-vector-not-packed"
NOT_PADDED = "llvm22-nested-vector-not-padded"


def printed(out: Lanes[U8], address: int) -> U8:
    """The buffer starts out as zeros."""
    return out[address] if address < len(out) else U8(0)


def prints_rightly(out: Lanes[U8], kind: Type, value: Any) -> bool:
    """As a release build shows it, which never prints what was written past the buffer's end."""
    wanted = wanted_bytes(kind, value)
    return all(allows(wanted[address], printed(out, address)) for address in range(store_size(kind)))


def known_defect(kind: Type, value: Any, llvm: int = 23) -> str | None:
    """The defect by which the model of that release gets wrong bytes, overruns its buffer or stops."""
    printer = printer_of(llvm)
    value = with_lanes(kind, value)
    try:
        out = printer.emit(kind, value)
    except FatalError:
        return P7
    if len(out) <= store_size(kind) and prints_rightly(out, kind, value):
        return None
    return next(_causes(printer, kind, value, kind), None)


def may_crash(kind: Type, value: Any) -> bool:
    """Whether LLVM 23 stops or overruns its buffer on a constant, and so spoils the rest of the file too."""
    try:
        return len(LLVM_23.emit(kind, value)) > store_size(kind)
    except FatalError:
        return True


def with_lanes(kind: Type, value: Any) -> Any:
    """The value with `Lanes` for each of its vectors, as the printers take it."""
    if isinstance(kind, Scalar):
        return value
    if isinstance(kind, Vector):
        return Lanes(value, bits=kind.bits)
    return list(map(with_lanes, members(kind), value))


def _causes(printer: Printer, kind: Type, value: Any, whole: Type) -> Iterator[str]:
    if isinstance(kind, Scalar) or is_blank(kind, value):
        return
    if isinstance(kind, Vector):
        yield from _vector_causes(printer, kind, value, whole)
        return
    if isinstance(kind, Array) and isinstance(kind.element, Scalar) and _has_padding(kind.element):
        yield P6
    for member, item in zip(members(kind), value, strict=True):
        yield from _causes(printer, member, item, whole)


def _vector_causes(printer: Printer, kind: Vector, lanes: Any, whole: Type) -> Iterator[str]:
    lane = Scalar(kind.bits)
    if kind.length > 1 and kind.bits < 8:
        if kind.bits in (1, 2, 4) and kind is whole:
            yield NOT_PACKED
        elif store_size(kind) >= kind.length:
            yield P2
        elif kind.bits in (1, 2, 4) or store_size(whole) >= kind.length:
            yield P1
        else:
            yield P3
    elif kind.length > 1 and kind.bits % 8:
        yield P4
    elif _has_padding(lane) and any(is_blank(lane, value) for value in lanes):
        yield P5
    elif printer is LLVM_22 and kind is not whole and _has_padding(kind):
        yield NOT_PADDED


def _has_padding(kind: Type) -> bool:
    return store_size(kind) < alloc_size(kind)
