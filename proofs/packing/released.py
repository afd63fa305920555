"""Released compilers, one family of shapes at a time. The solver finds each defect: no input is given to it."""

from typing import Annotated, Any

from laneproof import U8, U32, Bits, Lanes, Undefined, assume, bound, claim
from laneproof.extend import explained_by
from models.packing import defects
from models.packing.upstream import LLVM_22, LLVM_23
from proofs.packing.checks import check_global
from proofs.packing.explain import explain_global
from proofs.packing.shapes import SubByte, array_of_scalars, before_a_field, lone

WholeBytes = Annotated[Lanes[U32], Bits(8, 16, 24, 32)]
Ordinary = Annotated[Lanes[U32], Bits(8, 16, 32)]


def check_lone(lanes: Lanes[Any]) -> None:
    assume(len(lanes) > 0)
    bound(len(lanes) <= 8)
    check_global(LLVM_23.emit, *lone(lanes))


@explained_by(explain_global)
@claim(name=defects.P1, expect="refuted")
def p1(lanes: SubByte, field: U8) -> None:
    """LLVM 23 compares a vector's lane count with the size of the whole global, so it skips packing a nested one."""
    assume(len(lanes) > 0)
    bound(len(lanes) <= 8)
    check_global(LLVM_23.emit, *before_a_field(lanes, field))


@explained_by(explain_global)
@claim(name=defects.P2, expect="refuted")
def p2(lanes: Annotated[Lanes[U8], Bits(5, 6, 7)]) -> None:
    """LLVM 23 skips packing whenever a vector has as many bytes as lanes."""
    check_lone(lanes)


@explained_by(explain_global)
@claim(name=defects.P3, expect="refuted")
def p3(lanes: Annotated[Lanes[U8], Bits(3)]) -> None:
    """LLVM 23 puts a whole number of lanes in each byte, even where their width does not divide 8."""
    check_lone(lanes)


@explained_by(explain_global)
@claim(name=defects.P4, expect="refuted")
def p4(lanes: Annotated[Lanes[U32], Bits(12, 20)]) -> None:
    """LLVM 23 rounds each lane that is wider than a byte up to whole bytes."""
    check_lone(lanes)


@explained_by(explain_global)
@claim(name=defects.P5, expect="refuted")
def p5(lanes: WholeBytes) -> None:
    """LLVM 23 gives a zero lane its alloc size, and any other lane its store size."""
    check_lone(lanes)


@explained_by(explain_global)
@claim(name=defects.P6, expect="refuted")
def p6(items: WholeBytes) -> None:
    """LLVM 23 does not pad an array's non-zero integers to their alloc size."""
    assume(len(items) > 0)
    bound(len(items) <= 4)
    check_global(LLVM_23.emit, *array_of_scalars(items))


@explained_by(explain_global)
@claim(name=defects.P7, expect="refuted")
def p7(lanes: Annotated[Lanes[U8 | Undefined], Bits(4, 2, 1)]) -> None:
    """LLVM 23 stops with a fatal error if the lanes of one byte are all undef, or all poison."""
    check_lone(lanes)


@explained_by(explain_global)
@claim(name=defects.NOT_PACKED, expect="refuted")
def not_packed(lanes: SubByte) -> None:
    """LLVM 14 to 22 never pack. Fixed in 23, by PR 183628."""
    assume(len(lanes) > 0)
    bound(len(lanes) <= 8)
    check_global(LLVM_22.emit, *lone(lanes))


@explained_by(explain_global)
@claim(name=defects.NOT_PADDED, expect="refuted")
def not_padded(lanes: Ordinary, field: U8) -> None:
    """LLVM 14 to 22 lose the padding after a nested vector, even of ordinary lanes. Fixed in 23, by PR 201246."""
    assume(len(lanes) > 0)
    bound(len(lanes) <= 4)
    check_global(LLVM_22.emit, *before_a_field(lanes, field))


@explained_by(explain_global)
@claim(name="llvm23-nested-vector-padded")
def whole_byte_lanes(lanes: Ordinary, field: U8) -> None:
    """LLVM 23 is right on the same shapes."""
    assume(len(lanes) > 0)
    bound(len(lanes) <= 4)
    check_global(LLVM_23.emit, *before_a_field(lanes, field))
