"""The steps that make, address, read and write variables."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from laneproof.cpp import access, arithmetic, folding
from laneproof.cpp.access import Stride
from laneproof.cpp.memory import Contents, Object, Storage
from laneproof.cpp.state import State
from laneproof.cpp.statics import members
from laneproof.cpp.values import Choice, Partial, Pointer, Value, options, uninitialised
from laneproof.cpp.variables import exits
from laneproof.errors import Unsupported
from laneproof.ir import values as ir
from laneproof.ir.body import Block
from laneproof.ir.layout import DataLayout
from laneproof.ir.types import PTR, ArrayType, IntType, PointerType, StructType, Type
from laneproof.ir.values import Instruction
from laneproof.terms import signed

if TYPE_CHECKING:
    from laneproof.cpp.decode import Decoder, Step

_USERS_NAME = re.compile(r"(?!(retval|nrvo|tmp|coerce|saved_stack|isactive)\d*$|__)[A-Za-z_]\w*")


def starts_lifetime(instruction: Instruction) -> bool:
    return (instruction.callee_name or "").startswith("llvm.lifetime.start")


def alloca(decoder: Decoder, slot: Instruction) -> Step | None:
    if slot.name in decoder.scoped or slot.name in decoder.copies:
        return None
    is_users = not (decoder.is_library or decoder.is_artificial or slot.operands)
    if is_users and slot.name not in decoder.declared and _USERS_NAME.fullmatch(slot.name or ""):
        raise Unsupported(
            f"every path skips the declaration of {slot.name}, so clang does not say where its scope ends"
        )
    return _variable_length(decoder, slot) if slot.operands else _begin(decoder, slot)


def lifetime(decoder: Decoder, marker: Instruction) -> Step | None:
    address = marker.operands[-1]
    slot = decoder.definitions.get(address.name) if isinstance(address, ir.Local) else None
    if slot is None or slot.op != "alloca":
        raise Unsupported("a lifetime that does not belong to a variable is not modelled")
    if starts_lifetime(marker):
        return _begin(decoder, slot)
    return None if slot.name in decoder.variables else _end(decoder, address)


def renewals(decoder: Decoder, block: Block) -> Iterator[tuple[int, Step]]:
    """An object with no marked lifetime is replaced by a blank one where it is declared, and where its extent ends."""
    for slot, extent in decoder.extents:
        declared = [at for at, listed in block.declarations.items() if any(d.address == slot.name for d in listed)]
        for index in (*declared, *exits(block, extent)):
            if slot.name not in decoder.variables:
                yield index, _end(decoder, ir.Local(PTR, slot.name or ""))
            yield index, _begin(decoder, slot)


def seals(decoder: Decoder, instruction: Instruction) -> Iterator[Step]:
    """A const variable's object is written by its initialiser, so it is sealed when it is next named."""

    def seal(source: int, state: State, registers: list[Value]) -> None:
        for _, pointer in options(registers[source]):
            if isinstance(pointer, Pointer) and state.contents(pointer.object):
                state.writable(pointer.object).is_const = True

    return (partial(seal, decoder.read(address)) for address in decoder.declared.constants_in(instruction))


def _end(decoder: Decoder, address: ir.Value) -> Step:
    source = decoder.read(address)
    return lambda state, registers: end_lifetime(state, registers[source])


def end_lifetime(state: State, address: Value) -> None:
    for when, pointer in options(address):
        if isinstance(pointer, Pointer):
            state.kill(pointer.object, when)


def create(state: State, target: Object) -> Pointer:
    state.memory[target] = Contents(state.token)
    return Pointer(target)


def _source_name(decoder: Decoder, address: str) -> str:
    return (address in decoder.declared and decoder.declared[address].name) or "a temporary"


