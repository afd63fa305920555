"""The alignment that the source's types demand, where the IR's own is lower.

If a pointer into a declared object is cast, clang asks only for the alignment that the object is sure to have.
UBSan's checks give the true one for member accesses and references. Scalars and struct copies are recognised here.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from laneproof.execute.memory.values import Pointer, Value, options
from laneproof.execute.source import access, failures, type_aliasing
from laneproof.execute.source.state import State
from laneproof.ir import values as ir
from laneproof.ir.debug_types import RECORDS
from laneproof.ir.module import Function
from laneproof.ir.types import ArrayType, FloatType, IntType, PointerType, StructType, Type, member_type
from laneproof.ir.values import Instruction

if TYPE_CHECKING:
    from laneproof.execute.source.decode import Decoder, Step

_Scalar = IntType | PointerType | FloatType


class SanitizerCheck(NamedTuple):
    address: ir.Value
    align: int
    code: list[Instruction]
    """What computes the branch's condition, which need not be run."""


def sanitizer_checks(function: Function) -> dict[str, SanitizerCheck]:
    """By block, each test `(ptrtoint address & mask) == 0` that guards a trap."""
    found = {}
    for block in function.blocks.values():
        branch = block.instructions[-1]
        if branch.op != "br" or not branch.operands or "nosanitize" not in branch.metadata:
            continue
        if failures.trap_kind(function.blocks[branch.labels[1]].instructions[0]) != failures.ALIGNMENT:
            continue
        defined = {instruction.name: instruction for instruction in block.instructions[-4:]}
        value, code = branch.operands[0], list[Instruction]()
        for op in ("icmp", "and", "ptrtoint"):
            step = value.instruction if isinstance(value, ir.Expression) else defined.get(getattr(value, "name", ""))
            if step is None or step.op != op:
                break
            value = step.operands[0]
            code.append(step)
        else:
            if isinstance(mask := code[1].operands[1], ir.Scalar):
                found[block.name] = SanitizerCheck(value, mask.bits + 1, code)
    return found


def demand(decoder: Decoder, address: ir.Value, align: int, *, conclusive: bool = True) -> Step:
    source = decoder.read(address)

    def check(state: State, registers: list[Value]) -> None:
        for when, pointer in options(registers[source]):
            if type(pointer) is Pointer:
                access.check_alignment(state, when, pointer, align, "an access", conclusive=conclusive)

    return check


def of_scalar(decoder: Decoder, instruction: Instruction, type_: Type) -> int:
    """For a load or a store. Members of packed structs, and clang's own ways to move a struct, keep the IR's."""
    given, address = instruction.align or 1, instruction.operands[-1]
    if not isinstance(type_, _Scalar):
        return given
    size = decoder.layout.store_size(type_)
    if given >= size or size not in (2, 4, 8, 16) or decoder.program.has_unaligned_types:
        return given
    pointee = _pointee(decoder, address)
    if pointee is None or type_ in _leading_parts(pointee):
        return given
    tag = type_aliasing.access_tag(decoder.program, instruction)
    is_from_source = len(tag) == 1 if tag else _is_element(decoder, address) and not _is_bit_field(instruction)
    return size if is_from_source else given


def of_copy(decoder: Decoder, copy: Instruction) -> Iterator[Step]:
    """For one of LLVM's memory intrinsics."""
    sides = list(zip(copy.operands[:2], copy.argument_attributes, strict=False))
    for address, attributes in sides:
        if attributes.get("align", 1) > 1 and not _is_variable(decoder, address):
            yield demand(decoder, address, attributes["align"])
    size = copy.operands[2]
    if not isinstance(size, ir.Scalar) or not isinstance(sides[1][0].type, PointerType) or decoder.is_library:
        return
    for (address, _), (other, attributes) in (sides, sides[::-1]):
        if not _is_element(decoder, address) or _is_variable(decoder, address) or isinstance(address, ir.Symbol):
            continue
        types = decoder.program.types
        records = [t for t in types.cast_targets if types.tag(t) in RECORDS and types.size(t) == size.bits]
        if not records:
            continue
        sure, likely = min(types.alignment(t, stated=True) for t in records), max(map(types.alignment, records))
        if _is_variable(decoder, other) and not _is_element(decoder, other):  # it is aligned as its type is, or better
            likely = min(likely, attributes.get("align", 1))
            sure = min(likely, *map(types.alignment, records))
        yield demand(decoder, address, sure)
        yield demand(decoder, address, likely, conclusive=False)


def _definition(decoder: Decoder, address: ir.Value) -> Instruction | None:
    if isinstance(address, ir.Expression):
        return address.instruction
    return decoder.definitions.get(address.name) if isinstance(address, ir.Local) else None


def _is_variable(decoder: Decoder, address: ir.Value) -> bool:
    step = _definition(decoder, address)
    return step is not None and step.op == "alloca"


def _pointee(decoder: Decoder, address: ir.Value) -> Type | None:
    """The type that an address had when it was computed."""
    if isinstance(address, ir.Symbol):
        variable = decoder.program.module.globals.get(address.name)
        return variable.definition.type if variable else None
    step = _definition(decoder, address)
    if step and (step.callee_name or "").startswith("llvm.threadlocal.address"):
        return _pointee(decoder, step.operands[0])
    if step is None or step.op not in ("alloca", "getelementptr") or step.element_type is None:
        return None
    type_ = step.element_type
    for index in step.operands[2:]:
        is_field = isinstance(type_, StructType) and isinstance(index, ir.Scalar)
        type_ = member_type(type_, index.bits) if is_field else getattr(type_, "element", type_)  # type: ignore[attr-defined]
    return type_


def _leading_parts(type_: Type) -> Iterator[Type]:
    yield type_
    if isinstance(type_, ArrayType):
        yield from _leading_parts(type_.element)
    elif isinstance(type_, StructType) and type_.fields:
        yield from _leading_parts(type_.fields[0])


def _is_element(decoder: Decoder, address: ir.Value) -> bool:
    """Whether an address is that of scalars, and not of a member: clang moves whole structs through their members."""
    step, pointee = _definition(decoder, address), _pointee(decoder, address)
    while isinstance(pointee, ArrayType):
        pointee = pointee.element
    is_member = step is not None and step.op == "getelementptr" and isinstance(step.element_type, StructType)
    return isinstance(pointee, _Scalar) and not is_member


def _is_bit_field(instruction: Instruction) -> bool:
    moved = instruction if instruction.op == "load" else instruction.operands[0]
    return (getattr(moved, "name", None) or "").startswith("bf.")
