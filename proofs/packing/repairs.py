"""The repaired printer, on every shape in which a release has a defect. Those defects are its broken twins."""

from typing import Annotated

from laneproof import U8, U32, U64, Bits, Lanes, Undefined, assume, bound, claim, invariant
from laneproof.extend import explained_by
from models.packing import repaired
from proofs.packing.checks import all_right, check_global, check_packer
from proofs.packing.explain import explain_global, explain_packer
from proofs.packing.shapes import array_of_scalars, before_a_field, between_fields, lone, two_in_an_array

AnyWidth = Annotated[Lanes[U32 | Undefined], Bits(4, 2, 1, 8, 16, 32, 3, 5, 6, 7, 12, 20, 24)]
SomeWidths = Annotated[Lanes[U32 | Undefined], Bits(8, 16, 32, 4, 2, 1, 3, 12, 24)]
SubByte = Annotated[Lanes[U8 | Undefined], Bits(4, 2, 1)]


@invariant(repaired.group)
def groups_so_far(lanes: Lanes[U8], out: Lanes[U8], byte_index: int) -> bool:
    return len(out) == byte_index and all_right(lanes, out)


@explained_by(explain_packer)
@claim(name="repaired-sub-byte-loop-for-every-length", using=[groups_so_far])
def repaired_any_length(lanes: SubByte) -> None:
    """The repaired loop is right with undef and poison lanes too."""
    check_packer(repaired.group, lanes)


@explained_by(explain_global)
@claim(name="repaired-lone-vector")
def repaired_alone(lanes: AnyWidth) -> None:
    """The repaired printer on the shapes of P2 to P5 and P7."""
    assume(len(lanes) > 0)
    bound(len(lanes) <= 8)
    check_global(repaired.emit, *lone(lanes))


@explained_by(explain_global)
@claim(name="repaired-vector-before-a-field")
def repaired_before_a_field(lanes: SomeWidths, field: U8) -> None:
    """The repaired printer on the shapes of P1."""
    assume(len(lanes) > 0)
    bound(len(lanes) <= 8)
    check_global(repaired.emit, *before_a_field(lanes, field))


@explained_by(explain_global)
@claim(name="repaired-vector-between-fields")
def repaired_between_fields(lanes: SomeWidths, first: U8, last: U64) -> None:
    """The repaired printer where a struct has room to spare."""
    assume(len(lanes) > 0)
    bound(len(lanes) <= 4)
    check_global(repaired.emit, *between_fields(lanes, first, last))


@explained_by(explain_global)
@claim(name="repaired-array-of-vectors")
def repaired_in_an_array(lanes: SomeWidths) -> None:
    """The repaired printer on an array of two vectors, each with half of the lanes."""
    assume(len(lanes) > 0)
    bound(len(lanes) <= 8)
    assume(len(lanes) % 2 == 0)
    check_global(repaired.emit, *two_in_an_array(lanes))


@explained_by(explain_global)
@claim(name="repaired-array-of-integers")
def repaired_scalars(items: SomeWidths) -> None:
    """The repaired printer on the shapes of P6."""
    assume(len(items) > 0)
    bound(len(items) <= 4)
    check_global(repaired.emit, *array_of_scalars(items))