def _begin(decoder: Decoder, slot: Instruction) -> Step:
    """Each lifetime has an object of its own, so a pointer from a loop's last pass does not come back to life."""
    assert slot.element_type
    if slot.name in decoder.variables:
        target, blank = decoder.write(slot.name, slot.element_type), uninitialised(decoder.width(slot.element_type))
        return lambda _, registers: registers.__setitem__(target, blank)
    target, name = decoder.write(slot.name, PTR), _source_name(decoder, slot.name or "")
    size, align = decoder.layout.alloc_size(slot.element_type), slot.align or 1

    def begin(state: State, registers: list[Value]) -> None:
        registers[target] = create(state, Object(name, size, align, Storage.STACK))

    return begin


def _variable_length(decoder: Decoder, slot: Instruction) -> Step:
    assert slot.element_type
    count, width = decoder.read(slot.operands[0]), decoder.width(slot.operands[0].type)
    target, unit = decoder.result(slot), decoder.layout.alloc_size(slot.element_type)

    def begin(state: State, registers: list[Value]) -> None:
        size = unit * state.concrete(registers[count], width, "an array's length", for_good=True)
        state.run.dynamic_stack.append(made := Object("a variable-length array", size, slot.align or 1, Storage.STACK))
        registers[target] = create(state, made)

    return begin


def _is_read_in_source(decoder: Decoder, load: Instruction) -> bool:
    """Whether a load is a scalar's read in the source, and not one of the ways in which uninitialised bits may move."""
    if decoder.is_artificial or not isinstance(load.type, IntType | PointerType):
        return False
    if decoder.width(load.type) == 8:
        return False
    if variable := decoder.variable(load.operands[0]):
        return variable.name in decoder.declared and not decoder.declared[variable.name].is_parameter
    return any(user.op == "store" for user in decoder.users[load.name])


def _is_partly_set(value: Value, width: int) -> bool:
    return width == 64 and any(isinstance(part, Partial) and part.mask != 2**64 - 1 for _, part in options(value))


def _alignment(decoder: Decoder, access_: Instruction, type_: Type) -> int:
    """Where an array of bytes is cast to a wider type, clang asks only for the alignment that the array has."""
    given, address = access_.align or 1, access_.operands[-1]
    if not isinstance(type_, IntType) or type_.bits not in (16, 32, 64, 128) or given >= type_.bits // 8:
        return given
    while isinstance(address, ir.Local) and (step := decoder.definitions.get(address.name)):
        if isinstance(step.element_type, ArrayType) and step.op == "getelementptr":
            is_cast = isinstance(element := step.element_type.element, IntType) and element != type_
            return type_.bits // 8 if is_cast and not decoder.program.has_unaligned_types else given
        if step.op != "getelementptr" or not isinstance(step.element_type, IntType):
            break
        address = step.operands[0]
    return given


def load(decoder: Decoder, instruction: Instruction) -> Step | None:
    if instruction.name in decoder.copies:
        return None
    address, width = instruction.operands[0], decoder.width(instruction.type)
    variable, is_strict = decoder.variable(address), _is_read_in_source(decoder, instruction)
    source, target = decoder.read(variable or address), decoder.result(instruction)
    name = _source_name(decoder, variable.name) if variable and is_strict else ""

    def copy(state: State, registers: list[Value]) -> None:
        value = registers[target] = registers[source]
        if is_strict and type(value) in (Partial, Choice):
            registers[target] = state.initialised(value, width, name)

    if variable:
        return copy
    read = reader(decoder.layout, instruction.type, _alignment(decoder, instruction, instruction.type))

    def load(state: State, registers: list[Value]) -> None:
        value = registers[target] = read(state, registers[source])
        # The library copies the words of a vector<bool>, whose spare bits are unset.
        if is_strict and type(value) in (Partial, Choice) and not (decoder.is_library and _is_partly_set(value, width)):
            registers[target] = state.initialised(value, width)

    def load_volatile(state: State, registers: list[Value]) -> None:
        pointer = registers[source]
        if not (isinstance(pointer, Pointer) and pointer.object.is_external):
            read(state, pointer)
        registers[target] = state.run.arbitrary(f"the volatile read at line {state.run.stack(state)[0].line}", width)

    if "volatile" in instruction.flags and not isinstance(instruction.type, IntType):
        raise Unsupported("a volatile read of anything but an integer is not modelled")
    return load_volatile if "volatile" in instruction.flags else load


