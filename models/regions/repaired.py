"""The constant folder with its six defects repaired. It declines a call that leaves its vector."""

from laneproof import I32, POISON, U32, Lanes
from models.regions.constants import Bit, Lane, Mask, is_all_ones, is_resolved, is_splat, is_undefined, is_zero
from models.regions.released import SPLAT_BYTES
from models.regions.shape import Shape, as_written, is_contiguous, normalise
from models.regions.spec import Region


def fold_read(source: Lanes[Lane], region: Region) -> Lanes[Lane] | None:
    """A scalar result needs no path of its own (D3)."""
    # Normalising can reset the width to 1, which loses the rows that a vector of offsets refers to (D2).
    shape = as_written(region) if isinstance(region.offset, Lanes) else normalise(region)
    return gather(source, shape, region.offset, region.element_bytes)


def gather(source: Lanes[Lane], shape: Shape, offset: int | Lanes[int], element_bytes: int) -> Lanes[Lane] | None:
    values = Lanes[Lane]()
    row, next_row = 0, shape.width
    row_start = index = in_elements(offset[0] if isinstance(offset, Lanes) else offset, element_bytes)
    for lane in range(shape.lanes):
        if lane == next_row:
            row += 1
            next_row += shape.width
            if isinstance(offset, Lanes):
                row_start = in_elements(offset[row], element_bytes)  # by row (D2), and without vstride (D1)
            else:
                row_start += shape.vstride
            index = row_start
        if index >= len(source):
            return None
        values.append(source[index])
        index += shape.stride
    return values


def fold_write(old: Lanes[Lane], new: Lanes[Lane], region: Region, mask: Mask, scalar: bool) -> Lanes[Lane] | None:
    """A scalar goes through the same loop as a vector, and so meets the mask (D4)."""
    if isinstance(region.offset, Lanes) or not is_resolved(mask):  # D6
        return None
    shape = normalise(region)
    start = in_elements(region.offset, region.element_bytes)
    if is_undefined(old) and is_contiguous(shape) and start == 0 and is_all_ones(mask):
        splat = new[0] is not POISON if scalar else is_splat(new)  # D5
        if splat and len(old) * region.element_bytes <= SPLAT_BYTES:
            return Lanes[Lane].filled(len(old), new[0])
        if len(new) == len(old):
            return new
    return scatter(old, new, shape, start, mask)


def scatter(old: Lanes[Lane], new: Lanes[Lane], shape: Shape, start: U32, mask: Mask) -> Lanes[Lane] | None:
    values = Lanes(old)
    row_start, index, next_row = start, start, shape.width
    for lane in range(shape.lanes):
        if lane == next_row:
            next_row += shape.width
            row_start += shape.vstride
            index = row_start
        if index >= len(old):
            return None
        if is_all_ones(mask[lane] if isinstance(mask, Lanes) else mask):
            values[index] = new[lane]
        index += shape.stride
    return values


def in_elements(offset: int, element_bytes: int) -> U32:
    return U32(I32(offset) // element_bytes)


def fold_all(bits: Lanes[Bit]) -> bool | None:
    return is_all_ones(bits) if is_resolved(bits) else None  # D6


def fold_any(bits: Lanes[Bit]) -> bool | None:
    return not is_zero(bits) if is_resolved(bits) else None  # D6
