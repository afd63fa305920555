"""C++ as plain text: its words, tokens, comments and directives."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from laneproof.cpp.source import LITERAL

INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*(["<]([^">\n]+)[">])')
_DEFINE = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\(([^)]*)\))?((?:.*\\\n)*.*)")
_WORD = re.compile(rf"{LITERAL}|([A-Za-z_]\w*)", re.S)
_GAP = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')|(?:\s|\\\n|//[^\n]*|/\*.*?(?:\*/|\Z))+""", re.S)
_TOKEN = re.compile(r"\w+|\+\+|--|->|<<|>>|[<>=!]=|&&|\|\||::|\S")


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


def line_marker(file: str, line: int) -> str:
    return f"\n#line {line} {quoted(file)}\n"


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
