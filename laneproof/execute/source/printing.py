"""printf and its like. Output changes nothing that the program can see, but their arguments must be right."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING

from laneproof.execute.memory.values import Unknown, Value, term
from laneproof.execute.source import access
from laneproof.execute.source.access import NO_SANITIZER
from laneproof.execute.source.state import PathEnds, State
from laneproof.ir.types import PTR, FloatType, IntType, Type
from laneproof.smt import terms as t
from laneproof.smt.terms import TRUE

if TYPE_CHECKING:
    from laneproof.execute.source.calls import Call

FUNCTIONS = r"f?(printf|puts|putc)|putchar|fflush"
_PRINTED = Unknown("the result of printing is not modelled")
_STREAM = {"fprintf": 0, "fputs": 1, "fputc": 1, "putc": 1}
_CONVERSION = re.compile(
    r"%[-+ #0']*(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?(?P<length>hh|h|ll|[lqjztL])?(?P<kind>.?)", re.S
)


def check_arguments(call: Call) -> Value:
    name = call.instruction.callee_name or ""
    if name in _STREAM:
        access.pointers(call.state, call.values[_STREAM[name]], "printing to")
    if name.endswith("puts"):
        _read_string(call.state, call.values[0], None)
    elif name.endswith("printf"):
        _check_format(call, int(name == "fprintf"))
    return _PRINTED


def _check_format(call: Call, position: int) -> None:
    state, operands, following = call.state, call.instruction.operands, count(position + 1)
    strings = []

    def take(conversion: str, wanted: Type | None) -> int:
        """None stands for a float."""
        if (index := next(following)) >= len(operands):
            state.end(f"printf has no argument for {conversion}", detail=NO_SANITIZER)
        given = operands[index].type
        if not (given == wanted if wanted else isinstance(given, FloatType)):
            state.end(f"printf's argument for {conversion} has another type", detail=NO_SANITIZER)
        return index

    for found in _CONVERSION.finditer(call.string(position)):
        conversion, kind, precision = found[0], found["kind"], found["precision"]
        if kind == "%":
            continue
        if not kind or kind not in "diouxXcspfFeEgGaA" or (kind == "s" and found["length"]):
            state.end(f"printf's {conversion} is not modelled", conclusive=False)
        if found["width"] == "*":
            take(conversion, IntType(32))
        limit = None
        if precision == "*":
            index = take(conversion, IntType(32))
            limit = call.concrete(index, "a precision") if kind == "s" else None
        elif precision is not None:
            limit = int(precision or 0)
        if kind in "diouxXc":
            is_long = kind != "c" and found["length"] not in (None, "h", "hh")
            take(conversion, IntType(64 if is_long else 32))
        elif kind == "s":
            strings.append((take(conversion, PTR), limit))
        else:
            take(conversion, PTR if kind == "p" else None)
    for index, limit in strings:
        _read_string(state, call.values[index], limit)


def _read_string(state: State, address: Value, limit: int | None) -> None:
    """Reads up to the terminator, on a copy of the paths that sheds each as it gets there."""
    room = max(pointer.object.size for _, pointer in access.pointers(state, address, "printing of"))
    reader = state.part(TRUE)
    with suppress(PathEnds):
        for at in range(room + 1 if limit is None else min(limit, room + 1)):
            byte = reader.number(access.load(reader, access.moved(reader, address, at), 1), 8)
            reader.assume(t.ne(term(byte, 8), t.const(0, 8)))
