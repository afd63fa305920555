"""The repaired read is right for any number of lanes. `probe` is any one of them.

The twins are bounded, since a short input is enough to refute them.
"""

from collections.abc import Callable

from laneproof import I16, I32, U32, Lanes, assume, bound, claim
from models.regions import repaired, spec
from models.regions.shape import normalise
from models.regions.spec import Region
from proofs.regions.calls import Folded, Vector, folded, short
from proofs.regions.invariants import probe_read, read_position
from proofs.regions.shapes import any_region

READ = (read_position, probe_read)


def check_any_read(fold: Callable[[Vector, Region], Folded], source: Vector, region: Region, probe: int) -> None:
    assume(spec.read_defined(region, len(source)) and 0 <= probe < region.lanes)
    got = folded(fold(source, region))
    assert len(got) == region.lanes, "the result has the wrong length"
    assert got[probe] == source[spec.element(region, probe)], "a lane is read from the wrong element"


@claim(name="repaired-read-with-one-offset", using=READ)
def read_loop(source: Vector, lanes: U32, vstride: I32, width: I32, stride: I32, offset: I16, probe: int) -> None:
    """Each lane of a defined read of i32 is the element that the specification names."""
    check_any_read(repaired.fold_read, source, any_region(lanes, vstride, width, stride, int(offset)), probe)


def read_counting_elements(source: Vector, region: Region) -> Folded:
    return repaired.gather(source, normalise(region), region.offset, 1)


@claim(name="twin-offset-counted-in-elements", expect="refuted")
def wrong_unit(source: Vector, lanes: U32, vstride: I32, width: I32, stride: I32, offset: I16, probe: int) -> None:
    """The same, if the offset were not divided by the size of an element."""
    bound(lanes <= 2)
    check_any_read(read_counting_elements, short(source), any_region(lanes, vstride, width, stride, int(offset)), probe)


def any_rows(lanes: U32, vstride: I32, width: I32, stride: I32, offsets: Lanes[int]) -> Region:
    assume(all(-(2**15) <= offset < 2**15 for offset in offsets))
    return any_region(lanes, vstride, width, stride, offsets)


@claim(name="repaired-read-with-row-offsets", using=READ)
def read_rows(
    source: Vector, lanes: U32, vstride: I32, width: I32, stride: I32, offsets: Lanes[int], probe: int
) -> None:
    """So it is with an offset for each row."""
    check_any_read(repaired.fold_read, source, any_rows(lanes, vstride, width, stride, offsets), probe)


def read_normalised_rows(source: Vector, region: Region) -> Folded:
    return repaired.gather(source, normalise(region), region.offset, region.element_bytes)


@claim(name="twin-rows-taken-from-normalised-shape", expect="refuted")
def lost_rows(
    source: Vector, lanes: U32, vstride: I32, width: I32, stride: I32, offsets: Lanes[int], probe: int
) -> None:
    """The same, for the obvious repair of D2, which takes the length of a row from `CMRegion`."""
    bound(lanes <= 2 and len(offsets) <= 2)
    check_any_read(read_normalised_rows, short(source), any_rows(lanes, vstride, width, stride, offsets), probe)
