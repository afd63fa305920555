"""Escape analysis: whether anything in a module can write a global."""

from collections import defaultdict
from enum import IntEnum

from laneproof.cpp.folding import base_of
from laneproof.cpp.program import Program
from laneproof.cpp.statics import all_initialisers
from laneproof.cut.standins import PLACE
from laneproof.errors import Unsupported
from laneproof.ir import values as ir
from laneproof.ir.entities import Function

_DERIVES = ("getelementptr", "phi", "select", "bitcast", "addrspacecast")
_COPIES = ("llvm.memcpy.", "llvm.memmove.")
_MAX_DEPTH = 16


class Use(IntEnum):
    READ = 0
    INITIALISED = 1  # it is written, or its address is kept, only while the program starts
    WRITTEN = 2  # or its address escapes


def use_of(program: Program, symbol: str) -> Use:
    """The harness's own uses do not count."""
    module, use = program.module, Use.READ
    for name, variable in module.globals.items():
        if name != symbol and symbol in variable.text and symbol in program.symbols_in(variable.text):
            return Use.WRITTEN
    initialisers = set(all_initialisers(program))
    for function in module.functions.values():
        if function.is_defined and symbol in function.text and symbol in program.symbols_in(function.text):
            try:
                is_safe = _Flow(program, function, symbol).only_reads()
            except Unsupported:
                return Use.WRITTEN
            if not is_safe:
                use = max(use, Use.INITIALISED if function in initialisers else Use.WRITTEN)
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
        self.returns_it = False

    def only_reads(self, parameter: str | None = None) -> bool:
        self._derived.add(parameter)
        size = 0
        while size != (size := len(self._derived)):
            for instruction in self._function.instructions():
                positions = [n for n, operand in enumerate(instruction.operands) if self._is_derived(operand)]
                if not all(self._reads(instruction, position) for position in positions):
                    return False
        return True

    def _is_derived(self, value: ir.Value) -> bool:
        if isinstance(value, ir.Expression):
            return any(map(self._is_derived, value.instruction.operands))
        if isinstance(value, ir.Local):
            return value.name in self._derived
        return bool(self._symbol) and base_of(value) == self._symbol

    def _reads(self, user: ir.Instruction, position: int) -> bool:
        callee = user.callee_name or ""
        if user.op in ("load", "icmp") or (callee.startswith(_COPIES) and position == 1):
            return True
        if user.op in _DERIVES or callee.startswith("llvm.threadlocal."):
            self._derived.add(user.name)
            return True
        if user.op == "store":
            return position == 0 and self._is_kept_locally(user.operands[1])
        if user.op == "ret":
            self.returns_it = True
            return not self._symbol
        return bool(callee) and self._callee_reads(user, position)

    def _is_kept_locally(self, slot: ir.Value) -> bool:
        """In a variable that is only loaded and assigned."""
        if not isinstance(slot, ir.Local) or slot.name not in self._slots:
            return False
        for user in self._users[slot.name]:
            if user.op == "load":
                self._derived.add(user.name)
            elif user.op == "store":
                if user.operands[0] == slot:
                    return False
            elif not (user.callee_name or "").startswith("llvm.lifetime."):
                return False
        return True

    def _callee_reads(self, call: ir.Instruction, position: int) -> bool:
        callee = self._program.module.functions.get(call.callee_name or "")
        if callee is None or not callee.is_defined or self._depth > _MAX_DEPTH:
            return False
        if self._program.place_of(callee).file == PLACE + "probe.h":
            return True
        parameters, flow = callee.signature.parameters, _Flow(self._program, callee, depth=self._depth + 1)
        if position >= len(parameters) or not flow.only_reads(parameters[position].name):
            return False
        if flow.returns_it:
            self._derived.add(call.name)
        return True
