"""A step for each instruction that computes a value. What it computes is a row of `ir.semantics`.

Most of a run is concrete, so the commonest instructions also have a fast path on Python's integers, which leaves every
case with a hazard to the row. A row needs no fast path, and no mention here.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence

from laneproof.execute.memory.values import Partial, Value, fields, merge, number
from laneproof.execute.source import arithmetic, atomics, calls, failures, float_steps, lifetimes, memory_steps, vectors
from laneproof.execute.source.decoder import Decoder, Step
from laneproof.execute.source.state import SourceState
from laneproof.ir import lanes, semantics
from laneproof.ir import values as ir
from laneproof.ir.types import VectorType, scalar_of
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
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
_ON_LANES = ("extractelement", "insertelement", "shufflevector", "select")
_REFUSED = dict.fromkeys(("atomicrmw", "cmpxchg", "fence"), "an atomic operation")


def build(decoder: Decoder, instruction: Instruction) -> Step | None:
    op, name = instruction.op, semantics.name_of(instruction)
    types = [instruction.type, *[operand.type for operand in instruction.operands]]
    has_vectors = any(isinstance(type_, VectorType) for type_ in types)
    if has_vectors:
        vectors.refuse_folded_fault(instruction)
    if decoder.program.is_device and (op in _REFUSED or "atomic" in instruction.flags):
        return atomics.build(decoder, instruction)
    if step := float_steps.build(decoder, instruction):
        return step
    if op == "select":  # which needs the lanes only if each has its own condition
        has_vectors = isinstance(types[1], VectorType)
    if has_vectors and (name or op in _ON_LANES):
        return _on_vectors(decoder, instruction)
    if op in _BUILDERS and not (name and op == "call"):
        return _BUILDERS[op](decoder, instruction)
    if name:
        return _from_table(decoder, instruction, name)
    text = decoder.program.module.text[slice(*instruction.span)]
    what = float_steps.WIDE_FLOATS if re.search("x86_fp80|fp128", text) else f"the instruction `{text[:40]}`"
    raise Unsupported(f"{_REFUSED.get(op, what)} is not modelled")


def _from_table(decoder: Decoder, instruction: Instruction, name: str) -> Step:
    """Any row of `ir.semantics`, on scalars."""
    row, variant = semantics.ROWS[name], lanes.variant_of(instruction, decoder.layout)
    sources, target = [decoder.read(operand) for operand in instruction.operands], decoder.result(instruction)
    widths = [decoder.width(operand.type) for operand in instruction.operands]
    concretely = _with_overflow(name, variant.width)

    def step(state: SourceState, registers: list[Value]) -> None:
        values = [registers[source] for source in sources]
        if concretely and type(x := values[0]) is int and type(y := values[1]) is int:
            registers[target] = concretely(x, y)
            return
        state.run.work += 2 * _COST_OF_A_TERM
        terms = [arithmetic.vector(state.number(value, bits), bits) for value, bits in zip(values, widths, strict=True)]
        registers[target] = arithmetic.checked(state, row(variant, *terms))

    return step


def _with_overflow(name: str, width: int) -> Callable[[int, int], tuple[int, int]] | None:
    """Every signed `i++` is one of these intrinsics, so concrete operands do not go through terms."""
    found = re.fullmatch(r"llvm\.([su])(add|sub|mul)\.with\.overflow", name)
    if found is None:
        return None
    exact, ones = _WRAPPING[found[2]], (1 << width) - 1
    sign = 1 << (width - 1) if found[1] == "s" else 0

    def compute(a: int, b: int) -> tuple[int, int]:
        result = exact((a ^ sign) - sign, (b ^ sign) - sign)
        return result & ones, 0 if 0 <= result + sign <= ones else 1

    return compute


def _on_vectors(decoder: Decoder, instruction: Instruction) -> Step:
    layout, first = decoder.layout, instruction.operands[0].type
    cost = _COST_OF_A_TERM * max(len(lanes.widths(type_, layout)) for type_ in (first, instruction.type))
    width = decoder.width(instruction.type)
    is_count = _is_narrowed_count(instruction)
    may_overflow = (
        instruction.op in ("add", "sub", "mul")
        and not decoder.program.source.vectors_wrap
        and (width, layout.bits(scalar_of(first))) in decoder.program.signed_vectors
        and not _is_unsigned_vector(decoder, instruction.operands[0])
    )
    # As for a scalar in memory, a lane that is copied to a variable is read, unless it is a byte.
    is_copied = any(user.op == "store" for user in decoder.users[instruction.name])
    is_read = instruction.op == "extractelement" and is_copied and width != 8 and not decoder.is_library

    def compute(state: SourceState, *values: Value) -> Value:
        state.run.work += cost
        if is_count:
            for lane in vectors.unpack(state, values[0], first, layout):
                _check_count(state, lane.value, layout.bits(scalar_of(instruction.type)))
        if may_overflow:
            vectors.assume_wrapping(state, instruction, values, layout)
        result = vectors.compute(state, instruction, values, layout)
        return state.initialised(result, width) if is_read else result

    return _computed(decoder, instruction, compute)


def _is_unsigned_vector(decoder: Decoder, value: ir.Value) -> bool:
    """Whether it is computed from a variable with unsigned lanes. A cast to signed ones would leave no trace."""
    types, step = decoder.program.types, decoder.definitions.get(getattr(value, "name", None) or "")
    if step and step.op in ("add", "sub", "mul", "and", "or", "xor", "shl", "lshr"):
        return _is_unsigned_vector(decoder, step.operands[0])
    variable = decoder.declared.get(getattr(step.operands[0], "name", "")) if step and step.op == "load" else None
    if variable is None or any(map(decoder.program.is_signed_vector, types.cast_targets)):
        return False
    declared = types.bare(variable.node.fields["type"])
    return "unsigned" in types.node(types.base(declared)).fields.get("encoding", "")


def _is_narrowed_count(instruction: Instruction) -> bool:
    """Whether it cuts a shift's count down. Before version 18, clang's check of a right shift sees only the result."""
    return instruction.op == "trunc" and (instruction.name or "").startswith("sh_prom")


def _check_count(state: SourceState, count: Term, width: int) -> None:
    state.fail(t.le(t.const(1 << width, count.sort), count), "a shift's count is negative or not below the width")


def _binary(decoder: Decoder, instruction: Instruction) -> Step:
    op, name, width = instruction.op, instruction.name or "", decoder.width(instruction.type)
    (a, b), target = map(decoder.read, instruction.operands), decoder.result(instruction)
    is_checked = decoder.last_check == (failures.DIVISION if op in semantics.DIVISIONS else failures.SHIFT)
    is_exempt = "nosanitize" in instruction.metadata or name.startswith(("bf.", "sub.ptr."))
    flags = None if is_exempt or (is_checked and op not in _WRAPPING) else instruction.flags
    wrapping, ones = _WRAPPING.get(op) if not flags else None, (1 << width) - 1
    partial = _PARTIAL.get(op) if not flags else None
    fills_words = decoder.is_library and op in ("and", "or")

    def binary(state: SourceState, registers: list[Value]) -> None:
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

    return _difference(decoder, instruction, binary) if name.startswith("sub.ptr.div") else binary


def _difference(decoder: Decoder, division: Instruction, in_bytes: Step) -> Step:
    """C++'s `p - q`, which clang computes in bytes and then divides."""
    subtraction, size = decoder.definitions.get(getattr(division.operands[0], "name", None)), division.operands[1]
    if not (subtraction and subtraction.op == "sub" and isinstance(size, ir.Scalar)):
        return in_bytes
    (a, b), target = map(decoder.read, subtraction.operands), decoder.result(division)

    def difference(state: SourceState, registers: list[Value]) -> None:
        if indices := arithmetic.in_elements(registers[a], registers[b], size.bits):
            registers[target] = number(t.sub(*indices))
        else:
            in_bytes(state, registers)

    return difference


