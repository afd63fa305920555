"""Finds the variables and functions of a PTX file. Each is parsed when asked for, and spoils no other."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from laneproof.support.errors import Unsupported
from laneproof.targets.backend import InvalidAssembly
from laneproof.targets.nvptx.syntax import NAME, Body, PtxVariable, read_body, read_variable

_COMMENT = re.compile(r'(\.pragma\s*"[\w ]*")|"[^"\n]*"|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_LINE_DIRECTIVE = re.compile(r"\s*(?:\.(?:version|target|address_size|file)\b[^\n]*\s*)*+")
_HEADER_LINES = 30
_MARK = re.compile(r"[{};=]")
_HEADER = re.compile(
    rf"(?P<prefix>(?:\.\w+\s++)*?)\.(?P<kind>func|entry)\s*+(?:\((?P<result>[^()]*+)\)\s*+)?(?P<name>{NAME})\s*+"
    r"(?:\((?P<parameters>[^()]*+)\))?(?P<directives>[^;]*+)"
)
_DIRECTIVE = re.compile(r"\s*+\.(\w++)((?:\s*+,?\s*+\d{1,10}\b)*+)\s*+")
_OTHER_DATA = re.compile(r"\.(?:section|alias)\b|\.pragma\s*\"nounroll\"|;")
_SHARED = re.compile(r"^[ \t]*+(\.shared\s[^;\n]*+);", re.MULTILINE)
_VARIABLE = re.compile(rf"(?:\.\w+(?:\([^()]*+\))?\s++(?:\d++\s++)?)++(?P<name>{NAME})")


@dataclass
class PtxFunction:
    name: str
    header: re.Match[str]
    text: str
    """From the opening brace to the closing one; empty for a prototype."""
    line: int
    """That of the opening brace."""

    @property
    def is_kernel(self) -> bool:
        return self.header["kind"] == "entry"

    @property
    def linkage(self) -> str:
        return " ".join(self.header["prefix"].split()).removeprefix(".")

    @cached_property
    def directives(self) -> dict[str, list[int]]:
        """Those after the parameters, such as `.maxntid 32, 2`."""
        text = self.header["directives"]
        if rest := _DIRECTIVE.sub("", text).strip():
            raise Unsupported(f"cannot read `{rest[:80]}` in the PTX's declaration of {self.name}")
        return {name: list(map(int, re.findall(r"\d+", numbers))) for name, numbers in _DIRECTIVE.findall(text)}

    @cached_property
    def parameters(self) -> list[PtxVariable]:
        return [read_variable(part) for part in (self.header["parameters"] or "").split(",") if part.strip()]

    @cached_property
    def result(self) -> PtxVariable | None:
        return read_variable(self.header["result"]) if self.header["result"] else None

    @cached_property
    def body(self) -> Body:
        return read_body(self.text, self.line, [*self.parameters, *filter(None, [self.result])])

    def prototype(self, label: str) -> "PtxFunction":
        """What an indirect call takes its callee to be."""
        if (header := _HEADER.fullmatch(f".func {self.body.prototypes.get(label, '')}")) is None:
            raise Unsupported(f"cannot read the PTX's call prototype {label[:80]}")
        return PtxFunction(label, header, "", self.line)


class PtxFile:
    """A statement that is not understood is listed in `unread`, and what it would have defined is missing."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.functions: dict[str, PtxFunction] = {}
        self.spans: dict[str, range] = {}
        """The lines, counted from 1, on which each variable and function is defined."""
        self.unread: list[int] = []
        self.demoted: Counter[str] = Counter()
        """How many functions declare each shared variable for themselves."""
        self._variables: dict[str, str] = {}
        self._defined: Counter[str] = Counter()
        code = _COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
        self.is_ptx = re.search(r"^[ \t]*\.version[ \t]+\d", code, re.MULTILINE) is not None
        self.address_bits = 64 if re.search(r"\.address_size[ \t]+64\b", code) else 32
        target = re.search(r"^[ \t]*\.target\b(.*)", code, re.MULTILINE)
        self.targets: list[str] = re.findall(r"\w+", target[1]) if target else []
        """The architecture, and then any modes."""
        self.aliases: dict[str, str] = dict(re.findall(rf"\.alias\s+({NAME})\s*,\s*({NAME})", code))
        position, line = 0, 1
        while (start := _LINE_DIRECTIVE.match(code, position).end()) < len(code):  # type: ignore[union-attr]
            line += code.count("\n", position, start)
            brace, position = _statement_end(code, start)
            self._note(code[start : brace or position], code[brace:position] if brace else "", line)
            line += code.count("\n", start, position)

    @property
    def architecture(self) -> int | None:
        """90 for sm_90a."""
        found = re.match(r"sm_(\d{1,3})", " ".join(self.targets))
        return int(found[1]) if found else None

    @property
    def is_specific(self) -> bool:
        """Whether its target has the features of one architecture or family alone, as sm_100a has."""
        return any(re.fullmatch(r"sm_\d+[af]", target) for target in self.targets)

    def function(self, name: str) -> PtxFunction:
        if name not in self.functions:
            raise Unsupported(f"the PTX has no function named {name}")
        self._require_one(name)
        return self.functions[name]

    def variable(self, name: str) -> PtxVariable:
        if name not in self._variables:
            raise Unsupported(f"the PTX has no variable named {name}")
        self._require_one(name)
        if self.demoted[name] + self._defined[name] > 1:
            raise Unsupported(f"the PTX has several variables named {name}, in different scopes")
        return read_variable(self._variables[name])

    def excerpt(self, name: str) -> str:
        """A file with just one variable or function, and those that it mentions."""
        own = "\n".join(self.lines[number - 1] for number in self.spans.get(name, ()))
        mentioned = {name, *re.findall(NAME, own)} & self.spans.keys()
        numbers = sorted({number for each in mentioned for number in self.spans[each]})
        header = [line for line in self.lines[:_HEADER_LINES] if _LINE_DIRECTIVE.fullmatch(line) and line.strip()]
        return "\n".join([*header, *[self.lines[number - 1] for number in numbers], ""])

    def _require_one(self, name: str) -> None:
        if self._defined[name] > 1:
            raise InvalidAssembly(f"defines {name} twice")

    def _note_shared(self, body: str, line: int) -> None:
        """LLVM moves an internal shared variable into the one function that uses it."""
        for found in _SHARED.finditer(body):
            if (variable := _VARIABLE.match(found[1])) is None:
                continue
            self.demoted[variable["name"]] += 1
            if variable["name"] not in self._variables:
                first = line + body.count("\n", 0, found.start(1))
                self._variables[variable["name"]], self.spans[variable["name"]] = found[1], range(first, first + 1)

    def _note(self, head: str, body: str, line: int) -> None:
        if found := _HEADER.match(head):
            self._defined[found["name"]] += bool(body)
            self._note_shared(body, line + head.count("\n"))
            if body or found["name"] not in self.functions:
                self.functions[found["name"]] = PtxFunction(found["name"], found, body, line + head.count("\n"))
        elif not _OTHER_DATA.match(head) and (found := _VARIABLE.match(head)):
            self._defined[found["name"]] += not head.startswith(".extern")
            self._variables[found["name"]] = head.removesuffix(";")
        else:
            if not _OTHER_DATA.match(head):
                self.unread.append(line)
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
