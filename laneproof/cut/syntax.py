"""The outline of a C++ file that need not compile. tree-sitter finds things; only clang gives them meaning."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser, Tree

from laneproof.behaviours import no_such
from laneproof.errors import InputError
from laneproof.files import read_text
from laneproof.results import Location

DEEPEST_BRACKETS = 256
CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
ATTRIBUTE_MACRO = (
    r"\b(?:LLVM_(?:ABI|LIBRARY_VISIBILITY|EXTERNAL_VISIBILITY|ATTRIBUTE_[A-Z_]+|READONLY|READNONE|NODISCARD)"
    r"|__(?:host|device|forceinline)__)\b(?!\()"
)
_LITERAL = r"""R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\d[\w']*|//(?:\\\n|[^\n])*|/\*.*?\*/"""
_WORD = re.compile(rf"{_LITERAL}|([A-Za-z_]\w*)", re.S)
_SHAPES = {"pointer_declarator": "*", "reference_declarator": "&"}
_NAMES = ("identifier", "field_identifier", "type_identifier", "destructor_name", "operator_name", "operator_cast")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def quoted(text: str) -> str:
    """A C++ string literal."""
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in encode(text)) + '"'


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cpp.language()))


def parse(text: str) -> Tree:
    """Attribute macros derail the grammar, so it sees spaces in their place. Offsets are those of `encode(text)`."""
    plain = re.sub(rf"(?m)(^[ \t]*#.*)|{ATTRIBUTE_MACRO}", lambda found: found[1] or " " * len(found[0]), text)
    return _parser().parse(encode(plain))


def text_of(node: Node | None) -> str:
    return decode(node.text or b"") if node else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def last_line_of(node: Node) -> int:
    return node.end_point[0] + 1


def words(text: str) -> set[str]:
    """The identifiers and keywords in some C++."""
    return {found[2] for found in _WORD.finditer(text) if found[2]}


def without_literals(text: str) -> str:
    """The text with a zero for each literal, and no comments."""
    return re.sub(_LITERAL, lambda found: " " if found[0][0] == "/" else "0", text, flags=re.S)


def descendants(node: Node, stop_at: tuple[str, ...] = ()) -> Iterator[Node]:
    """`node` and all under it, in source order. Nodes of a type in `stop_at` are given but not entered."""
    stack = [node]
    while stack:
        yield (found := stack.pop())
        if found is node or found.type not in stop_at:
            stack += reversed(found.children)


def _inner(declarator: Node) -> Node | None:
    wraps = declarator.type in ("reference_declarator", "parenthesized_declarator", "attributed_declarator")
    return declarator.named_children[0] if wraps else declarator.child_by_field_name("declarator")


def declarator_chain(declarator: Node | None) -> list[Node]:
    """From a declarator inwards, through its pointers, arrays and parameters, to the name if it has one."""
    chain = []
    while declarator:
        chain.append(declarator)
        declarator = None if declarator.type in _NAMES else _inner(declarator)
    return chain


def name_node(declarator: Node | None) -> Node | None:
    chain = declarator_chain(declarator)
    named = (*_NAMES, "qualified_identifier", "template_function", "template_method")
    return chain[-1] if chain and chain[-1].type in named else None


def name_parts(name: Node | None) -> tuple[str, ...]:
    """`a::B<T>::f` as ("a", "B", "f")."""
    if name is None:
        return ()
    if name.type in ("qualified_identifier", "template_type", "template_function", "template_method"):
        return name_parts(name.child_by_field_name("scope")) + name_parts(name.child_by_field_name("name"))
    if name.type == "nested_namespace_specifier":
        return tuple(part for child in name.named_children for part in name_parts(child))
    return (text_of(name),)


def declared_names(declaration: Node) -> list[Node]:
    """The name of each declarator, and each name of a structured binding."""
    names: list[Node] = []
    for declarator in declaration.children_by_field_name("declarator"):
        last = declarator_chain(declarator)[-1]
        names += (
            last.named_children if last.type == "structured_binding_declarator" else filter(None, [name_node(last)])
        )
    return names


def is_function(declarator: Node | None) -> bool:
    """Whether this declares a function, and not a pointer to one."""
    types = [node.type for node in declarator_chain(declarator)]
    return types[-2:-1] == ["function_declarator"] or types[-1:] == ["operator_cast"]


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    """As it would stand after `using T =`."""

    @property
    def is_indirect(self) -> bool:
        """Whether it refers to memory that something else might refer to as well."""
        return bool(re.search(r"[*&\[]|ArrayRef", self.type))


def variable_of(declaration: Node, declarator: Node | None) -> Variable:
    """One variable of a declaration, or a parameter."""
    if declarator and declarator.type == "init_declarator":
        declarator = declarator.child_by_field_name("declarator")
    kind = declaration.child_by_field_name("type")
    before = declarator.start_byte if declarator else declaration.end_byte
    specifiers = [
        text_of(child)
        for child in declaration.children
        if child == kind or (text_of(child) in ("const", "volatile") and child.start_byte < before)
    ]
    name, shape = name_node(declarator), declarator.text or b"" if declarator else b""
    if declarator and name:
        shape = shape[: name.start_byte - declarator.start_byte] + shape[name.end_byte - declarator.start_byte :]
    return Variable(text_of(name), " ".join([*specifiers, decode(shape)]).strip())


