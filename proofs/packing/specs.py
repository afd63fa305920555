"""`laneproof check FILE --spec packing`: a real `bufferAggregateConstVec` against the specification."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from laneproof import U8, U32, Bits, Lanes, OneOf, Undefined, assume, bound, claim
from laneproof.extend import Explanation, Failure, Spec, explained_by
from models.packing.defects import known_defect
from models.packing.layout import Array, Scalar, Struct, Type, Vector, offsets, store_size
from models.packing.notation import type_text, value_text
from models.packing.spec import allows, vector_byte, wanted_bytes
from models.packing.upstream import FatalError
from proofs.packing.diagram import lane_diagram
from proofs.packing.explain import lit_test
from proofs.packing.shapes import SubByte, before_a_field, lone, two_in_an_array, vector_of

HERE = Path(__file__).parent
packing = Spec("packing", HERE / "harness.cpp", stand_ins=HERE / "printer.h", assumes_stand_ins=True)
family = packing.checks("bufferAggregateConstVec")

Holed: TypeAlias = Annotated[Lanes[U8 | Undefined], Bits(4, 2, 1)]
SHORT = 32
Short: TypeAlias = Annotated[int, OneOf(*range(1, SHORT + 1))]
PastTwoBytes: TypeAlias = Annotated[int, OneOf(*range(1, 10), 17)]
UpTo9: TypeAlias = Annotated[int, OneOf(*range(1, 10))]


def printed(kind: Type, value: Any) -> Any:
    """The bytes that the C++ gives a vector, an array of vectors, or a struct with one vector in it."""
    size, before, after = store_size(kind), Lanes[U8](), Lanes[U8]()
    if isinstance(kind, Vector) and kind.length > SHORT:
        return Spec.run("print_long_vector", U8, size, kind.bits, value)
    if isinstance(kind, Vector):
        return Spec.run("print_global", U8, size, kind.bits, size, 1, value, before, after)
    if isinstance(kind, Array):
        lanes = Lanes([lane for row in value for lane in row])
        return Spec.run("print_global", U8, size, value[0].bits, offsets(kind)[1], kind.length, lanes, before, after)
    assert isinstance(kind, Struct)
    at = [isinstance(field, Vector) for field in kind.fields].index(True)
    start, end = offsets(kind)[at : at + 2]
    image = [byte.value for byte in wanted_bytes(kind, value)]
    before, after = Lanes(image[:start]), Lanes(image[end:])
    return Spec.run("print_global", U8, size, value[at].bits, end - start, 1, value[at], before, after)


def check(kind: Type, value: Any) -> None:
    got = printed(kind, value)
    for address, wanted in enumerate(wanted_bytes(kind, value)):
        assert allows(wanted, got[address]), f"byte {address} is wrong"


def check_byte(kind: Vector, value: Any, address: int) -> None:
    assume(address < store_size(kind))
    got = printed(kind, value)
    assert allows(vector_byte(kind, value, address), got[address]), "a byte is wrong"


def explain(failure: Failure) -> Explanation:
    seen = next(frame.locals for frame in failure.frames if frame.location.function.startswith("check"))
    kind, value = seen["kind"], seen["value"]
    got = list(map(int, seen["got"])) if "got" in seen else None
    wrong = [at for at, byte in enumerate(wanted_bytes(kind, value)) if got and not allows(byte, U8(got[at]))]

    def run(kind: Type, value: Any) -> list[int]:
        try:
            return list(map(int, printed(kind, value)))
        except AssertionError:
            raise FatalError from None

    defect = known_defect(kind, value)
    explanation = Explanation(lit=lit_test(failure.name, kind, value))
    explanation.notes = [f"LLVM 23 fails on this input too: {defect}"] if defect else []
    if len(value) <= SHORT:
        explanation.shown = f"{type_text(kind)} {value_text(kind, value)}"
        explanation.diagrams = [lane_diagram(run, kind, value, got, wrong)]
    elif got and wrong:
        wanted = vector_byte(kind, value, wrong[0]).value
        explanation.message = f"byte {wrong[0]} is written as {got[wrong[0]]}, and should be {wanted}"
    return explanation


def has_undefined_byte(lanes: Lanes[U8 | Undefined]) -> bool:
    step = 8 // lanes.bits
    return any(
        all(isinstance(lanes[start + lane], Undefined) for lane in range(step))
        for start in range(0, len(lanes) - step + 1, step)
    )


@family
@explained_by(explain)
@claim(name="lone-vectors")
def lone_vectors(length: Short, lanes: SubByte) -> None:
    """A global that is one vector of 1 to 32 lanes of 1, 2 or 4 bits, with every value in each lane."""
    bound(len(lanes) == length)
    check(*lone(lanes))


@packing.completes(lone_vectors)
@explained_by(explain)
@claim(name="long-lone-vectors")
def long_lone_vectors(lanes: SubByte, address: U32, set_lane: U32) -> None:
    """A global that is one vector of any number of lanes of 1, 2 or 4 bits, with every value in each lane."""
    assume(len(lanes) > SHORT)
    assume(
        set_lane < len(lanes) and lanes[set_lane] != 0
    )  # zeros are a zeroinitializer, which never reaches the packer
    check_byte(vector_of(lanes), lanes, int(address))


@family
@explained_by(explain)
@claim(name="undef-lanes")
def undef_lanes(length: PastTwoBytes, lanes: Holed) -> None:
    """One vector of 1 to 9 or 17 lanes of 1, 2 or 4 bits; any may be undef or poison, but no whole byte."""
    bound(len(lanes) == length)
    assume(not has_undefined_byte(lanes))
    check(*lone(lanes))


@family
@explained_by(explain)
@claim(name="undef-bytes", expect="refuted")
def undef_bytes(length: PastTwoBytes, lanes: Holed) -> None:
    """One vector of 1 to 9 or 17 lanes of 1, 2 or 4 bits, in which all the lanes of some byte are undef or poison."""
    bound(len(lanes) == length)
    assume(has_undefined_byte(lanes))
    check(*lone(lanes))


@family
@explained_by(explain)
@claim(name="nested-vectors", expect="refuted")
def nested_vectors(
    length: UpTo9, lanes: SubByte, shape: Literal["before a field", "in an array", "after a field"], field: U8
) -> None:
    """1 to 9 lanes of 1, 2 or 4 bits: a vector before or after an i8 in a struct, or an array of two vectors."""
    bound(len(lanes) == length)
    if shape == "before a field":
        check(*before_a_field(lanes, field))
    elif shape == "after a field":
        check(Struct((Scalar(8), vector_of(lanes))), [field, lanes])
    else:
        assume(length % 2 == 0)
        check(*two_in_an_array(lanes))


@family
@explained_by(explain)
@claim(name="other-widths", expect="refuted")
def other_widths(length: UpTo9, lanes: Annotated[Lanes[U32], Bits(3, 5, 6, 7, 12, 24)]) -> None:
    """One vector of 1 to 9 lanes of 3, 5, 6, 7, 12 or 24 bits."""
    bound(len(lanes) == length)
    check(*lone(lanes))


@family
@explained_by(explain)
@claim(name="whole-byte-lanes")
def whole_byte_lanes(length: Literal[2, 3, 4], lanes: Annotated[Lanes[U32 | Undefined], Bits(8, 16, 32)]) -> None:
    """One vector of 2 to 4 lanes of 8, 16 or 32 bits, which reaches the packer if a lane is undef or poison."""
    bound(len(lanes) == length)
    check(*lone(lanes))
