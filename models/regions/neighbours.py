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


def make_direct(region: Region) -> Region | None:
    """`simplifyConstIndirectRegion`: finds strides in a vector of offsets. None leaves the call as it is."""
    offsets, size = region.offset, region.element_bytes
    if not isinstance(offsets, Lanes) or all(offset == 0 for offset in offsets):  # not a ConstantDataVector
        return None
    if len(offsets) == 1:
        return Region(region.lanes, 0, 1, 0, offsets[0], size)
    step = offsets[1] - offsets[0]
    if step < 0:
        return None
    width, row_step, row = 1, 0, 0  # `row` is where the present row begins
    for entry in range(2, len(offsets)):
        if offsets[entry] != offsets[entry - 1] + step:
            if width == 1:
                width, row_step = entry, offsets[entry] - offsets[0]
            if row_step < 0 or entry != row + width or offsets[entry] != offsets[row] + row_step:
                return None
            row = entry
    return Region(region.lanes, row_step // size, region.lanes if width == 1 else width, step // size, offsets[0], size)


def make_direct_repaired(region: Region) -> Region | None:
    """Rewrites only a region with one offset to a lane (S2), and only if the strides give back every offset (S3)."""
    direct = make_direct(region)
    if direct is None or not isinstance(region.offset, Lanes) or region.width != 1 or direct.lanes % direct.width != 0:
        return None
    for lane in range(direct.width, region.lanes):
        if region.offset[lane] != region.offset[lane - direct.width] + direct.vstride * region.element_bytes:
            return None
    return direct
