"""What the code above some lines may have freed. It goes by names, so it can only weaken a verdict."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from laneproof.cxx.extract.closure import with_macros
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.lexical import words
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import text_of

_FREES = re.compile(r"free|delete|destroy|dealloc|realloc|release|munmap|fclose|eraseFromParent", re.IGNORECASE)
_MOVES_ELEMENTS = re.compile(
    r"(push|emplace|pop)_\w+|insert|emplace|erase|clear|resize|reserve|assign|append|reset|shrink_to_fit"
)


def releases(function: FunctionDef, first: Node, macros: dict[str, set[str]]) -> Iterator[tuple[Node, set[str]]]:
    """Each earlier expression that may free something, with the variables and fields that may then dangle."""
    uses = macros | {each.name: words(text_of(each.body)) for each in function.source.functions}
    origins: list[tuple[str, str]] = []
    for node in trees.descendants(function.body):
        if node.end_byte > first.start_byte:
            continue
        field = node.child_by_field_name
        if node.type == "init_declarator":
            origins.append((text_of(trees.name_node(field("declarator"))), _origin(field("value"))))
        elif node.type == "assignment_expression":
            origins.append((_origin(field("left")), _origin(field("right"))))
        elif node.type == "delete_expression":
            yield node, _related({_origin(node.named_children[-1])}, origins)
        elif node.type == "call_expression":
            callee = trees.field_of(node, "function")
            owner = _origin(callee.child_by_field_name("argument"))
            name = text_of(callee.child_by_field_name("field") or callee)
            if owner and _MOVES_ELEMENTS.fullmatch(name):
                yield node, _related({owner}, origins) - {owner}
            elif any(map(_FREES.search, with_macros(words(name), uses))):
                given = {owner, *map(_origin, trees.parts_of(field("arguments")))}
                yield node, _related(given | uses.get(name, set()) - words(text_of(function.declarator)), origins)


def _origin(value: Node | None) -> str:
    """The variable or field that a pointer is a copy of, or points into."""
    if value is None:
        return ""
    field = value.child_by_field_name
    match value.type:
        case "identifier" | "this":
            return text_of(value)
        case "field_expression":
            is_address = value.parent is not None and text_of(value.parent).startswith("&")
            return _origin(field("argument")) if is_address else text_of(field("field"))
        case "call_expression" if "_cast" in text_of(field("function")):
            return _origin(field("arguments"))
        case "call_expression":
            return _origin(trees.field_of(value, "function").child_by_field_name("argument"))
    return _origin(field("value") or field("argument") or next(iter(trees.parts_of(value)), None))


def _related(names: set[str], origins: list[tuple[str, str]]) -> set[str]:
    names = names - {""}
    while more := {name for pair in origins if all(pair) and names.intersection(pair) for name in pair} - names:
        names |= more
    return names
