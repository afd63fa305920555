"""What one file declares, as plain data that can be cached."""

import operator
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, TypedDict

from tree_sitter import Node

from laneproof.cxx.syntax import lexical, trees
from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.outline import Outline
from laneproof.cxx.syntax.source import SourceFile
from laneproof.cxx.syntax.trees import field_of, line_of, name_node, name_parts, text_of, variable_of

_LONGEST_BODY = 2500  # characters; of a longer function only the start is kept, for its asserts

USING = "using"
"""The name under which using-declarations and using-directives are kept."""

_SMALL_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "|": operator.or_, "<<": operator.lshift}
_PAST_INT = re.compile(r"(?i)~\s*\w+u\b|\bUINT(32)?_MAX\b|\du\s*<<\s*31\b|\b0x[89a-f][0-9a-f]{7}u?\b")
_NEGATIVE_TEST = re.compile(r"^#\s*(ifndef|el)|!|\bnot\b|==\s*0\b")
_UNSIGNED_SUFFIX = re.compile(r"(?i)\b(0x[0-9a-f]{1,7}|\d{1,9})u\b")


class IndexEntry(NamedTuple):
    kind: str
    """variable, constant, enumerator, function, macro, alias, class, enum or using."""
    name: str
    scope: str = ""
    """The namespaces and classes around it: `a::B`."""
    type: str = ""
    value: str = ""
    """An initialiser, a function's body or a macro's replacement. A class's bases. A bit-field's width."""
    parameters: list[list[str]] | None = None
    """The type, name and default of each."""
    traits: str = ""
    """Any of: const, virtual, partial (only the start of the body is here).

    Of a macro, constant, enumerator or alias: default (it is there only if some macro is not set).

    Of an enum or enumerator: open (it has no underlying type), guessed (nor is it known what it promotes to).
    """
    line: int = 0
    path: str = ""

    @property
    def owner(self) -> str:
        return self.scope.rpartition("::")[2]


class Summary(TypedDict):
    includes: list[str]
    names: dict[str, list[IndexEntry]]
    """When it is read back from JSON, each is a plain row."""


def summarise(source: SourceFile) -> Summary:
    names: dict[str, list[IndexEntry]] = {}
    found = [(each, each.line) for each in macros(source.text)]
    found += [(each, line_of(piece.node)) for piece in Outline(source).family for each in declared_by(piece)]
    fallbacks = set(_fallback_lines(source.text))
    for declaration, line in found:
        traits = f"{declaration.traits} default" if line in fallbacks else declaration.traits
        names.setdefault(declaration.name, []).append(declaration._replace(traits=traits))
    for using in trees.descendants(source.root, stop_at=("function_definition", *trees.CLASSES)):
        if using.type == "using_declaration":
            path = name_parts(using.named_children[-1])
            names.setdefault(USING, []).append(IndexEntry("using", USING, value="::".join(path)))
    return {"includes": [name for _, name in lexical.INCLUDE.findall(source.text)], "names": names}


def _fallback_lines(text: str) -> Iterator[int]:
    """The lines under an `#ifndef`, an `#if !` or an `#else`, other than an include guard."""
    found = [each for each in lexical.with_conditions(text) if each[0].keyword != "pragma"]
    opened = [(directive, tests) for directive, tests in found if tests]
    has_guard = len(opened) > 1 and opened[-1] == found[-2] and opened[0][0] in opened[-1][1]
    has_guard = has_guard and opened[1][0].keyword == "define" and opened[1][0].operands == opened[0][0].operands[-1:]
    line, position = 1, 0
    for (directive, tests), (following, _) in pairwise(found):
        line, position = line + text.count("\n", position, directive.start), directive.start
        own = tests[1:] if has_guard else tests
        if lexical.tested_by(own) and any(_NEGATIVE_TEST.search(test.text) for test in own):
            yield from range(line, line + text.count("\n", position, following.start))


def macros(text: str) -> Iterator[IndexEntry]:
    defaults = {name for name, tested in lexical.macro_conditions(text) if name in tested}
    for name, parameters, replacement, line in lexical.macros(text):
        listed = None if parameters is None else [["", parameter, ""] for parameter in parameters]
        yield IndexEntry(
            "macro", name, value=replacement, parameters=listed, traits="default" if name in defaults else "", line=line
        )


def parameter_rows(declarator: Node | None) -> list[list[str]]:
    return [[parameter.type, parameter.name, parameter.default] for parameter in trees.parameters_of(declarator)]


def declared_by(piece: Decl) -> Iterator[IndexEntry]:
    node, scope, name = piece.node, piece.scope, "".join(piece.type_name[-1:])
    if piece.defined_type and piece.defined_type.type == "enum_specifier":
        yield from _enumeration(piece.defined_type, name or f"enum{piece.defined_type.start_byte}", scope)
    elif piece.defined_type:
        yield IndexEntry("class", name, "::".join(scope), value=" ".join(piece.bases))
    elif node.type == "alias_declaration":
        yield IndexEntry("alias", text_of(field_of(node, "name")), "::".join(scope), text_of(field_of(node, "type")))
    if piece.is_friend:
        return
    for declarator in node.children_by_field_name("declarator"):
        if node.type != "type_definition" and trees.is_function(declarator):
            yield _function(piece, declarator)
        elif name_node(declarator):
            yield _variable(node, declarator, scope)


