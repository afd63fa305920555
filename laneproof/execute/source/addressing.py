"""The step for `getelementptr`, which also says what array or field the new pointer may range over."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from laneproof.cxx.clang import folding
from laneproof.execute.memory.values import Pointer, Value
from laneproof.execute.source import access
from laneproof.execute.source.access import Stride
from laneproof.execute.source.state import State
from laneproof.ir import pointers
from laneproof.ir import values as ir
from laneproof.ir.types import ArrayType, IntType, PointerType, StructType, Type
from laneproof.ir.values import Instruction
from laneproof.smt.terms import signed
from laneproof.support.errors import Unsupported

if TYPE_CHECKING:
    from laneproof.execute.source.decode import Decoder, Step


def element_address(decoder: Decoder, instruction: Instruction) -> Step:
    assert instruction.element_type
    source, size = decoder.read(instruction.operands[0]), decoder.layout.alloc_size(instruction.element_type)
    pointee = size if size == 1 or isinstance(instruction.element_type, StructType | ArrayType) else 0
    escapes = not all(_accesses(user, instruction) for user in decoder.users[instruction.name])
    plan = [
        (index, stride)
        for index, stride in _strides(decoder, instruction, escapes)
        if index or stride.times or stride.narrow
    ]
    fixed = None if any(index for index, _ in plan) else [stride for _, stride in plan]
    target = decoder.result(instruction)
    is_member = escapes and isinstance(instruction.element_type, StructType) and len(instruction.operands) > 2

    def step(state: State, registers: list[Value]) -> None:
        strides = fixed
        if strides is None:
            strides = [Stride(state.number(registers[i], s.width), *s[1:]) if i else s for i, s in plan]
        if is_member and type(registers[source]) is not Pointer:
            access.pointers(state, registers[source], "arithmetic or member access on")
        registers[target] = access.advance(state, registers[source], strides, pointee, escapes)

    if fixed is None or any(stride.narrow for stride in fixed):
        return step
    distance = sum(signed(s.times, s.width) * s.size for s in fixed if isinstance(s.times, int))

    def to_field(state: State, registers: list[Value]) -> None:
        base = registers[source]
        is_plain = type(base) is Pointer and type(base.offset) is int and not (base.bounds or base.object.initial)
        if is_plain and 0 <= (offset := base.offset + distance) <= base.object.size:
            registers[target] = base.at(offset)
        else:
            step(state, registers)

    return to_field


def _accesses(user: Instruction, address: Instruction) -> bool:
    stored = user.operands[0] if user.op == "store" else None
    return user.op == "load" or (stored is not None and getattr(stored, "name", None) != address.name)


def _is_kept(decoder: Decoder, address: Instruction, type_: Type) -> bool:
    """Whether the address of a member that is a struct goes into a pointer, on which arithmetic may follow."""

    def keeps(user: Instruction) -> bool:
        if user.op in ("call", "invoke") and not (user.callee_name or "").startswith("llvm."):
            passed = zip(user.operands, user.argument_attributes, strict=True)
            return any(
                getattr(value, "name", None) == address.name and not of.keys() & folding.WHOLE_OBJECT
                for value, of in passed
            )
        return user.op in ("phi", "select") or (user.op == "store" and not _accesses(user, address))

    return isinstance(type_, StructType) and any(map(keeps, decoder.users[address.name]))


def _strides(decoder: Decoder, instruction: Instruction, escapes: bool) -> Iterator[tuple[int | None, Stride]]:
    """Each with the register of its index, unless that is constant."""
    for position, (index, whole, member, offset, size) in enumerate(pointers.steps(instruction, decoder.layout)):
        if isinstance(whole, StructType):
            yield None, Stride(offset, 64, 1)
            is_bounded = (
                escapes if isinstance(member, IntType | PointerType) else _is_kept(decoder, instruction, member)
            )
            if is_bounded and whole.name and not decoder.is_library:
                yield None, Stride(0, 64, 0, (decoder.layout.alloc_size(member),) * 2)
        elif isinstance(whole, ArrayType):
            known = index.bits if isinstance(index, ir.Scalar) else None
            narrow = (whole.count * size, size) if whole.count else None
            stride = Stride(known or 0, decoder.width(index.type), size, narrow, is_sum=position == 0)
            yield decoder.read(index) if known is None else None, stride
        else:
            raise Unsupported("SIMD is not modelled")
