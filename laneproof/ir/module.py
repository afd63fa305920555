"""An IR file. Reading it only finds where each entity stands; the rest is parsed when it is asked for."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from laneproof.ir.entities import Function, Global
from laneproof.ir.layout import DataLayout
from laneproof.ir.parser import Parser
from laneproof.ir.tokens import NAME, Unreadable, plain_name
from laneproof.ir.types import ArrayType, OtherType, StructType, Type, VectorType, spell_name
from laneproof.ir.values import Attributes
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


@dataclass
class Node:
    """Metadata. Fields and items are kept as written: a number, "a string", a reference such as !12, or i32 7."""

    kind: str
    """Such as DILocation; "" for a tuple."""
    fields: dict[str, str] = field(default_factory=dict)
    items: list[str] = field(default_factory=list)

    def string(self, name: str) -> str:
        return plain_name(self.fields.get(name, ""))


class Extent(NamedTuple):
    """How large a type is. An empty aggregate counts as a scalar."""

    scalars: int
    fields: int
    """With each array or vector taken as one element. Named structs can double this with each line."""
    depth: int


class Module:
    """`globals` (aliases included) and `functions` are by name, without the @, in the file's order."""

    def __init__(self, text: str, file: str = "<ir>") -> None:
        self.written, self.file = text, file
        if "/*" in text:
            text = _BLOCK_COMMENT.sub(self._blanked, text)
        self.text = text
        """As written, with spaces in place of /* comments */."""
        self.globals: dict[str, Global] = {}
        self.functions: dict[str, Function] = {}
        self.type_spans: dict[str, tuple[int, int]] = {}
        """Where each `%name = type ...` stands."""
        self.triple, self.layout = "", DataLayout()
        self._group_spans: dict[str, tuple[int, int]] = {}
        self._node_spans: list[tuple[int, int]] = []
        self._types: dict[str, Type | None] = {}
        self._extents: dict[Type, Extent] = {}
        self._groups: dict[str, Attributes] = {}
        self._nodes: dict[str, Node] = {}
        position = self._skip_blank(0)
        while position < len(text):
            position = self._skip_blank(self._note_entity(position))

    def location(self, position: int) -> Location:
        return Location(self.file, bisect_right(self._line_starts, position))

    def named_type(self, name: str, depth: int = 0) -> Type:
        if name not in self._types and name in self.type_spans:
            self._types[name] = None
            try:
                parser = Parser(self, *self.type_spans[name], depth)
                parser.seek(2)
                parser.expect("type")
                type_ = OtherType(f"%{spell_name(name)}") if parser.next == "opaque" else parser.type()
            finally:
                del self._types[name]
            self._types[name] = replace(type_, name=name) if isinstance(type_, StructType) else type_
        if (found := self._types.get(name)) is None:
            raise Unreadable(f"the type %{name} {'contains itself' if name in self._types else 'is not defined'}")
        return found

    def extent(self, type_: Type) -> Extent:
        if isinstance(type_, ArrayType | VectorType):
            inner = self.extent(type_.element)
            return Extent(max(1, type_.count) * inner.scalars, inner.fields, inner.depth + 1)
        if not isinstance(type_, StructType) or not type_.fields:
            return Extent(1, 1, 0)
        if type_ not in self._extents:
            scalars, fields, depths = zip(*map(self.extent, type_.fields), strict=True)
            self._extents[type_] = Extent(sum(scalars), sum(fields), max(depths) + 1)
        return self._extents[type_]

    def attribute_group(self, name: str) -> Attributes:
        if name not in self._groups:
            self._groups[name] = {}
            if name in self._group_spans:
                parser = Parser(self, *self._group_spans[name])
                parser.expect("{")
                self._groups[name] = parser.attributes()
        return self._groups[name]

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

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0))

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
            self._group_spans[head["group"]] = head.end(), end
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
            cut_off |= str(error).endswith(
                ("nothing more", "too soon", *[f"found {last_word[:40]!r}"] * bool(last_word))
            )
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
