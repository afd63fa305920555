"""What is right, checked on small regions. The defects are these claims' broken twins."""

from typing import Annotated

from laneproof import I16, I32, Lanes, OneOf, claim
from models.regions import neighbours, released, repaired, spec
from models.regions.constants import Bit, Lane, is_resolved
from proofs.regions.calls import (
    AnyBits,
    Few,
    MaskBits,
    Size,
    check_read,
    check_reduction,
    check_rewrite,
    check_write,
    direct,
    indirect,
)

Two = Annotated[int, OneOf(1, 2)]


@claim(name="released-read-with-one-offset")
def released_read(source: Lanes[Lane], rows: Few, width: Two, vstride: I32, stride: I32, offset: I16) -> None:
    """The released folder is right on every read with a scalar offset. Its oddities all need an undefined call."""
    check_read(released.fold_read, source, direct(rows, width, vstride, stride, offset))


@claim(name="released-write-of-a-vector")
def released_write(
    old: Lanes[Lane], new: Lanes[Lane], rows: Two, width: Two, vstride: I32, stride: I32, offset: I16, mask: MaskBits
) -> None:
    """It is right on every write of a vector under known or undefined mask bits. Both shortcuts refine the result."""
    check_write(released.fold_write, old, new, direct(rows, width, vstride, stride, offset), mask)


@claim(name="repaired-write-of-a-vector")
def repaired_write(
    old: Lanes[Lane], new: Lanes[Lane], rows: Two, width: Two, vstride: I32, stride: I32, offset: I16, mask: AnyBits
) -> None:
    """The whole repaired write, shortcuts included, is right, and declines only for a constant expression."""
    got = check_write(repaired.fold_write, old, new, direct(rows, width, vstride, stride, offset), mask)
    assert got is not None or not is_resolved(mask), "the write is not folded"


@claim(name="repaired-write-of-a-scalar")
def repaired_scalar(
    old: Lanes[Lane], new: Lanes[Lane], vstride: I32, stride: I32, offset: I16, mask: Bit, size: Size
) -> None:
    """Likewise for a scalar, under a scalar mask."""
    got = check_write(repaired.fold_write, old, new, direct(1, 1, vstride, stride, offset, size), mask, scalar=True)
    assert got is not None or not is_resolved(mask), "the write is not folded"


@claim(name="repaired-all-and-any")
def repaired_reductions(bits: AnyBits) -> None:
    """Likewise for `all` and `any`."""
    folded = (
        check_reduction(repaired.fold_all, spec.all_of, bits),
        check_reduction(repaired.fold_any, spec.any_of, bits),
    )
    assert None not in folded or not is_resolved(bits), "the call is not folded"


@claim(name="repaired-evaluation")
def repaired_evaluation(source: Lanes[Lane], rows: Few, width: Two, vstride: I32, stride: I32, offset: I16) -> None:
    """`evaluateConstantRdRegion` is right once it moves its row boundary on."""
    region = direct(rows, width, vstride, stride, offset)
    check_read(lambda source, region, _: neighbours.evaluate_read(source, region, repaired=True), source, region)


@claim(name="repaired-rewrite")
def repaired_rewrite(
    rows: Annotated[int, OneOf(1, 2, 3, 4, 5, 6)], width: Two, vstride: I32, stride: I32, offsets: Lanes[I16]
) -> None:
    """`simplifyConstIndirectRegion` is right once it keeps to a width of 1."""
    check_rewrite(neighbours.make_direct_repaired, indirect(rows, width, vstride, stride, offsets))
