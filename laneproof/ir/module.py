"""An IR file, with its globals, functions and metadata.

Reading it only finds where each entity stands. An entity is parsed when it is first used, and one that cannot be read
is `Unsupported` then, so that the rest of the file stays usable.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from laneproof.ir.body import Block, BodyParser
from laneproof.ir.layout import DataLayout
from laneproof.ir.parser import IrText, Parser
from laneproof.ir.tokens import NAME, plain_name
from laneproof.ir.types import Type
from laneproof.ir.values import Attributes, Instruction, Value
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text
from laneproof.support.results import Location

_HEAD = rf"""(?: (?P<keyword> define | declare | source_filename | module | uselistorder\w* ) (?![\w.:])
    | target \s+ (?P<target> datalayout | triple ) \s* = \s* "(?P<setting> [^"]* )"
    | attributes \s+ (?P<group> \#\d+ ) \s* =
    | (?P<sigil> [@%$!^] ) (?P<name> {NAME} ) \s* = )"""
_START = re.compile(_HEAD, re.VERBOSE)
_NEXT_START = re.compile(rf"\n [ \t]*+ {_HEAD}", re.VERBOSE)
_NODE_LINES = re.compile(r"(?:![^\n]*+\n(?=!))*+")
_NODE_START = re.compile(r"^[ \t]*(![-\w$.]+)[ \t]*=", re.MULTILINE)
_BLANK = re.compile(r"\s*+(?:;[^\n]*+\s*+)*+")
_PUNCTUATION = re.compile(rf'"[^"]*"?|;[^\n]*|@{NAME}|!?[{{}}()\[\]]')
_BRACES = re.compile(r'"[^"]*"?|;[^\n]*|[{}]')
_BLOCK_COMMENT = re.compile(r'"[^"]*"|;[^\n]*|(/\*.*?(?:\*/|\Z))', re.DOTALL)
_CONTENT = re.compile(r'"[^"]*"|;[^\n]*|[^";]+')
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

    @property
    def body_start(self) -> int:
        """Where, in `Module.text`, the text after its opening brace starts."""
        assert self._brace is not None
        return self._brace + 1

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


@dataclass
class Node:
    """Metadata. Fields and items are kept as written: a number, "a string", a reference such as !12, or i32 7."""

    kind: str
    """Such as DILocation; "" for a tuple."""
    fields: dict[str, str] = field(default_factory=dict)
    items: list[str] = field(default_factory=list)

    def string(self, name: str) -> str:
        return plain_name(self.fields.get(name, ""))


class Module(IrText):
    """`globals` (aliases included) and `functions` are by name, without the @, in the file's order."""

    def __init__(self, text: str, file: str = "<ir>") -> None:
        self.written, self.file = text, file
        if "/*" in text:
            text = _BLOCK_COMMENT.sub(self._blanked, text)
        super().__init__(text, file)
        self.globals: dict[str, Global] = {}
        self.functions: dict[str, Function] = {}
        self.triple, self.layout = "", DataLayout()
        self._node_spans: list[tuple[int, int]] = []
        self._nodes: dict[str, Node] = {}
        position = self._skip_blank(0)
        while position < len(text):
            position = self._skip_blank(self._note_entity(position))

    def node(self, reference: str) -> Node:
        """The metadata that !12 or !name stands for, or one written in place. A missing one is an empty tuple."""
        if reference not in self._nodes:
            span = self._node_places.get(reference)
            self._nodes[reference] = _read_node(self.text[slice(*span)] if span else reference)
        return self._nodes[reference]

    @cached_property
    def _node_places(self) -> dict[str, tuple[int, int]]:
        places = {}
        for start, end in self._node_spans:
            heads = list(_NODE_START.finditer(self.text, self.text.rfind("\n", 0, start) + 1, end))
            ends = [*(head.start() for head in heads[1:]), end]
            places.update({head[1]: (head.end(), stop) for head, stop in zip(heads, ends, strict=False)})
        return places

    def _blanked(self, found: re.Match[str]) -> str:
        if found[1] and not found[1][2:].endswith("*/"):
            line = self.written.count("\n", 0, found.start()) + 1
            raise InputError(f"{self.file}:{line}: the comment that starts here is cut off")
        return re.sub(".", " ", found[0]) if found[1] else found[0]

    def _skip_blank(self, position: int) -> int:
        return _BLANK.match(self.text, position).end()  # type: ignore[union-attr]

    def _note_entity(self, start: int) -> int:
        """Records the entity at `start`, and gives its end."""
        head = _START.match(self.text, start)
        if head is None:
            found = self.text[start : start + 40].partition("\n")[0]
            raise InputError(f"{self.location(start)}: expected LLVM IR text, found {found!r}")
        if head["keyword"] == "define":
            return self._note_function(start, len(self.text), defined=True)
        if head["target"]:
            if head["target"] == "triple":
                self.triple = head["setting"]
            else:
                self.layout = DataLayout(head["setting"])
            return head.end()
        last_line = _NODE_LINES.match(self.text, start).end()  # type: ignore[union-attr]
        following = _NEXT_START.search(self.text, max(head.end(), last_line))
        end = self._content_end(last_line, following.start() if following else len(self.text))
        name = plain_name(head["name"] or "")
        if head["keyword"] == "declare":
            self._note_function(start, end, defined=False)
        elif head["group"]:
            self.group_spans[head["group"]] = head.end(), end
        elif head["sigil"] == "!":
            self._node_spans.append((start, end))
        elif head["sigil"] == "%":
            self.type_spans[name] = start, end
        elif head["sigil"] == "@":
            self.globals[self._fresh(name, start)] = Global(self, name, (start, end))
        if not following:
            self._check_ending(last_line, self.globals[name] if head["sigil"] == "@" else None)
        return end

    def _content_end(self, start: int, end: int) -> int:
        """`end`, less the comments and blank lines before it."""
        parts = (part for part in _CONTENT.finditer(self.text, start, end) if part[0][0] != ";" and part[0].strip())
        return max((part.start() + len(part[0].rstrip()) for part in parts), default=end)

    def _fresh(self, name: str, start: int) -> str:
        if name in self.globals or name in self.functions:
            raise InputError(f"{self.location(start)}: @{name} is defined twice")
        return name

    def _note_function(self, start: int, end: int, *, defined: bool) -> int:
        name, brace = None, None
        for depth, mark in self._marks(_PUNCTUATION, start, end):
            if name is None and mark[0][0] == "@":
                name = plain_name(mark[0][1:])
            elif defined and name is not None and depth == 1 and mark[0] == "{":
                brace = mark.start()
                break
        if brace is not None:
            end = next((mark.end() for depth, mark in self._marks(_BRACES, brace, end) if depth == 0), 0)
        if name is None or (defined and not (brace and end)):
            raise InputError(f"{self.location(start)}: the function that starts here is cut off")
        self.functions[self._fresh(name, start)] = Function(self, name, (start, end), brace)
        return end

    def _marks(self, pattern: re.Pattern[str], start: int, end: int) -> Iterator[tuple[int, re.Match[str]]]:
        """Each match, with the number of brackets that are open after it."""
        depth = 0
        for mark in pattern.finditer(self.text, start, end):
            depth += (mark[0] in ("{", "(", "[", "!{")) - (mark[0] in ("}", ")", "]"))
            yield depth, mark

    def _check_ending(self, start: int, last: Global | None) -> None:
        marks = list(self._marks(_PUNCTUATION, start, len(self.text)))
        cut_off = bool(marks) and (marks[-1][0] > 0 or (marks[-1][1][0][0] != ";" and marks[-1][1][0].count('"') == 1))
        try:
            _ = last and last.definition
        except Unsupported as error:
            last_word = re.split(r"[\s,<\[({]", self.text[-200:])[-1]  # with no line end after it
            cut_off |= str(error).endswith(("nothing more", "too soon", f"found {last_word[:40]!r}"))
        if cut_off:
            raise InputError(f"{self.location(start)}: the file is cut off in the definition that starts here")


_NODE = re.compile(r"\s*(?:distinct\s+)?!(\w*)[({]")
_PIECE = re.compile(r'"[^"]*"|[(){},]')


def _read_node(text: str) -> Node:
    head = _NODE.match(text)
    node = Node(head[1] if head else "")
    depth, start = 0, head.end() if head else len(text)
    for piece in _PIECE.finditer(text, start):
        if depth == 0 and piece[0] in ",)}":
            part, start = text[start : piece.start()].strip(), piece.end()
            name, colon, value = part.partition(":")
            if colon and name.isidentifier():
                node.fields[name] = value.strip()
            elif part:
                node.items.append(part)
            if piece[0] != ",":
                break
        depth += (piece[0] in "({") - (piece[0] in ")}")
    return node


def read_module(path: Path | str) -> Module:
    return Module(read_text(path), str(path))
