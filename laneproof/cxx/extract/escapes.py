"""Escape analysis: what a module can do to a global."""

from collections import defaultdict
from collections.abc import Container
from enum import Flag, auto

from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract.standins import PLACE
from laneproof.execute.source.statics import all_initialisers
from laneproof.ir import values as ir
from laneproof.ir.module import Function
from laneproof.support.errors import Unsupported

_DERIVES = ("getelementptr", "phi", "select", "bitcast", "addrspacecast")
_MEMORY_INTRINSICS = ("llvm.memcpy.", "llvm.memmove.", "llvm.memset.")
_MAX_DEPTH = 8


class Use(Flag):
    READ = 0
    INITIALISED = auto()  # it is written, or its address is kept, while the program starts
    WRITTEN = auto()
    ESCAPED = auto()  # its address goes where it is not followed


def use_of(program: Program, symbol: str, among: Container[str] | None = None) -> Use:
    """By the functions and globals `among` these, or by all. The harness's own uses do not count."""
    module, use = program.module, Use.READ

    def mentions(name: str, text: str) -> bool:
        return symbol in text and (among is None or name in among) and symbol in program.symbols_in(text)

    if any(name != symbol and mentions(name, variable.text) for name, variable in module.globals.items()):
        use |= Use.ESCAPED
    initialisers = set(all_initialisers(program))
    for function in module.functions.values():
        if function.is_defined and mentions(function.name, function.text):
            try:
                here = _Flow(program, function, symbol).follow()
            except Unsupported:
                here = Use.ESCAPED
            use |= Use.INITIALISED if here and function in initialisers else here
    return use


class _Flow:
    """Follows a pointer through one function, in no order: the address of a global, or else a parameter."""

    def __init__(self, program: Program, function: Function, symbol: str = "", depth: int = 0) -> None:
        self._program, self._function, self._symbol, self._depth = program, function, symbol, depth
        self._users: dict[str, list[ir.Instruction]] = defaultdict(list)
        self._slots = {each.name for each in function.instructions() if each.op == "alloca"}
        for instruction in function.instructions():
            if instruction.op == "unreadable":
                raise Unsupported(instruction.problem or "")
            for operand in instruction.operands:
                if isinstance(operand, ir.Local):
                    self._users[operand.name].append(instruction)
        self._derived: set[str | None] = set()
        self._judged: set[tuple[int, int]] = set()
        self.returns_it = False

    def follow(self, parameter: str | None = None) -> Use:
        self._derived.add(parameter)
        use, size = Use.READ, 0
        while size != (size := len(self._derived)):
            for number, instruction in enumerate(self._function.instructions()):
                for position, operand in enumerate(instruction.operands):
                    if (number, position) not in self._judged and self._is_derived(operand):
                        self._judged.add((number, position))
                        use |= self._use(instruction, position)
        return use

    def _is_derived(self, value: ir.Value) -> bool:
        if isinstance(value, ir.Expression):
            return any(map(self._is_derived, value.instruction.operands))
        if isinstance(value, ir.Local):
            return value.name in self._derived
        return isinstance(value, ir.Symbol) and value.name == self._symbol

    def _use(self, user: ir.Instruction, position: int) -> Use:
        callee = user.callee_name or ""
        if user.op in _DERIVES or callee.startswith("llvm.threadlocal."):
            self._derived.add(user.name)
            return Use.READ
        if user.op in ("load", "icmp") or (user.op != "store" and "nosanitize" in user.metadata):
            return Use.READ
        if callee.startswith(_MEMORY_INTRINSICS):
            return Use.READ if position else Use.WRITTEN
        if user.op == "store":
            return Use.WRITTEN if position else self._kept_in(user.operands[1])
        if user.op == "ret":
            self.returns_it = True
            return Use.ESCAPED if self._symbol else Use.READ
        return self._use_by_callee(user, position)

    def _kept_in(self, slot: ir.Value) -> Use:
        """It is followed through a variable that is only loaded and assigned."""
        if not isinstance(slot, ir.Local) or slot.name not in self._slots:
            return Use.ESCAPED
        for user in self._users[slot.name]:
            is_assignment = user.op == "store" and user.operands[0] != slot
            if user.op == "load":
                self._derived.add(user.name)
            elif not (is_assignment or (user.callee_name or "").startswith("llvm.lifetime.")):
                return Use.ESCAPED
        return Use.READ

    def _use_by_callee(self, call: ir.Instruction, position: int) -> Use:
        callee = self._program.module.functions.get(call.callee_name or "")
        if callee is None or not callee.is_defined or self._depth > _MAX_DEPTH:
            return Use.ESCAPED
        if self._program.place_of(callee).file == PLACE + "probe.h":
            return Use.READ
        if position >= len(parameters := callee.signature.parameters):
            return Use.ESCAPED
        flow = _Flow(self._program, callee, depth=self._depth + 1)
        use = flow.follow(parameters[position].name)
        if flow.returns_it:
            self._derived.add(call.name)
        return use
