"""The steps that make variables and end them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.elements import MAX_SIZE
from laneproof.execute.memory.values import (
    Object,
    Pointer,
    Storage,
    Value,
    choose,
    number,
    options,
    term,
    uninitialised,
)
from laneproof.execute.source import aliasing
from laneproof.execute.source.access_logs import RestrictScope
from laneproof.execute.source.decoder import Decoder, Step, starts_lifetime
from laneproof.execute.source.program import Extent
from laneproof.execute.source.state import SourceState, is_destructor
from laneproof.ir import values as ir
from laneproof.ir.body import Block
from laneproof.ir.types import PTR
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.support.errors import Unsupported

_USERS_NAME = re.compile(r"(?!(retval|nrvo|tmp|coerce|saved_stack|isactive)\d*$|__)[A-Za-z_]\w*")


def alloca(decoder: Decoder, slot: Instruction) -> Step | None:
    if slot.name in decoder.scoped or slot.name in decoder.copies:
        return None
    return _variable_length(decoder, slot) if slot.operands else _begin(decoder, slot)


def forbid_undeclared(decoder: Decoder, user: Instruction) -> None:
    """Clang describes no variable whose declaration cannot be reached, though a jump past it may use one."""
    for name in (operand.name for operand in user.operands if type(operand) is ir.Local):
        is_coerced = f"{name}.addr" in decoder.declared  # a small vector that is passed as a scalar goes through it
        if name in decoder.undeclared and _USERS_NAME.fullmatch(name) and not is_coerced:
            raise Unsupported(f"every path skips the declaration of {name}, so clang does not say where its scope ends")


def lifetime(decoder: Decoder, marker: Instruction) -> Step | None:
    address = marker.operands[-1]
    slot = decoder.definitions.get(address.name) if isinstance(address, ir.Local) else None
    if slot is None or slot.op != "alloca":
        raise Unsupported("a lifetime that does not belong to a variable is not modelled")
    if starts_lifetime(marker):
        return _begin(decoder, slot)
    return None if slot.name in decoder.variables else _end(decoder, address)


def restrictions(decoder: Decoder, instruction: Instruction) -> Iterator[Step]:
    """For a local `__restrict` pointer, of which the IR says nothing: the steps that follow a marker or a store."""
    is_marker = (instruction.callee_name or "").startswith("llvm.lifetime.")
    address = instruction.operands[-1] if is_marker or instruction.op == "store" else None
    if not (isinstance(address, ir.Local) and address.name in decoder.scoped):
        return
    if not ((variable := decoder.variable(address)) and decoder.declared.is_restricted(address.name)):
        return
    held, name = ir.Local(PTR, f"scope of {address.name}"), source_name(decoder, address.name)
    if starts_lifetime(instruction):
        target = decoder.write(held.name, PTR)
        yield lambda state, registers: registers.__setitem__(target, Pointer(aliasing.restrict_scope(state, name)))
    elif is_marker:
        yield _end(decoder, held)
    else:
        scopes, source = decoder.read(held), decoder.read(variable)
        based = decoder.write(address.name, PTR)

        def derive(_: SourceState, registers: list[Value]) -> None:
            cases = []
            for when, scope in options(registers[scopes]):
                assert isinstance(scope, Pointer) and isinstance(scope.object, RestrictScope)
                cases.append((when, aliasing.based_on(scope.object, registers[source])))
            registers[based] = choose(cases, 64)

        yield derive


def renewals(decoder: Decoder, block: Block) -> Iterator[tuple[int, Step]]:
    """An object with no marked lifetime is replaced by a blank one where it is declared, and where its extent ends."""
    for slot, extent in decoder.extents:
        declared = [at for at, listed in block.declarations.items() if any(d.address == slot.name for d in listed)]
        for index in (*declared, *exits(block, extent)):
            if slot.name not in decoder.variables:
                yield index, _end(decoder, ir.Local(PTR, slot.name or ""))
            yield index, _begin(decoder, slot)


def seals(decoder: Decoder, block: Block) -> Iterator[tuple[int, Step]]:
    """A const variable's object is written by its initialiser, and sealed after that."""

    def seal(source: int, state: SourceState, registers: list[Value]) -> None:
        for _, pointer in options(registers[source]):
            if isinstance(pointer, Pointer) and (held := state.contents(pointer.object)) and not held.is_sealed:
                state.writable(pointer.object).is_sealed = True

    for index, store in enumerate(block.instructions):
        match store.operands if store.op == "store" else None:
            case [_, ir.Local(name=name) as address] if name in decoder.const_scalars:
                yield index + 1, partial(seal, decoder.read(address))
            case [ir.Scalar(bits=1), ir.Symbol(name=guard)] if guard.startswith("_ZGVZ"):  # of a function's static
                program, symbol = decoder.program, guard.replace("_ZGV", "_Z", 1)
                if symbol in program.module.globals and program.has_const_part(program.variable(symbol)):
                    yield index + 1, partial(seal, decoder.read(ir.Symbol(PTR, symbol)))
    for name, initialiser in decoder.const_aggregates.items():
        for index in exits(block, initialiser):
            yield index, partial(seal, decoder.read(ir.Local(PTR, name)))


