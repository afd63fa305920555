"""How `getelementptr` walks a type."""

from collections.abc import Iterator
from typing import NamedTuple

from laneproof.ir import values
from laneproof.ir.layout import DataLayout
from laneproof.ir.types import ArrayType, StructType, Type, VectorType
from laneproof.ir.values import Instruction, Value
from laneproof.support.errors import Unsupported


class Step(NamedTuple):
    """One index, which moves the pointer by `offset` plus `stride` times its own signed value."""

    operand: Value
    whole: Type
    """What it indexes. For the first index, that is an array of length 0."""
    member: Type
    offset: int
    stride: int


def steps(instruction: Instruction, layout: DataLayout) -> Iterator[Step]:
    assert instruction.element_type
    whole: Type = ArrayType(0, instruction.element_type)
    for index in instruction.operands[1:]:
        if isinstance(whole, VectorType):  # whose lanes are packed, whatever their own alignment
            if layout.bits(whole.element) % 8:
                raise Unsupported(f"the lanes of {whole} have no addresses")
            step = Step(index, whole, whole.element, 0, layout.store_size(whole.element))
        elif isinstance(whole, ArrayType):
            step = Step(index, whole, whole.element, 0, layout.alloc_size(whole.element))
        else:
            field = values.elements(index)[0] if isinstance(index.type, VectorType) else index
            if not (isinstance(whole, StructType) and isinstance(field, values.Scalar)) or field.bits >= len(
                whole.fields
            ):
                raise Unsupported("the indices of getelementptr do not suit its type")
            step = Step(index, whole, whole.fields[field.bits], layout.offsets(whole)[field.bits], 0)
        yield step
        whole = step.member


def constant_distance(instruction: Instruction, layout: DataLayout) -> int | None:
    """How many bytes the pointer moves. None unless each index is a plain number."""
    distance = 0
    for step in steps(instruction, layout):
        if not isinstance(step.operand, values.Scalar):
            return None
        distance += step.offset + step.stride * step.operand.signed
    return distance
