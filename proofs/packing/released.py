"""Released compilers, one family of shapes at a time. The solver finds each defect: no input is given to it."""

from typing import Annotated

from laneproof import U8, U32, Bits, Lanes, Undefined, bound, claim
from laneproof.extend import explained_by
from models.packing import defects
from models.packing.upstream import LLVM_22, LLVM_23
from proofs.packing.checks import check_shape
from proofs.packing.explain import explain_global
from proofs.packing.shapes import SubByte, array_of_scalars, before_a_field, lone

WholeBytes = Annotated[Lanes[U32], Bits(24, 8, 16, 32)]
Ordinary = Annotated[Lanes[U32], Bits(8, 32)]


@explained_by(explain_global)
@claim(name=defects.P1, expect="refuted")
def p1(lanes: SubByte, field: U8) -> None:
    """LLVM 23 does not pack a nested vector: it compares the lane count with the size of the whole global."""
    bound(len(lanes) <= 4)
    check_shape(LLVM_23.emit, before_a_field, lanes, field)


@explained_by(explain_global)
@claim(name=defects.P2, expect="refuted")
def p2(lanes: Annotated[Lanes[U8], Bits(5, 6, 7)]) -> None:
    """LLVM 23 does not pack a vector that has as many bytes as lanes."""
    bound(len(lanes) <= 4)
    check_shape(LLVM_23.emit, lone, lanes)


@explained_by(explain_global)
@claim(name=defects.P3, expect="refuted")
def p3(lanes: Annotated[Lanes[U8], Bits(3)]) -> None:
    """LLVM 23 puts a whole number of lanes in each byte, even where their width does not divide 8."""
    bound(len(lanes) <= 4)
    check_shape(LLVM_23.emit, lone, lanes)


@explained_by(explain_global)
@claim(name=defects.P4, expect="refuted")
def p4(lanes: Annotated[Lanes[U32], Bits(12)]) -> None:
    """LLVM 23 rounds each lane that is wider than a byte up to whole bytes."""
    bound(len(lanes) <= 4)
    check_shape(LLVM_23.emit, lone, lanes)


@explained_by(explain_global)
@claim(name=defects.P5, expect="refuted")
def p5(lanes: WholeBytes) -> None:
    """LLVM 23 gives a zero lane its alloc size, and any other lane its store size."""
    bound(len(lanes) <= 4)
    check_shape(LLVM_23.emit, lone, lanes)


@explained_by(explain_global)
@claim(name=defects.P6, expect="refuted")
def p6(items: WholeBytes) -> None:
    """LLVM 23 does not pad an array's non-zero integers to their alloc size."""
    bound(len(items) <= 3)
    check_shape(LLVM_23.emit, array_of_scalars, items)


@explained_by(explain_global)
@claim(name=defects.P7, expect="refuted")
def p7(lanes: Annotated[Lanes[U8 | Undefined], Bits(4, 2, 1)]) -> None:
    """LLVM 23 stops with a fatal error if the lanes of one byte are all undef, or all poison."""
    bound(len(lanes) <= 4)
    check_shape(LLVM_23.emit, lone, lanes)


@explained_by(explain_global)
@claim(name=defects.NOT_PACKED, expect="refuted")
def not_packed(lanes: SubByte) -> None:
    """LLVM 14 to 22 never pack. Fixed in 23, by PR 183628."""
    bound(len(lanes) <= 4)
    check_shape(LLVM_22.emit, lone, lanes)


@explained_by(explain_global)
@claim(name=defects.NOT_PADDED, expect="refuted")
def not_padded(lanes: Ordinary, field: U8) -> None:
    """LLVM 14 to 22 lose the padding after a nested vector. Fixed in 23, by PR 201246."""
    bound(len(lanes) <= 3)
    check_shape(LLVM_22.emit, before_a_field, lanes, field)


@explained_by(explain_global)
@claim(name="llvm23-nested-vector-padded")
def padded(lanes: Ordinary, field: U8) -> None:
    """LLVM 23 is right on the same shapes."""
    bound(len(lanes) <= 3)
    check_shape(LLVM_23.emit, before_a_field, lanes, field)
