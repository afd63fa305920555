"""Turns a function into steps: closures over numbered registers. It is done once, when the function is first called."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from laneproof.execute.core.superblocks import Cycle, Superblock, liveness, weak_topological_order
from laneproof.execute.memory.declared import DeclaredType
from laneproof.execute.memory.values import Value, Width
from laneproof.execute.source import array_parameters, calls, classes, jumps, lifetimes, memory_steps, sequencing, steps
from laneproof.execute.source.access import NO_SANITIZER
from laneproof.execute.source.decoder import Decoder, Step
from laneproof.execute.source.program import Executable
from laneproof.ir.attributes import memory_effects
from laneproof.ir.module import Function, Parameter
from laneproof.ir.values import Instruction
from laneproof.support.errors import Unsupported

RESULT = 0
NOFPCLASS = "floating point with the attribute nofpclass, which fast math adds, is not modelled"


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
    program: Executable
    function: Function
    template: list[Value]
    """The registers at entry, with constants in place. The first is for the result, and the parameters follow it."""
    arity: int
    by_value: list[tuple[int, Parameter, DeclaredType | None]]
    """The registers that point to a struct which the call must copy."""
    restricted: list[tuple[int, Parameter]]
    order: list[Superblock[str] | Cycle[str]]
    routines: dict[int, Routine]
    """By position in the order."""
    result: list[tuple[int, Width]]
    is_library: bool
    names: dict[int, str]
    """The registers that are the source's variables."""
    finite: dict[int, Width]
    """The parameters, and the result, that the compiler takes to be neither NaN nor infinite."""
    is_pure: bool = False
    may_read: bool = True
    """Whether it may read what outlives the call."""


def decode(program: Executable, function: Function) -> Code:
    if function.name not in program.code:
        program.code[function.name] = _CodeBuilder(program, function).code()
    code: Code = program.code[function.name]
    return code


class _CodeBuilder(Decoder):
    def __init__(self, program: Executable, function: Function) -> None:
        super().__init__(program, function)
        self._unordered = sequencing.operands(self)

    def code(self) -> Code:
        parameters = [(self._register(p.name, p.type), p) for p in self.function.signature.parameters]
        attributes = {RESULT: self.function.signature.attributes} | {i: p.attributes for i, p in parameters}
        finite = {index: self._widths[index] for index, own in attributes.items() if "nofpclass" in own}
        if not all(isinstance(width, int) for width in finite.values()):
            raise Unsupported(NOFPCLASS)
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
        code = Code(
            self.program,
            self.function,
            self.template,
            arity,
            by_value,
            restricted,
            order,
            routines,
            result,
            self.is_library,
            self._names(),
            finite,
        )
        if not self.is_library:
            allowed = memory_effects(self.function.signature.function_attributes).values()
            code.is_pure = not any("write" in kind for kind in allowed)
            code.may_read = any("read" in kind for kind in allowed)
        return code

    @cached_property
    def _array_demands(self) -> list[tuple[Instruction, Step]]:
        return [] if self.is_library else list(array_parameters.demands(self))

    def _names(self) -> dict[int, str]:
        held = ((self.copies[slot].name if slot in self.copies else slot, each) for slot, each in self.declared.items())
        in_register = {*self.variables, *[parameter.name for parameter in self.function.signature.parameters]}
        return {self._registers[key]: each.name for key, each in held if key in in_register and key in self._registers}

    def _routine(self, superblock: Superblock[str]) -> Routine:
        made: list[tuple[Instruction, Step]] = []
        self.last_check = None
        if superblock.position == 0:
            first = self.function.blocks[superblock.labels[0]].instructions[0]
            made += [(first, step) for step in classes.on_entry(self)]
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
        source, made = self.program.source, list[Step]()
        try:
            if self.undeclared:
                lifetimes.forbid_undeclared(self, instruction)
            if symbol := source.hidden_part_in(self.function, instruction):
                raise Unsupported(source.why_hidden(self.program.variable(symbol).string("name")))
            if fault := source.fault_at(self.function, instruction):
                made.append(lambda state, _: state.end(fault, detail=NO_SANITIZER))
            if (instruction.callee_name or "").startswith("llvm.mem"):
                made += memory_steps.copy_alignment(self, instruction)
            if instruction.op in ("load", "store"):
                made += memory_steps.doubtful_alignment(self, instruction)
            if instruction.op == "ret":
                made += classes.on_return(self)
            if step := steps.build(self, instruction):
                operands = self._unordered.get(instruction)
                made.append(sequencing.watched(step, operands) if operands else step)
            made += [step for after, step in self._array_demands if after is instruction]
            made += calls.use_of_result(self, instruction)
            made += lifetimes.restrictions(self, instruction)
            made += memory_steps.const_member(self, instruction)
        except Unsupported as refusal:
            reason = str(refusal)
            made = [lambda state, _: state.end(reason, conclusive=False)]
        self.last_check = None
        return made


def _set_bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
