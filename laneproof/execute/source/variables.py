"""What a variable's declaration says and its IR does not: its name, where its scope ends, and that it is const."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from laneproof.cxx.clang.program import Program
from laneproof.cxx.clang.source import Spot
from laneproof.ir.body import Block
from laneproof.ir.module import Function, Node
from laneproof.ir.values import Instruction

_DESTRUCTOR = re.compile(r"_Z.*D[012](B\d\w+)?Ev")
Extent = Callable[[Instruction], bool]
"""Whether an object may still be alive at an instruction."""


def is_destructor(symbol: str | None) -> bool:
    return bool(_DESTRUCTOR.fullmatch(symbol or ""))


def exits(block: Block, extent: Extent) -> Iterator[int]:
    """The instructions of a block that may be the first after an extent."""
    may_be_inside = True
    for index, instruction in enumerate(block.instructions):
        # Clang places the destructors at the end of a scope outside it.
        if "dbg" in instruction.metadata and not is_destructor(instruction.callee_name):
            is_inside = extent(instruction)
            if may_be_inside and not is_inside:
                yield index
            may_be_inside = is_inside


class Variable(NamedTuple):
    node: Node
    place: str
    """The metadata of its declaration's location."""

    @property
    def name(self) -> str:
        return self.node.string("name")

    @property
    def is_parameter(self) -> bool:
        return "arg" in self.node.fields


class Variables(dict[str | None, Variable]):
    """Those of one function, by the name of the address. Clang's temporaries are not among them."""

    def __init__(self, program: Program, function: Function) -> None:
        self._program, self._function = program, function
        for block in function.blocks.values():
            for declared in (each for listed in block.declarations.values() for each in listed):
                self[declared.address] = Variable(program.module.node(declared.variable), declared.place)

    def is_reference(self, address: str) -> bool:
        type_ = self._program.bare_type(self[address].node.fields.get("type", "")) if address in self else Node("")
        return type_.fields.get("tag", "").endswith("reference_type")

    def is_restricted(self, address: str) -> bool:
        type_ = self[address].node.fields.get("type", "") if address in self else ""
        return self._program.types.has_qualifier(type_, "restrict")

    @cached_property
    def constants(self) -> list[str]:
        """The const ones that have an object of their own."""
        borrowed = {"retval", "result.ptr", *[parameter.name for parameter in self._function.signature.parameters]}
        return [name for name in self if name and name not in borrowed and self._program.is_const(self[name].node)]

    def initialiser_of(self, address: str) -> Extent:
        start = self._program.spot_at(self[address].place, self._function)
        return self._up_to(self._program.source.end_of_statement(start, or_bracket=True))

    def scope_of(self, address: str | None) -> Extent:
        return lambda instruction: self[address].node.fields["scope"] in self._scopes(instruction.metadata["dbg"])

    def statement_of(self, call: Instruction) -> Extent:
        """All up to the end of the statement, which is as long as the call's arguments live."""
        return self._up_to(self._end_of_statement(call))

    def _end_of_statement(self, instruction: Instruction) -> Spot:
        spot = self._program.spot_of(instruction, self._function)
        return self._program.source.end_of_statement(spot, or_bracket=False)

    def _up_to(self, end: Spot) -> Extent:
        """Code from past the function's end is a default member initialiser, which may run anywhere."""
        last = self._last if self._last.text == end.text else end
        return lambda later: not end < self._program.spot_of(later, self._function) <= last

    @cached_property
    def _last(self) -> Spot:
        """Where the function's text ends, or a place before that."""
        returns = [i for i in self._function.instructions() if i.op == "ret" and "dbg" in i.metadata]
        spot = self._program.spot_of(returns[-1], self._function) if returns else Spot("", 0)
        is_statement = self._program.source.line(spot).startswith("return")
        return self._end_of_statement(returns[-1]) if returns and is_statement else spot

    def _scopes(self, reference: str) -> Iterator[str]:
        while (node := self._program.module.node(reference)).kind not in ("", "DISubprogram"):
            yield (reference := node.fields.get("inlinedAt") or node.fields["scope"])
