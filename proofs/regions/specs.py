"""`laneproof check FILE --spec regions`: IGC's real constant folder against the specification."""

from pathlib import Path
from typing import Any, Literal, TypeAlias

from laneproof import I16, POISON, U8, Lanes, Undefined, assume, bound, claim
from laneproof.extend import Explanation, Failure, Spec, explained_by
from models.regions import spec
from models.regions.constants import Bit, Lane, Mask
from models.regions.spec import Region
from proofs.regions import explain
from proofs.regions.calls import Few, Folded, MaskBits, Size, check_read, check_reduction, check_write

HERE = Path(__file__).parent
regions = Spec("regions", HERE / "harness.cpp", stand_ins=HERE / "genx.h")
reads, writes = regions.checks("constantFoldRdRegion"), regions.checks("constantFoldWrRegion")

Length: TypeAlias = Literal[1, 2, 6]


def region_in(
    whole: Lanes[Lane], length: int, rows: int, width: int, vstride: int, stride: int, offset: Any, size: int = 4
) -> Region:
    """Every shape is tried on six lanes of i32. Other lengths and element sizes get regions of one or two lanes."""
    bound((size == 4 and length == 6) or (rows * width <= 2 and (size == 4 or length == 2)))
    bound(len(whole) == length and -8 <= vstride <= 8 and -8 <= stride <= 8)
    if isinstance(offset, Lanes):
        assume(len(offset) == rows)
        return Region(rows * width, vstride, width, stride, Lanes(list(map(int, offset))), size)
    assume(-64 <= offset <= 64)  # any further would be outside the vector
    return Region(rows * width, vstride, width, stride, offset, size)


def fold(entry: str, whole: Lanes[Lane], region: Region, scalar: bool, *more: object) -> Folded:
    shape = region.element_bytes, region.vstride, region.width, region.stride, region.offset
    return Spec.run(entry, U8, *shape, isinstance(region.offset, Lanes), whole, region.lanes, scalar, *more)


def fold_read(source: Lanes[Lane], region: Region, scalar: bool) -> Folded:
    got = fold("fold_read", source, region, scalar)
    return spec.read(source, region) if got is None else got  # declining is never wrong


def fold_write(old: Lanes[Lane], new: Lanes[Lane], region: Region, mask: Mask, scalar: bool) -> Folded:
    return fold("fold_write", old, region, scalar, new, mask, isinstance(mask, Lanes))


def reduce(entry: str, bits: Lanes[Bit]) -> bool | None:
    got = Spec.run(entry, U8, bits)
    if got is not None and isinstance(got[0], Undefined):
        assert any(bit is got[0] for bit in bits), "defined bits are reduced to an undefined one"
        return None
    return None if got is None else got[0] == 1


def without_poison(lanes: Lanes[Lane], count: int) -> None:
    assume(len(lanes) == count)
    assume(all(lanes[lane] is not POISON for lane in range(count)))


def explain_read(failure: Failure) -> Explanation:
    """Which elements the C++ read is not known, so only the wanted ones are drawn."""
    explanation, call = explain.read(failure), explain.check_of(failure)
    explanation.diagrams[0] = explain.rows(call["region"], call["source"])
    return explanation


@reads
@explained_by(explain_read)
@claim(name="reads")
def plain_reads(
    length: Length, source: Lanes[Lane], rows: Few, width: Few, vstride: int, stride: int, offset: int, size: Size
) -> None:
    """Every valid read of up to 3 rows of 3 lanes, at one offset, from up to 6 lanes, undef and poison included."""
    check_read(fold_read, source, region_in(source, length, rows, width, vstride, stride, offset, size))


@reads
@explained_by(explain_read)
@claim(name="scalar-reads")
def scalar_reads(length: Length, source: Lanes[Lane], vstride: int, stride: int, offset: int, size: Size) -> None:
    """Every valid read of a scalar, at one offset, from 1, 2 or 6 lanes."""
    check_read(fold_read, source, region_in(source, length, 1, 1, vstride, stride, offset, size), scalar=True)


@reads
@explained_by(explain_read)
@claim(name="gathers")
def gathers(length: Length, source: Lanes[Lane], rows: Few, stride: int, offsets: Lanes[I16], size: Size) -> None:
    """Every valid read of up to 3 lanes, each at its own offset, with no vstride, from up to 6 lanes."""
    check_read(fold_read, source, region_in(source, length, rows, 1, 0, stride, offsets, size))


@reads
@explained_by(explain_read)
@claim(name="gathers-with-a-vstride", expect="refuted")
def strided_gathers(
    length: Length, source: Lanes[Lane], rows: Few, vstride: int, stride: int, offsets: Lanes[I16]
) -> None:
    """Every valid read of up to 3 lanes, each at its own offset, with a vstride, from up to 6 lanes (IGC's D1)."""
    check_read(fold_read, source, region_in(source, length, rows, 1, vstride, stride, offsets))


