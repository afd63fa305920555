"""The steps that load and store."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from laneproof.cxx.clang import folding
from laneproof.execute.memory.values import Choice, Partial, Pointer, Value, options
from laneproof.execute.source import access, alignment, arithmetic, restrict, sequencing, type_aliasing
from laneproof.execute.source.lifetimes import source_name
from laneproof.execute.source.state import State
from laneproof.execute.source.statics import members
from laneproof.ir.layout import DataLayout
from laneproof.ir.types import ArrayType, IntType, PointerType, StructType, Type
from laneproof.ir.values import Instruction
from laneproof.support.errors import Unsupported

if TYPE_CHECKING:
    from laneproof.execute.source.decode import Decoder, Step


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


def _alias_rules(decoder: Decoder, instruction: Instruction, type_: Type) -> Callable[[State, Value], None]:
    """Checks a load or a store that has been made."""
    size, write = decoder.layout.store_size(type_), instruction.op == "store"
    is_strict = decoder.program.options.strict_aliasing
    tag = type_aliasing.access_tag(decoder.program, instruction) if is_strict else type_aliasing.UNTYPED
    tag = tag[-1:] if decoder.is_library else tag  # it knows where it may take one struct for another

    def check(state: State, address: Value) -> None:
        if state.run.unordered and not (write and decoder.is_library):  # such as a count of references
            sequencing.note(state, address, size, write=write)
        if state.run.restricted:
            restrict.check(state, address, size, write=write)
        if tag or (write and state.run.write_logs):
            type_aliasing.check(state, address, size, tag, write=write)

    return check


def load(decoder: Decoder, instruction: Instruction) -> Step | None:
    if instruction.name in decoder.copies:
        return None
    address, width = instruction.operands[0], decoder.width(instruction.type)
    variable, is_strict = decoder.variable(address), _is_read_in_source(decoder, instruction)
    source, target = decoder.read(variable or address), decoder.result(instruction)
    name = source_name(decoder, variable.name) if variable and is_strict else ""

    def copy(state: State, registers: list[Value]) -> None:
        value = registers[target] = registers[source]
        if is_strict and type(value) in (Partial, Choice):
            registers[target] = state.initialised(value, width, name)

    if variable:
        return copy
    read = reader(decoder.layout, instruction.type, alignment.of_scalar(decoder, instruction, instruction.type))
    check_aliasing = _alias_rules(decoder, instruction, instruction.type)

    def load(state: State, registers: list[Value]) -> None:
        value = registers[target] = read(state, registers[source])
        check_aliasing(state, registers[source])
        # The library copies the words of a vector<bool>, whose spare bits are unset.
        if is_strict and type(value) in (Partial, Choice) and not (decoder.is_library and _is_partly_set(value, width)):
            registers[target] = state.initialised(value, width)

    def load_volatile(state: State, registers: list[Value]) -> None:
        pointer = registers[source]
        if not (isinstance(pointer, Pointer) and pointer.object.is_external):
            read(state, pointer)
            check_aliasing(state, pointer)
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
        _writer(decoder.layout, value.type, alignment.of_scalar(decoder, instruction, value.type)),
    )
    is_volatile, check_aliasing = "volatile" in instruction.flags, _alias_rules(decoder, instruction, value.type)

    def store(state: State, registers: list[Value]) -> None:
        pointer = registers[target]
        if not (is_volatile and isinstance(pointer, Pointer) and pointer.object.is_external):
            write(state, pointer, registers[source])
            check_aliasing(state, pointer)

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
