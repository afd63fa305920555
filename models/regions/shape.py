"""`vc::CMRegion`: the shape that IGC makes of a call's operands."""

from typing import NamedTuple

from laneproof import U32, Lanes
from models.regions.spec import Region


class Shape(NamedTuple):
    """The strides are `int` in IGC, but every use converts them to `unsigned`."""

    lanes: U32
    vstride: U32
    width: U32
    stride: U32


def as_written(region: Region) -> Shape:
    return Shape(U32(region.lanes), U32(region.vstride), U32(region.width), U32(region.stride))


def normalise(region: Region) -> Shape:
    """Makes one row of the region where it can."""
    lanes, vstride, width, stride = as_written(region)
    if lanes == 1:
        return Shape(lanes, U32(0), U32(1), U32(1))
    if lanes <= width:
        vstride, width = U32(0), lanes
    elif not isinstance(region.offset, Lanes):
        if vstride == width * stride:
            vstride, width = U32(0), lanes
        elif width == 1:
            vstride, width, stride = U32(0), lanes, vstride
    if stride == 0 and width == lanes:
        vstride, width = U32(0), U32(1)
    return Shape(lanes, vstride, width, stride)


def is_contiguous(shape: Shape) -> bool:
    return (shape.width == 1 or shape.stride == 1) and (shape.width == shape.lanes or shape.vstride == shape.width)
