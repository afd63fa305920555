"""What each builder of a step knows about its function: registers, definitions and uses, and the variables."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

from laneproof.execute.memory.declared import DeclaredType
from laneproof.execute.memory.values import Value, Width
from laneproof.execute.source import failures
from laneproof.execute.source.program import Executable, Extent
from laneproof.execute.source.state import SourceState
from laneproof.execute.source.statics import constant, width_of
from laneproof.ir import values as ir
from laneproof.ir.module import Function, Node
from laneproof.ir.types import FloatType, IntType, PointerType, Type
from laneproof.ir.values import Instruction

Step = Callable[[SourceState, list[Value]], Any]
"""It may return further states that go on from the next step."""
WHOLE_OBJECT = frozenset({"dereferenceable", "sret", "byval"})
"""An argument with one of these attributes is no pointer in the source."""
_OF_RANGE_FOR = re.compile(r"__(range|begin|end)\d")


def is_of_range_for(address: ir.Value) -> bool:
    return isinstance(address, ir.Local) and bool(_OF_RANGE_FOR.match(address.name))


def starts_lifetime(instruction: Instruction) -> bool:
    return (instruction.callee_name or "").startswith("llvm.lifetime.start")


class Variable(NamedTuple):
    node: Node
    place: str
    """The metadata of its declaration's location."""

    @property
    def name(self) -> str:
        return self.node.string("name")

    @property
    def is_parameter(self) -> bool:
        return "arg" in self.node.fields


class Variables(dict[str | None, Variable]):
    """Those of one function, by the name of the address. Clang's temporaries are not among them."""

    def __init__(self, program: Executable, function: Function) -> None:
        self._program, self._function = program, function
        for block in function.blocks.values():
            for declared in (each for listed in block.declarations.values() for each in listed):
                self[declared.address] = Variable(program.module.node(declared.variable), declared.place)

    def is_reference(self, address: str) -> bool:
        type_ = self._program.bare_type(self[address].node.fields.get("type", "")) if address in self else Node("")
        return type_.fields.get("tag", "").endswith("reference_type")

    def is_restricted(self, address: str) -> bool:
        type_ = self[address].node.fields.get("type", "") if address in self else ""
        return self._program.types.has_qualifier(type_, "restrict")

    @cached_property
    def constants(self) -> list[str]:
        """Those that are const or have a const member, and have an object of their own."""
        borrowed = {"retval", "result.ptr", *[parameter.name for parameter in self._function.signature.parameters]}
        return [
            name for name in self if name and name not in borrowed and self._program.has_const_part(self[name].node)
        ]

    def initialiser_of(self, address: str) -> Extent:
        return self._program.source.initialiser_extent(self._function, self[address].place)

    def scope_of(self, address: str | None) -> Extent:
        return partial(self._is_in, self[address].node.fields["scope"])

    def block_of(self, instruction: Instruction) -> Extent:
        node, scopes = self._program.module.node, self._scopes(instruction.metadata["dbg"])
        return partial(self._is_in, next(scope for scope in scopes if node(scope).kind != "DILexicalBlockFile"))

    def _is_in(self, scope: str, instruction: Instruction) -> bool:
        return scope in self._scopes(instruction.metadata["dbg"])

    def _scopes(self, reference: str) -> Iterator[str]:
        while (node := self._program.module.node(reference)).kind not in ("", "DISubprogram"):
            yield (reference := node.fields.get("inlinedAt") or node.fields["scope"])


