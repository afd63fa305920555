"""What is wrong in released IGC. Each claim gives the solver a family of calls on i32, and it finds the failing one."""

from laneproof import I16, I32, U8, Lanes, assume, claim
from laneproof.extend import explained_by
from models.regions import neighbours, released, spec
from models.regions.constants import Lane
from models.regions.spec import Region
from proofs.regions import explain
from proofs.regions.calls import (
    AnyBits,
    Few,
    Six,
    Two,
    check_read,
    check_reduction,
    check_rewrite,
    check_write,
    direct,
    indirect,
    short,
)


@explained_by(explain.read)
@claim(name="D1-vstride-added-to-row-offsets", expect="refuted")
def row_offsets(source: Lanes[Lane], rows: Few, vstride: I32, stride: I32, offsets: Lanes[I16]) -> None:
    """Reads with an offset for each row, and one lane to a row."""
    check_read(released.fold_read, short(source), indirect(rows, 1, vstride, stride, offsets))


@explained_by(explain.read)
@claim(name="D2-row-offsets-indexed-by-lane", expect="refuted")
def wide_rows(source: Lanes[Lane], rows: Few, width: Few, vstride: I32, stride: I32, offsets: Lanes[I16]) -> None:
    """Reads with an offset for each row, and several lanes to a row."""
    assume(width > 1)
    check_read(released.fold_read, short(source), indirect(rows, width, vstride, stride, offsets))


@explained_by(explain.read)
@claim(name="D3-scalar-read-ignores-offset-vector", expect="refuted")
def scalar_read(source: Lanes[Lane], vstride: I32, stride: I32, offsets: Lanes[I16]) -> None:
    """Reads of a scalar, with the offset given as a vector."""
    check_read(released.fold_read, short(source), indirect(1, 1, vstride, stride, offsets), scalar=True)


@explained_by(explain.write)
@claim(name="D4-scalar-write-ignores-mask", expect="refuted")
def masked_scalar(old: Lanes[Lane], new: Lanes[Lane], vstride: I32, stride: I32, offset: I16, mask: bool) -> None:
    """Writes of a scalar, under a scalar mask."""
    check_write(released.fold_write, short(old), new, direct(1, 1, vstride, stride, offset), U8(mask), scalar=True)


@explained_by(explain.write)
@claim(name="D5-splat-shortcut-spreads-poison", expect="refuted")
def unmasked_scalar(old: Lanes[Lane], new: Lanes[Lane], vstride: I32, stride: I32, offset: I16) -> None:
    """Writes of a scalar that is not masked off."""
    check_write(released.fold_write, short(old), new, direct(1, 1, vstride, stride, offset), U8(1), scalar=True)


@explained_by(explain.write)
@claim(name="D6-unresolved-mask-bit-taken-as-set", expect="refuted")
def unresolved_mask(old: Lanes[Lane], new: Lanes[Lane], width: Few, stride: I32, offset: I16, mask: AnyBits) -> None:
    """Writes of one row, under a mask that may hold constant expressions."""
    check_write(released.fold_write, short(old), new, direct(1, width, I32(0), stride, offset), mask)


@explained_by(explain.reduction("any"))
@claim(name="D6-any-takes-unresolved-bit-as-set", expect="refuted")
def unresolved_any(bits: AnyBits) -> None:
    """`any` of bits that may be constant expressions."""
    check_reduction(released.fold_any, spec.any_of, short(bits))


@explained_by(explain.reduction("all"))
@claim(name="D6-all-takes-unresolved-bit-as-clear", expect="refuted")
def unresolved_all(bits: AnyBits) -> None:
    """`all` of bits that may be constant expressions."""
    check_reduction(released.fold_all, spec.all_of, short(bits))


def evaluate_read(source: Lanes[Lane], region: Region, scalar: bool) -> Lanes[Lane]:
    return neighbours.evaluate_read(source, region)


@explained_by(explain.evaluation)
@claim(name="S1-row-advances-only-once", expect="refuted")
def evaluated_rows(source: Lanes[Lane], rows: Few, width: Two, vstride: I32, stride: I32, offset: I16) -> None:
    """`CMRegion::evaluateConstantRdRegion`, on reads with one offset."""
    check_read(evaluate_read, short(source), direct(rows, width, vstride, stride, offset))


@explained_by(explain.rewrite)
@claim(name="S2-row-offsets-taken-as-lane-offsets", expect="refuted")
def rewritten_rows(rows: Few, width: Few, vstride: I32, stride: I32, offsets: Lanes[I16]) -> None:
    """`simplifyConstIndirectRegion`, on regions with several lanes to a row."""
    assume(width > 1)
    check_rewrite(neighbours.make_direct, indirect(rows, width, vstride, stride, offsets))


@explained_by(explain.rewrite)
@claim(name="S3-last-row-may-run-on", expect="refuted")
def rewritten_lanes(rows: Six, vstride: I32, stride: I32, offsets: Lanes[I16]) -> None:
    """`simplifyConstIndirectRegion`, before August 2023, on regions with an offset for each lane."""
    region = indirect(rows, 1, vstride, stride, offsets)
    check_rewrite(lambda region: neighbours.make_direct(region, before_2023=True), region)
