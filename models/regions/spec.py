"""What `rdregion`, `wrregion`, `all` and `any` mean, in unbounded integers.

A region picks lanes out of a longer vector, row by row. A scalar counts as a vector of one lane.
"""

from typing import NamedTuple, TypeVar

from laneproof import Lanes, Undefined, assume, refines

T = TypeVar("T")


class Region(NamedTuple):
    lanes: int
    """The length of the result of a read, or of the new value of a write."""
    vstride: int
    width: int
    stride: int
    """Both strides are signed, and count elements."""
    offset: int | Lanes[int]
    """Signed, in bytes: of the first row, or of each row."""
    element_bytes: int


def element(region: Region, lane: int) -> int:
    """The index, in the long vector, of one lane of the region."""
    row, column = lane // region.width, lane % region.width
    if isinstance(region.offset, Lanes):
        return region.offset[row] // region.element_bytes + column * region.stride
    return region.offset // region.element_bytes + row * region.vstride + column * region.stride


def well_formed(region: Region) -> bool:
    """Whether the region has whole rows, and one offset in all or one for each row."""
    if region.element_bytes not in (1, 2, 4, 8) or region.lanes < 1 or region.width < 1:
        return False
    if isinstance(region.offset, Lanes):
        return len(region.offset) * region.width == region.lanes
    return region.lanes % region.width == 0


def aligned(region: Region) -> bool:
    """IR also allows an undef offset, which may be any."""

    def is_whole(offset: int | Undefined) -> bool:
        return not isinstance(offset, Undefined) and offset % region.element_bytes == 0

    return all(is_whole(one) for one in region.offset) if isinstance(region.offset, Lanes) else is_whole(region.offset)


def in_range(region: Region, length: int) -> bool:
    """One lane out of range makes the whole call undefined, even if that lane is masked off."""
    return all(0 <= element(region, lane) < length for lane in range(region.lanes))


def overlaps(region: Region) -> bool:
    """Whether two lanes share an element. That is meant for reads only: no order is specified for stores."""
    return any(
        element(region, lane) == element(region, earlier) for lane in range(region.lanes) for earlier in range(lane)
    )


def read_defined(region: Region, length: int) -> bool:
    """Whether reading this region from a vector of `length` lanes has a meaning."""
    return well_formed(region) and aligned(region) and in_range(region, length)


def write_defined(region: Region, length: int, mask: Lanes[bool]) -> bool:
    """Likewise for a write. A scalar mask stands for that bit in every lane."""
    fits = region.lanes <= length and len(mask) == region.lanes
    return fits and read_defined(region, length) and not overlaps(region)


def read(source: Lanes[T], region: Region) -> Lanes[T]:
    """An undefined call has no result: it is outside the domain of any claim that asks for one."""
    assume(read_defined(region, len(source)))
    return Lanes([source[element(region, lane)] for lane in range(region.lanes)])


def write(old: Lanes[T], new: Lanes[T], region: Region, mask: Lanes[bool]) -> Lanes[T]:
    assume(write_defined(region, len(old), mask))
    result = Lanes(old)
    for lane in range(region.lanes):
        if mask[lane]:
            result[element(region, lane)] = new[lane]
    return result


def all_of(bits: Lanes[bool]) -> bool:
    return all(bit for bit in bits)


def any_of(bits: Lanes[bool]) -> bool:
    return any(bit for bit in bits)


def choosing(bits: Lanes[bool | Undefined], choice: bool) -> Lanes[bool]:
    """The bits, with one value chosen for all that are undefined."""
    return Lanes([choice if isinstance(bit, Undefined) else bit for bit in bits])


def may_write(got: Lanes[T], old: Lanes[T], new: Lanes[T], region: Region, mask: Lanes[bool | Undefined]) -> bool:
    """Whether a write may give `got`. Each undefined mask bit may count as set or as clear."""
    fewest, most = write(old, new, region, choosing(mask, False)), write(old, new, region, choosing(mask, True))
    return len(got) == len(old) and all(
        refines(got[index], fewest[index]) or refines(got[index], most[index]) for index in range(len(old))
    )