def _compare(decoder: Decoder, instruction: Instruction) -> Step:
    predicate, width = instruction.predicate, decoder.width(instruction.operands[0].type)
    (a, b), target = map(decoder.read, instruction.operands), decoder.result(instruction)
    relation, bias = _RELATIONS[predicate[-2:]], 1 << (width - 1) if predicate[0] == "s" else 0

    def compare(state: SourceState, registers: list[Value]) -> list[SourceState] | None:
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
    sign, ones = 1 << (old - 1) if signed else 0, (1 << new) - 1
    is_count = _is_narrowed_count(instruction)

    def cast(state: SourceState, registers: list[Value]) -> None:
        value = registers[source]
        if is_count:
            _check_count(state, arithmetic.vector(state.number(value, old), old), new)
        if type(value) is int:
            registers[target] = (value ^ sign) - sign & ones
        else:
            registers[target] = value if old == new else arithmetic.resize_copy(state, value, old, new, signed)

    return cast


def _freeze(decoder: Decoder, instruction: Instruction) -> Step:
    return _computed(decoder, instruction, lambda _, value: value)


def _select(decoder: Decoder, instruction: Instruction) -> Step:
    width = decoder.width(instruction.type)
    return _computed(decoder, instruction, lambda state, c, a, b: merge(arithmetic.truth(state, c), a, b, width))


def _extract(decoder: Decoder, instruction: Instruction) -> Step:
    source, target, path = decoder.read(instruction.operands[0]), decoder.result(instruction), instruction.indices

    def extract(_: SourceState, registers: list[Value]) -> None:
        value = registers[source]
        for index in path:
            value = fields(value)[index]
        registers[target] = value

    return extract


def _insert(decoder: Decoder, instruction: Instruction) -> Step:
    def replaced(whole: Value, path: Sequence[int], part: Value) -> Value:
        if not path:
            return part
        parts = list(fields(whole))
        parts[path[0]] = replaced(parts[path[0]], path[1:], part)
        return tuple(parts)

    return _computed(decoder, instruction, lambda _, whole, part: replaced(whole, instruction.indices, part))


def _computed(decoder: Decoder, instruction: Instruction, compute: Callable[..., Value]) -> Step:
    sources, target = [decoder.read(operand) for operand in instruction.operands], decoder.result(instruction)

    def step(state: SourceState, registers: list[Value]) -> None:
        registers[target] = compute(state, *[registers[source] for source in sources])

    return step


def _unreachable(decoder: Decoder, instruction: Instruction) -> Step:
    return lambda state, _: state.end("code that is marked unreachable is reached", detail="address")


_BUILDERS: dict[str, Callable[[Decoder, Instruction], Step | None]] = {
    **dict.fromkeys(semantics.BINARY, _binary),
    **dict.fromkeys((*semantics.CASTS, "ptrtoaddr", "bitcast", "addrspacecast"), _cast),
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
