"""C++ as plain text: its words, tokens, comments and directives."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

LITERAL = r"""R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\b\d[\w']*|//(?:\\\n|[^\n])*|/\*.*?\*/"""
"""A string, character, number or comment. It needs `re.S`, and must come first in a pattern."""
INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*(["<]([^">\n]+)[">])')
_DEFINE = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\(([^)]*)\))?((?:.*\\\n)*.*)")
_DIRECTIVE = re.compile(rf"{LITERAL}|^[ \t]*(#[ \t]*(\w*)(?:\\\n|/\*.*?\*/|//[^\n]*|\"[^\"\n]*\"|[^\n])*)", re.M | re.S)
_WORD = re.compile(rf"{LITERAL}|([A-Za-z_]\w*)", re.S)
_GAP = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')|(?:\s|\\\n|//[^\n]*|/\*.*?(?:\*/|\Z))+""", re.S)
_TOKEN = re.compile(r"\w+|\+\+|--|->|<<|>>|[<>=!]=|&&|\|\||::|\S")
_NOT_FROM_HEADERS = {"defined", "NDEBUG", "true", "false", "and", "or", "not"}


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def quoted(text: str) -> str:
    """A C++ string literal."""
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in encode(text)) + '"'


def words(text: str) -> set[str]:
    """The identifiers and keywords in some C++."""
    return {found[2] for found in _WORD.finditer(text) if found[2]}


KEYWORDS = words("return const static inline void bool int unsigned if else case struct class auto true false")
"""The commonest, which say nothing of what some code depends on."""


def without_literals(text: str) -> str:
    """The text with a zero for each literal, and no comments."""
    return re.sub(LITERAL, lambda found: " " if found[0][0] == "/" else "0", text, flags=re.S)


def tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text))


def squeezed(text: str) -> str:
    """Without comments or line breaks."""
    return _GAP.sub(lambda found: found[1] or " ", text).replace("( ", "(").replace(" )", ")").strip()


def split_arguments(text: str) -> list[str]:
    """At the commas that no bracket encloses."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "<(") - (character in ">)")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def is_writable(kind: str) -> bool:
    """Whether a type is a reference through which its target can be assigned."""
    return bool(re.match(r"(?!.*\bconst\b).*[^&]&$", kind))


def quoted_file(file: str) -> str:
    """A file's name for a `#line`, which takes no numeric escapes."""
    return '"' + file.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def line_marker(file: str, line: int) -> str:
    return f"\n#line {line} {quoted_file(file)}\n"


class Directive(NamedTuple):
    keyword: str
    text: str
    start: int

    @property
    def operands(self) -> list[str]:
        """The identifiers after the keyword."""
        return [found[2] for found in _WORD.finditer(self.text) if found[2]][1:]


def directives(text: str) -> Iterator[Directive]:
    """Not those in comments or raw strings."""
    if "#" not in text:
        return iter(())
    return (Directive(found[3], found[2], found.start()) for found in _DIRECTIVE.finditer(text) if found[2])


def _follow(stack: list[list[Directive]], directive: Directive) -> None:
    if directive.keyword.startswith("if"):
        stack.append([directive])
    elif directive.keyword.startswith("el") and stack:
        stack[-1].append(directive)
    elif directive.keyword == "endif" and stack:
        stack.pop()


def open_conditionals(text: str) -> list[list[Directive]]:
    """Each `#if` that is still open at the end of the text, with its `#elif`s and `#else` so far."""
    stack: list[list[Directive]] = []
    for directive in directives(text):
        _follow(stack, directive)
    return stack


def tested_by(conditions: Iterable[Directive]) -> set[str]:
    """The macros that these test, but for the compiler's own and `NDEBUG`, which the build's flags settle."""
    names = {name for directive in conditions for name in directive.operands} - _NOT_FROM_HEADERS
    return {name for name in names if not name.startswith("__")}


def with_conditions(text: str) -> Iterator[tuple[Directive, list[Directive]]]:
    """Each directive, with the `#if`s and `#elif`s that decide whether it is read."""
    stack: list[list[Directive]] = []
    for directive in directives(text):
        _follow(stack, directive)
        yield directive, [test for group in stack for test in group]


def macro_conditions(text: str) -> Iterator[tuple[str, set[str]]]:
    """For each `#define` and `#undef`: its macro, and those that the `#if`s around it test."""
    for directive, conditions in with_conditions(text):
        if directive.keyword in ("define", "undef") and directive.operands:
            yield directive.operands[0], tested_by(conditions)


class Macro(NamedTuple):
    name: str
    parameters: list[str] | None
    replacement: str
    line: int


def macros(text: str) -> Iterator[Macro]:
    line, position = 1, 0
    for found in _DEFINE.finditer(text):
        line, position = line + text.count("\n", position, found.start()), found.start()
        parameters = None if found[2] is None else found[2].replace("\\", " ").replace(",", " ").split()
        yield Macro(found[1], parameters, squeezed(found[3]), line)
