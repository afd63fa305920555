"""Turns a function into steps: closures over numbered registers. It is done once, when the function is first called."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from laneproof.cxx.clang import driver, folding
from laneproof.cxx.clang.program import Program
from laneproof.execute.core.superblocks import Cycle, Superblock, liveness, weak_topological_order
from laneproof.execute.memory.values import Value, Width
from laneproof.execute.source import alignment, failures, jumps, lifetimes, sequencing, steps
from laneproof.execute.source.lifetimes import starts_lifetime
from laneproof.execute.source.state import State
from laneproof.execute.source.statics import constant, width_of
from laneproof.execute.source.type_aliasing import Declared
from laneproof.execute.source.variables import Extent, Variables
from laneproof.ir import values as ir
from laneproof.ir.module import Function, Parameter
from laneproof.ir.types import IntType, PointerType, Type
from laneproof.ir.values import Instruction
from laneproof.support.errors import Unsupported

Step = Callable[[State, list[Value]], Any]
"""It may return further states that go on from the next step."""
RESULT = 0


@dataclass(eq=False, repr=False)
class Routine:
    """A superblock's steps, and the jump that gives each state to a successor, or to None to return."""

    steps: list[tuple[Instruction, Step]]
    jump: jumps.Jump
    loop_test: int | None
    """The register that the jump tests, if it may leave a loop."""
    live: list[tuple[int, Width]] = field(default_factory=list)
    apart: list[int] = field(default_factory=list)
    """Registers that say where to go after a clean-up. States that differ in them would part again at once."""


@dataclass(eq=False, repr=False)
class Code:
    program: Program
    function: Function
    template: list[Value]
    """The registers at entry, with constants in place. The first is for the result, and the parameters follow it."""
    arity: int
    by_value: list[tuple[int, Parameter, Declared | None]]
    """The registers that point to a struct which the call must copy."""
    restricted: list[tuple[int, Parameter]]
    order: list[Superblock[str] | Cycle[str]]
    routines: dict[int, Routine]
    """By position in the order."""
    result: list[tuple[int, Width]]


def decode(program: Program, function: Function) -> Code:
    if function.name not in program.code:
        program.code[function.name] = Decoder(program, function).code()
    return program.code[function.name]


class Decoder:
    def __init__(self, program: Program, function: Function) -> None:
        self.program, self.function, self.layout = program, function, program.module.layout
        self.template: list[Value] = [None]
        self._widths: list[Width] = [self.width(function.signature.result)]
        self._registers: dict[object, int] = {}
        self._reads = self._sets = 0
        self.definitions: dict[str | None, Instruction] = {}
        self.users: dict[str | None, list[Instruction]] = defaultdict(list)
        self.alignment_checks = alignment.sanitizer_checks(function)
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
        self.is_library = driver.is_library(program.place_of(function).file)
        constants = [] if self.is_library else [name for name in self.declared.constants if name in self.definitions]
        constants = [name for name in constants if self.definitions[name].op == "alloca" and name not in self.variables]
        self.const_scalars = {name for name in constants if self._is_scalar(name)}
        self.const_aggregates = {n: self.declared.initialiser_of(n) for n in constants if n not in self.const_scalars}
        unmarked = [i for i in slots if not (i.operands or i.name in self.scoped or self.is_library)]
        self.undeclared = set() if self.is_artificial else {i.name for i in unmarked} - self.declared.keys()
        self.extents = [(slot, extent) for slot in unmarked if (extent := self._extent(slot))]
        """Objects whose lifetime clang does not mark: variables whose declaration a jump can skip, and arguments."""
        self._unordered = sequencing.operands(self)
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

    def type_of(self, address: str | None) -> Declared | None:
        """A temporary's type is not described, so it is the one that is written. The library's objects are trusted."""
        if self.is_library:
            return None
        variable = self.declared.get(address)
        return Declared(self.program.types, variable.node.fields.get("type", "") if variable else "")

    def is_failure(self, label: str) -> bool:
        return failures.is_failure(self.program, self.function.blocks[label].instructions[0])

    def code(self) -> Code:
        parameters = [(self._register(p.name, p.type), p) for p in self.function.signature.parameters]
        by_value = [(i, p, self.type_of(p.name)) for i, p in parameters if "byval" in p.attributes]
        restricted = [(i, p) for i, p in parameters if "noalias" in p.attributes and "sret" not in p.attributes]
        blocks = self.function.blocks
        order = weak_topological_order(next(iter(blocks)), lambda at: jumps.onward_labels(blocks[at], self.is_failure))
        routines, effects = {}, {}
        for item in order:
            if isinstance(item, Superblock):
                self._reads = self._sets = 0
                routines[item.position] = self._routine(item)
                effects[item] = self._reads, self._sets
        routes = self._registers.get("cleanup.dest.slot")
        for item, live in liveness(list(effects), effects).items():
            routines[item.position].live = [(index, self._widths[index]) for index in _set_bits(live)]
            routines[item.position].apart = [routes] if routes and live >> routes & 1 else []
        arity, result = len(parameters), [(RESULT, self._widths[RESULT])]
        return Code(self.program, self.function, self.template, arity, by_value, restricted, order, routines, result)

    def _routine(self, superblock: Superblock[str]) -> Routine:
        made: list[tuple[Instruction, Step]] = []
        self.last_check = None
        for block in map(self.function.blocks.__getitem__, superblock.labels):
            renewals = [*lifetimes.renewals(self, block), *lifetimes.seals(self, block)]
            for index, instruction in enumerate(block.instructions):
                made += [(instruction, step) for at, step in renewals if at == index]
                if instruction.op not in ("br", "switch") and instruction not in self._skipped:
                    made += [(instruction, step) for step in self._steps(instruction)]
                if index == 0 and self.is_failure(block.name):
                    break
            last, onward = block.instructions[-1], jumps.onward_labels(block, self.is_failure)
            if len(onward) == 1:
                made += [(last, step) for step in jumps.go_on(self, block, onward[0])]
        test = self.read(last.operands[0]) if superblock.is_exiting else None
        return Routine(made, jumps.jump(self, superblock), test)

    def _steps(self, instruction: Instruction) -> list[Step]:
        try:
            if self.undeclared:
                lifetimes.forbid_undeclared(self, instruction)
            if self.program.globals_with_parts:
                folding.forbid_inner_pointers(self.program, self.function, instruction)
            made = list(failures.warned_of(self, instruction))
            if (instruction.callee_name or "").startswith("llvm.mem"):
                made += alignment.of_copy(self, instruction)
            if step := steps.build(self, instruction):
                operands = self._unordered.get(instruction)
                made.append(sequencing.watched(step, operands) if operands else step)
            made += lifetimes.restrictions(self, instruction)
        except Unsupported as refusal:
            reason = str(refusal)
            made = [lambda state, _: state.end(reason, conclusive=False)]
        self.last_check = None
        return made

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
        for call in self.users[name] if name.startswith("agg.tmp") else ():
            for operand, given in zip(call.operands, call.argument_attributes, strict=False):
                is_by_value = "noundef" in given and not given.keys() & folding.WHOLE_OBJECT
                if is_by_value and operand == ir.Local(slot.type, name) and "dbg" in call.metadata:
                    return self.declared.statement_of(call)
        return None

    def _is_scalar(self, name: str) -> bool:
        slot = self.definitions[name]
        return not slot.operands and isinstance(slot.element_type, IntType | PointerType)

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


def _set_bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
