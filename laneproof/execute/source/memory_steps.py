"""The steps that load, store and compute addresses.

`getelementptr` also says what array or field the new pointer may range over. An access needs the alignment of its type
in the source, which may be higher than the IR's: if a pointer into a declared object is cast, the IR has only what that
object is sure to have. UBSan's checks give it for members and references. Scalars and copies are recognised here.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from laneproof.execute.memory.declared import UNTYPED, Tag
from laneproof.execute.memory.values import GuardedUnion, Partial, Pointer, Value, fields, options
from laneproof.execute.source import access, aliasing, arithmetic
from laneproof.execute.source.access import Stride
from laneproof.execute.source.decoder import WHOLE_OBJECT, Decoder, Step, is_of_range_for
from laneproof.execute.source.lifetimes import source_name
from laneproof.execute.source.state import SourceState
from laneproof.execute.source.statics import base_of, members
from laneproof.ir import pointers
from laneproof.ir import values as ir
from laneproof.ir.debug_types import RECORDS
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Node
from laneproof.ir.types import (
    PTR,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
    member_type,
)
from laneproof.ir.values import Instruction
from laneproof.smt.terms import signed
from laneproof.support.errors import Unsupported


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


def _tag(decoder: Decoder, access: Instruction) -> Tag:
    tag = decoder.program.access_tag(access) if decoder.program.source.strict_aliasing else UNTYPED
    return tag[-1:] if decoder.is_library else tag  # it knows where it may take one struct for another


def _restricted_member(decoder: Decoder, load: Instruction) -> str | None:
    """The name of the `__restrict` member that is read, if one is."""
    if decoder.is_library or not isinstance(load.type, PointerType):
        return None
    member = _member_at(decoder, load.operands[0], decoder.program.restricted_members)
    return member.string("name") if member else None


def _member_at(decoder: Decoder, address: ir.Value, candidates: Sequence[Node]) -> Node | None:
    """The IR's struct is matched by name and layout."""
    step = _definition(decoder, address)
    if step is None or step.op != "getelementptr" or len(step.operands) != 3:
        return None
    record, index = step.element_type, step.operands[2]
    if isinstance(record, StructType) and isinstance(index, ir.Scalar):
        for member in candidates:
            name, owner = member.string("name"), decoder.program.module.node(member.fields["scope"]).string("name")
            is_there = int(member.fields.get("offset", 0)) == 8 * decoder.layout.offsets(record)[index.bits]
            is_owner = not owner or owner.partition("<")[0] in re.split(r"[.:<]", record.name or "")
            if is_there and is_owner and re.fullmatch(rf"{re.escape(name)}\d*", step.name or ""):
                return member
    return None


def const_member(decoder: Decoder, instruction: Instruction) -> Iterator[Step]:
    """A heap block has no declared type, so a const member shows where it is initialised, or its address is taken."""
    if instruction.op not in ("getelementptr", "store") or decoder.is_library:
        return
    if not decoder.program.source.casts_const_away:
        return
    address = instruction.operands[1] if instruction.op == "store" else ir.Local(PTR, instruction.name or "")
    if member := _member_at(decoder, address, decoder.program.const_members):
        source, size = decoder.read(address), int(member.fields.get("size", 0)) // 8
        yield lambda state, registers: aliasing.note_const(state, registers[source], size, member.string("name"))


