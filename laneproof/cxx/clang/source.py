"""The text that clang is given, which also says the few things that debug information does not."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from laneproof.cxx.syntax.lexical import LITERAL
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text
from laneproof.support.results import Location

AstNode = dict[str, Any]
"""A node of clang's syntax tree, as its JSON dump has it."""
COMPILED = ""
"""Stands for the text that was given to clang, where others are headers."""
_LINE_DIRECTIVE = re.compile(r'\s*#\s*(?:line\s+)?(\d+)(?:\s+"(.*)")?')
_SCOPES = ("NamespaceDecl", "LinkageSpecDecl", "CXXRecordDecl", "ClassTemplateDecl")
_PUNCTUATION = re.compile(rf"{LITERAL}|[][(){{}};]", re.S)


def ast_declarations(output: str, file: str) -> Iterator[AstNode]:
    """Those in a dump, and their members."""
    position = 0
    while (position := output.find("{", position)) >= 0:
        try:
            declaration, position = json.JSONDecoder().raw_decode(output, position)
        except ValueError:
            raise Unsupported(f"clang's syntax tree of {file} cannot be read") from None
        waiting = [declaration]
        while waiting:
            yield (node := waiting.pop())
            if node.get("kind") in _SCOPES:
                waiting += reversed(node.get("inner", []))


def without_literals(text: str) -> str:
    """The words and punctuation of the code alone."""
    return re.sub(rf"{LITERAL}|(?P<word>[A-Za-z_]\w*)", lambda found: found["word"] or " ", text, flags=re.S)


class Spot(NamedTuple):
    """An offset in the compiled text or in a header."""

    text: str
    offset: int


class CompiledTexts:
    def __init__(self, texts: dict[str, str], file: str) -> None:
        self._given, self._texts, self._file = texts, dict(texts), file
        self._header_lines: dict[str, list[int]] = {}

    def text(self, name: str) -> str:
        """A header that cannot be read is empty."""
        if name not in self._texts:
            try:
                self._texts[name] = read_text(name)
            except InputError:
                self._texts[name] = ""
        return self._texts[name]

    def find(self, place: Location, column: int = 1) -> Spot:
        start = self._line_starts.get((place.file, place.line))
        name = place.file if start is None else COMPILED
        if start is None:
            if name not in self._header_lines:
                self._header_lines[name] = [0, *accumulate(len(line) + 1 for line in self.text(name).split("\n"))]
            start = self._header_lines[name][: max(1, place.line)][-1]
        data = self.text(name)[start : start + column].encode(errors="surrogateescape")  # clang counts bytes
        return Spot(name, start + len(data[: max(0, column - 1)].decode(errors="surrogateescape")))

    def line(self, spot: Spot) -> str:
        """The rest of the line."""
        text = self.text(spot.text)
        return text[spot.offset : end] if (end := text.find("\n", spot.offset)) >= 0 else text[spot.offset :]

    def end_of_statement(self, start: Spot, *, or_bracket: bool) -> Spot:
        """The next semicolon that no later bracket encloses, or else the bracket that closes what `start` is in."""
        text, depth = self.text(start.text), 0
        for token in _PUNCTUATION.finditer(text, start.offset):
            depth += (token[0] in "([{") - (token[0] in ")]}")
            depth = max(depth, 0) if token[0] == "]" else depth  # the names of a structured binding
            if (or_bracket and depth < 0) or (token[0] == ";" and depth <= 0):
                return Spot(start.text, token.start())
        return Spot(start.text, len(text))

    def with_word(self, word: str, spots: set[Spot]) -> dict[str, str]:
        """The texts that were given, and each header that changes, with the word put in at each spot."""
        changed = dict(self._given)
        for name, offset in sorted(spots, reverse=True):
            text = changed.get(name, self.text(name))
            changed[name] = f"{text[:offset]} {word} {text[offset:]}"
        return changed

    @cached_property
    def _line_starts(self) -> dict[tuple[str, int], int]:
        """Code that was cut out of a file is numbered by `#line`."""
        starts, file, number, offset = dict[tuple[str, int], int](), self._file, 1, 0
        written = set[tuple[str, int]]()
        for line in self.text(COMPILED).split("\n"):
            if directive := _LINE_DIRECTIVE.match(line):
                file, number = re.sub(r"\\(.)", r"\1", directive[2]) if directive[2] else file, int(directive[1])
            else:
                if (file, number) not in written:  # what stands before a declaration may leave its line blank
                    starts[file, number] = offset
                if line.strip() and not line.startswith("#"):
                    written.add((file, number))
                number += 1
            offset += len(line) + 1
        return starts