@dataclass(frozen=True)
class Function:
    """A function's definition."""

    source: Source
    node: Node

    @cached_property
    def written_name(self) -> tuple[str, ...]:
        return name_parts(name_node(self.node.child_by_field_name("declarator"))) or ("",)

    @property
    def name(self) -> str:
        return self.written_name[-1]

    @cached_property
    def enclosing(self) -> list[Node]:
        """The namespaces and classes that it is written in, outermost first."""
        found, node = [], self.node.parent
        while node:
            if node.type in (*CLASSES, "namespace_definition"):
                found.append(node)
            node = node.parent
        return found[::-1]

    @property
    def qualified_name(self) -> str:
        scopes = [part for node in self.enclosing for part in name_parts(node.child_by_field_name("name"))]
        return "::".join([*scopes, *self.written_name])

    @property
    def body(self) -> Node:
        body = self.node.child_by_field_name("body")
        assert body
        return body

    @property
    def template(self) -> Node | None:
        parent = self.node.parent
        return parent if parent and parent.type == "template_declaration" else None

    @property
    def lines(self) -> range:
        return range(line_of(self.template or self.node), last_line_of(self.node) + 1)

    @property
    def location(self) -> Location:
        return Location(self.source.path, line_of(self.node), self.name)

    @property
    def return_type(self) -> str:
        shape = "".join(
            _SHAPES.get(node.type, "") for node in declarator_chain(self.node.child_by_field_name("declarator"))
        )
        return variable_of(self.node, None).type + shape

    @property
    def parameter_nodes(self) -> list[Node]:
        chain = declarator_chain(self.node.child_by_field_name("declarator"))
        listed = chain[-2].child_by_field_name("parameters") if len(chain) > 1 else None
        nodes = listed.named_children if listed else []
        return [node for node in nodes if node.type != "comment" and text_of(node) != "void"]

    @property
    def parameters(self) -> list[Variable]:
        found = [variable_of(node, node.child_by_field_name("declarator")) for node in self.parameter_nodes]
        return [Variable(v.name or f"arg{place}", v.type) for place, v in enumerate(found, 1)]

    @property
    def truncated(self) -> bool:
        """The file ends inside it. tree-sitter invents the closing brace."""
        return self.body.children[-1].is_missing and not self.source.data[self.node.end_byte :].strip(b" \t\n}")


class Source:
    """A file's text, which need not be on disk. `path` is what locations show, and where its includes are sought."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text, self.data = path, text, encode(text)
        self.root = parse(text).root_node

    @staticmethod
    def read(path: Path | str) -> Source:
        text = read_text(path)
        steps = (1 if bracket in "([{" else -1 for bracket in re.findall(r"[][(){}]", without_literals(text)))
        if max(accumulate(steps), default=0) > DEEPEST_BRACKETS:
            raise InputError(f"{path} nests brackets more than {DEEPEST_BRACKETS} deep")
        return Source(str(path), text)

    @property
    def origin(self) -> dict[str, Any]:
        return {"file": Path(self.path).resolve(), "as_given": self.path}

    def slice(self, start: int, end: int) -> str:
        return decode(self.data[start:end])

    def spliced(self, start: int, end: int, edits: Iterable[tuple[int, int, str]]) -> str:
        """A slice, with some spans replaced."""
        parts = []
        for first, last, text in sorted(edits):
            parts += [self.slice(start, first), text]
            start = last
        return "".join([*parts, self.slice(start, end)])

    @cached_property
    def functions(self) -> list[Function]:
        nodes = descendants(self.root, stop_at=("compound_statement", "enumerator_list", "initializer_list"))
        return [
            Function(self, node)
            for node in nodes
            if node.type == "function_definition"
            and node.child_by_field_name("body")
            and is_function(node.child_by_field_name("declarator"))
        ]

    def named(self, name: str) -> list[Function]:
        """The definitions of `f` or `Class::f`."""
        return [f for f in self.functions if f"::{f.qualified_name}".endswith(f"::{name.removeprefix('::')}")]

    def touched_by(self, lines: range) -> list[Function]:
        if touched := [f for f in self.functions if f.lines[0] <= lines[-1] and lines[0] <= f.lines[-1]]:
            return touched
        raise InputError(f"{self.path}:{lines[0]}: these lines are in no function; for a hunk, give the whole file")

    def seems_to_define(self, name: str) -> bool:
        """Whether the text has what looks like a definition, even one that does not parse."""
        return bool(re.search(rf"(?m)^[\w:<>*&+ ]*\b{re.escape(name)}\s*\([^;{{}}]*\)[\w\s+]*\{{", self.text))

    def find(self, wanted: str) -> Function:
        """The one definition of `f`, `Class::f`, `f<int>` or, among overloads, `f@LINE`."""
        name, _, line = wanted.partition("@")
        name = name if "operator" in name else name.partition("<")[0]
        found = [f for f in self.named(name) if not line or line in map(str, f.lines)]
        found = [f for f in found if f.qualified_name == name] or found
        if not found and not line and self.seems_to_define(name):
            advice = "the source, not a diff" if re.search(r"(?m)^@@ -\d", self.text) else "the whole file"
            raise InputError(f"{self.path}: the definition of {name} is cut off or does not parse; give {advice}")
        if not self.functions:
            raise InputError(f"{self.path} defines no function; for a hunk, give the whole file")
        if not found:
            known = dict.fromkeys(f.name for f in self.functions)
            raise InputError(f"{self.path}: {no_such('function', wanted, list(known))}")
        if len(found) > 1:
            choices = ", ".join(f"{name}@{f.location.line}" for f in found)
            raise InputError(f"{self.path} defines {name} {len(found)} times; choose one of {choices}")
        return found[0]
