"""Reads the callee of an inline assembly call: its template and its constraints."""

import re
from typing import NamedTuple

from laneproof.ir.tokens import plain_name
from laneproof.ir.values import Instruction, Opaque
from laneproof.support.errors import Unsupported

_CALLEE = re.compile(r'asm\b([\w\s]*)("[^"]*")\s*,\s*("[^"]*")')


class InlineAsm(NamedTuple):
    template: str
    outputs: tuple[str, ...]
    """The constraint of each, without its `=` and `&`."""
    inputs: tuple[str, ...]
    """A number ties the input to that output."""
    has_side_effects: bool
    clobbers_memory: bool


def inline_asm(call: Instruction) -> InlineAsm | None:
    if not isinstance(call.callee, Opaque) or (found := _CALLEE.fullmatch(call.callee.text)) is None:
        return None
    constraints = [each for each in plain_name(found[3]).split(",") if each]
    if indirect := [each for each in constraints if "*" in each]:
        raise Unsupported(f"the inline assembly constraint {indirect[0]} is not modelled")
    return InlineAsm(
        plain_name(found[2]),
        tuple(each.lstrip("=&") for each in constraints if each[0] == "="),
        tuple(each for each in constraints if each[0] not in "=~"),
        "sideeffect" in found[1].split(),
        "~{memory}" in constraints,
    )
