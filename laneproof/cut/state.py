"""The variables that outlive a call: which of them may hold anything, and which keep their initial values."""

import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from tree_sitter import Node

from laneproof.cpp.clang import is_library
from laneproof.cpp.program import Program
from laneproof.cut import syntax
from laneproof.cut.cutter import Cut
from laneproof.cut.lexical import is_writable
from laneproof.cut.pieces import Piece
from laneproof.cut.standins import PLACE
from laneproof.cut.syntax import field_of, operator_of, text_of

_PARTS = {"parenthesized_expression", "qualified_identifier", "field_expression", "subscript_expression"}
_PARTS |= {"conditional_expression", "comma_expression"}
_READERS = {"unary_expression", "sizeof_expression", "subscript_argument_list", "condition_clause", "case_statement"}
_READERS |= {
    "expression_statement",
    "for_statement",
    "do_statement",
    "array_declarator",
    "optional_parameter_declaration",
}
_READS = re.compile(r"(?i)min|max|\w*assert\w*|static_cast|u?int\d*(_t)?|unsigned|size|empty|count")


class Shared(NamedTuple):
    changing: list[Piece]
    fixed: list[Piece]
    """Initialised, and written nowhere in view."""


def shared_state(cut: Cut) -> Shared:
    used = cut.with_macros(cut.request.names.union(*[piece.free_names for piece in cut.kept]))
    variables = [
        piece
        for piece in cut.kept
        if piece.is_variable
        and piece.names & used
        and (not piece.parent or "inline" in piece.uses)
        and not (piece.is_constant or piece.is_in_template)
    ]
    defined = {name for piece in variables if "extern" not in piece.uses for name in piece.names}
    # The harness defines what is only declared, which it cannot do for an array of unknown length.
    variables = [p for p in variables if "extern" not in p.uses or not (p.names & defined or "[]" in p.text)]
    fixed = [piece for piece in variables if piece.is_initialised and not _may_change(piece, cut)]
    return Shared([piece for piece in variables if piece not in fixed], fixed)


def left_alone(program: Program, symbols: Set[str], cut: Cut, inputs: set[str]) -> list[str]:
    """The variables among these symbols that are not `inputs`. The IR also shows what macros declare."""
    module, found = program.module, []
    known = inputs.union(*[piece.names for piece in cut.kept if piece.is_variable and piece.is_constant])
    for symbol in symbols & module.globals.keys():
        definition = module.globals[symbol].definition
        variable = program.variable(symbol)
        name, file = variable.string("name"), program.line_of(variable).file
        is_local = symbol.startswith("_ZZ")
        if definition.kind == "global" and name and not (file.startswith((PLACE, "--")) or is_library(file)):
            found += [name] * (is_local or name not in known)
    return sorted(set(found))


def _may_change(variable: Piece, cut: Cut) -> bool:
    if any(variable.names & used for used in cut.macros.values()):
        return True
    declarators = variable.node.children_by_field_name("declarator")
    levels = max(len(re.findall(r"[*\[]", syntax.variable_of(variable.node, each).type)) for each in declarators)
    return any(_is_written(mention, levels, cut) for mention in _mentions(variable, cut))


def _mentions(variable: Piece, cut: Cut) -> Iterator[Node]:
    names = variable.names
    for piece in cut.pieces:
        if not (piece.members or names & piece.names) and any(name in piece.text for name in names):
            yield from (n for n in syntax.descendants(piece.node) if n.type == "identifier" and text_of(n) in names)


def _is_written(node: Node, levels: int, cut: Cut) -> bool:
    """Or handed to something that could write it. `levels` counts its subscripts: with fewer, it is an address."""
    while node.parent and (node.parent.type in _PARTS or text_of(node.parent.child(0)) == "*"):
        if node == node.parent.child_by_field_name("condition"):
            return False
        node = node.parent
        levels -= node.type in ("subscript_expression", "pointer_expression")
    user = node.parent or node
    if levels > 0:
        return user.type != "sizeof_expression"
    match user.type:
        case "assignment_expression":
            return node == field_of(user, "left")
        case "cast_expression":
            return "&" in text_of(field_of(user, "type"))
        case "return_statement":
            return _returns_reference(user)
        case "field_declaration":
            return _may_alias(syntax.variable_of(user, field_of(user, "declarator")).type)
        case "binary_expression":
            return operator_of(user) == ">>" and bool(re.search(r"\bcin\b|[Ss]tream", text_of(user)))
        case "call_expression":
            return not _READS.fullmatch(text_of(field_of(node, "field")))
        case "init_declarator" | "for_range_loop":
            declaration = user.parent if user.type == "init_declarator" and user.parent else user
            return _may_alias(syntax.variable_of(declaration, field_of(user, "declarator")).type)
        case "argument_list":
            called = syntax.name_parts(user.parent and user.parent.child_by_field_name("function"))
            return not _only_reads(re.split(r"\W", "".join(called[-1:]))[-1], cut)
    return user.type not in _READERS


def _returns_reference(node: Node) -> bool:
    while node.parent and node.type not in ("function_definition", "lambda_expression"):
        node = node.parent
    kind = syntax.return_type(node, node.child_by_field_name("declarator"))
    return _may_alias(kind) or "decltype" in kind


def _may_alias(kind: str) -> bool:
    return is_writable(kind.replace("&&", "&"))  # `auto &&` and `T &&` bind to variables too


def _only_reads(function: str, cut: Cut) -> bool:
    declarators = [field_of(p.node, "declarator") for p in cut.pieces if function in p.names and p.is_function]
    kinds = [parameter.type for declarator in declarators for parameter in syntax.parameters_of(declarator)]
    return not any(map(_may_alias, kinds)) if kinds else bool(_READS.fullmatch(function))
