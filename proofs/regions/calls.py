"""The calls that claims range over, and what it is for a folder to get one right."""

from collections.abc import Callable
from typing import Annotated, TypeAlias

from laneproof import I16, I32, Bits, Lanes, OneOf, Undefined, assume, bound, refines
from models.regions import spec
from models.regions.constants import UNRESOLVED, Bit, Lane, Mask
from models.regions.spec import Region

Size: TypeAlias = Annotated[int, OneOf(4, 1, 2, 8)]
"""The bytes of an element."""
Two: TypeAlias = Annotated[int, OneOf(1, 2)]
Six: TypeAlias = Annotated[int, OneOf(1, 2, 3, 4, 5, 6)]
Few: TypeAlias = Annotated[int, OneOf(1, 2, 3)]
MaskBits: TypeAlias = Annotated[Lanes[Bit], Bits(1)]
AnyBits: TypeAlias = Annotated[Lanes[Bit], Bits(2)]
"""Constant expressions as well as 0, 1, undef and poison."""

Vector: TypeAlias = Lanes[Lane]
Folded: TypeAlias = Vector | None
Reader: TypeAlias = Callable[[Lanes[Lane], Region, bool], Folded]
Writer: TypeAlias = Callable[[Lanes[Lane], Lanes[Lane], Region, Mask, bool], Folded]


def short(vector: Lanes[Lane]) -> Lanes[Lane]:
    bound(len(vector) <= 4)
    return vector


def direct(rows: int, width: int, vstride: I32, stride: I32, offset: I16, size: int = 4) -> Region:
    return Region(rows * width, int(vstride), width, int(stride), int(offset), size)


def indirect(rows: int, width: int, vstride: I32, stride: I32, offsets: Lanes[I16], size: int = 4) -> Region:
    assume(len(offsets) == rows)
    starts = Lanes([int(offsets[row]) for row in range(rows)])
    return Region(rows * width, int(vstride), width, int(stride), starts, size)


def folded(result: Folded) -> Vector:
    if result is None:
        raise AssertionError("the call is not folded")
    return result


def at_run_time(bit: Bit) -> bool | Undefined:
    return bit if isinstance(bit, Undefined) else bit % UNRESOLVED == 1


def check_read(fold: Reader, source: Lanes[Lane], region: Region, *, scalar: bool = False) -> None:
    wanted = spec.read(source, region)
    got = folded(fold(source, region, scalar))
    assert refines(got, wanted), "a lane is read from the wrong element"


def check_write(
    fold: Writer, old: Lanes[Lane], new: Lanes[Lane], region: Region, mask: Mask, *, scalar: bool = False
) -> Folded:
    """Gives what the call was folded to. Declining is never wrong."""
    assume(len(new) == region.lanes)
    assume(not isinstance(mask, Lanes) or len(mask) == region.lanes)
    enabled = Lanes([at_run_time(mask[lane] if isinstance(mask, Lanes) else mask) for lane in range(region.lanes)])
    assume(spec.write_defined(region, len(old), spec.choosing(enabled, True)))
    got = fold(old, new, region, mask, scalar)
    assert got is None or spec.may_write(got, old, new, region, enabled), "an element has the wrong value"
    return got


def check_reduction(
    fold: Callable[[Lanes[Bit]], bool | None], meaning: Callable[[Lanes[bool]], bool], bits: Lanes[Bit]
) -> bool | None:
    assume(len(bits) > 0)
    values = Lanes([at_run_time(bit) for bit in bits])
    permitted = meaning(spec.choosing(values, False)), meaning(spec.choosing(values, True))
    got = fold(bits)
    assert got is None or got in permitted, "the bits are reduced to the wrong value"
    return got


def check_rewrite(rewrite: Callable[[Region], Region | None], region: Region) -> Region | None:
    assume(spec.read_defined(region, 2**32 - 1))
    rewritten = rewrite(region)
    if rewritten is not None:
        lanes = range(region.lanes)
        assert all(spec.element(rewritten, lane) == spec.element(region, lane) for lane in lanes), "a lane is moved"
    return rewritten
