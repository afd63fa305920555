"""Small pieces of C++ text: parsing them, and writing them on one line."""

import re
from functools import lru_cache

from tree_sitter import Node

from laneproof.cut.syntax import parse, text_of

_STRING = r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')"""
_GAP = re.compile(rf"{_STRING}|(?:\s|\\\n|//[^\n]*|/\*.*?\*/)+", re.S)
_TOKEN = re.compile(r"\w+|\+\+|--|->|<<|>>|[<>=!]=|&&|\|\||::|\S")


def one_line(node: Node) -> str:
    return squeezed(text_of(node))


def squeezed(text: str) -> str:
    """Without comments or line breaks."""
    return _GAP.sub(lambda found: found[1] or " ", text).replace("( ", "(").replace(" )", ")").strip()


def tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text))


def shortened(text: str, width: int = 90) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def literally(text: str) -> str:
    """Source text as part of a format string."""
    return text.replace("{", "{{").replace("}", "}}")


def parts_of(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def unwrapped(node: Node) -> Node:
    while node.type == "parenthesized_expression" and len(inner := parts_of(node)) == 1:
        node = inner[0]
    return node


@lru_cache(maxsize=4096)
def parse_statement(text: str) -> Node | None:
    root = parse(f"void f() {{{text}\n;}}").root_node
    whole = root.named_child_count == 1 and not root.has_error
    return root.named_children[0].child_by_field_name("body") if whole else None


def parse_expression(text: str) -> Node | None:
    statements = parts_of(parse_statement(f"return {text}"))
    found = parts_of(statements[0]) if len(statements) == 1 else []
    return found[0] if found else None
