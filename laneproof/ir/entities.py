"""Globals, aliases and functions. Each is read when first used; one that cannot be read is `Unsupported` then."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from laneproof.ir.body import Block, BodyParser
from laneproof.ir.parser import Parser
from laneproof.ir.tokens import plain_name
from laneproof.ir.types import Type
from laneproof.ir.values import Attributes, Instruction, Value
from laneproof.support.errors import Unsupported
from laneproof.support.results import Location

if TYPE_CHECKING:
    from laneproof.ir.module import Module

_KINDS = ("global", "constant", "alias", "ifunc")
_REPLACEABLE = frozenset({"weak", "linkonce", "common", "externally_initialized"})


def is_local(attributes: Attributes) -> bool:
    """Whether the linkage keeps a global or a function from all other files."""
    return "internal" in attributes or "private" in attributes


class Entity:
    def __init__(self, module: Module, name: str, span: tuple[int, int]) -> None:
        self.module, self.name, self.span = module, name, span

    @property
    def text(self) -> str:
        return self.module.text[slice(*self.span)]

    @cached_property
    def location(self) -> Location:
        return self.module.location(self.span[0])

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise Unsupported(f"cannot read @{self.name}: {error}", self.location) from None


@dataclass
class Definition:
    kind: str
    """global, constant, alias or ifunc."""
    type: Type
    initializer: Value | None
    """None if it is defined elsewhere. For an alias, its target."""
    attributes: Attributes
    """Linkage, addrspace, align, section, comdat and every other keyword."""
    metadata: dict[str, str]

    @property
    def address_space(self) -> int:
        return int(self.attributes.get("addrspace", 0))

    @property
    def align(self) -> int | None:
        return self.attributes.get("align")

    @property
    def is_final(self) -> bool:
        """Whether the program will have this initializer, and not one that the linker or the loader puts in."""
        return self.initializer is not None and _REPLACEABLE.isdisjoint(self.attributes)


class Global(Entity):
    """A variable or an alias."""

    @cached_property
    def definition(self) -> Definition:
        with self._reading():
            parser = Parser(self.module, *self.span)
            parser.seek(2)
            attributes: dict[str, Any] = {}
            while parser.next not in _KINDS:
                attributes |= (
                    {"addrspace": parser.address_space()} if parser.next == "addrspace" else parser.attribute()
                )
            kind, type_ = parser.take(), parser.type()
            initializer = None
            if kind in ("alias", "ifunc"):
                if parser.next == "(":
                    parser.skip_group()
                parser.expect(",")
                initializer = parser.typed_value()
            elif not attributes.keys() & {"external", "extern_weak"}:
                initializer = parser.value(type_)
            metadata = {}
            while parser.accept(",") or parser.next[:1] == "#":
                if parser.next[:1] == "!":
                    metadata.update({parser.take()[1:]: parser.metadata_text()})
                else:
                    attributes |= parser.attribute()
            if parser.next:
                raise parser.unexpected("the end of the definition")
            return Definition(kind, type_, initializer, attributes, metadata)


@dataclass
class Parameter:
    name: str
    type: Type
    attributes: Attributes


@dataclass
class Signature:
    result: Type
    parameters: list[Parameter]
    variadic: bool
    attributes: Attributes
    """All that is written before the result's type: linkage, calling convention and the result's attributes."""
    function_attributes: Attributes
    """All that is written after the parameters."""
    metadata: dict[str, str]


class Function(Entity):
    def __init__(self, module: Module, name: str, span: tuple[int, int], brace: int | None) -> None:
        super().__init__(module, name, span)
        self._brace = brace

    @property
    def is_defined(self) -> bool:
        return self._brace is not None

    @cached_property
    def signature(self) -> Signature:
        with self._reading():
            parser = Parser(self.module, self.span[0], self._brace or self.span[1])
            parser.take()
            metadata = _attachments(parser)
            attributes, result = parser.attributes(), parser.type()
            parser.take()
            parser.expect("(")
            listed = parser.listed(lambda: _parameter(parser), ")")
            parameters = [parameter for parameter in listed if parameter]
            unnamed = (parameter for parameter in parameters if not parameter.name or parameter.name.isdecimal())
            for number, parameter in enumerate(unnamed):
                parameter.name = parameter.name or str(number)
            trailing: dict[str, Any] = {}
            while parser.next:
                if parser.next in ("personality", "prefix", "prologue"):
                    trailing.update({parser.take(): parser.typed_value()})
                elif parser.at_attribute():
                    trailing |= parser.attribute()
                elif parser.next[0] == "!":
                    metadata |= _attachments(parser)
                else:
                    raise parser.unexpected("an attribute")
            return Signature(result, parameters, len(listed) > len(parameters), attributes, trailing, metadata)

    @property
    def blocks(self) -> dict[str, Block]:
        """By name, in the order written: the first is the entry. Debug records and `llvm.dbg` calls are left out."""
        return self._body[0]

    @property
    def debug_variables(self) -> list[str]:
        """The metadata of the source variables that debug records describe."""
        return self._body[1]

    def instructions(self) -> Iterator[Instruction]:
        return (instruction for block in self.blocks.values() for instruction in block.instructions)

    @cached_property
    def _body(self) -> tuple[dict[str, Block], list[str]]:
        if self._brace is None:
            return {}, []
        numbers = [int(p.name[:20]) + 1 for p in self.signature.parameters if p.name.isdecimal()]
        with self._reading():
            parser = BodyParser(self.module, self._brace + 1, self.span[1] - 1, max(numbers, default=0))
            parser.read()
            return parser.blocks, parser.variables


def _parameter(parser: Parser) -> Parameter | None:
    if parser.accept("..."):
        return None
    type_, attributes = parser.type(), parser.attributes()
    return Parameter(plain_name(parser.take()[1:]) if parser.next[:1] == "%" else "", type_, attributes)


def _attachments(parser: Parser) -> dict[str, str]:
    found = {}
    while parser.next[:1] == "!":
        found.update({parser.take()[1:]: parser.metadata_text()})
    return found
