"""POSIX extended regular expressions, as FileCheck reads them, run by the `regex` library."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from laneproof.support.errors import Unsupported

if TYPE_CHECKING:
    import regex

LONGEST = 10_000
MATCH_SECONDS = 2
MAX_REPEATS = 100_000  # of nested counts multiplied: the library unrolls them

_TOKEN = re.compile(
    r"(?P<set>\[\^?+\]?+(?:\[:\w+:\]|[^]])*+\])|(?P<repeat>[*+?]|\{\d+(?:,\d*)?\})|\\(?P<escaped>.)|(?P<other>.)"
)


def translate(source: str) -> str:
    """The same expression in Python's syntax, in which a backslash and a brace mean other things."""
    if len(source) > LONGEST:
        raise Unsupported(f"a regular expression is longer than the limit of {LONGEST:,} characters")
    parts, previous, depth, repeats = [], "(", 0, 1
    for token in _TOKEN.finditer(source):
        text = token[0]
        misplaced = token["repeat"] and previous in ("(", "|", "^", "repeat")
        empty = (text in ("|", ")") and previous == "|") or (text == "|" and previous == "(")
        depth += (text == "(") - (text == ")")
        count = max(map(int, re.findall(r"\d{1,4}", token["repeat"] or "")), default=1)
        repeats *= max(count, 1)
        unfinished = text in ("[", "\\") or (
            re.match(r"\{\d", source[token.start() : token.start() + 2]) and not token["repeat"]
        )
        if misplaced or empty or unfinished or depth < 0 or count > 255:
            raise Unsupported(f"FileCheck would reject the regular expression {source[:60]!r}")
        if repeats > MAX_REPEATS or depth > 100 or re.fullmatch(r"\\[1-9]", text) or re.search(r"\[[.=]|\[:[<>]", text):
            raise Unsupported(f"the regular expression {source[:60]!r} is not modelled")
        if token["set"]:
            inner = re.sub(r"\[:\w+:\]|[][\\]", lambda m: m[0] if len(m[0]) > 1 else f"\\{m[0]}", text[1:-1])
            parts.append(f"(?:(?!\\n)[{inner}])" if inner[0] == "^" else f"[{inner}]")
        elif token["repeat"] or text in "()|^$.":
            parts.append("(?:" if text == "(" else "(?:$)" if text == "$" else text)
        else:
            parts.append(re.escape(text[-1]))
        previous = "repeat" if token["repeat"] else text
    if depth or previous == "|" or not source:
        raise Unsupported(f"FileCheck would reject the regular expression {source[:60]!r}")
    return "".join(parts)


def matches(source: str, text: str, ignore_case: bool) -> Iterator[regex.Match[str]]:
    """Each is the leftmost of what remains, and of those the longest."""
    import regex

    flags = regex.POSIX | regex.MULTILINE | regex.ASCII | (regex.IGNORECASE if ignore_case else 0)
    try:
        yield from regex.finditer(source, text, flags, timeout=MATCH_SECONDS)
    except regex.error as error:
        raise Unsupported(f"FileCheck would reject a regular expression: {error}") from None
    except TimeoutError:
        raise Unsupported(f"a pattern took more than the limit of {MATCH_SECONDS} seconds to match") from None
