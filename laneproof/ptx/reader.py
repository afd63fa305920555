"""Finds the variables and functions of a PTX file. Each is parsed when asked for, and spoils no other."""

import re
from dataclasses import dataclass
from functools import cached_property

from laneproof.errors import Unsupported
from laneproof.ptx.syntax import NAME, Body, Variable, read_body, read_variable

_COMMENT = re.compile(r'"[^"\n]*"|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_LINE_DIRECTIVE = re.compile(r"\s*(?:\.(?:version|target|address_size|file)\b[^\n]*\s*)*+")
_HEADER_LINES = 30
_MARK = re.compile(r"[{};=]")
_HEADER = re.compile(
    rf"(?:\.\w+\s++)*?\.(?P<kind>func|entry)\s*+(?:\((?P<result>[^()]*+)\)\s*+)?(?P<name>{NAME})\s*+"
    r"(?:\((?P<parameters>[^()]*+)\))?"
)
_VARIABLE = re.compile(rf"(?:\.\w+(?:\([^()]*+\))?\s++(?:\d++\s++)?)++(?P<name>{NAME})")


@dataclass
class Function:
    name: str
    header: re.Match[str]
    text: str
    """From the opening brace to the closing one; empty for a prototype."""
    line: int
    """That of the opening brace."""

    @property
    def is_kernel(self) -> bool:
        return self.header["kind"] == "entry"

    @cached_property
    def parameters(self) -> list[Variable]:
        return [read_variable(part) for part in (self.header["parameters"] or "").split(",") if part.strip()]

    @cached_property
    def result(self) -> Variable | None:
        return read_variable(self.header["result"]) if self.header["result"] else None

    @cached_property
    def body(self) -> Body:
        return read_body(self.text, self.line, [*self.parameters, *filter(None, [self.result])])


class Assembly:
    """Text that is not understood is passed over, so what it would have defined is missing."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.functions: dict[str, Function] = {}
        self.spans: dict[str, range] = {}
        """The lines, counted from 1, on which each variable and function is defined."""
        self._variables: dict[str, str] = {}
        code = _COMMENT.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
        self.is_ptx = re.search(r"^[ \t]*\.version[ \t]+\d", code, re.MULTILINE) is not None
        self.address_bits = 64 if re.search(r"\.address_size[ \t]+64\b", code) else 32
        position, line = 0, 1
        while (start := _LINE_DIRECTIVE.match(code, position).end()) < len(code):  # type: ignore[union-attr]
            line += code.count("\n", position, start)
            brace, position = _statement_end(code, start)
            self._note(code[start : brace or position], code[brace:position] if brace else "", line)
            line += code.count("\n", start, position)

    def function(self, name: str) -> Function:
        if self.address_bits != 64:
            raise Unsupported("only PTX with 64-bit addresses is modelled")
        if name not in self.functions:
            raise Unsupported(f"the PTX has no function named {name}")
        return self.functions[name]

    def variable(self, name: str) -> Variable:
        if name not in self._variables:
            raise Unsupported(f"the PTX has no variable named {name}")
        return read_variable(self._variables[name])

    def excerpt(self, name: str) -> str:
        """A file with just one variable or function, and those that it mentions."""
        own = "\n".join(self.lines[number - 1] for number in self.spans.get(name, ()))
        mentioned = {name, *re.findall(NAME, own)} & self.spans.keys()
        numbers = sorted({number for each in mentioned for number in self.spans[each]})
        header = [line for line in self.lines[:_HEADER_LINES] if _LINE_DIRECTIVE.fullmatch(line) and line.strip()]
        return "\n".join([*header, *[self.lines[number - 1] for number in numbers], ""])

    def line(self, number: int) -> str:
        return " ".join(self.lines[number - 1].split())

    def _note(self, head: str, body: str, line: int) -> None:
        if found := _HEADER.match(head):
            if body or found["name"] not in self.functions:
                self.functions[found["name"]] = Function(found["name"], found, body, line + head.count("\n"))
        elif found := _VARIABLE.match(head):
            self._variables[found["name"]] = head.removesuffix(";")
        else:
            return
        self.spans[found["name"]] = range(line, line + (head + body).count("\n") + 1)


def _statement_end(code: str, start: int) -> tuple[int | None, int]:
    """Where a statement's body opens, if it has one, and where the statement ends."""
    depth, brace, initialised = 0, None, False
    for mark in _MARK.finditer(code, start):
        if depth == 0 and mark[0] == "{" and not initialised:
            brace = mark.start()
        depth += (mark[0] == "{") - (mark[0] == "}")
        initialised |= depth == 0 and mark[0] == "="
        if depth <= 0 and (mark[0] == ";" or (mark[0] == "}" and not initialised)):
            return brace, mark.end()
    return brace, len(code)
