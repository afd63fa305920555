"""The GenX intrinsics that `laneproof audit` understands, with the meaning that the specification gives them."""

from typing import Any

from laneproof import I16, I32, POISON, Lanes
from laneproof.extend import Intrinsic
from models.regions import spec

Operand = Lanes[Any]


def region_of(lanes: int, bits: int, vstride: Operand, width: Operand, stride: Operand, offset: Operand) -> spec.Region:
    assert all(lane is not POISON for lane in [vstride[0], width[0], stride[0], *offset]), "the region is poison"
    assert bits % 8 == 0, "the elements are not whole bytes"
    starts = Lanes([int(I16(start)) for start in offset])
    # A vector of one offset belongs to a region of one row, where it means what a scalar does.
    first = starts[0] if len(starts) == 1 else starts
    return spec.Region(lanes, int(I32(vstride[0])), int(I32(width[0])), int(I32(stride[0])), first, bits // 8)


def read_region(
    lanes: int,
    bits: int,
    source: Operand,
    vstride: Operand,
    width: Operand,
    stride: Operand,
    offset: Operand,
    parent: Operand,
) -> Operand:
    region = region_of(lanes, bits, vstride, width, stride, offset)
    assert spec.read_defined(region, len(source)), "the region is ill-formed, misaligned or out of range"
    return spec.read(source, region)


def write_region(
    lanes: int,
    bits: int,
    old: Operand,
    new: Operand,
    vstride: Operand,
    width: Operand,
    stride: Operand,
    offset: Operand,
    parent: Operand,
    mask: Operand,
) -> Operand:
    region = region_of(len(new), bits, vstride, width, stride, offset)
    assert all(bit is not POISON for bit in mask), "the mask is poison"
    enabled = Lanes([mask[0]] * len(new)) if len(mask) == 1 else mask
    assert spec.write_defined(region, lanes, enabled), "the region is ill-formed, misaligned, out of range or overlaps"
    return spec.write(old, new, region, enabled)


def all_of(lanes: int, bits: int, vector: Operand) -> Operand:
    return Lanes([POISON if any(bit is POISON for bit in vector) else spec.all_of(vector)])


def any_of(lanes: int, bits: int, vector: Operand) -> Operand:
    return Lanes([POISON if any(bit is POISON for bit in vector) else spec.any_of(vector)])


rdregioni = Intrinsic("llvm.genx.rdregioni", read_region)
rdregionf = Intrinsic("llvm.genx.rdregionf", read_region)
wrregioni = Intrinsic("llvm.genx.wrregioni", write_region)
wrregionf = Intrinsic("llvm.genx.wrregionf", write_region)
genx_all = Intrinsic("llvm.genx.all", all_of)
genx_any = Intrinsic("llvm.genx.any", any_of)
