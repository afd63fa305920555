"""The repaired printer, on every shape in which a release has a defect. Those defects are its broken twins."""

from typing import Annotated

from laneproof import U8, U32, Bits, Lanes, Undefined, assume, bound, claim
from laneproof.extend import explained_by
from models.packing import repaired
from models.packing.spec import wanted_bytes
from proofs.packing.checks import check_packer, check_shape
from proofs.packing.explain import explain_global, explain_packer
from proofs.packing.shapes import array_of_scalars, before_a_field, between_fields, lone, two_in_an_array

Lane = U32 | Undefined
SubByte = Annotated[Lanes[U8 | Undefined], Bits(4, 2, 1)]


@explained_by(explain_packer)
@claim(name="repaired-sub-byte-loop-for-every-length")
def repaired_any_length(lanes: SubByte) -> None:
    """The repaired loop is right with undef and poison lanes too, which stop LLVM 23 (P7)."""
    check_packer(repaired.group, lanes)


@explained_by(explain_global)
@claim(name="repaired-lone-vector")
def repaired_alone(lanes: Annotated[Lanes[Lane], Bits(4, 2, 1, 8, 3, 5, 6, 7, 12, 24)]) -> None:
    """The repaired printer on the shapes of P2 to P5 and P7."""
    bound(len(lanes) <= 4)
    check_shape(repaired.emit, lone, lanes)


@explained_by(explain_global)
@claim(name="repaired-vector-before-a-field")
def repaired_before_a_field(lanes: Annotated[Lanes[U32], Bits(4, 2, 1, 8, 32)], field: U8) -> None:
    """The repaired printer on the shapes of P1, and of the padding that LLVM 22 loses."""
    bound(len(lanes) <= 4)
    check_shape(repaired.emit, before_a_field, lanes, field)


@explained_by(explain_global)
@claim(name="repaired-vector-between-fields")
def repaired_between_fields(lanes: Annotated[Lanes[U8], Bits(8, 4)], first: U8, last: U8) -> None:
    """The same in an inner struct, which starts past byte 0."""
    bound(len(lanes) <= 3)
    check_shape(repaired.emit, between_fields, lanes, first, last)


@explained_by(explain_global)
@claim(name="repaired-array-of-vectors")
def repaired_in_an_array(lanes: Annotated[Lanes[U8], Bits(8, 4, 2, 1)]) -> None:
    """The same in an array of two vectors, each with half of the lanes."""
    bound(len(lanes) <= 6)
    assume(len(lanes) % 2 == 0)
    check_shape(repaired.emit, two_in_an_array, lanes)


@explained_by(explain_global)
@claim(name="repaired-array-of-integers")
def repaired_scalars(items: Annotated[Lanes[U32], Bits(8, 16, 32, 12, 24)]) -> None:
    """The repaired printer on the shapes of P6."""
    bound(len(items) <= 3)
    check_shape(repaired.emit, array_of_scalars, items)


@claim(name="repaired-padding-is-zero")
def repaired_padding(lanes: Annotated[Lanes[U8], Bits(8)], field: U8) -> None:
    """More than the specification asks: the repaired printer writes every byte, and zeros for padding."""
    assume(len(lanes) > 0)
    bound(len(lanes) <= 3)
    kind, value = before_a_field(lanes, field)
    assert list(repaired.emit(kind, value)) == [byte.value for byte in wanted_bytes(kind, value)]