def _enumeration(node: Node, name: str, scope: tuple[str, ...]) -> Iterator[IndexEntry]:
    body, scoped = field_of(node, "body"), any(child.type in ("class", "struct") for child in node.children)
    base = text_of(node.child_by_field_name("base"))
    # With no base, all of its values decide what each promotes to, however they are written.
    large = not scoped and _PAST_INT.search(trees.one_line(body))
    traits = ""
    if not (base or scoped):
        traits = "open" if _promotes_to(body) == ("unsigned" if large else "int") else "open guessed"
    yield IndexEntry("enum", name, "::".join(scope), base or ("unsigned" if large else "int"), traits=traits)
    start, offset, understood = "0", 0, not body.has_error
    for item in body.named_children:
        understood &= item.type in ("enumerator", "comment")  # after an #if or #include the count is not known
        if item.type == "enumerator":
            if given := item.child_by_field_name("value"):
                start, offset = text_of(given), 0
                start = start if base or large or "-" in start else _UNSIGNED_SUFFIX.sub(r"\1", start)
            value = f"({start}) + {offset}" if offset and start != "0" else str(offset or start)
            member = text_of(item.child_by_field_name("name"))
            home = "::".join((*scope, name) if scoped else scope)
            yield IndexEntry("enumerator", member, home, name, value if understood or given else "", traits=traits)
            offset += 1


def _promotes_to(body: Node) -> str | None:
    """The type that the values of an enum with no underlying type promote to, if they are plain enough to tell."""
    values: dict[str, int] = {}
    following = 0
    for item in trees.parts_of(body):
        given = item.child_by_field_name("value")
        value = _evaluated(given, values) if given else following
        if value is None or item.type != "enumerator":
            return None
        values[text_of(item.child_by_field_name("name"))] = value
        following = value + 1
    low, high = min(values.values(), default=0), max(values.values(), default=0)
    if high < 2**31:
        return "int"
    return "unsigned" if low >= 0 and high < 2**32 else None


def _evaluated(node: Node, known: dict[str, int]) -> int | None:
    """The value of a constant expression that has the same one at every type that it could have."""
    node = trees.unwrapped(node)
    text, op = text_of(node), trees.operator_of(node)
    if node.type == "identifier":
        return known.get(text)
    if number := re.fullmatch(r"(?i)(-?(?:0|[1-9]\d{0,8}))|(0x[\da-f]+|0b[01]+|0|[1-9]\d*)[ul]*", text):
        return int(number[1] or number[2], 0)
    if node.type != "binary_expression" or op not in _SMALL_OPERATORS:
        return None
    left, right = (_evaluated(field_of(node, side), known) for side in ("left", "right"))
    if left is None or right is None or min(left, right) < 0 or (op == "<<" and right > 31):
        return None
    value: int = _SMALL_OPERATORS[op](left, right)
    return value if 0 <= value < 2**31 else None


def _function(piece: Decl, declarator: Node) -> IndexEntry:
    node, scope, body = piece.node, piece.scope, piece.body
    *owners, name = name_parts(name_node(declarator)) or ("",)
    kind = trees.return_type(node, declarator)
    if (last := trees.declarator_chain(declarator)[-1]).type == "operator_cast":
        name, kind = "operator cast", text_of(last.child_by_field_name("type"))
    traits = {"const": trees.is_const_method(declarator), "virtual": piece.is_virtual}
    text = text_of(body) if body and not body.has_error else ""
    if body and len(text) > _LONGEST_BODY:
        ends = [part.end_byte - body.start_byte for part in body.named_children]
        kept = lexical.encode(text)[: max((end for end in ends if end < _LONGEST_BODY // 2), default=1)]
        text, traits["partial"] = lexical.decode(kept) + "\n}" if re.search(rb"(?i)assert", kept) else "", True
    return IndexEntry(
        "function",
        name,
        "::".join((*scope, *owners)),
        kind,
        text,
        parameter_rows(declarator),
        " ".join(trait for trait, holds in traits.items() if holds),
        line_of(body or node),
    )


def _variable(node: Node, declarator: Node, scope: tuple[str, ...]) -> IndexEntry:
    *owners, name = name_parts(name_node(declarator))
    kind, home = variable_of(node, declarator).type, "::".join((*scope, *owners))
    written = node.child_by_field_name("type")
    if written and written.child_by_field_name("body"):
        kind = kind.replace(text_of(written), text_of(written.child_by_field_name("name")) or "unnamed")
    if node.type == "type_definition":
        return IndexEntry("alias" if kind not in (name, "unnamed") else "tag", name, home, kind)
    if width := trees.bit_width(declarator):
        return IndexEntry("variable", name, home, kind, width, line=line_of(node))
    marks = trees.specifiers_of(node)
    fixed = trees.is_constant(node, declarator) and (node.type != "field_declaration" or "static" in marks)
    value = declarator.child_by_field_name("value")
    if (following := declarator.next_named_sibling) and following in node.children_by_field_name("default_value"):
        value = following
    if fixed and value and "volatile" not in marks and len(text_of(value)) < _LONGEST_BODY:
        return IndexEntry("constant", name, home, kind, text_of(value), line=line_of(value))
    return IndexEntry("variable", name, home, kind, line=line_of(node))
