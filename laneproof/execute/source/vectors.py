"""Instructions on vectors. What they compute is `ir.lanes`.

A vector is held as one number, with lane 0 lowest, so it is stored, passed, merged and reinterpreted like any other.
An uninitialised lane is what `ir.lanes` calls poison. It may go through arithmetic, as the spare lanes of a partly
filled vector do, and it is a failure only when it is read as a scalar, divides, or is passed or returned by value.
"""

from collections.abc import Sequence

from laneproof.execute.memory.values import Partial, Value, choose, options, partial, split
from laneproof.execute.source import arithmetic
from laneproof.execute.source.access import NO_SANITIZER
from laneproof.execute.source.state import SourceState
from laneproof.ir import lanes, semantics
from laneproof.ir import values as ir
from laneproof.ir.encoding import mask
from laneproof.ir.lanes import Lane
from laneproof.ir.layout import DataLayout
from laneproof.ir.semantics import Consequence, Hazard
from laneproof.ir.types import StructType, Type, scalar_of
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Narrowing, NarrowingKind

_LANES_WRAP = Narrowing(
    NarrowingKind.CONFIGURATION, "a signed vector's lanes wrap, as in clang; in GCC it is undefined"
)


class _FailAtOnce:
    """A `ValueDomain`. No sanitizer checks arithmetic on vectors, so each hazard is checked here."""

    def __init__(self, state: SourceState) -> None:
        self._state = state

    def meet(self, hazard: Hazard) -> Term:
        if hazard.consequence is Consequence.SPECULATED:
            return hazard.condition
        self._state.fail(hazard.condition, hazard.message, detail=NO_SANITIZER)
        return t.FALSE

    def choose(self, what: str, likely: Term) -> Term:
        return self._state.run.arbitrary(what, likely.sort)

    def reuse(self, lane: Lane) -> Lane:
        return lane


def refuse_folded_fault(instruction: Instruction) -> None:
    """Clang folds a vector's division by zero or over-wide shift to a poison lane, and gives no warning.

    It also builds vectors from poison, but only with insertelement and shufflevector. Padding is undef.
    """
    if instruction.op in ("insertelement", "shufflevector"):
        return
    for operand in instruction.operands:
        parts = operand.elements if isinstance(operand, ir.Aggregate) else [operand]
        if any(isinstance(part, ir.Poison) for part in parts):
            raise Unsupported("a lane of a constant vector is undefined, as after a division by zero or a wide shift")


def compute(state: SourceState, instruction: Instruction, values: Sequence[Value], layout: DataLayout) -> Value:
    try:
        pairs = zip(values, instruction.operands, strict=True)
        operands = [unpack(state, value, operand.type, layout) for value, operand in pairs]
        result = lanes.evaluate(instruction, operands, layout, _FailAtOnce(state))
    except Unsupported as refusal:
        state.end(str(refusal), conclusive=False)
    if isinstance(instruction.type, StructType):
        half = len(result) // 2
        return pack(result[:half]), pack(result[half:])
    return pack(result)


def assume_wrapping(state: SourceState, instruction: Instruction, values: Sequence[Value], layout: DataLayout) -> None:
    """For an addition, subtraction or multiplication whose lanes may be signed."""
    for a, b in zip(*[unpack(state, value, instruction.type, layout) for value in values], strict=True):
        overflows = semantics.overflows(instruction.op, a.value, b.value, signed=True)
        state.run.narrow(_LANES_WRAP, t.and_(state.guard.term, overflows, t.not_(t.or_(a.poison, b.poison))))


def unpack(state: SourceState, value: Value, type_: Type, layout: DataLayout) -> list[Lane]:
    """The lanes of a vector, or a scalar as one lane."""
    width, lane_width = layout.bits(type_), layout.bits(scalar_of(type_))
    if isinstance(value, int):
        return [Lane(t.const(value >> low, lane_width)) for low in range(0, width, lane_width)]
    cases = [(when, v if isinstance(v, Partial) else state.number(v, width, when)) for when, v in options(value)]
    bits, unset = (lanes.regroup([arithmetic.vector(part, width)], lane_width) for part in split(choose(cases, width)))
    return [Lane(lane, semantics.truth(its_mask)) for lane, its_mask in zip(bits, unset, strict=True)]


def pack(result: Sequence[Lane]) -> Value:
    if all(lane.value.is_const and lane.poison is t.FALSE for lane in result):
        return sum(lane.value.data << place * lane.value.sort for place, lane in enumerate(result))
    bits = t.concat(*[lane.value for lane in reversed(result)])
    unset = t.concat(*[mask(lane.poison, lane.value.sort) for lane in reversed(result)])
    return partial(arithmetic.from_vector(bits), arithmetic.from_vector(unset))
