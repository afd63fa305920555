"""The steps that end a block."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from laneproof.execute.core.superblocks import Superblock
from laneproof.execute.memory.values import Value
from laneproof.execute.source import failures, memory_steps
from laneproof.execute.source.arithmetic import truth, vector
from laneproof.execute.source.decoder import Decoder, Step
from laneproof.execute.source.state import SourceState
from laneproof.ir import values as ir
from laneproof.ir.body import Block
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, TRUE, Term
from laneproof.verify.problem import FailureKind

Jump = Callable[[SourceState, list[Value]], list[tuple[Superblock[str] | None, SourceState]]]


def onward_labels(block: Block, is_failure: Callable[[str], bool]) -> Sequence[str]:
    """Where a block may go on. A branch that either fails at once or goes on is a check, with one way onward."""
    last = block.instructions[-1]
    if is_failure(block.name):
        return ()
    if last.op == "invoke":  # throwing is not modelled, so nothing is ever caught
        return last.labels[:1]
    onward = [label for label in last.labels if not is_failure(label)]
    return onward if last.op == "br" and len(onward) == 1 else last.labels


def go_on(decoder: Decoder, block: Block, label: str) -> Iterator[Step]:
    """For a block with one way onward: the check that it ends in, if any, and the phis that follow."""
    last = block.instructions[-1]
    if aligned := decoder.alignment_checks.get(block.name):
        yield memory_steps.demand_alignment(decoder, aligned.address, aligned.align)
    elif last.op == "br" and last.operands:
        yield _check(decoder, block, passes=last.labels[0] == label)
    if moves := _phis(decoder, block, label, surely=True):
        yield moves


def _check(decoder: Decoder, block: Block, *, passes: bool) -> Step:
    program, last = decoder.program, block.instructions[-1]
    source, failure = decoder.read(last.operands[0]), decoder.function.blocks[last.labels[passes]].instructions[0]
    decoder.last_check = failures.trap_kind(failure)
    loads = [instruction for instruction in block.instructions if instruction.op == "load"]
    # A volatile read gives any value of its type, and this check says which those are.
    is_assumed = decoder.last_check == failures.INVALID_VALUE and bool(loads) and "volatile" in loads[-1].flags
    is_assumed &= not program.is_device
    blamed = last if "nosanitize" in last.metadata else failure  # checks may share a trap
    message, kind = "", failures.kind(failure)
    test = decoder.definitions.get(getattr(last.operands[0], "name", None))
    is_bound = program.is_device and decoder.last_check == failures.ARRAY_BOUND and test and test.op == "icmp"
    compared = [decoder.read(operand) for operand in test.operands] if is_bound and test else []

    def check(state: SourceState, registers: list[Value]) -> None:
        nonlocal message
        if (value := registers[source]) == passes:
            return
        holds = truth(state, value) if passes else t.not_(truth(state, value))
        if is_assumed:
            return state.assume(holds)
        state.at, message = blamed, message or failures.message(program, failure)
        if state.run.thread and kind is not FailureKind.UNDEFINED:
            state.run.thread.branches(state, holds, is_assertion=True)
        match [registers[each] for each in compared]:
            case [int(index), int(length)]:
                state.fail(t.not_(holds), f"{message}: it is {t.signed(index, 64)}, of {length} elements", kind=kind)
            case _:
                state.fail(t.not_(holds), message, kind=kind)

    return check


def _phis(decoder: Decoder, block: Block, label: str, *, surely: bool) -> Step | None:
    phis = [instruction for instruction in decoder.function.blocks[label].instructions if instruction.op == "phi"]
    sources = [decoder.read(phi.operands[phi.labels.index(block.name)]) for phi in phis]
    targets = [decoder.write(phi.name, phi.type, surely=surely) for phi in phis]

    def move(_: SourceState, registers: list[Value]) -> None:
        for target, value in zip(targets, [registers[source] for source in sources], strict=True):
            registers[target] = value

    return move if phis else None


def jump(decoder: Decoder, superblock: Superblock[str]) -> Jump:
    block = decoder.function.blocks[superblock.labels[-1]]
    last = block.instructions[-1]
    if len(superblock.successors) < 2 and (
        len(set(last.labels)) > 1 or len(last.labels) < 2 or not superblock.successors
    ):
        only = superblock.successors[0] if superblock.successors else None
        return lambda state, _: [(only, state)]
    source, width = decoder.read(last.operands[0]), decoder.width(last.operands[0].type)
    successors = {successor.labels[0]: successor for successor in superblock.successors}
    # A loop's phi may be live on the way out of the loop too, where it keeps its old value.
    moves = {to: _phis(decoder, block, label, surely=not to.is_header) for label, to in successors.items()}
    values = [1] if last.op == "br" else [case.bits for case in last.operands[1:] if isinstance(case, ir.Scalar)]
    labels = last.labels[::-1] if last.op == "br" else last.labels
    otherwise = successors[labels[0]]
    cases = {value: successors[label] for value, label in zip(values, labels[1:], strict=True)}
    chosen_by = {to: [value for value in cases if cases[value] is to] for to in moves if to is not otherwise}

    def enter(successor: Superblock[str], state: SourceState) -> tuple[Superblock[str] | None, SourceState]:
        if move := moves[successor]:
            move(state, state.registers)
        return successor, state

    def condition(value: Term, among: list[int]) -> Term:
        if width == 1:
            return t.or_(*[value if case else t.not_(value) for case in among])
        return t.or_(*[t.eq(value, vector(case, width)) for case in among])

    def choose(state: SourceState, registers: list[Value]) -> list[tuple[Superblock[str] | None, SourceState]]:
        if type(value := registers[source]) is not int:
            state.at = last
            value = state.number(value, width)
        if isinstance(value, int):
            return [enter(cases.get(value, otherwise), state)]
        if state.run.thread:
            state.run.thread.branches(state, value, is_assertion=False)
        taken: list[tuple[Superblock[str] | None, SourceState]] = []
        for successor, among in chosen_by.items():
            if (when := state.guard.settle(condition(value, among))) is TRUE:
                return [*taken, enter(successor, state)]
            if when is not FALSE:
                taken.append(enter(successor, state.branch(when)))
        return [*taken, enter(otherwise, state)]

    return choose