def load(decoder: Decoder, instruction: Instruction) -> Step | None:
    if instruction.name in decoder.copies:
        return None
    address, width = instruction.operands[0], decoder.width(instruction.type)
    variable, is_strict = decoder.variable(address), _is_read_in_source(decoder, instruction)
    source, target = decoder.read(variable or address), decoder.result(instruction)
    name = source_name(decoder, variable.name) if variable and is_strict else ""

    def copy(state: SourceState, registers: list[Value]) -> None:
        value = registers[target] = registers[source]
        if is_strict and type(value) in (Partial, GuardedUnion):
            registers[target] = state.initialised(value, width, name)

    if variable:
        return copy
    read = reader(decoder.layout, instruction.type, _scalar_alignment(decoder, instruction, instruction.type))
    size, tag = decoder.layout.store_size(instruction.type), _tag(decoder, instruction)
    member = _restricted_member(decoder, instruction)

    def load(state: SourceState, registers: list[Value]) -> None:
        value = registers[target] = read(state, registers[source])
        aliasing.check(state, registers[source], size, tag, write=False)
        if member:
            value = registers[target] = aliasing.load_restricted(state, registers[source], value, member)
        # The library copies the words of a vector<bool>, whose spare bits are unset.
        if (
            is_strict
            and type(value) in (Partial, GuardedUnion)
            and not (decoder.is_library and _is_partly_set(value, width))
        ):
            registers[target] = state.initialised(value, width)

    def load_volatile(state: SourceState, registers: list[Value]) -> None:
        pointer = registers[source]
        if not (isinstance(pointer, Pointer) and pointer.object.is_external):
            read(state, pointer)
            aliasing.check(state, pointer, size, tag, write=False)
        registers[target] = state.run.arbitrary(f"the volatile read at line {state.run.stack(state)[0].line}", width)

    def load_noncoherent(state: SourceState, registers: list[Value]) -> None:
        if (thread := state.run.thread) is None:
            return load(state, registers)
        thread.is_noncoherent = True
        try:
            load(state, registers)
        finally:
            thread.is_noncoherent = False

    if decoder.program.is_device and "invariant.load" in instruction.metadata:
        return load_noncoherent
    if "volatile" not in instruction.flags or decoder.program.is_device:  # there, only threads change memory
        return load
    if not isinstance(instruction.type, IntType):
        raise Unsupported("a volatile read of anything but an integer is not modelled")
    return load_volatile


def reader(layout: DataLayout, type_: Type, align: int = 1) -> Callable[[SourceState, Value], Value]:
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

        def assign(_: SourceState, registers: list[Value]) -> None:
            registers[target] = registers[source]

        def bind(state: SourceState, registers: list[Value]) -> None:
            registers[target] = access.referred_to(state, registers[source])

        def start_range(_: SourceState, registers: list[Value]) -> None:
            registers[target] = access.unbounded(registers[source])

        if is_of_range_for(variable) and base_of(value):
            return start_range
        return bind if decoder.declared.is_reference(variable.name) else assign
    target, write = (
        decoder.read(address),
        _writer(decoder.layout, value.type, _scalar_alignment(decoder, instruction, value.type)),
    )
    is_volatile = "volatile" in instruction.flags and not decoder.program.is_device
    size, tag = decoder.layout.store_size(value.type), _tag(decoder, instruction)

    def store(state: SourceState, registers: list[Value]) -> None:
        pointer = registers[target]
        if not (is_volatile and isinstance(pointer, Pointer) and pointer.object.is_external):
            write(state, pointer, registers[source])
            aliasing.check(state, pointer, size, tag, write=True)

    return store


def _writer(layout: DataLayout, type_: Type, align: int = 1) -> Callable[[SourceState, Value, Value], None]:
    if isinstance(type_, StructType | ArrayType):
        parts = [(offset, _writer(layout, part)) for offset, part in members(layout, type_)]

        def write_all(state: SourceState, address: Value, values: Value) -> None:
            for (offset, write), value in zip(parts, fields(values), strict=True):
                write(state, access.moved(state, address, offset), value)

        return write_all
    size, bits = layout.store_size(type_), layout.bits(type_)

    def write_one(state: SourceState, address: Value, value: Value) -> None:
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

    is_checked = escapes and not decoder.program.is_device  # a thread computes its addresses before it tests its index

    def step(state: SourceState, registers: list[Value]) -> None:
        strides = fixed
        if strides is None:
            strides = [Stride(state.number(registers[i], s.width), *s[1:]) if i else s for i, s in plan]
        if is_member and type(registers[source]) is not Pointer:
            access.pointers(state, registers[source], "arithmetic or member access on")
        registers[target] = access.advance(state, registers[source], strides, pointee, is_checked)

    if fixed is None or any(stride.narrow for stride in fixed):
        return step
    distance = sum(signed(s.times, s.width) * s.size for s in fixed if isinstance(s.times, int))

    def to_field(state: SourceState, registers: list[Value]) -> None:
        base = registers[source]
        if (
            type(base) is Pointer
            and type(base.offset) is int
            and not (base.bounds or base.object.initial or base.stamp)
            and type(base.object.size) is int
            and 0 <= (offset := base.offset + distance) <= base.object.size
        ):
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
                getattr(value, "name", None) == address.name and not of.keys() & WHOLE_OBJECT for value, of in passed
            )
        return user.op in ("phi", "select") or (user.op == "store" and not _accesses(user, address))

    return isinstance(type_, StructType) and any(map(keeps, decoder.users[address.name]))


