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
_BORROWING = ("call_expression", "subscript_expression")
_MOVES_ELEMENTS = re.compile(
    r"(push|emplace|pop)_\w+|insert|emplace|erase|clear|resize|reserve|assign|append|reset|shrink_to_fit"
)


def releases(function: FunctionDef, first: Node, macros: dict[str, set[str]]) -> Iterator[tuple[Node, set[str]]]:
    """Each expression that may free something before `first`, with the variables and fields that may then dangle."""
    uses = macros | {each.name: words(text_of(each.body)) for each in function.source.functions}
    nodes = list(trees.descendants(function.body))
    loops = [node for node in nodes if node.type in trees.LOOPS and node.start_byte < first.start_byte < node.end_byte]
    origins: list[tuple[str, str]] = []
    owners: set[str] = set()
    for node in nodes:
        if node.end_byte <= first.start_byte:
            yield from ((node, names) for names in _dangling(node, function, first, uses, origins, owners))
        elif loops and first.start_byte <= node.start_byte < loops[0].end_byte and not _leaves_loop(node):
            for names in _dangling(node, function, first, uses, origins, owners):  # in an earlier pass
                renewed = {_target(part) for part in trees.descendants(loops[0])}
                if renewed.isdisjoint(set[str]().union(*_dangling(node, function, first, uses, [], owners))):
                    yield node, names - renewed
        if name := _target(node):
            value = node.child_by_field_name("value") or node.child_by_field_name("right")
            origins.append((name, _origin(value)))
            if value and any(part.type in _BORROWING for part in trees.descendants(value)):
                owners.add(_origin(value))


def _dangling(
    node: Node,
    function: FunctionDef,
    first: Node,
    uses: dict[str, set[str]],
    origins: list[tuple[str, str]],
    owners: set[str],
) -> Iterator[set[str]]:
    field = node.child_by_field_name
    if node.type == "delete_expression":
        yield _related({_origin(node.named_children[-1])}, origins)
    elif node.type == "assignment_expression":
        if (name := _target(node)) in owners and trees.operator_of(node) == "=":
            yield _related({name}, origins) - {name}
        if text_of(field("right")).startswith("&") and _has_ended(_origin(field("right")), node, first):
            yield {name}
    elif node.type == "call_expression":
        callee = trees.field_of(node, "function")
        owner = _origin(callee.child_by_field_name("argument"))
        name = text_of(callee.child_by_field_name("field") or callee)
        if owner and _MOVES_ELEMENTS.fullmatch(name):
            yield _related({owner}, origins) - {owner}
        elif any(map(_FREES.search, with_macros(words(name), uses))):
            given = {owner, *map(_origin, trees.parts_of(field("arguments")))}
            yield _related(given | uses.get(name, set()) - words(text_of(function.declarator)), origins)


def _target(node: Node) -> str:
    """The variable or field that a node gives a value, if it does."""
    if node.type in ("init_declarator", "for_range_loop"):
        return text_of(trees.name_node(node.child_by_field_name("declarator")))
    left = node.child_by_field_name("left") if node.type == "assignment_expression" else None
    return _origin(left) if left and left.type in ("identifier", "field_expression") else ""


def _has_ended(name: str, use: Node, first: Node) -> bool:
    """Whether it is a variable of a block that closes before `first`."""
    while use.parent and use.parent.end_byte <= first.start_byte:
        use = use.parent
        declarations = [part for part in use.named_children if part.type == "declaration"]
        if any(text_of(each) == name for part in declarations for each in trees.declared_names(part)):
            return True
    return False


def _leaves_loop(node: Node) -> bool:
    """Whether the block that holds it ends in a jump."""
    while node.parent and node.type != "compound_statement":
        node = node.parent
    return any(part.type in ("break_statement", "return_statement", "goto_statement") for part in node.named_children)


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