def _end(decoder: Decoder, address: ir.Value) -> Step:
    source = decoder.read(address)
    return lambda state, registers: end_lifetime(state, registers[source])


def end_lifetime(state: SourceState, address: Value) -> None:
    for when, pointer in options(address):
        if isinstance(pointer, Pointer):
            state.kill(pointer.object, when)
            aliasing.end_member_scopes(state, pointer.object, when)


def create(state: SourceState, target: Object) -> Pointer:
    state.memory[target] = Contents(state.token)
    return Pointer(target)


def source_name(decoder: Decoder, address: str) -> str:
    return (address in decoder.declared and decoder.declared[address].name) or "a temporary"


def _begin(decoder: Decoder, slot: Instruction) -> Step:
    """Each lifetime has an object of its own, so a pointer from a loop's last pass does not come back to life."""
    assert slot.element_type
    if slot.name in decoder.variables:
        target, blank = decoder.write(slot.name, slot.element_type), uninitialised(decoder.width(slot.element_type))
        return lambda _, registers: registers.__setitem__(target, blank)
    target, name = decoder.write(slot.name, PTR), source_name(decoder, slot.name or "")
    size, align = decoder.layout.alloc_size(slot.element_type), slot.align or 1

    declared = decoder.type_of(slot.name)

    def begin(state: SourceState, registers: list[Value]) -> None:
        made = Object(name, size, align, Storage.STACK)
        made.declared = declared
        registers[target] = create(state, made)

    return begin


def _variable_length(decoder: Decoder, slot: Instruction) -> Step:
    assert slot.element_type
    count, width = decoder.read(slot.operands[0]), decoder.width(slot.operands[0].type)
    target, unit = decoder.result(slot), decoder.layout.alloc_size(slot.element_type)

    def begin(state: SourceState, registers: list[Value]) -> None:
        length = term(state.number(registers[count], width), width)
        length = term(state.size(number(t.resize(length, 64)), "an array's length", for_good=True), 64)
        state.refuse(t.lt(t.const(MAX_SIZE // max(1, unit), 64), length), "an array is too long (limit the inputs)")
        size = number(t.mul(length, t.const(unit, 64)))
        state.run.dynamic_stack.append(made := Object("a variable-length array", size, slot.align or 1, Storage.STACK))
        registers[target] = create(state, made)

    return begin


def exits(block: Block, extent: Extent) -> Iterator[int]:
    """The instructions of a block that may be the first after an extent."""
    may_be_inside = True
    for index, instruction in enumerate(block.instructions):
        # Clang places the destructors at the end of a scope outside it.
        if "dbg" in instruction.metadata and not is_destructor(instruction.callee_name):
            is_inside = extent(instruction)
            if may_be_inside and not is_inside:
                yield index
            may_be_inside = is_inside
