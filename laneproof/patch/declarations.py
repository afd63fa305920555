"""What one file declares, as plain data that can be cached."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tree_sitter import Node

from laneproof.cut import syntax
from laneproof.cut.syntax import CLASSES, Source, line_of, name_node, name_parts, text_of, variable_of

_LONGEST_BODY = 2500  # characters; of a longer function only the start is kept, for its asserts
_INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)')
_DEFINE = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\(([^)]*)\))?((?:.*\\\n)*.*)")
_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S)
_CONTAINERS = ("declaration_list", "field_declaration_list", "template_declaration", "linkage_specification", "ERROR")
_CONDITIONALS = ("preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif", "preproc_elifdef")


class Declaration(NamedTuple):
    kind: str
    """variable, constant, enumerator, function, macro, alias, class or enum."""
    name: str
    scope: str = ""
    """The namespaces and classes around it: `a::B`."""
    type: str = ""
    value: str = ""
    """An initialiser, a function's body or a macro's replacement. A class's bases. A bit-field's width."""
    parameters: list[list[str]] | None = None
    """The type, name and default of each."""
    traits: str = ""
    """Any of: const, virtual, template, partial (only the start of the body is here)."""
    line: int = 0
    path: str = ""

    @property
    def owner(self) -> str:
        return self.scope.rpartition("::")[2]


def summarise(source: Source) -> dict[str, Any]:
    names: dict[str, list[Declaration]] = {}
    for declaration in [*macros(source.text), *_declarations(source.root, ())]:
        names.setdefault(declaration.name, []).append(declaration)
    return {"includes": _INCLUDE.findall(source.text), "names": names}


def macros(text: str) -> Iterator[Declaration]:
    line, position = 1, 0
    for found in _DEFINE.finditer(text):
        line, position = line + text.count("\n", position, found.start()), found.start()
        value = _COMMENT.sub(lambda part: part[1] or " ", found[3].replace("\\\n", " "))
        parameters = None if found[2] is None else [["", p.strip(), ""] for p in found[2].split(",") if p.strip()]
        yield Declaration("macro", found[1], value=" ".join(value.split()), parameters=parameters, line=line)


def parameters_of(listed: Node | None) -> list[list[str]]:
    found = []
    for node in listed.named_children if listed else []:
        if node.type.endswith("parameter_declaration") and text_of(node) != "void":
            variable = variable_of(node, node.child_by_field_name("declarator"))
            found.append([variable.type, variable.name, text_of(node.child_by_field_name("default_value"))])
    return found


def return_type(declaration: Node, declarator: Node | None) -> str:
    chain = syntax.declarator_chain(declarator)
    trailing = [child for node in chain[-2:-1] for child in node.children if child.type == "trailing_return_type"]
    if trailing:
        return text_of(trailing[0]).removeprefix("->").strip()
    pointers = sum(node.type == "pointer_declarator" for node in chain)
    return _spelling(declaration.child_by_field_name("type")) + "*" * pointers


def _spelling(kind: Node | None) -> str:
    if kind and kind.type in (*CLASSES, "enum_specifier"):
        return text_of(kind.child_by_field_name("name"))
    return text_of(kind)


def _declarations(parent: Node, scope: tuple[str, ...]) -> Iterator[Declaration]:
    for node in parent.named_children:
        if node.type in _CONTAINERS or node.type in _CONDITIONALS:
            yield from _declarations(node, scope)
        elif node.type == "namespace_definition" and (body := node.child_by_field_name("body")):
            yield from _declarations(body, scope + name_parts(node.child_by_field_name("name")))
        else:
            yield from declared_by(node, scope)


def declared_by(node: Node, scope: tuple[str, ...] = ()) -> Iterator[Declaration]:
    if node.type in (*CLASSES, "enum_specifier"):
        yield from _definition(node, scope, "")
    elif node.type == "alias_declaration":
        name, kind = node.child_by_field_name("name"), node.child_by_field_name("type")
        yield Declaration("alias", text_of(name), "::".join(scope), text_of(kind))
    elif node.type in ("declaration", "field_declaration", "function_definition", "type_definition"):
        kind, declarators = node.child_by_field_name("type"), node.children_by_field_name("declarator")
        if kind and kind.type in (*CLASSES, "enum_specifier"):
            alias = text_of(declarators[0]) if declarators and node.type == "type_definition" else ""
            yield from _definition(kind, scope, alias)
        for declarator in declarators:
            if node.type != "type_definition" and syntax.is_function(declarator):
                yield _function(node, declarator, scope)
            elif name_node(declarator):
                yield _variable(node, declarator, scope)


def _definition(node: Node, scope: tuple[str, ...], alias: str) -> Iterator[Declaration]:
    body = node.child_by_field_name("body")
    name = (name_parts(node.child_by_field_name("name")) or (alias,))[-1]
    if body is None:
        return
    if node.type != "enum_specifier":
        listed = [base for child in node.children if child.type == "base_class_clause" for base in child.named_children]
        bases = " ".join(name_parts(base)[-1] for base in listed if base.type != "access_specifier")
        yield Declaration("class", name, "::".join(scope), value=bases)
        yield from _declarations(body, (*scope, name) if name else scope)
        return
    base = text_of(node.child_by_field_name("base"))
    scoped = any(child.type in ("class", "struct") for child in node.children)
    name = name or f"enum{node.start_byte}"
    yield Declaration("enum", name, "::".join(scope), base or "int")
    start, offset, understood = "0", 0, not body.has_error
    for item in body.named_children:
        understood &= item.type in ("enumerator", "comment")  # after an #if or #include the count is not known
        if item.type == "enumerator":
            if given := item.child_by_field_name("value"):
                start, offset = text_of(given), 0
            value = f"({start}) + {offset}" if offset and start != "0" else str(offset or start)
            member = text_of(item.child_by_field_name("name"))
            home = "::".join((*scope, name) if scoped else scope)
            yield Declaration("enumerator", member, home, name, value if understood or given else "")
            offset += 1


def _function(node: Node, declarator: Node, scope: tuple[str, ...]) -> Declaration:
    chain = syntax.declarator_chain(declarator)
    *owners, name = name_parts(name_node(declarator)) or ("",)
    kind, signature = return_type(node, declarator), chain[-2] if len(chain) > 1 else chain[-1]
    if chain[-1].type == "operator_cast":
        name, kind = "operator cast", text_of(chain[-1].child_by_field_name("type"))
    marks = {text_of(child) for child in signature.children[2:]} | {child.type for child in node.children}
    traits = {
        "const": "const" in marks,
        "virtual": bool(marks & {"virtual", "override"}),
        "template": node.parent is not None and node.parent.type == "template_declaration",
    }
    body = node.child_by_field_name("body")
    text = text_of(body) if body and not body.has_error else ""
    if body and len(text) > _LONGEST_BODY:
        ends = [part.end_byte - body.start_byte for part in body.named_children]
        kept = syntax.encode(text)[: max((end for end in ends if end < _LONGEST_BODY // 2), default=1)]
        text, traits["partial"] = syntax.decode(kept) + "\n}" if re.search(rb"(?i)assert", kept) else "", True
    return Declaration(
        "function",
        name,
        "::".join((*scope, *owners)),
        kind,
        text,
        parameters_of(signature.child_by_field_name("parameters")),
        " ".join(trait for trait, holds in traits.items() if holds),
        line_of(body or node),
    )


def _variable(node: Node, declarator: Node, scope: tuple[str, ...]) -> Declaration:
    *owners, name = name_parts(name_node(declarator))
    kind, home = variable_of(node, declarator).type, "::".join((*scope, *owners))
    written = node.child_by_field_name("type")
    if written and written.child_by_field_name("body"):
        kind = kind.replace(text_of(written), _spelling(written) or "unnamed")
    if node.type == "type_definition":
        return Declaration("alias" if kind not in (name, "unnamed") else "tag", name, home, kind)
    following = declarator.next_named_sibling
    if following and following.type == "bitfield_clause":
        return Declaration("variable", name, home, kind, text_of(following).lstrip(": "), line=line_of(node))
    marks = {text_of(child) for child in node.children if child.type.endswith(("qualifier", "specifier"))}
    fixed = marks & {"const", "constexpr"} and (node.type != "field_declaration" or "static" in marks)
    value = declarator.child_by_field_name("value")
    if following and following in node.children_by_field_name("default_value"):
        value = following
    if fixed and value and "volatile" not in marks and len(text_of(value)) < _LONGEST_BODY:
        return Declaration("constant", name, home, kind, text_of(value), line=line_of(value))
    return Declaration("variable", name, home, kind, line=line_of(node))
