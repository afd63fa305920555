"""FileCheck's patterns: fixed text, `{{regex}}` blocks, and `[[variable]]` blocks of strings and numbers."""

from __future__ import annotations

import re
from dataclasses import dataclass

from laneproof.errors import Unsupported
from laneproof.review import numeric
from laneproof.review.posix import search, translate

BLOCK = "\0"
"""Stands for a block in a pattern's outline. Files with NUL bytes are refused when they are read."""

Variables = dict[str, str | int | None]
"""None for one that is defined by a line which is not about a global, so that its value is not known."""

_OPENING = re.compile(r"\{\{|\[\[(?!\[)")
_BRACKET = re.compile(r"\\.|[][]")
_STRING = re.compile(r"(\$?[A-Za-z_]\w*)(?::(.*))?", re.ASCII)


@dataclass(frozen=True)
class Block:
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
    blocks: tuple[Block, ...] = ()
    line: int = 0
    ignore_case: bool = False

    @classmethod
    def read(cls, text: str, line: int = 0, *, literal: bool = False, ignore_case: bool = False) -> Pattern:
        text = re.sub(r"[ \t]+", " ", text).strip(" ")
        outline, blocks, position = [], [], 0
        while not literal and (opening := _OPENING.search(text, position)):
            end = text.find("}}", opening.end()) if opening[0] == "{{" else _variable_end(text, opening.end())
            outline += [text[position : opening.start()], BLOCK]
            blocks.append(Block(opening[0], text[opening.end() : end] if end >= 0 else None))
            position = end + 2 if end >= 0 else len(text)
        return cls("".join([*outline, text[position:]]), tuple(blocks), line, ignore_case)

    def part(self, start: int, end: int | None = None) -> Pattern:
        """By positions in the outline."""
        first, outline = self.outline.count(BLOCK, 0, start), self.outline[start:end]
        return Pattern(outline, self.blocks[first : first + outline.count(BLOCK)], self.line, self.ignore_case)

    @property
    def text(self) -> str:
        blocks = iter(self.blocks)
        return re.sub(BLOCK, lambda _: str(next(blocks)), self.outline)

    @property
    def definitions(self) -> list[str]:
        return [block.defines for block in self.blocks if block.defines]

    def find(self, text: str, start: int, variables: Variables, *, whole: bool = False) -> int | None:
        """Where the first match from `start` on ends. It sets the variables that the pattern defines."""
        if not self.blocks and not self.ignore_case and not whole:
            position = text.find(self.outline, start)
            return None if position < 0 else position + len(self.outline)
        captures: dict[str, tuple[str, int | None]] = {}
        fixed = list(map(re.escape, self.outline.split(BLOCK)))
        source = fixed[0]
        for index, block in enumerate(self.blocks):
            source += self._source(block, f"v{index}", variables, captures) + fixed[index + 1]
        found = search(f"^{source}$" if whole else source, text[start:], self.ignore_case)
        if found is None:
            return None
        for name, (group, base) in captures.items():
            variables[name] = found[group] if base is None else int(found[group], base)
        return start + found.end()

    def _source(self, block: Block, group: str, known: Variables, captures: dict[str, tuple[str, int | None]]) -> str:
        """A block as a regular expression. What it defines goes into `captures`, with its group and number base."""
        if block.text is None:
            raise Unsupported(f"FileCheck would reject line {self.line}: {block.opening} is never closed")
        if block.opening == "{{":
            return f"(?:{translate(block.text)})"
        if block.text.startswith(("#", "@")):
            source, base = numeric.source(block.text.removeprefix("#"), {**known, "@LINE": self.line})
            if block.defines:
                captures[block.defines] = group, base
            return f"(?P<{group}>{source})"
        found = _STRING.fullmatch(block.text)
        if found and found[2] is not None:
            captures[found[1]] = group, None
            return f"(?P<{group}>{translate(found[2]) if found[2] else ''})"
        if found and found[1] in captures:
            return f"(?P={captures[found[1]][0]})"
        if not found or isinstance(value := known.get(found[1], 0), int):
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