def reader(layout: DataLayout, type_: Type, align: int = 1) -> Callable[[State, Value], Value]:
    if isinstance(type_, StructType | ArrayType):
        parts = [(offset, reader(layout, part)) for offset, part in members(layout, type_)]
        return lambda state, address: tuple(read(state, access.moved(state, address, at)) for at, read in parts)
    size, bits = layout.store_size(type_), layout.bits(type_)
    if bits == 8 * size:
        return lambda state, address: access.load(state, address, size, align)
    return lambda state, at: arithmetic.resize_copy(state, access.load(state, at, size, align), 8 * size, bits, False)


def store(decoder: Decoder, instruction: Instruction) -> Step | None:
    value, address = instruction.operands
    source = decoder.read(value)
    if variable := decoder.variable(address):
        if variable.name in decoder.copies:
            return None
        target = decoder.write(variable.name, variable.type)

        def assign(_: State, registers: list[Value]) -> None:
            registers[target] = registers[source]

        def bind(state: State, registers: list[Value]) -> None:
            registers[target] = access.referred_to(state, registers[source])

        def start_range(_: State, registers: list[Value]) -> None:
            registers[target] = access.unbounded(registers[source])

        if folding.is_of_range_for(variable) and folding.base_of(value):
            return start_range
        return bind if decoder.declared.is_reference(variable.name) else assign
    target, write = (
        decoder.read(address),
        _writer(decoder.layout, value.type, _alignment(decoder, instruction, value.type)),
    )
    is_volatile = "volatile" in instruction.flags

    def store(state: State, registers: list[Value]) -> None:
        pointer = registers[target]
        if not (is_volatile and isinstance(pointer, Pointer) and pointer.object.is_external):
            write(state, pointer, registers[source])

    return store


def _writer(layout: DataLayout, type_: Type, align: int = 1) -> Callable[[State, Value, Value], None]:
    if isinstance(type_, StructType | ArrayType):
        parts = [(offset, _writer(layout, part)) for offset, part in members(layout, type_)]

        def write_all(state: State, address: Value, values: Value) -> None:
            for (offset, write), value in zip(parts, values, strict=True):
                write(state, access.moved(state, address, offset), value)

        return write_all
    size, bits = layout.store_size(type_), layout.bits(type_)

    def write_one(state: State, address: Value, value: Value) -> None:
        if bits != 8 * size:
            value = arithmetic.resize_copy(state, value, bits, 8 * size, False)
        access.store(state, address, size, value, align)

    return write_one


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
            registers[target] = Pointer(base.object, offset)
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
    assert instruction.element_type
    layout = decoder.layout
    type_: Type = ArrayType(0, instruction.element_type)
    for position, index in enumerate(instruction.operands[1:]):
        if isinstance(type_, StructType) and isinstance(index, ir.Scalar):
            yield None, Stride(layout.offsets(type_)[index.bits], 64, 1)
            is_declared, type_ = bool(type_.name), type_.fields[index.bits]
            is_bounded = escapes if isinstance(type_, IntType | PointerType) else _is_kept(decoder, instruction, type_)
            if is_bounded and is_declared and not decoder.is_library:
                yield None, Stride(0, 64, 0, (layout.alloc_size(type_), layout.alloc_size(type_)))
        elif isinstance(type_, ArrayType):
            count, type_ = type_.count, type_.element
            size, known = layout.alloc_size(type_), index.bits if isinstance(index, ir.Scalar) else None
            narrow = (count * size, size) if count else None
            stride = Stride(known or 0, decoder.width(index.type), size, narrow, is_sum=position == 0)
            yield decoder.read(index) if known is None else None, stride
        else:
            raise Unsupported("SIMD is not modelled")