def _strides(decoder: Decoder, instruction: Instruction, escapes: bool) -> Iterator[tuple[int | None, Stride]]:
    """Each with the register of its index, unless that is constant."""
    is_signed = "nuw" not in instruction.flags and decoder.program.marks_unsigned_indices
    for position, (index, whole, member, offset, size) in enumerate(pointers.steps(instruction, decoder.layout)):
        if isinstance(whole, StructType):
            yield None, Stride(offset, 64, 1)
            is_bounded = (
                escapes if isinstance(member, IntType | PointerType) else _is_kept(decoder, instruction, member)
            )
            if is_bounded and whole.name and not (decoder.is_library or decoder.program.is_device):
                yield None, Stride(0, 64, 0, (decoder.layout.alloc_size(member),) * 2)
        elif isinstance(whole, ArrayType):
            known = index.bits if isinstance(index, ir.Scalar) else None
            narrow = (whole.count * size, size) if whole.count else None
            if decoder.program.is_device and not _is_member(decoder, instruction.operands[0]):
                narrow = None  # device code walks over all the rows of a tile through the first
            stride = Stride(known or 0, decoder.width(index.type), size, narrow, position == 0, is_signed)
            yield decoder.read(index) if known is None else None, stride
        else:
            raise Unsupported("SIMD is not modelled")


_Scalar = IntType | PointerType | FloatType
_TWO_FLOATS = VectorType(2, FloatType("float"))  # as which clang passes a struct


def demand_alignment(decoder: Decoder, address: ir.Value, align: int, *, conclusive: bool = True) -> Step:
    source = decoder.read(address)

    def check(state: SourceState, registers: list[Value]) -> None:
        for when, pointer in options(registers[source]):
            if type(pointer) is Pointer:
                access.check_alignment(state, when, pointer, align, "an access", conclusive=conclusive)

    return check


def _scalar_alignment(decoder: Decoder, instruction: Instruction, type_: Type) -> int:
    given, natural = instruction.align or 1, _natural_alignment(decoder, instruction, type_)
    return given if natural == given or True in decoder.program.types.casts_lower_alignment(natural) else natural


def doubtful_alignment(decoder: Decoder, instruction: Instruction) -> Iterator[Step]:
    """For a load or a store in a program that casts both to aligned and to unaligned types of its size."""
    type_ = instruction.type if instruction.op == "load" else instruction.operands[0].type
    natural = _natural_alignment(decoder, instruction, type_)
    if natural > (instruction.align or 1) and decoder.program.types.casts_lower_alignment(natural) == {True, False}:
        yield demand_alignment(decoder, instruction.operands[-1], natural, conclusive=False)


def _natural_alignment(decoder: Decoder, instruction: Instruction, type_: Type) -> int:
    """For a load or a store. Members of packed structs, and clang's own ways to move a struct, keep the IR's."""
    given, address = instruction.align or 1, instruction.operands[-1]
    if not isinstance(type_, _Scalar | VectorType) or type_ == _TWO_FLOATS:
        return given
    size = decoder.layout.store_size(type_)
    if given >= size or size not in (2, 4, 8, 16, 32, 64):
        return given
    pointee = _pointee(decoder, address)
    if pointee is None or type_ in _leading_parts(pointee):
        return given
    tag = decoder.program.access_tag(instruction)
    is_from_source = len(tag) == 1 if tag else _is_element(decoder, address) and not _is_bit_field(instruction)
    return size if is_from_source else given


def copy_alignment(decoder: Decoder, copy: Instruction) -> Iterator[Step]:
    """For one of LLVM's memory intrinsics."""
    sides = list(zip(copy.operands[:2], copy.argument_attributes, strict=False))
    for address, attributes in sides:
        if attributes.get("align", 1) > 1 and not _is_variable(decoder, address):
            yield demand_alignment(decoder, address, attributes["align"])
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
        yield demand_alignment(decoder, address, sure)
        yield demand_alignment(decoder, address, likely, conclusive=False)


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
    if step and (step.op == "addrspacecast" or (step.callee_name or "").startswith("llvm.threadlocal.address")):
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
    pointee = _pointee(decoder, address)
    while isinstance(pointee, ArrayType):
        pointee = pointee.element
    return isinstance(pointee, _Scalar) and not _is_member(decoder, address)


def _is_member(decoder: Decoder, address: ir.Value) -> bool:
    step = _definition(decoder, address)
    return step is not None and step.op == "getelementptr" and isinstance(step.element_type, StructType)


def _is_bit_field(instruction: Instruction) -> bool:
    moved = instruction if instruction.op == "load" else instruction.operands[0]
    return (getattr(moved, "name", None) or "").startswith("bf.")
