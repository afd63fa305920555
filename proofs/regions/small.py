"""What is right, checked on small regions. The defects are these claims' broken twins."""

from typing import Literal

from laneproof import I16, I32, POISON, U8, UNDEF, Lanes, assume, bound, claim
from models.regions import neighbours, released, repaired, spec
from models.regions.constants import Bit, Lane, is_resolved, is_undefined
from proofs.regions.calls import (
    AnyBits,
    Few,
    MaskBits,
    Six,
    Size,
    Two,
    check_read,
    check_reduction,
    check_rewrite,
    check_write,
    direct,
    indirect,
    short,
)


@claim(name="released-read-with-one-offset")
def released_read(source: Lanes[Lane], rows: Few, width: Two, vstride: I32, stride: I32, offset: I16) -> None:
    """The released folder is right on every read with a scalar offset. Its oddities all need an undefined call."""
    check_read(released.fold_read, short(source), direct(rows, width, vstride, stride, offset))


@claim(name="released-write-of-a-vector")
def released_write(
    old: Lanes[Lane], new: Lanes[Lane], rows: Two, width: Two, vstride: I32, stride: I32, offset: I16, mask: MaskBits
) -> None:
    """It is right on every write of a vector under known or undefined mask bits. Both shortcuts refine the result."""
    check_write(released.fold_write, short(old), new, direct(rows, width, vstride, stride, offset), mask)


@claim(name="repaired-write-of-a-vector")
def repaired_write(
    old: Lanes[Lane], new: Lanes[Lane], rows: Two, width: Two, vstride: I32, stride: I32, offset: I16, mask: AnyBits
) -> None:
    """The whole repaired write, shortcuts included, is right, and declines only for a constant expression."""
    got = check_write(repaired.fold_write, short(old), new, direct(rows, width, vstride, stride, offset), mask)
    assert got is not None or not is_resolved(mask), "the write is not folded"


@claim(name="repaired-write-of-a-scalar")
def repaired_scalar(
    old: Lanes[Lane], new: Lanes[Lane], vstride: I32, stride: I32, offset: I16, mask: Bit, size: Size
) -> None:
    """Likewise for a scalar, under a scalar mask."""
    got = check_write(
        repaired.fold_write, short(old), new, direct(1, 1, vstride, stride, offset, size), mask, scalar=True
    )
    assert got is not None or not is_resolved(mask), "the write is not folded"
    by_row = indirect(1, 1, vstride, stride, Lanes([offset]), size)
    assert repaired.fold_write(old, new, by_row, mask, True) is None, "a write with a vector of offsets is folded"


@claim(name="repaired-write-keeps-the-shortcuts")
def same_shortcuts(
    length: Literal[2, 8, 9], fill: Lane, new: Lanes[Lane], width: Two, stride: I32, offset: I16, mask: U8
) -> None:
    """Where no defect concerns it, a write gives just what it gave before. The splat shortcut ends at 8 x i64."""
    bound(len(new) == width and mask <= 1)
    old, region = Lanes.filled(length, fill), direct(1, width, I32(0), stride, offset, size=8)
    scalar = width == 1 and mask == 1 and new[0] is not POISON
    assume(spec.write_defined(region, length, Lanes.filled(width, True)))
    got, before = (folder.fold_write(old, new, region, mask, scalar) for folder in (repaired, released))
    assert got == before, "the repair changes a result that was right"


@claim(name="repaired-read-of-each-size")
def repaired_read(source: Lanes[Lane], rows: Two, vstride: I32, offsets: Lanes[I16], size: Size) -> None:
    """The repaired read is right on elements of every size, with either kind of offset."""
    by_row = indirect(rows, 1, vstride, I32(0), offsets, size)
    for region in by_row, direct(rows, 1, vstride, I32(0), offsets[0], size):
        check_read(lambda source, region, _: repaired.fold_read(source, region), short(source), region)


@claim(name="repaired-declines-what-is-out-of-range")
def out_of_range(vector: Lanes[Lane], rows: Two, width: Two, vstride: I32, stride: I32, offset: I16) -> None:
    """Such a call has no meaning, but the repaired folder must not reach outside the vector for it."""
    region = direct(rows, width, vstride, stride, offset)
    assume(not is_undefined(short(vector)) and spec.aligned(region) and not spec.in_range(region, len(vector)))
    assert repaired.fold_read(vector, region) is None, "the read is folded"
    new = Lanes[Lane].filled(region.lanes, U8(0))
    assert repaired.fold_write(vector, new, region, U8(1), False) is None, "the write is folded"


@claim(name="repaired-all-and-any")
def repaired_reductions(bits: AnyBits) -> None:
    """Likewise for `all` and `any`."""
    folded = (
        check_reduction(repaired.fold_all, spec.all_of, short(bits)),
        check_reduction(repaired.fold_any, spec.any_of, short(bits)),
    )
    assert None not in folded or not is_resolved(bits), "the call is not folded"


@claim(name="repaired-evaluation")
def repaired_evaluation(source: Lanes[Lane], rows: Few, width: Two, vstride: I32, stride: I32, offset: I16) -> None:
    """`evaluateConstantRdRegion` is right once it moves its row boundary on."""
    region = direct(rows, width, vstride, stride, offset)
    check_read(lambda source, region, _: neighbours.evaluate_read(source, region, repaired=True), short(source), region)
    if is_undefined(source):
        assert neighbours.evaluate_read(source, region, repaired=True)[0] is UNDEF, "the shortcut for undef is lost"


@claim(name="repaired-rewrite")
def repaired_rewrite(rows: Six, width: Two, vstride: I32, stride: I32, offsets: Lanes[I16]) -> None:
    """`simplifyConstIndirectRegion` is right once it keeps to a width of 1."""
    bound(len(offsets) <= 6)
    region = indirect(rows, width, vstride, stride, offsets)
    rewritten = check_rewrite(neighbours.make_direct_repaired, region)
    assert width > 1 or rewritten == neighbours.make_direct(region), "the repair drops a rewrite that was right"
