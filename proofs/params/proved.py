"""What is right about the split, each claim with a broken twin."""

from typing import Literal

from laneproof import bound, claim
from laneproof.extend import explained_by
from models.params import repaired
from models.params.pieces import from_rules, pieces
from models.params.registers import Revision, Target, registers
from models.params.spec import Field
from models.params.types import Array, Element, Struct, Vector
from proofs.params import explain
from proofs.params.checks import ByteSized, check_fields, check_release, check_split, vector_of

REVIEW = Target(Revision.review, packed_f32=True)


@claim(name="review-revision-byte-lanes")
def review_revision(count: int, element: ByteSized, offset: int, piece: int) -> None:
    """PR 126337, as it stood in review, satisfies S1 to S5 for byte-sized lanes at any count and offset.
    That takes in <3 x i8>, <2 x i8> and <6 x half>."""
    check_release(Field(vector_of(count, element), offset), REVIEW, piece)


@explained_by(explain.twin)
@claim(name="twin-without-power-of-two-test", expect="refuted")
def without_power_of_two_test(count: int, element: ByteSized, offset: int, piece: int) -> None:
    """The review revision, packing any even number of lanes."""
    vector = vector_of(count, element)
    split = from_rules(vector, Revision.review, power_of_two_test=False)
    check_split(Field(vector, offset), split, registers(vector, REVIEW), piece)


@claim(name="releases-since-21-byte-lanes")
def releases(
    count: int,
    element: ByteSized,
    revision: Literal[Revision.llvm21, Revision.llvm22, Revision.llvm23],
    packed_f32: bool,
    offset: int,
    piece: int,
) -> None:
    """So do LLVM 21 to 23, with and without packed f32. On LLVM 19 and 20 the same claim gives L1 and L2."""
    check_release(Field(vector_of(count, element), offset), Target(revision, packed_f32), piece)


@claim(name="repaired-split-any-lanes")
def repaired_split(count: int, element: Element, packed_f32: bool, offset: int, piece: int) -> None:
    """With lanes that share a byte kept in one register and one piece, S1 to S5 hold for odd widths too.
    No register changes more than it must."""
    vector, target = vector_of(count, element), Target(Revision.llvm23, packed_f32)
    held = repaired.registers(vector, target)
    if element.bits % 8 == 0:
        assert held == registers(vector, target), "the registers of whole bytes are changed"
    else:
        assert all(fewer * element.bits % 8 != 0 for fewer in range(1, held.lanes)), "a smaller group would do"
    check_split(Field(vector, offset), repaired.pieces(vector, target), held, piece)


@explained_by(explain.twin)
@claim(name="twin-pieces-repaired-but-not-registers", expect="refuted")
def pieces_alone(count: int, element: Element, offset: int, piece: int) -> None:
    """The repaired pieces, paired with today's registers."""
    vector, target = vector_of(count, element), Target(Revision.llvm23, packed_f32=True)
    check_split(Field(vector, offset), repaired.pieces(vector, target), registers(vector, target), piece)


def nested(count: int, element: Element, packed: bool) -> Struct:
    """`{i8, [2 x {V, i8}], V}`: a vector V before and after a byte, in a struct and in an array."""
    bound(count <= 16)
    vector, byte = vector_of(count, element), Vector(1, Element.i8)
    return Struct((byte, Array(2, Struct((vector, byte), packed)), vector), packed)


@claim(name="review-revision-fields-are-disjoint")
def review_fields(count: int, element: ByteSized, packed: bool) -> None:
    """In structs and arrays, the review revision's pieces of one vector end before those of the next."""
    check_fields(nested(count, element, packed), pieces, REVIEW)


@claim(name="repaired-fields-are-disjoint")
def repaired_fields(count: int, element: Element, packed: bool) -> None:
    """So do the repaired pieces, whatever the lanes."""
    check_fields(nested(count, element, packed), repaired.pieces, Target(Revision.llvm23, packed_f32=True))


@explained_by(explain.twin_fields)
@claim(name="twin-fields-given-their-registers-width", expect="refuted")
def register_fields(count: int, element: ByteSized, packed: bool) -> None:
    """The same, if the pieces were simply the registers."""
    check_fields(nested(count, element, packed), registers, REVIEW)
