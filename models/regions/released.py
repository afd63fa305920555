"""IGC's constant folder (ConstantFoldingGenX.cpp) as it is released, faults included.

Each function gives the folded constant, or None if it declines. A crash is a failed assertion.
"""

from laneproof import I32, U16, U32, UNDEF, Lanes, Undefined
from models.regions.constants import Bit, Lane, Mask, is_all_ones, is_splat, is_undefined, is_zero
from models.regions.shape import is_contiguous, normalise
from models.regions.spec import Region

SPLAT_BYTES = 64  # two general registers


def zero_extended(offset: int | Undefined, element_bytes: int) -> U32:
    return U32(0) if isinstance(offset, Undefined) else U32(U16(offset)) // element_bytes


def fold_read(source: Lanes[Lane], region: Region, scalar: bool) -> Lanes[Lane] | None:
    shape = normalise(region)
    if is_undefined(source):
        return Lanes[Lane].filled(shape.lanes, UNDEF)
    offset = region.offset
    assert not isinstance(offset, Undefined), "the folder crashes: it casts an undef offset to an integer"
    start = U32(0) if isinstance(offset, Lanes) else zero_extended(offset, region.element_bytes)
    if start >= len(source):
        return Lanes[Lane].filled(shape.lanes, UNDEF)
    values = Lanes[Lane]()
    if scalar:
        values.append(source[start])
        return values
    row_start, index, next_row = start, start, shape.width
    for lane in range(shape.lanes):
        if lane == next_row:
            next_row += shape.width
            row_start += shape.vstride
            index = row_start
        if isinstance(offset, Lanes):
            assert lane < len(offset), "the folder crashes: it reads past the end of the offset vector"
            index += zero_extended(offset[lane], region.element_bytes)
        values.append(source[index] if index < len(source) else UNDEF)
        index += shape.stride
    return values


def fold_write(old: Lanes[Lane], new: Lanes[Lane], region: Region, mask: Mask, scalar: bool) -> Lanes[Lane] | None:
    if isinstance(region.offset, (Lanes, Undefined)):
        return None
    shape = normalise(region)
    start = U32(I32(region.offset) // region.element_bytes)  # sign-extended, where a read zero-extends
    if is_undefined(old) and is_contiguous(shape) and start == 0 and is_all_ones(mask):
        if (scalar or is_splat(new)) and len(old) * region.element_bytes <= SPLAT_BYTES:
            return Lanes[Lane].filled(len(old), new[0])
        if not scalar and len(new) == len(old):
            return new
    if start >= len(old):
        return Lanes[Lane].filled(len(old), UNDEF)
    values = Lanes(old)
    if scalar:
        values[start] = new[0]
    elif not is_zero(mask):
        row_start, index, next_row = start, start, shape.width
        for lane in range(shape.lanes):
            if lane == next_row:
                next_row += shape.width
                row_start += shape.vstride
                index = row_start
            if index >= len(old):
                break
            if is_all_ones(mask) or (isinstance(mask, Lanes) and not is_zero(mask[lane])):
                values[index] = new[lane]
            index += shape.stride
    return values


def fold_all(bits: Lanes[Bit]) -> bool | None:
    return is_all_ones(bits)


def fold_any(bits: Lanes[Bit]) -> bool | None:
    return not is_zero(bits)
