"""What `laneproof review` and `laneproof audit` need to know about global initializers."""

from typing import Annotated

from laneproof import U8, U16, Bits, Lanes, Undefined, assume, bound, claim
from laneproof.extend import Reviewer
from models.packing import repaired
from models.packing.defects import known_defect, may_crash
from models.packing.layout import Array, Scalar, Struct, Type, Vector
from models.packing.notation import constant_text
from models.packing.spec import wanted_bytes
from models.packing.upstream import is_blank
from proofs.packing.checks import check_global
from proofs.packing.shapes import Constant, between_fields, lone


def check_printed(constant: Constant) -> None:
    """A blank constant never gets to LLVM's packer, so it would be no test of it."""
    assume(not is_blank(*constant))
    check_global(repaired.emit, *constant)


@claim
def sub_byte_vector(lanes: Annotated[Lanes[U8 | Undefined], Bits(4, 2, 1)]) -> None:
    bound(len(lanes) <= max(4, 8 // lanes.bits))
    check_printed(lone(lanes))


@claim
def other_vector(lanes: Annotated[Lanes[U16 | Undefined], Bits(16, 3, 7)]) -> None:
    bound(len(lanes) <= 3)
    check_printed(lone(lanes))


@claim
def nested_vector(lanes: Annotated[Lanes[U8], Bits(8)], first: U8, last: U8) -> None:
    bound(len(lanes) <= 3)
    assume(len(lanes) > 0)
    check_printed(between_fields(lanes, first, last))


initializers = Reviewer[Type](
    scalar=Scalar,
    vector=Vector,
    array=Array,
    struct=Struct,
    wanted=wanted_bytes,
    packer=repaired.emit,
    claims={sub_byte_vector: lone, other_vector: lone, nested_vector: between_fields},
    spell=constant_text,
    known_defect=known_defect,
    may_crash=may_crash,
)
