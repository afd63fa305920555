"""`vc::CMRegion` is right, for any number of lanes."""

from collections.abc import Callable

from laneproof import I32, U32, Lanes, assume, claim
from models.regions import spec
from models.regions.shape import Shape, as_written, is_contiguous, normalise
from models.regions.spec import Region


def index_in(shape: Shape, offset: int | Lanes[int], size: int, lane: int) -> U32:
    """The specification's index for a lane of a shape, as an `unsigned`."""
    region = Region(int(shape.lanes), int(I32(shape.vstride)), int(shape.width), int(I32(shape.stride)), offset, size)
    return U32(spec.element(region, lane))


def any_region(lanes: U32, vstride: I32, width: I32, stride: I32, offset: int | Lanes[int] = 0) -> Region:
    region = Region(int(lanes), int(vstride), int(width), int(stride), offset, element_bytes=4)
    assume(spec.well_formed(region))
    return region


def check_indices_kept(reshape: Callable[[Region], Shape], region: Region, lane: U32) -> None:
    assume(lane < region.lanes)
    shape = reshape(region)
    assert shape.lanes == region.lanes and shape.width > 0, "the shape is ill-formed"
    assert index_in(shape, 0, 1, int(lane)) == U32(spec.element(region, int(lane))), "a lane is moved"


@claim(name="normalising-keeps-each-index")
def normalising(lanes: U32, vstride: I32, width: I32, stride: I32, lane: U32) -> None:
    """With one offset, normalising a shape leaves each lane's index as it was, modulo 2^32."""
    check_indices_kept(normalise, any_region(lanes, vstride, width, stride), lane)


def join_rows_whatever_the_stride(region: Region) -> Shape:
    shape = as_written(region)
    return Shape(shape.lanes, U32(0), shape.lanes, shape.stride) if shape.vstride == shape.width else shape


@claim(name="twin-rows-joined-whatever-the-stride", expect="refuted")
def careless_joining(lanes: U32, vstride: I32, width: I32, stride: I32, lane: U32) -> None:
    """The same, if rows were joined when vstride is the width, not the width times the stride."""
    check_indices_kept(join_rows_whatever_the_stride, any_region(lanes, vstride, width, stride), lane)


def check_contiguity(test: Callable[[Shape], bool], region: Region, lane: U32) -> None:
    """If any lane is out of line, then so is the second lane or the first of the second row."""
    assume(lane < region.lanes)
    if test(normalise(region)):
        assert spec.element(region, int(lane)) == lane, "a region with a gap is called contiguous"
    else:
        suspects = (1, region.width)
        assert any(at < region.lanes and spec.element(region, at) != at for at in suspects), "contiguity is missed"


@claim(name="is-contiguous-is-exact")
def contiguity(lanes: U32, vstride: I32, width: I32, stride: I32, lane: U32) -> None:
    """`isContiguous` holds exactly when each lane i lies i elements after lane 0."""
    check_contiguity(is_contiguous, any_region(lanes, vstride, width, stride), lane)


@claim(name="twin-contiguous-by-stride-alone", expect="refuted")
def careless_contiguity(lanes: U32, vstride: I32, width: I32, stride: I32, lane: U32) -> None:
    """The same, for a test that overlooks the step from one row to the next."""
    check_contiguity(lambda shape: shape.stride == 1, any_region(lanes, vstride, width, stride), lane)
