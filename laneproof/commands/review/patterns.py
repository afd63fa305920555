"""FileCheck's patterns: fixed text, `{{regex}}` blocks, and `[[variable]]` blocks of strings and numbers.

Its regular expressions are POSIX's extended ones, which the `regex` library runs.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import regex

from laneproof.commands.review.numeric import Number, NumberFormat, read_block
from laneproof.support.errors import Unsupported

BLOCK = "\0"
"""Stands for a block in a pattern's outline. Files with NUL bytes are refused when they are read."""

Variables = dict[str, str | Number | None]
"""None for one that is defined by a line which is not about a global, so that its value is not known."""

_Captures = dict[str, tuple[str, NumberFormat | None]]
"""For each variable that a pattern defines, its group, and its format if it is a number."""

MAX_LENGTH = 10_000
MATCH_SECONDS = 2
MAX_REPEATS = 100_000  # of nested counts multiplied: the library unrolls them

_TOKEN = re.compile(
    r"(?P<set>\[\^?+\]?+(?:\[:\w+:\]|[^]])*+\])|(?P<repeat>[*+?]|\{\d+(?:,\d*)?\})|\\(?P<escaped>.)|(?P<other>.)"
)
_OPENING = re.compile(r"\{\{|\[\[(?!\[)")
_BRACKET = re.compile(r"\\.|[][]")
_WORD = re.compile(r"\$?\w+", re.ASCII)
_STRING = re.compile(r"(\$?[A-Za-z_]\w*)(?::(.*))?", re.ASCII)


@dataclass(frozen=True)
class PatternBlock:
    opening: str
    text: str | None
    """None if it is never closed."""

    def __str__(self) -> str:
        return self.opening + (self.text or "") + {"{{": "}}", "[[": "]]"}[self.opening]

    @property
    def defines(self) -> str | None:
        if self.opening == "{{" or self.text is None:
            return None
        found = re.match(r"(?:#\s*(?:%[^,]*,)?\s*)?(\$?\w+)\s*:", self.text)
        return found[1] if found else None


@dataclass(frozen=True)
class Pattern:
    outline: str
    """The fixed text, with `BLOCK` in the place of each block."""
    blocks: tuple[PatternBlock, ...] = ()
    line: int = 0
    ignore_case: bool = False
    ends_line: bool = False
    """As under --match-full-lines."""

    @classmethod
    def read(cls, text: str, line: int = 0, *, literal: bool = False, ignore_case: bool = False) -> Pattern:
        text = re.sub(r"[ \t]+", " ", text).strip(" ")
        outline, blocks, position = [], [], 0
        while not literal and (opening := _OPENING.search(text, position)):
            end = text.find("}}", opening.end()) if opening[0] == "{{" else _variable_end(text, opening.end())
            outline += [text[position : opening.start()], BLOCK]
            blocks.append(PatternBlock(opening[0], text[opening.end() : end] if end >= 0 else None))
            position = end + 2 if end >= 0 else len(text)
        return cls("".join([*outline, text[position:]]), tuple(blocks), line, ignore_case)

    def part(self, start: int, end: int | None = None) -> Pattern:
        """By positions in the outline."""
        first, outline = self.outline.count(BLOCK, 0, start), self.outline[start:end]
        blocks = self.blocks[first : first + outline.count(BLOCK)]
        return replace(self, outline=outline, blocks=blocks, ends_line=self.ends_line and end is None)

    @property
    def text(self) -> str:
        blocks = iter(self.blocks)
        return re.sub(BLOCK, lambda _: str(next(blocks)), self.outline)

    @property
    def definitions(self) -> list[str]:
        return [block.defines for block in self.blocks if block.defines]

    @property
    def uses(self) -> list[str]:
        """Among other words, the variables that it reads."""
        return [word for block in self.blocks if block.opening == "[[" for word in _WORD.findall(block.text or "")]

    def find(self, text: str, start: int, variables: Variables) -> range | None:
        """The first match from `start` on. It sets the variables that the pattern defines."""
        if not (self.blocks or self.ignore_case or self.ends_line):
            position = text.find(self.outline, start)
            return None if position < 0 else range(position, position + len(self.outline))
        captures: _Captures = {}
        source = self._expression(variables, captures) + (" *$" if self.ends_line else "")
        found = next(matches(source, text[start:], self.ignore_case), None)
        if found is None:
            return None
        for name, (group, form) in captures.items():
            variables[name] = form.read(found[group]) if form else found[group]
        return range(start + found.start(), start + found.end())

    def among(self, words: Collection[str]) -> list[str]:
        """Those that it matches from end to end."""
        found = matches(f"^{self._expression({}, {})}$", "\n".join(words), self.ignore_case)
        return [each[0] for each in found if each[0] in words]

    def _expression(self, known: Variables, captures: _Captures) -> str:
        first, *rest = map(re.escape, self.outline.split(BLOCK))
        sources = [self._source(block, f"v{n}", known, captures) for n, block in enumerate(self.blocks)]
        return first + "".join(source + fixed for source, fixed in zip(sources, rest, strict=True))

    def _source(self, block: PatternBlock, group: str, known: Variables, captures: _Captures) -> str:
        """A block as a regular expression. What it defines goes into `captures`."""
        if block.text is None:
            raise Unsupported(f"FileCheck would reject line {self.line}: {block.opening} is never closed")
        if block.opening == "{{":
            return f"(?:{translate(block.text)})"
        if block.text.startswith(("#", "@")):
            form, number = read_block(block.text.removeprefix("#"), {**known, "@LINE": Number(self.line)})
            if block.defines:
                captures[block.defines] = group, form
            return f"(?P<{group}>{form.source(number)})"
        found = _STRING.fullmatch(block.text)
        if found and found[2] is not None:
            captures[found[1]] = group, None
            return f"(?P<{group}>{translate(found[2]) if found[2] else ''})"
        if found and found[1] in captures:
            return f"(?P={captures[found[1]][0]})"
        if not found or isinstance(value := known.get(found[1], Number(0)), Number):
            raise Unsupported(f"FileCheck would reject line {self.line}: [[{block.text}]] is not a defined string")
        return ".*" if value is None else re.escape(value)


def _variable_end(text: str, start: int) -> int:
    """Brackets nest, as in `[[N:[0-9]]]`."""
    depth = 0
    for mark in _BRACKET.finditer(text, start):
        if depth == 0 and text.startswith("]]", mark.start()):
            return mark.start()
        depth += (mark[0] == "[") - (mark[0] == "]")
    return -1


def translate(source: str) -> str:
    """The same expression in Python's syntax, in which a backslash and a brace mean other things."""
    if len(source) > MAX_LENGTH:
        raise Unsupported(f"a regular expression is longer than the limit of {MAX_LENGTH:,} characters")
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
    flags = regex.POSIX | regex.MULTILINE | regex.ASCII | (regex.IGNORECASE if ignore_case else 0)
    try:
        yield from regex.finditer(source, text, flags, timeout=MATCH_SECONDS)
    except regex.error as error:
        raise Unsupported(f"FileCheck would reject a regular expression: {error}") from None
    except TimeoutError:
        raise Unsupported(f"a pattern took more than the limit of {MATCH_SECONDS} seconds to match") from None
