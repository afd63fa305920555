"""Two more places where IGC works out a region's lanes, each as released and as repaired."""

from laneproof import I32, U32, UNDEF, Lanes
from models.regions.constants import Lane, is_splat, is_undefined
from models.regions.shape import normalise
from models.regions.spec import Region


def evaluate_read(source: Lanes[Lane], region: Region, *, repaired: bool = False) -> Lanes[Lane]:
    """`CMRegion::evaluateConstantRdRegion`, which takes a scalar offset only."""
    assert not isinstance(region.offset, Lanes), "the region is indirect"
    shape = normalise(region)
    if is_splat(source):
        return Lanes[Lane].filled(shape.lanes, source[0])
    if is_undefined(source):
        return Lanes[Lane].filled(shape.lanes, UNDEF)
    values = Lanes[Lane]()
    row_start = index = U32(I32(region.offset) // region.element_bytes)
    next_row = shape.width
    for lane in range(shape.lanes):
        if lane == next_row:
            if repaired:
                next_row += shape.width  # S1
            row_start += shape.vstride
            index = row_start
        if index >= len(source):
            return Lanes[Lane].filled(shape.lanes, UNDEF)
        values.append(source[index])
        index += shape.stride
    return values


def make_direct(region: Region, *, before_2023: bool = False) -> Region | None:
    """`simplifyConstIndirectRegion`: finds strides in a vector of offsets. None leaves the call as it is.

    Until commit b87e7bb59 of August 2023, it looked at the end of a row only if the offsets jumped there.
    """
    offsets, size = region.offset, region.element_bytes
    if not isinstance(offsets, Lanes) or all(offset == 0 for offset in offsets):  # not a ConstantDataVector
        return None
    if len(offsets) == 1:
        return Region(region.lanes, 0, 1, 0, offsets[0], size)
    step = offsets[1] - offsets[0]
    if step < 0:
        return None
    width, row_step, row = 1, 0, 0  # `row` is the entry at which the present row begins
    for entry in range(2, len(offsets)):
        starts_row = entry == row + width and offsets[entry] == offsets[row] + row_step
        if not before_2023 and width != 1 and entry == row + width:
            if not starts_row:
                return None
            row, starts_row = entry, False
        if offsets[entry] != offsets[entry - 1] + step:
            if width == 1:
                width, row_step = entry, offsets[entry] - offsets[0]
                starts_row = before_2023 or entry == len(offsets) // 2
            if not starts_row or row_step < 0:
                return None
            row = entry
    return Region(region.lanes, row_step // size, region.lanes if width == 1 else width, step // size, offsets[0], size)


def make_direct_repaired(region: Region) -> Region | None:
    """The offsets are those of lanes only if each row has one lane (S2)."""
    return make_direct(region) if region.width == 1 else None
