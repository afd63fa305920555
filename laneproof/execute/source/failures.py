"""Calls that mean that the program has failed, and what to say about each."""

from __future__ import annotations

import re
from typing import NamedTuple

from laneproof.execute.source.program import Executable
from laneproof.ir import values as ir
from laneproof.ir.debug_info import readable
from laneproof.ir.module import Function
from laneproof.ir.values import Instruction
from laneproof.verify.problem import FailureKind

DIVISION, INVALID_VALUE, ARRAY_BOUND, SHIFT, ALIGNMENT, ARRAY_LENGTH = 3, 10, 18, 20, 22, 24
_TRAPS = {
    0: "signed overflow in an addition",
    1: "code that is marked unreachable is reached",
    DIVISION: "division by zero, or of the lowest value by -1",
    8: "a builtin is given an argument for which it is undefined",
    INVALID_VALUE: "a bool or an enum holds a value outside its range",
    11: "control reaches the end of a function that must return a value",
    12: "signed overflow in a multiplication",
    13: "signed overflow in a negation",
    ARRAY_BOUND: "an array index is out of bounds",
    SHIFT: "a shift's count is negative or not below the width, or a signed left shift overflows",
    21: "signed overflow in a subtraction",
    ALIGNMENT: "an address is not aligned for its type",
    23: "an assumption about alignment does not hold",
    ARRAY_LENGTH: "a variable-length array's size is not positive",
}
_ASSERTS = re.compile(
    r"__laneproof_(assert|precondition)_failed|__assert_fail|__assert_rtn|_ZSt21__glibcxx_assert_fail.*"
)
_THROWS = re.compile(r"_ZN?St\w*?__throw_(\w+?)(v|PKcz?|i|E\w*)")
_STOPS = re.compile(r"abort|llvm\.(ubsan|debug)?trap|__cxa_pure_virtual|_ZSt9terminatev|_ZNSt\w*verbose_abort\w*")
_LLVM_STOPS = re.compile(
    r"_ZN4llvm\d+(report_fatal_error|reportFatal(Internal|Usage)Error|llvm_unreachable_internal|report_bad_alloc_error)E.*"
)


def is_failure(program: Executable, instruction: Instruction) -> bool:
    name = instruction.callee_name
    if name is None or (name in program.module.functions and program.module.functions[name].is_defined):
        return False
    thrown = _THROWS.fullmatch(name) and not program.throws  # else it may be caught, which is not modelled
    return bool(thrown or _ASSERTS.fullmatch(name) or _STOPS.fullmatch(name) or _LLVM_STOPS.fullmatch(name))


def kind(call: Instruction) -> FailureKind:
    """For a call of which `is_failure` holds."""
    name = call.callee_name or ""
    if name in ("llvm.ubsantrap", "__cxa_pure_virtual") or "llvm_unreachable_internal" in name:
        return FailureKind.UNDEFINED
    if name in ("llvm.trap", "llvm.debugtrap"):
        return FailureKind.TRAP if name == "llvm.trap" else FailureKind.BREAKPOINT
    return FailureKind.ASSERTION if _ASSERTS.fullmatch(name) or "verbose_abort" in name else FailureKind.STOP


def trap_kind(call: Instruction) -> int | None:
    code = call.operands[0] if call.callee_name == "llvm.ubsantrap" else None
    return code.bits if isinstance(code, ir.Scalar) else None


def message(program: Executable, call: Instruction) -> str:
    name = call.callee_name or ""
    texts = [text for operand in call.operands if (text := _literal(program, operand))]
    if (code := trap_kind(call)) is not None:
        return _TRAPS.get(code, "undefined behaviour")
    if any(part in name for part in ("glibcxx", "verbose_abort", "precondition_failed")):
        return f"a precondition of the standard library fails: {''.join(texts[-1:]).rpartition('failed: ')[2].strip()}"
    if _ASSERTS.fullmatch(name):
        return f"assertion fails: {''.join(texts[:1])}"
    if thrown := _THROWS.fullmatch(name):
        return f"the standard library throws {thrown[1]}"
    return f"{readable(name).removeprefix('llvm.')} is called" + "".join(f": {text.strip()}" for text in texts[:1])


def _literal(program: Executable, operand: ir.Value) -> str:
    if isinstance(operand, ir.Expression):  # clang 14 takes the address of the first character
        operand = operand.instruction.operands[0]
    found = program.module.globals.get(operand.name) if isinstance(operand, ir.Symbol) else None
    text = found.definition.initializer if found else None
    return text.data.rstrip(b"\0").decode(errors="replace") if isinstance(text, ir.String) else ""


class SanitizerCheck(NamedTuple):
    address: ir.Value
    align: int
    code: list[Instruction]
    """What computes the branch's condition, which need not be run."""


def sanitizer_checks(function: Function) -> dict[str, SanitizerCheck]:
    """By block, each test `(ptrtoint address & mask) == 0` that guards a trap."""
    found = {}
    for block in function.blocks.values():
        branch = block.instructions[-1]
        if branch.op != "br" or not branch.operands or "nosanitize" not in branch.metadata:
            continue
        if trap_kind(function.blocks[branch.labels[1]].instructions[0]) != ALIGNMENT:
            continue
        defined = {instruction.name: instruction for instruction in block.instructions[-4:]}
        value, code = branch.operands[0], list[Instruction]()
        for op in ("icmp", "and", "ptrtoint"):
            step = value.instruction if isinstance(value, ir.Expression) else defined.get(getattr(value, "name", ""))
            if step is None or step.op != op:
                break
            value = step.operands[0]
            code.append(step)
        else:
            if isinstance(mask := code[1].operands[1], ir.Scalar):
                found[block.name] = SanitizerCheck(value, mask.bits + 1, code)
    return found
