"""The same program on the same lines, of which clang leaves out less."""

import re
from collections.abc import Iterator

from laneproof.cpp.source import LITERAL

KEPT = "__attribute__((used))"
"""Without this, clang drops a static or inline check that nothing calls."""
_DROPPED_CHECK = re.compile(rf"{LITERAL}|\b(?P<check>static|inline)\b(?=[^;(){{}}=]*\bcheck_[\w#]*\s*\()", re.S)
_MAY_DEFINE_CONSTEXPR = re.compile(r"\bconstexpr\b(?!(?:(?!operator)[\w\s:])+[=\[{])")
_NOT_FOLDED = b" __builtin_is_constant_evaluated() ? void() : __builtin_prefetch(nullptr);"


def with_checks_kept(text: str) -> str:
    return _DROPPED_CHECK.sub(lambda found: f"{KEPT} {found[0]}" if found["check"] else found[0], text)


def with_calls_kept(text: str) -> str:
    """Clang folds a constexpr function's call in a const initialiser even where its behaviour is undefined.

    So each such function gets a statement that does nothing, and that only a constant expression can skip.
    """
    if not _MAY_DEFINE_CONSTEXPR.search(text):
        return text
    data = text.encode(errors="surrogateescape")
    cuts = sorted(_constexpr_bodies(data))
    parts = [data[start:end] for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True)]
    return _NOT_FOLDED.join(parts).decode(errors="surrogateescape")


def _constexpr_bodies(data: bytes) -> Iterator[int]:
    """Where the statements of each start."""
    import tree_sitter_cpp
    from tree_sitter import Language, Parser

    waiting = [Parser(Language(tree_sitter_cpp.language())).parse(data).root_node]
    while waiting:
        node = waiting.pop()
        if data.find(b"constexpr", node.start_byte, node.end_byte) < 0:
            continue
        waiting += node.named_children
        body = node.child_by_field_name("body") if node.type == "function_definition" else None
        if body and body.type == "compound_statement" and any(part.text == b"constexpr" for part in node.children):
            is_argument = data[: node.start_byte][-200:].rstrip().endswith((b"(", b","))  # a macro may quote it
            is_initialiser = body.has_error and b";" not in (body.text or b"")  # as in `constexpr int NAME(a){1};`
            if not (is_argument or is_initialiser):
                yield body.start_byte + 1
