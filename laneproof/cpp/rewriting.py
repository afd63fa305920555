"""The same program on the same lines, of which clang leaves out less.

Clang drops a static or inline check that nothing calls, so each is marked as used. And it folds a constexpr function's
call in a const initialiser even where its behaviour is undefined, so each such function gets a statement that does
nothing, and that only a constant expression can skip.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from laneproof.cpp.source import parser

if TYPE_CHECKING:
    from tree_sitter import Node

KEPT = "__attribute__((used))"
_NOT_FOLDED = " __builtin_is_constant_evaluated() ? void() : __builtin_prefetch(nullptr);"
_MAY_NEED_EDITS = re.compile(
    r"(?i:constexpr)\b(?!(?:(?!operator)[\w\s:])+[=\[{])|\b(static|inline|maybe_unused)\b[^;{}]*\bcheck_"
)
_PASTED_CHECK = re.compile(r"(?<=\bvoid )(?=check_ ?##)")
_ATTRIBUTE_MACRO = re.compile(rb"(?m)^[ \t]*#.*|\b(__\w+__|[A-Z][A-Z0-9_]{2,})(?=\s+\w+[\s*&]+\w)")
_CLASSES_AND_TEMPLATES = ("field_declaration_list", "template_declaration")


def rewritten(text: str) -> str:
    text = _PASTED_CHECK.sub(f"{KEPT} ", text)
    if not _MAY_NEED_EDITS.search(text):
        return text
    data = bytearray(text.encode(errors="surrogateescape"))
    for offset, words in sorted(_edits(bytes(data)), reverse=True):
        data[offset:offset] = words.encode()
    return data.decode(errors="surrogateescape")


def _edits(data: bytes) -> Iterator[tuple[int, str]]:
    for function, is_free in _functions(data):
        declarator, body = map(function.child_by_field_name, ("declarator", "body"))
        if not (declarator and body and body.type == "compound_statement"):
            continue
        if data[max(0, function.start_byte - 200) : function.start_byte].rstrip().endswith((b"(", b",")):
            continue  # a macro's argument, which it may quote
        if is_free and data.startswith(b"check_", declarator.start_byte):
            yield declarator.start_byte, f"{KEPT} "
        inside = data[body.start_byte + 1 : body.end_byte]
        is_initialiser = body.has_error and b";" not in inside  # as in `constexpr int NAME(a){1};`
        must_come_first = re.match(rb"\s*#\s*pragma (clang fp|STDC)", inside)
        if any(part.text == b"constexpr" for part in function.children) and not (is_initialiser or must_come_first):
            yield body.start_byte + 1, _NOT_FOLDED


def _hidden(found: re.Match[bytes]) -> bytes:
    """The parser stumbles over macros before a function, such as `__host__ __device__`. Offsets must stay."""
    return (b"constexpr" * (b"CONSTEXPR" in found[1])).ljust(len(found[1])) if found[1] else found[0]


def _functions(data: bytes) -> Iterator[tuple[Node, bool]]:
    """Each definition, and whether it lies outside any class and template."""
    plain = _ATTRIBUTE_MACRO.sub(_hidden, data)
    waiting = [(parser().parse(plain).root_node, True)]
    while waiting:
        node, is_free = waiting.pop()
        if max(plain.find(word, node.start_byte, node.end_byte) for word in (b"constexpr", b"check_")) >= 0:
            if node.type == "function_definition":
                yield node, is_free
            waiting += [(child, is_free and node.type not in _CLASSES_AND_TEMPLATES) for child in node.named_children]
