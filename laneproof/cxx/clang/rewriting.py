"""The same program on the same lines, of which clang leaves out less.

Clang drops a static or inline check that nothing calls, so each is marked as used. And it folds a constexpr function's
call in a const initialiser even where its behaviour is undefined. So each such function, each lambda and each call in
such an initialiser gets an expression that does nothing, and that only a constant expression can skip.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from laneproof.cxx.syntax.trees import parser

if TYPE_CHECKING:
    from tree_sitter import Node

KEPT = "__attribute__((used))"
_NOT_FOLDED = "__builtin_is_constant_evaluated() ? void() : __builtin_prefetch(nullptr)"
_PASTED_CHECK = re.compile(r"(?<=\bvoid )(?=check_ ?##)")
_ATTRIBUTE_MACRO = re.compile(rb"(?m)^[ \t]*#.*|\b(__\w+__|[A-Z][A-Z0-9_]{2,})(?=\s+\w+[\s*&]+\w)")
_OPERATORS = (
    "initializer_list",
    "argument_list",
    "binary_expression",
    "unary_expression",
    "conditional_expression",
    "parenthesized_expression",
    "cast_expression",
)
_HOLDS_DECLARATIONS = ("translation", "preproc", "case", "labeled", "for", "if", "init", "condition")  # with no braces
_NO_MACRO = ("qualified_identifier", "template_function", "field_expression")


def rewritten(text: str, *, is_c: bool = False) -> str:
    text = _PASTED_CHECK.sub(f"{KEPT} ", text)
    data = bytearray(text.encode(errors="surrogateescape"))
    for offset, words in sorted(_edits(bytes(data), is_c), reverse=True):
        data[offset:offset] = words.encode()
    return data.decode(errors="surrogateescape")


def _edits(data: bytes, is_c: bool) -> Iterator[tuple[int, str]]:
    waiting = [(parser().parse(_ATTRIBUTE_MACRO.sub(_hidden, data)).root_node, False)]
    while waiting:
        node, in_template = waiting.pop()
        if node.type in ("function_definition", "declaration"):
            if data[max(0, node.start_byte - 200) : node.start_byte].rstrip().endswith((b"(", b",")):
                continue  # perhaps a macro's argument, which it may quote
        elif node.type == "call_expression" and _is_macro(node):
            continue
        if node.type == "function_definition":
            yield from _function_edits(node, data, in_template)
        elif node.type == "lambda_expression" and not is_c and not node.has_error:
            yield from _unfolded_body(node, data)
        elif node.type == "declaration" and not is_c and not node.has_error:
            for expression in _folded_initialisers(node):
                yield from ((expression.start_byte, f"({_NOT_FOLDED}, "), (expression.end_byte, ")"))
        if node.type.startswith(_HOLDS_DECLARATIONS) or data.find(b"{", node.start_byte, node.end_byte) >= 0:
            in_template = in_template or node.type == "template_declaration"
            waiting += [(child, in_template) for child in node.named_children]


def _is_macro(call: Node) -> bool:
    name = call.children[0].text or b""
    return call.children[0].type == "identifier" and (name.isupper() or name == b"assert")


def _function_edits(function: Node, data: bytes, in_template: bool) -> Iterator[tuple[int, str]]:
    declarator, words = function.child_by_field_name("declarator"), [part.text for part in function.children]
    is_member = function.parent is not None and function.parent.type == "field_declaration_list"
    is_check = declarator is not None and data.startswith(b"check_", declarator.start_byte)
    if declarator and is_check and not in_template and (b"static" in words or not is_member):
        yield declarator.start_byte, f"{KEPT} "
    if b"constexpr" in words:
        yield from _unfolded_body(function, data)


def _unfolded_body(function: Node, data: bytes) -> Iterator[tuple[int, str]]:
    body = function.child_by_field_name("body")
    if body and body.type == "compound_statement":
        inside = data[body.start_byte + 1 : body.end_byte]
        is_initialiser = body.has_error and b";" not in inside  # as in `constexpr int NAME(a){1};`
        must_come_first = re.match(rb"\s*#\s*pragma (clang fp|STDC)", inside)
        if not (is_initialiser or must_come_first):
            yield body.start_byte + 1, f" {_NOT_FOLDED};"


def _folded_initialisers(declaration: Node) -> Iterator[Node]:
    """The calls in constants, statics and lists, less macros that may expand to something other than an expression."""
    words = {part.text for part in declaration.children}
    if b"constexpr" in words:
        return
    is_global = declaration.parent is not None and declaration.parent.type in ("translation_unit", "declaration_list")
    is_folded = is_global or bool(words & {b"const", b"static"})
    is_number = any(part.type in ("primitive_type", "sized_type_specifier") for part in declaration.children)
    for declarator in declaration.children_by_field_name("declarator"):
        name, value = map(declarator.child_by_field_name, ("declarator", "value"))
        waiting = [value] if name and value and (is_folded or value.type == "initializer_list") else []
        while waiting:
            node = waiting.pop()
            if node.type == "call_expression":
                is_whole = is_number and node == value and name is not None and name.type == "identifier"
                if is_whole or node.children[0].type in _NO_MACRO or (is_number and not _is_macro(node)):
                    yield node
            elif node.type in _OPERATORS:
                waiting += node.named_children


def _hidden(found: re.Match[bytes]) -> bytes:
    """The parser stumbles over macros before a function, such as `__host__ __device__`. Offsets must stay."""
    return (b"constexpr" * (b"CONSTEXPR" in found[1])).ljust(len(found[1])) if found[1] else found[0]
