"""The steps of atomic instructions and fences in device code. The run's thread says what other threads may do."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from laneproof.execute.memory.values import Value, number
from laneproof.execute.source.arithmetic import vector
from laneproof.execute.source.decoder import Decoder, Step
from laneproof.execute.source.state import DeviceThread, SourceState
from laneproof.ir.floats import format_of
from laneproof.ir.types import FloatType, IntType, Type
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.errors import Unsupported

UPDATES: dict[str, Callable[[Term, Term], Term]] = {
    "xchg": lambda old, x: x,
    "add": t.add,
    "sub": t.sub,
    "and": t.bvand,
    "nand": lambda old, x: t.bvnot(t.bvand(old, x)),
    "or": t.bvor,
    "xor": t.bvxor,
    "min": lambda old, x: t.ite(t.slt(old, x), old, x),
    "max": lambda old, x: t.ite(t.slt(old, x), x, old),
    "umin": lambda old, x: t.ite(t.lt(old, x), old, x),
    "umax": lambda old, x: t.ite(t.lt(old, x), x, old),
    "uinc_wrap": lambda old, x: t.ite(t.lt(old, x), t.add(old, t.const(1, x.sort)), t.const(0, x.sort)),
    "udec_wrap": lambda old, x: t.ite(t.lt(t.sub(old, t.const(1, x.sort)), x), t.sub(old, t.const(1, x.sort)), x),
}
"""By the name that `atomicrmw` gives each."""


def compare_and_swap(old: Term, expected: Term, new: Term) -> Term:
    return t.ite(t.eq(old, expected), new, old)


def build(decoder: Decoder, instruction: Instruction) -> Step:
    op, operands = instruction.op, instruction.operands
    if op == "fence":
        return lambda state, _: _thread(state).fence(state)
    address, *given = operands[::-1] if op == "store" else operands
    type_ = given[0].type if given else instruction.type
    if not isinstance(type_, IntType | FloatType):
        raise Unsupported(f"an atomic operation on {type_} is not modelled")
    update, width = _update(instruction, type_), decoder.width(type_)
    place, sources = decoder.read(address), [decoder.read(operand) for operand in given]
    target = None if op == "store" else decoder.result(instruction)
    text = decoder.program.module.text[slice(*instruction.span)]
    scope = "".join(re.findall(r'syncscope\("([^"]*)"\)', text))
    # Clang makes every atomicAdd sequentially consistent, so only these orderings show a wish to publish other data.
    is_fence = bool(instruction.flags & {"acquire", "release", "acq_rel"}) or (
        op in ("load", "store") and "seq_cst" in instruction.flags
    )

    def step(state: SourceState, registers: list[Value]) -> None:
        thread, values = _thread(state), [vector(state.number(registers[each], width), width) for each in sources]
        if is_fence:
            thread.fence(state)
        old = thread.atomic(state, registers[place], width // 8, update and (lambda old: update(old, *values)), scope)
        if target is not None:
            registers[target] = (number(old), number(t.eq(old, values[0]))) if op == "cmpxchg" else number(old)

    return step


def _update(instruction: Instruction, type_: Type) -> Callable[..., Term] | None:
    name = "xchg" if instruction.op == "store" else instruction.predicate
    if instruction.op == "load":
        return None
    if instruction.op == "cmpxchg":
        return compare_and_swap
    if name == "fadd":
        return partial(floats.add, format_of(type_))
    if name not in UPDATES:
        raise Unsupported(f"the atomic operation {name} is not modelled")
    return UPDATES[name]


def _thread(state: SourceState) -> DeviceThread:
    if state.run.thread is None:
        state.end("an atomic operation outside a kernel is not modelled", conclusive=False)
    return state.run.thread
