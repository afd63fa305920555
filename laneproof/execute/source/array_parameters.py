"""C's `int a[static n]`. The IR has the size only in UBSan's check that a variable-length array's is positive."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from laneproof.execute.memory.values import Pointer, Value, options, term
from laneproof.execute.source import access
from laneproof.execute.source.decoder import Decoder, Step
from laneproof.execute.source.failures import ARRAY_LENGTH, trap_kind
from laneproof.execute.source.state import SourceState
from laneproof.ir import values as ir
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t

_Place = tuple[int, int]


def demands(decoder: Decoder) -> Iterator[tuple[Instruction, Step]]:
    """Each check, with the instruction that it follows."""
    declared = [(each, decoder.declared.get(f"{each.name}.addr")) for each in decoder.function.signature.parameters]
    starts = [_place(decoder, variable.place) for _, variable in declared if variable]
    for parameter, variable in declared:
        is_static = {
            "nonnull",
            "align",
        } <= parameter.attributes.keys() and "dereferenceable" not in parameter.attributes
        if (
            not (is_static and variable)
            or decoder.declared.is_reference(f"{parameter.name}.addr")
            or variable.name == "this"
        ):
            continue
        unit, count = _element(decoder, variable.node.fields["type"])
        start = _place(decoder, variable.place)
        own = [test for at, test in _length_tests(decoder) if max((s for s in starts if s <= at), default=0) == start]
        if len(own) < count or starts.count(start) > 1:
            reason = f"the size that `{parameter.name}` must have is not known"
            yield next(decoder.function.instructions()), partial(_refuse, reason)
            continue
        lengths = [(decoder.read(test.operands[0]), decoder.width(test.operands[0].type)) for test in own[:count]]
        source = decoder.read(ir.Local(parameter.type, parameter.name))
        yield own[count - 1], partial(_demand, source, unit, lengths, parameter.name)


def _place(decoder: Decoder, reference: str) -> _Place:
    fields = decoder.program.module.node(reference).fields
    return int(fields.get("line", 0)), int(fields.get("column", 0))


def _element(decoder: Decoder, pointer: str) -> tuple[int, int]:
    """The product of the array's constant factors, and how many others it has."""
    types = decoder.program.types
    unit, count, type_ = 1, 1, types.base(types.bare(pointer))
    while types.is_array(type_):
        for each in map(types.node, types.node(types.node(type_).fields["elements"]).items):
            if (length := each.fields.get("count", "")).isdecimal():
                unit *= int(length)
            else:
                count += 1
        type_ = types.base(type_)
    return unit * types.size(type_), count


def _length_tests(decoder: Decoder) -> Iterator[tuple[_Place, Instruction]]:
    """Each has no place of its own, so it gets that of the code before it."""
    blocks, latest = decoder.function.blocks, (0, 0)
    for block in (block for block in blocks.values() if not decoder.is_failure(block.name)):
        for instruction in block.instructions:
            place = _place(decoder, instruction.metadata.get("dbg", ""))
            latest = place if place[0] else latest
        branch = block.instructions[-1]
        is_test = branch.op == "br" and branch.operands and isinstance(branch.operands[0], ir.Local)
        if is_test and trap_kind(blocks[branch.labels[1]].instructions[0]) == ARRAY_LENGTH:
            yield latest, block.instructions[-2]


def _refuse(reason: str, state: SourceState, _: list[Value]) -> None:
    state.end(reason, conclusive=False)


def _demand(
    source: int, unit: int, lengths: list[tuple[int, int]], name: str, state: SourceState, registers: list[Value]
) -> None:
    """A length that is not positive is left to the check that follows."""
    size, are_positive = t.const(unit, 64 * (1 + len(lengths))), t.TRUE
    for register, width in lengths:
        length = term(state.number(registers[register], width), width)
        size = t.mul(size, t.resize(length, size.sort))
        are_positive = t.and_(are_positive, t.slt(t.const(0, width), length))
    for when, pointer in options(registers[source]):
        if type(pointer) is Pointer and not (pointer.object.unsized or pointer.object.is_external):
            is_short = t.or_(
                t.lt(t.const(access.FAR, size.sort), size), access.outside(state, pointer, t.extract(size, 0, 64))
            )
            message = (
                f"`{name}` must point to as many elements as its declaration says, and {pointer.object.name} has fewer"
            )
            state.fail(t.and_(when, are_positive, is_short), message, detail=access.NO_SANITIZER)
