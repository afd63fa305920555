"""What is wrong in released LLVM. Each claim gives the solver a family of types, and it finds the failing one."""

from typing import Literal

from laneproof import bound, claim
from laneproof.extend import explained_by
from models.params.pieces import pieces
from models.params.registers import Revision, Target, registers
from models.params.spec import Field
from models.params.types import Element, Struct, Vector
from proofs.params import explain
from proofs.params.checks import ByteSized, check_bounds, check_count, check_fields, check_release, vector_of

Before22 = Literal[Revision.llvm21, Revision.llvm20, Revision.llvm19]
Since22 = Literal[Revision.llvm22, Revision.llvm23]
Narrow = Literal[Element.i4, Element.i2]
Odd = Literal[Element.i24, Element.i12]


@explained_by(explain.split)
@claim(name="L1-even-count-packed-in-pairs", expect="refuted")
def even_counts(count: int, element: Literal[Element.half, Element.bfloat, Element.i16], piece: int) -> None:
    """LLVM 19, on 16-bit lanes."""
    check_release(Field(vector_of(count, element), 0), Target(Revision.llvm19, packed_f32=False), piece)


@explained_by(explain.split)
@claim(name="L2-byte-pair-given-16-bit-lanes", expect="refuted")
def byte_pair(count: int, element: ByteSized, piece: int) -> None:
    """LLVM 20, on byte-sized lanes."""
    check_release(Field(vector_of(count, element), 0), Target(Revision.llvm20, packed_f32=False), piece)


@explained_by(explain.split)
@claim(name="L4-bit-lanes-a-byte-apart", expect="refuted")
def bit_lanes(count: int, revision: Literal[Since22, Before22], piece: int) -> None:
    """Every release, on lanes of i1."""
    check_release(Field(vector_of(count, Element.i1), 0), Target(revision, packed_f32=False), piece)


@explained_by(explain.fields)
@claim(name="L4-bit-lanes-overlap-next-field", expect="refuted")
def bit_lanes_in_struct(
    count: int, other: Literal[Element.i8, Element.i32], revision: Literal[Since22, Before22]
) -> None:
    """Every release, on a struct of a vector of i1 and one lane of i8 or i32."""
    bound(count <= 16)
    struct = Struct((vector_of(count, Element.i1), Vector(1, other)))
    check_fields(struct, pieces, Target(revision, packed_f32=False))


@explained_by(explain.split)
@claim(name="L6-promoted-vector-split-into-lanes", expect="refuted")
def promoted_vector(count: int, element: Narrow, revision: Before22) -> None:
    """LLVM 19 to 21, on lanes of i2 and i4: S1 alone."""
    vector, target = vector_of(count, element), Target(revision, packed_f32=False)
    check_count(vector, pieces(vector, target), registers(vector, target))


@explained_by(explain.split)
@claim(name="L7-narrow-lanes-take-register-width", expect="refuted")
def narrow_lanes(count: int, element: Narrow, revision: Since22, packed_f32: bool, piece: int) -> None:
    """LLVM 22 and 23, on lanes of i2 and i4."""
    check_release(Field(vector_of(count, element), 0), Target(revision, packed_f32), piece)


@explained_by(explain.split)
@claim(name="L8-odd-lanes-take-register-width", expect="refuted")
def odd_lanes(count: int, element: Odd, revision: Since22, packed_f32: bool, piece: int) -> None:
    """LLVM 22 and 23, on lanes of i12 and i24."""
    check_release(Field(vector_of(count, element), 0), Target(revision, packed_f32), piece)


@explained_by(explain.split)
@claim(name="L8-odd-lanes-overrun-array", expect="refuted")
def odd_lanes_bounds(count: int, element: Odd, revision: Since22, packed_f32: bool, piece: int) -> None:
    """The same, for S4 alone, which holds whatever the layout of such lanes is taken to be."""
    vector, target = vector_of(count, element), Target(revision, packed_f32)
    check_bounds(Field(vector, 0), pieces(vector, target), piece)
