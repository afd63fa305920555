"""A step for each instruction that computes a value. Each has a short way for concrete operands."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from laneproof.execute.memory.values import Partial, Value, merge
from laneproof.execute.source import arithmetic, calls, failures, lifetimes, memory_steps
from laneproof.execute.source.decoder import Decoder, Step
from laneproof.execute.source.state import State
from laneproof.ir import semantics
from laneproof.ir.types import FloatType, VectorType
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.support.errors import Unsupported

_COST_OF_A_TERM = 12  # in concrete steps
_WRAPPING = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_WRAPPING |= {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_PARTIAL: dict[str, Callable[[int, int, int], int | None]] = {  # None leaves the case to `ir.semantics`
    "shl": lambda x, y, width: x << y if y < width else None,
    "lshr": lambda x, y, width: x >> y if y < width else None,
    "ashr": lambda x, y, width: t.signed(x, width) >> y if y < width else None,
    "udiv": lambda x, y, width: x // y if y else None,
    "urem": lambda x, y, width: x % y if y else None,
    "sdiv": lambda x, y, width: x // y if y and not (x | y) >> (width - 1) else None,
    "srem": lambda x, y, width: x % y if y and not (x | y) >> (width - 1) else None,
}
_RELATIONS = {"eq": operator.eq, "ne": operator.ne, "lt": operator.lt, "le": operator.le}
_RELATIONS |= {"gt": operator.gt, "ge": operator.ge}
_ONLY_MOVE = ("load", "store", "alloca", "call", "invoke", "ret", "phi", "select", "extractvalue", "insertvalue")
_REFUSED = dict.fromkeys(("atomicrmw", "cmpxchg", "fence"), "an atomic operation")


def build(decoder: Decoder, instruction: Instruction) -> Step | None:
    op = instruction.op
    if op not in _ONLY_MOVE:
        for type_ in (instruction.type, *[operand.type for operand in instruction.operands]):
            if isinstance(type_, VectorType) or (isinstance(type_, FloatType) and op != "bitcast"):
                raise Unsupported(f"{'floating point' if isinstance(type_, FloatType) else 'SIMD'} is not modelled")
    if op not in _BUILDERS:
        what = _REFUSED.get(op) or f"the instruction `{decoder.program.module.text[slice(*instruction.span)][:40]}`"
        raise Unsupported(f"{what} is not modelled")
    return _BUILDERS[op](decoder, instruction)


def _binary(decoder: Decoder, instruction: Instruction) -> Step:
    op, name, width = instruction.op, instruction.name or "", decoder.width(instruction.type)
    (a, b), target = map(decoder.read, instruction.operands), decoder.result(instruction)
    is_checked = decoder.last_check == (failures.DIVISION if op in semantics.DIVISIONS else failures.SHIFT)
    is_exempt = "nosanitize" in instruction.metadata or name.startswith(("bf.", "sub.ptr."))
    flags = None if is_exempt or (is_checked and op not in _WRAPPING) else instruction.flags
    wrapping, ones = _WRAPPING.get(op) if not flags else None, (1 << width) - 1
    partial = _PARTIAL.get(op) if not flags else None
    fills_words = decoder.is_library and op in ("and", "or")

    def binary(state: State, registers: list[Value]) -> None:
        x, y = registers[a], registers[b]
        if type(x) is int and type(y) is int:
            if wrapping:
                registers[target] = wrapping(x, y) & ones
                return
            if partial and (result := partial(x, y, width)) is not None:
                registers[target] = result & ones
                return
        elif type(x) is Partial and name.startswith("bf."):
            registers[target] = arithmetic.on_bit_field(op, x, state.number(y, width), width)
            return
        elif type(x) is Partial and fills_words:
            registers[target] = arithmetic.on_partial_word(op, x, state.number(y, width), width)
            return
        elif width == 64 and (arithmetic.holds_address(x) or arithmetic.holds_address(y)):
            registers[target] = arithmetic.on_addresses(state, op, x, y, difference=name.startswith("sub.ptr.sub"))
            return
        else:
            state.run.work += _COST_OF_A_TERM
        registers[target] = arithmetic.binary(state, op, flags, x, y, width)

    return binary


def _compare(decoder: Decoder, instruction: Instruction) -> Step:
    predicate, width = instruction.predicate, decoder.width(instruction.operands[0].type)
    (a, b), target = map(decoder.read, instruction.operands), decoder.result(instruction)
    relation, bias = _RELATIONS[predicate[-2:]], (predicate[0] == "s") << (width - 1)

    def compare(state: State, registers: list[Value]) -> list[State] | None:
        x, y = registers[a], registers[b]
        if type(x) is int and type(y) is int:
            registers[target] = 1 if relation(x ^ bias, y ^ bias) else 0
            return None
        if state.run.uniqued and predicate in ("eq", "ne"):
            others = calls.compare_uniqued(state, x, y, target, negated=predicate == "ne")
            if others is not None:
                return others
        registers[target] = arithmetic.compare(state, predicate, x, y, width)
        return None

    return compare


def _cast(decoder: Decoder, instruction: Instruction) -> Step:
    old, new = decoder.width(instruction.operands[0].type), decoder.width(instruction.type)
    source, target = decoder.read(instruction.operands[0]), decoder.result(instruction)
    signed = instruction.op == "sext"
    sign, ones = signed << (old - 1), (1 << new) - 1
    # Before version 18, clang's check of a right shift sees only the count that this has cut down.
    is_count = (instruction.name or "").startswith("sh_prom") and new < old

    def cast(state: State, registers: list[Value]) -> None:
        value = registers[source]
        if is_count:
            count = arithmetic.vector(state.number(value, old), old)
            state.fail(t.lt(t.const(ones, old), count), "a shift's count is negative or not below the width")
        if type(value) is int:
            registers[target] = (value ^ sign) - sign & ones
        else:
            registers[target] = value if old == new else arithmetic.resize_copy(state, value, old, new, signed)

    return cast


def _freeze(decoder: Decoder, instruction: Instruction) -> Step:
    return _computed(decoder, instruction, lambda _, value: value)


def _select(decoder: Decoder, instruction: Instruction) -> Step:
    if isinstance(instruction.operands[0].type, VectorType):
        raise Unsupported("SIMD is not modelled")
    width = decoder.width(instruction.type)
    return _computed(decoder, instruction, lambda state, c, a, b: merge(arithmetic.truth(state, c), a, b, width))


def _extract(decoder: Decoder, instruction: Instruction) -> Step:
    source, target, path = decoder.read(instruction.operands[0]), decoder.result(instruction), instruction.indices

    def extract(_: State, registers: list[Value]) -> None:
        value = registers[source]
        for index in path:
            value = value[index]
        registers[target] = value

    return extract


def _insert(decoder: Decoder, instruction: Instruction) -> Step:
    def replaced(whole: Value, path: Sequence[int], part: Value) -> Value:
        return (*whole[: path[0]], replaced(whole[path[0]], path[1:], part), *whole[path[0] + 1 :]) if path else part

    return _computed(decoder, instruction, lambda _, whole, part: replaced(whole, instruction.indices, part))


def _computed(decoder: Decoder, instruction: Instruction, compute: Callable[..., Value]) -> Step:
    sources, target = [decoder.read(operand) for operand in instruction.operands], decoder.result(instruction)

    def step(state: State, registers: list[Value]) -> None:
        registers[target] = compute(state, *[registers[source] for source in sources])

    return step


def _unreachable(decoder: Decoder, instruction: Instruction) -> Step:
    return lambda state, _: state.end("code that is marked unreachable is reached", detail="address")


_BUILDERS: dict[str, Callable[[Decoder, Instruction], Step | None]] = {
    **dict.fromkeys(semantics.BINARY, _binary),
    **dict.fromkeys((*semantics.CASTS, "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast"), _cast),
    "icmp": _compare,
    "freeze": _freeze,
    "select": _select,
    "extractvalue": _extract,
    "insertvalue": _insert,
    "unreachable": _unreachable,
    "phi": lambda decoder, instruction: None,  # the jump that leads here has set it
    "alloca": lifetimes.alloca,
    "load": memory_steps.load,
    "store": memory_steps.store,
    "getelementptr": memory_steps.element_address,
    "call": calls.call,
    "invoke": calls.call,
    "ret": calls.return_,
}
