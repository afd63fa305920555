"""The repaired folder is right for any number of lanes. `probe` is any one lane, or any one element."""

from collections.abc import Callable
from typing import TypeAlias

from laneproof import I16, I32, U8, U32, Lanes, assume, claim, refines
from models.regions import repaired, spec
from models.regions.constants import Lane, Mask
from models.regions.shape import normalise
from models.regions.spec import Region
from proofs.regions.calls import Folded, MaskBits, Writer
from proofs.regions.invariants import probe_read, probe_stored, probe_untouched, read_position, write_position
from proofs.regions.shapes import any_region

Vector: TypeAlias = Lanes[Lane]
READ = (read_position, probe_read)
READ_BACK = (write_position, probe_stored, *READ)
UNTOUCHED = (write_position, probe_untouched)


def folded(result: Folded) -> Vector:
    if result is None:
        raise AssertionError("the call is not folded")
    return result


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


@claim(name="twin-offset-counted-in-elements", using=READ, expect="refuted")
def wrong_unit(source: Vector, lanes: U32, vstride: I32, width: I32, stride: I32, offset: I16, probe: int) -> None:
    """The same, if the offset were not divided by the size of an element."""
    check_any_read(read_counting_elements, source, any_region(lanes, vstride, width, stride, int(offset)), probe)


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


@claim(name="twin-rows-taken-from-normalised-shape", using=READ, expect="refuted")
def lost_rows(
    source: Vector, lanes: U32, vstride: I32, width: I32, stride: I32, offsets: Lanes[int], probe: int
) -> None:
    """The same, for the obvious repair of D2, which takes the length of a row from `CMRegion`."""
    check_any_read(read_normalised_rows, source, any_rows(lanes, vstride, width, stride, offsets), probe)


def any_write(old: Vector, new: Vector, vstride: I32, width: I32, stride: I32, offset: I16, mask: MaskBits) -> Region:
    """Every defined write of a vector, and those whose lanes overlap."""
    region = any_region(U32(len(new)), vstride, width, stride, int(offset))
    assume(len(mask) == len(new) <= len(old) and spec.read_defined(region, len(old)))
    return region


def check_read_back(fold: Writer, old: Vector, new: Vector, region: Region, mask: MaskBits, probe: int) -> None:
    assume(0 <= probe < len(new) and mask[probe] == 1)
    element = spec.element(region, probe)
    assume(all(spec.element(region, later) != element for later in range(probe + 1, len(new))))
    got = folded(fold(old, new, region, mask, False))
    assert got[element] == new[probe], "a lane is not stored in its element"
    assert folded(repaired.fold_read(got, region))[probe] == new[probe], "a lane is not read back"


@claim(name="repaired-write-is-read-back", using=READ_BACK)
def write_loop(
    old: Vector, new: Vector, vstride: I32, width: I32, stride: I32, offset: I16, mask: MaskBits, probe: int
) -> None:
    """Each enabled lane of a write is stored in its element, and reading the same region gives it back."""
    region = any_write(old, new, vstride, width, stride, offset, mask)
    check_read_back(repaired.fold_write, old, new, region, mask, probe)


def write_from_the_start(old: Vector, new: Vector, region: Region, mask: Mask, scalar: bool) -> Folded:
    return repaired.scatter(old, new, normalise(region), U32(0), mask)


@claim(name="twin-write-ignores-offset", using=READ_BACK, expect="refuted")
def lost_offset(
    old: Vector, new: Vector, vstride: I32, width: I32, stride: I32, offset: I16, mask: MaskBits, probe: int
) -> None:
    """The same, if every write started at element 0."""
    region = any_write(old, new, vstride, width, stride, offset, mask)
    check_read_back(write_from_the_start, old, new, region, mask, probe)


def check_untouched(fold: Writer, old: Vector, new: Vector, region: Region, mask: MaskBits, probe: int) -> None:
    assume(0 <= probe < len(old))
    assume(all(spec.element(region, lane) != probe or mask[lane] == 0 for lane in range(len(new))))
    got = folded(fold(old, new, region, mask, False))
    assert len(got) == len(old), "the result has the wrong length"
    assert refines(got[probe], old[probe]), "an element outside the region, or masked off, is changed"


@claim(name="repaired-write-leaves-the-rest", using=UNTOUCHED)
def write_rest(
    old: Vector, new: Vector, vstride: I32, width: I32, stride: I32, offset: I16, mask: MaskBits, probe: int
) -> None:
    """An element outside the region, or masked off, is untouched. Only an undefined one may be given a value."""
    region = any_write(old, new, vstride, width, stride, offset, mask)
    check_untouched(repaired.fold_write, old, new, region, mask, probe)


def write_unmasked(old: Vector, new: Vector, region: Region, mask: Mask, scalar: bool) -> Folded:
    return repaired.fold_write(old, new, region, U8(1), scalar)


@claim(name="twin-write-ignores-mask", using=UNTOUCHED, expect="refuted")
def lost_mask(
    old: Vector, new: Vector, vstride: I32, width: I32, stride: I32, offset: I16, mask: MaskBits, probe: int
) -> None:
    """The same, if every lane were written."""
    region = any_write(old, new, vstride, width, stride, offset, mask)
    check_untouched(write_unmasked, old, new, region, mask, probe)
