"""Operands whose order the language leaves open, such as a call's arguments. Only clang's order is run.

Where one operand writes memory that another accesses, another compiler's order may give another result.
"""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any, NamedTuple

from laneproof.execute.memory.values import Value
from laneproof.execute.source import libm
from laneproof.execute.source.access_logs import OperandLog
from laneproof.execute.source.decoder import Decoder, Step
from laneproof.execute.source.state import SourceState
from laneproof.ir import semantics
from laneproof.ir import values as ir
from laneproof.ir.values import Instruction

_UNORDERED = {*semantics.BINARY, "icmp", "fadd", "fsub", "fmul", "fdiv", "fcmp"} - {"shl", "lshr", "ashr"}
_ORDERED_OPERATOR = re.compile(r"operator(<<|>>|\[\]|&&|\|\||,|([-+*/%^&|]|<<|>>)?=)(<.*>)?")
_TEMPORARIES = ("ref.tmp", "agg.tmp")


class Operand(NamedTuple):
    consumer: Instruction
    position: int
    is_first: bool
    """Whether the instruction is the first of all the consumer's operands."""


def operands(decoder: Decoder) -> dict[Instruction, list[Operand]]:
    """For each load and call, the unordered operands that it helps to compute, if one of them makes a call."""
    found: dict[Instruction, list[Operand]] = defaultdict(list)
    if decoder.is_library or decoder.is_artificial:
        return found
    effects: dict[str, frozenset[Instruction]] = {}
    for instruction in decoder.function.instructions():
        trees = [effects.get(getattr(value, "name", ""), frozenset()) for value in instruction.operands]
        own = frozenset[Instruction]().union(*trees, [instruction] if _touches_memory(decoder, instruction) else [])
        if instruction.name:
            effects[instruction.name] = own
        for value in instruction.operands if instruction.op == "store" or _is_call(instruction) else ():
            if isinstance(value, ir.Local) and value.name.startswith(_TEMPORARIES):
                effects[value.name] = own
        trees = [tree for tree in trees[_ordered_prefix(decoder, instruction, trees) :] if tree]
        if len(trees) > 1 and any(_is_call(part) for tree in trees for part in tree):
            shared = {part for n, tree in enumerate(trees) for other in trees[:n] for part in tree & other}
            parts = sorted((p.span, n, p) for n, tree in enumerate(trees) for p in tree - shared)
            for number, (_, position, part) in enumerate(parts):
                found[part].append(Operand(instruction, position, number == 0))
    return found


def _is_call(instruction: Instruction) -> bool:
    return instruction.op in ("call", "invoke") and not (instruction.callee_name or "").startswith("llvm.")


def _touches_memory(decoder: Decoder, instruction: Instruction) -> bool:
    return _is_call(instruction) or (instruction.op == "load" and not decoder.variable(instruction.operands[0]))


def _ordered_prefix(decoder: Decoder, consumer: Instruction, trees: list[frozenset[Instruction]]) -> int:
    """How many of the first operands the language does order. Braces order a constructor's, and the IR hides them."""
    if sum(map(bool, trees)) < 2 or ("nosanitize" in consumer.metadata and consumer.op != "call"):
        return len(trees)
    if consumer.op in _UNORDERED or ".with.overflow." in (consumer.callee_name or ""):
        left, right = (max(part.span for part in tree) for tree in trees)
        return 0 if left < right else len(trees)  # as in `a += f()`
    if consumer.op == "call" and semantics.name_of(consumer):  # such as fmuladd, or fmax
        return 0
    if not _is_call(consumer):
        return len(trees)
    program, callee = decoder.program, decoder.program.module.functions.get(consumer.callee_name or "")
    if callee is None or not callee.is_defined:
        return 0 if libm.function_of(consumer.callee_name or "") else 1
    name, owner = program.name_of(callee), program.module.node(program.describe(callee).fields.get("scope", ""))
    if _ORDERED_OPERATOR.fullmatch(name) or name.partition("<")[0] == owner.string("name").partition("<")[0]:
        return len(trees)
    return next((n + 1 for n, slot in enumerate(callee.signature.parameters[:2]) if slot.name == "this"), 0)


def watched(step: Step, parts: list[Operand]) -> Step:
    """The step, with its accesses put down to those operands."""

    def run_watched(state: SourceState, registers: list[Value]) -> Any:
        run = state.run
        height = len(run.unordered)
        for consumer, position, is_first in parts:
            key = consumer, run.depth
            if is_first or key not in run.operand_logs:
                run.operand_logs[key] = defaultdict(OperandLog)
            run.unordered.append((run.operand_logs[key], position))
        try:
            return step(state, registers)
        finally:
            del run.unordered[height:]

    return run_watched
