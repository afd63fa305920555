"""Constants and globals, and the initialisers that run before a check."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.declared import DeclaredType
from laneproof.execute.memory.values import (
    FOLDED,
    Object,
    Pointer,
    Storage,
    Unknown,
    Value,
    Width,
    partial,
    plus,
    uninitialised,
)
from laneproof.execute.source.program import Executable
from laneproof.ir import pointers
from laneproof.ir import values as ir
from laneproof.ir.debug_info import readable
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Function
from laneproof.ir.types import VOID, ArrayType, StructType, Type, VectorType
from laneproof.smt import terms as t
from laneproof.support.errors import Unsupported
from laneproof.support.results import Narrowing, NarrowingKind

_MAX_PARTS = 256


def width_of(layout: DataLayout, type_: Type) -> Width:
    if isinstance(type_, StructType | ArrayType):
        return tuple(width_of(layout, part) for _, part in members(layout, type_))
    return 0 if type_ is VOID else layout.bits(type_)


def members(layout: DataLayout, type_: StructType | ArrayType) -> Sequence[tuple[int, Type]]:
    """The offset and type of each part of an aggregate that is held in a register."""
    if isinstance(type_, StructType):
        return list(zip(layout.offsets(type_), type_.fields, strict=True))
    if type_.count > _MAX_PARTS:
        raise Unsupported(f"a value of type {type_} is not modelled")
    return [(n * layout.alloc_size(type_.element), type_.element) for n in range(type_.count)]


def constant(program: Executable, value: ir.Value) -> Value:
    layout = program.module.layout
    if isinstance(value, ir.Scalar):
        return value.bits
    if isinstance(value, ir.Symbol):
        return address_of(program, value.name)
    if isinstance(value, ir.Undef | ir.Poison):
        return uninitialised(width_of(layout, value.type))
    if isinstance(value, ir.Expression):
        inner = value.instruction
        first = constant(program, inner.operands[0])
        if inner.op in ("bitcast", "addrspacecast") or (
            inner.op in ("ptrtoint", "inttoptr") and layout.bits(value.type) == 64
        ):
            return first
        distance = pointers.constant_distance(inner, layout) if inner.op == "getelementptr" else None
        if distance is not None and isinstance(first, Pointer):
            return Pointer(first.object, plus(first.offset, distance), first.bounds)
    elif isinstance(value.type, StructType | ArrayType):
        return tuple(constant(program, element) for element in ir.elements(value))
    elif isinstance(value.type, VectorType):
        return _vector(layout, value)
    return Unknown(f"the constant {str(value)[:60]} is not modelled")


def _vector(layout: DataLayout, value: ir.Value) -> Value:
    """One number, with lane 0 lowest."""
    bits = unset = 0
    for lane in reversed(ir.elements(value)):
        width = layout.bits(lane.type)
        bits, unset = bits << width, unset << width
        if isinstance(lane, ir.Scalar):
            bits |= lane.bits
        elif isinstance(lane, ir.Undef | ir.Poison):
            unset |= (1 << width) - 1
        else:
            return Unknown("a vector of addresses is not modelled")
    return partial(bits, unset)


def address_of(program: Executable, name: str) -> Value:
    if name not in program.objects:
        if name in program.module.functions:
            target = program.objects[name] = Object(readable(name), 0, 16, Storage.FUNCTION)
            target.initial, target.origin = Contents(), (program, name)
        elif (definition := program.module.globals[name].definition).kind == "alias" and definition.initializer:
            return constant(program, definition.initializer)
        elif "extern_weak" in definition.attributes and not program.is_device:  # there, threadIdx and its like
            return Unknown(f"the address of the weak symbol {readable(name)} is not known")
        elif name in ("__libc_single_threaded", "stdout", "stderr") and definition.initializer is None:
            return address_of(program.source.runtime(), name)
        elif definition.kind == "constant" and not definition.initializer and (owner := _owner_of(program, name)):
            return address_of(owner, name)
        else:
            _define(program, name)
    return Pointer(program.objects[name], 0, FOLDED if program.source.hides_parts(name) else None)


def _owner_of(program: Executable, name: str) -> Executable | None:
    """The module that defines a constant, if there is no doubt about it."""
    try:
        linked = program.source.definition(name, is_function=False)
    except Unsupported:
        return None
    is_certain = linked and not linked.narrowing and linked.program.module.globals[name].definition.kind == "constant"
    return linked.program if linked and is_certain else None


def start_of(program: Executable, name: str) -> Pointer:
    """The address of a variable that the module defines."""
    address = address_of(program, name)
    assert isinstance(address, Pointer)
    return address


def _define(program: Executable, name: str) -> None:
    """A global that is defined elsewhere has size 0, and any access to it is refused."""
    module, definition = program.module, program.module.globals[name].definition
    described = program.variable(name).string("name")
    shown = "a string literal" if name.startswith(".str") else described or readable(name).rpartition(".")[2]
    size = module.layout.alloc_size(definition.type) if definition.initializer else 0
    is_constant = definition.kind == "constant" and "externally_initialized" not in definition.attributes
    storage = Storage.CONSTANT if is_constant else Storage.STATIC
    target = program.objects[name] = Object(shown, size, definition.align or 1, storage)
    target.initial = Contents(None, 0)
    if is_constant and "weak" in definition.attributes:
        kept = Narrowing(NarrowingKind.STATE, f"no other definition replaces the weak `{shown}`")
        target.on_access = lambda state, when, *_: state.run.narrow(kept, t.and_(state.guard.term, when))
    if type_ := program.variable(name).fields.get("type"):
        target.declared = DeclaredType(program.types, type_)
    if isinstance(definition.initializer, ir.String) and storage is Storage.CONSTANT:
        target.text = definition.initializer.data.partition(b"\0")[0].decode(errors="replace")
    if definition.initializer:
        _lay_out(program, definition.initializer, target.initial, 0)


def _lay_out(program: Executable, value: ir.Value, contents: Contents, at: int) -> None:
    layout, type_ = program.module.layout, value.type
    if isinstance(value, ir.Zero | ir.Undef):  # static storage is zeroed first, padding and all
        return
    if isinstance(type_, StructType):
        for offset, field in zip(layout.offsets(type_), ir.elements(value), strict=True):
            _lay_out(program, field, contents, at + offset)
    elif isinstance(type_, ArrayType):
        size = layout.alloc_size(type_.element)
        for index, element in enumerate(ir.elements(value)):
            _lay_out(program, element, contents, at + index * size)
    elif isinstance(value, ir.Expression) and program.source.hides_parts(name := base_of(value)):
        contents.write(
            at, layout.store_size(type_), Unknown(program.source.why_hidden(program.variable(name).string("name")))
        )
    else:
        contents.write(at, layout.store_size(type_), constant(program, value))


def initialisers(program: Executable, entry: Function) -> list[Function]:
    """In order, those that touch a variable which `entry` may use. What the others do cannot matter to it."""
    touched = {function: variables_of(program, function) for function in all_initialisers(program)}
    needed, chosen = variables_of(program, entry) if touched else set(), set[Function]()
    while more := [f for f, names in touched.items() if f not in chosen and names & needed]:
        chosen.update(more)
        needed.update(*[touched[function] for function in more])
    return [function for function in touched if function in chosen]


def const_globals(program: Executable, entry: Function) -> Iterator[Object]:
    """Those with parts that only their initialisers may write. A function's statics are initialised later."""
    for name in variables_of(program, entry):
        if program.has_const_part(program.variable(name)) and not name.startswith("_ZZ"):
            yield start_of(program, name).object


def all_initialisers(program: Executable) -> Iterator[Function]:
    module = program.module
    table = module.globals.get("llvm.global_ctors")
    listed = re.findall(r'i32 (\d+), ptr @"?([^,"]+)', table.text if table else "")
    for _, name in sorted(listed, key=lambda entry: int(entry[0])):
        function = module.functions[name]
        if name.startswith("_GLOBAL__"):  # one call for each variable
            yield from (module.functions[i.callee_name] for i in function.instructions() if i.callee_name)
        else:
            yield function


def variables_of(program: Executable, function: Function) -> set[str]:
    variables = program.module.globals
    names = program.mentioned_from(function) & variables.keys()
    return {name for name in names if name != "__dso_handle" and variables[name].definition.kind == "global"}


def base_of(value: ir.Value) -> str:
    """The symbol that a constant address is computed from, if any."""
    while isinstance(value, ir.Expression):
        value = value.instruction.operands[0]
    return value.name if isinstance(value, ir.Symbol) else ""