@reads
@explained_by(explain_read)
@claim(name="gathers-of-rows", expect="refuted")
def row_gathers(
    length: Length, source: Lanes[Lane], rows: Few, width: Literal[2, 3], vstride: int, stride: int, offsets: Lanes[I16]
) -> None:
    """Every valid read of up to 3 rows of 2 or 3 lanes, each row at its own offset, from up to 6 lanes (IGC's D2)."""
    check_read(fold_read, source, region_in(source, length, rows, width, vstride, stride, offsets))


@reads
@explained_by(explain_read)
@claim(name="scalar-gathers", expect="refuted")
def scalar_gathers(length: Length, source: Lanes[Lane], offsets: Lanes[I16], size: Size) -> None:
    """Every valid read of a scalar whose offset is a vector of one lane, from 1, 2 or 6 lanes (IGC's D3)."""
    check_read(fold_read, source, region_in(source, length, 1, 1, 0, 1, offsets, size), scalar=True)


@writes
@explained_by(explain.write)
@claim(name="writes")
def plain_writes(
    length: Length,
    old: Lanes[Lane],
    new: Lanes[Lane],
    rows: Few,
    width: Few,
    vstride: int,
    stride: int,
    offset: int,
    mask: bool,
    size: Size,
) -> None:
    """Every valid write of up to 3 rows of 3 lanes, none poison, into up to 6 lanes; a clear mask, into 2."""
    bound(mask or (length == 2 and size == 4))
    region = region_in(old, length, rows, width, vstride, stride, offset, size)
    without_poison(new, rows * width)
    check_write(fold_write, old, new, region, U8(mask))


@writes
@explained_by(explain.write)
@claim(name="masked-writes")
def masked_writes(
    length: Length,
    old: Lanes[Lane],
    new: Lanes[Lane],
    rows: Few,
    width: Few,
    vstride: int,
    stride: int,
    offset: int,
    mask: MaskBits,
) -> None:
    """Every valid write of up to 4 lanes, none poison, into up to 6 lanes, under a vector mask of zeros and ones."""
    bound(rows * width <= 4)
    region = region_in(old, length, rows, width, vstride, stride, offset)
    assume(len(mask) == rows * width)
    without_poison(new, rows * width)
    assume(not any(isinstance(mask[lane], Undefined) for lane in range(rows * width)))
    check_write(fold_write, old, new, region, mask)


@writes
@explained_by(explain.write)
@claim(name="scatters")
def scatters(
    old: Lanes[Lane],
    new: Lanes[Lane],
    rows: Literal[1, 2],
    width: Literal[1, 2],
    vstride: int,
    stride: int,
    offsets: Lanes[I16],
) -> None:
    """Every valid write of up to 2 rows of 2 lanes, each row at its own offset, into 6 lanes."""
    check_write(fold_write, old, new, region_in(old, 6, rows, width, vstride, stride, offsets), U8(1))


@writes
@explained_by(explain.write)
@claim(name="scalar-writes")
def scalar_writes(length: Length, old: Lanes[Lane], new: Lanes[Lane], offset: int, size: Size) -> None:
    """Every valid write of a scalar that is not poison, into 1, 2 or 6 lanes, with the mask set."""
    region = region_in(old, length, 1, 1, 0, 1, offset, size)
    without_poison(new, 1)
    check_write(fold_write, old, new, region, U8(1), scalar=True)


@writes
@explained_by(explain.write)
@claim(name="masked-off-scalar-writes", expect="refuted")
def masked_scalars(length: Length, old: Lanes[Lane], new: Lanes[Lane], offset: int, vector_mask: bool) -> None:
    """Every valid write of a scalar whose mask is clear, into 1, 2 or 6 lanes (IGC's D4)."""
    mask = Lanes[Bit]([U8(0)]) if vector_mask else U8(0)
    check_write(fold_write, old, new, region_in(old, length, 1, 1, 0, 1, offset), mask, scalar=True)


@writes
@explained_by(explain.write)
@claim(name="poison-writes", expect="refuted")
def poison_writes(
    length: Length, old: Lanes[Lane], new: Lanes[Lane], width: Few, stride: int, offset: int, scalar: bool
) -> None:
    """Every valid write of a scalar or of one row of up to 3 lanes, poison included, into up to 6 lanes (IGC's D5)."""
    assume(width == 1 or not scalar)
    check_write(fold_write, old, new, region_in(old, length, 1, width, 0, stride, offset), U8(1), scalar=scalar)


@regions.checks("constantFoldAll")
@explained_by(explain.reduction("all"))
@claim(name="all")
def all_bits(length: Literal[1, 2, 3, 8], bits: MaskBits) -> None:
    """`all` of 1, 2, 3 or 8 bits, undef and poison included."""
    bound(len(bits) == length)
    check_reduction(lambda given: reduce("fold_all", given), spec.all_of, bits)


@regions.checks("constantFoldAny")
@explained_by(explain.reduction("any"))
@claim(name="any")
def any_bits(length: Literal[1, 2, 3, 8], bits: MaskBits) -> None:
    """`any` of 1, 2, 3 or 8 bits, undef and poison included."""
    bound(len(bits) == length)
    check_reduction(lambda given: reduce("fold_any", given), spec.any_of, bits)