class Decoder:
    def __init__(self, program: Executable, function: Function) -> None:
        self.program, self.function, self.layout = program, function, program.module.layout
        self.template: list[Value] = [None]
        self._widths: list[Width] = [self.width(function.signature.result)]
        self._registers: dict[object, int] = {}
        self._reads = self._sets = 0
        self.definitions: dict[str | None, Instruction] = {}
        self.users: dict[str | None, list[Instruction]] = defaultdict(list)
        self.alignment_checks = failures.sanitizer_checks(function)
        self._skipped = {instruction for check in self.alignment_checks.values() for instruction in check.code}
        for instruction in function.instructions():
            if instruction in self._skipped:
                continue
            self.definitions[instruction.name] = instruction
            for operand in (*instruction.operands, instruction.callee):
                if type(operand) is ir.Local:
                    self.users[operand.name].append(instruction)
        self.declared = Variables(program, function)
        slots = [i for i in self.definitions.values() if i.op == "alloca"]
        self.variables = {i.name: i.element_type for i in slots if self._stays_in_register(i)}
        """Scalars whose address is never taken. They need no object, but still start uninitialised."""
        self.copies = {name: value for name in self.variables if (value := self._only_value(name))}
        """Parameters that are never assigned, and each read of one: all are the parameter's own register."""
        for name, value in list(self.copies.items()):
            self.copies |= {user.name: value for user in self.users[name] if user.op == "load"}
        self.scoped = {i.name for i in slots if any(map(starts_lifetime, self.users[i.name]))}
        self.lasting = [i for i in slots if not i.operands and i.name not in self.scoped | self.variables.keys()]
        """Objects that die when the function returns."""
        node = program.describe(function)
        self.is_artificial = "Artificial" in node.fields.get("flags", "") or not node.kind
        self.is_library = program.source.is_library(program.place_of(function).file)
        constants = [] if self.is_library else [name for name in self.declared.constants if name in self.definitions]
        constants = [name for name in constants if self.definitions[name].op == "alloca" and name not in self.variables]
        self.const_scalars = {name for name in constants if self._is_scalar(name)}
        self.const_aggregates = {n: self.declared.initialiser_of(n) for n in constants if n not in self.const_scalars}
        unmarked = [i for i in slots if not (i.operands or i.name in self.scoped or self.is_library)]
        self.undeclared = set() if self.is_artificial else {i.name for i in unmarked} - self.declared.keys()
        self.extents = [(slot, extent) for slot in unmarked if (extent := self._extent(slot))]
        """Objects with no marked lifetime: variables whose declaration a jump can skip, literals and arguments."""
        self.last_check: int | None = None
        """The kind of the sanitizer's check that the instruction being decoded directly follows."""

    def width(self, type_: Type) -> Width:
        return type_.bits if type(type_) is IntType else width_of(self.layout, type_)

    def read(self, value: ir.Value) -> int:
        """The register that holds an operand."""
        if type(value) is ir.Local:
            index = self._register(self.copies.get(value.name, value).name, value.type)
            self._reads |= 1 << index & ~self._sets
            return index
        key = value.bits if type(value) is ir.Scalar else value
        if key not in self._registers:
            self.template[self._register(key, value.type)] = constant(self.program, value)
        return self._registers[key]

    def write(self, name: str | None, type_: Type, *, surely: bool = True) -> int:
        index = self._register(name, type_)
        self._sets |= surely << index
        return index

    def result(self, instruction: Instruction) -> int:
        return self.write(instruction.name, instruction.type)

    def variable(self, address: ir.Value) -> ir.Local | None:
        """The register that stands for the variable at this address, if one does."""
        if type(address) is ir.Local and (type_ := self.variables.get(address.name)):
            return ir.Local(type_, address.name)
        return None

    def type_of(self, address: str | None) -> DeclaredType | None:
        """A temporary's type is not described, so it is the one that is written. The library's objects are trusted."""
        if self.is_library:
            return None
        variable = self.declared.get(address)
        return DeclaredType(self.program.types, variable.node.fields.get("type", "") if variable else "")

    def is_failure(self, label: str) -> bool:
        return failures.is_failure(self.program, self.function.blocks[label].instructions[0])

    def _register(self, key: object, type_: Type) -> int:
        if (index := self._registers.get(key)) is None:
            index = self._registers[key] = len(self.template)
            self.template.append(None)
            self._widths.append(self.width(type_))
        return index

    def _only_value(self, name: str | None) -> ir.Local | None:
        stored = [user.operands[0] for user in self.users[name] if user.op == "store"]
        is_parameter = len(stored) == 1 and type(stored[0]) is ir.Local and name == f"{stored[0].name}.addr"
        return stored[0] if is_parameter else None  # type: ignore[return-value]

    def _extent(self, slot: Instruction) -> Extent | None:
        name = slot.name or ""
        if variable := self.declared.get(name):
            is_local = not (variable.is_parameter or name.startswith(("__", "retval")))
            return self.declared.scope_of(name) if is_local else None
        if name.startswith(".compoundliteral"):
            first = next((user for user in self.users[name] if "dbg" in user.metadata), None)
            return self.declared.block_of(first) if first else None
        for call in self.users[name] if name.startswith("agg.tmp") else ():
            for operand, given in zip(call.operands, call.argument_attributes, strict=False):
                is_by_value = "noundef" in given and not given.keys() & WHOLE_OBJECT
                if is_by_value and operand == ir.Local(slot.type, name) and "dbg" in call.metadata:
                    return self.program.source.statement_extent(self.function, call)
        return None

    def _is_scalar(self, name: str) -> bool:
        slot = self.definitions[name]
        return not slot.operands and isinstance(slot.element_type, IntType | PointerType | FloatType)

    def _stays_in_register(self, slot: Instruction) -> bool:
        if not self._is_scalar(slot.name or ""):
            return False
        if slot.name in self.declared.constants and sum(user.op == "store" for user in self.users[slot.name]) > 1:
            return False
        for user in self.users[slot.name]:
            if user.op in ("load", "store"):
                moved = user if user.op == "load" else user.operands[0]
                escapes = type(moved) is ir.Local and moved.name == slot.name
                if moved.type != slot.element_type or user.flags or escapes:
                    return False
            elif not (user.callee_name or "").startswith("llvm.lifetime."):
                return False
        return True
