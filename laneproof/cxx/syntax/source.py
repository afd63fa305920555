"""A C++ file that need not compile, and the functions that it defines."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from tree_sitter import Node

from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.lexical import decode, encode, macros, squeezed, without_literals, words
from laneproof.cxx.syntax.trees import VarDecl, text_of
from laneproof.support.behaviours import no_such
from laneproof.support.errors import InputError
from laneproof.support.files import read_text
from laneproof.support.results import Location

MAX_BRACKET_DEPTH = 256


@dataclass(frozen=True)
class FunctionDef:
    """A function's definition."""

    source: SourceFile
    node: Node
    arguments: int | None = None
    """How many a call gives, if it leaves the others to their defaults."""

    @property
    def declarator(self) -> Node:
        return trees.field_of(self.node, "declarator")

    @cached_property
    def written_name(self) -> tuple[str, ...]:
        return trees.name_parts(trees.name_node(self.declarator)) or ("",)

    @property
    def name(self) -> str:
        return self.written_name[-1]

    @cached_property
    def enclosing(self) -> list[Node]:
        """The namespaces and classes that it is written in, outermost first."""
        found, node = [], self.node.parent
        while node:
            if node.type in (*trees.CLASSES, "namespace_definition"):
                found.append(node)
            node = node.parent
        return found[::-1]

    @cached_property
    def qualified_name(self) -> str:
        scopes = [part for node in self.enclosing for part in trees.name_parts(node.child_by_field_name("name"))]
        return "::".join([*scopes, *self.written_name])

    @property
    def body(self) -> Node:
        return trees.field_of(self.node, "body")

    @property
    def template(self) -> Node | None:
        """Its own `template <...>`, and not that of its class."""
        own = _template_of(self.node)
        return own if own != self.owner_template else None

    @cached_property
    def owner_template(self) -> Node | None:
        if self.enclosing and self.enclosing[-1].type in trees.CLASSES:
            return _template_of(self.enclosing[-1])
        name, first = trees.name_node(self.declarator), _template_of(self.node)
        if first and re.search(r">\s*::", text_of(name)):
            return _template_of(first) or first
        return None

    @property
    def lines(self) -> range:
        return range(trees.line_of(_template_of(self.node) or self.node), trees.last_line_of(self.node) + 1)

    @property
    def location(self) -> Location:
        return Location(self.source.path, trees.line_of(self.node), self.name)

    @property
    def return_type(self) -> str:
        return trees.return_type(self.node, self.declarator)

    @cached_property
    def specifiers(self) -> set[str]:
        """The words before its name, with those of CUDA's that the parser does not see."""
        start = trees.with_attributes(self.source.data, self.node.start_byte)
        return words(self.source.slice(start, self.declarator.start_byte))

    @property
    def is_kernel(self) -> bool:
        return "__global__" in self.specifiers

    @property
    def is_for_devices_only(self) -> bool:
        """False in doubt: any macro may stand for `__host__`."""
        defined = {macro.name for macro in macros(self.source.text)} if "__device__" in self.specifiers else set()
        doubtful = (word for word in self.specifiers if word in defined or (word.isupper() and len(word) > 2))
        return "__device__" in self.specifiers and "__host__" not in self.specifiers and not any(doubtful)

    @property
    def is_const(self) -> bool:
        return trees.is_const_method(self.declarator)

    @cached_property
    def parameters(self) -> list[VarDecl]:
        given = trees.parameters_of(self.declarator)[: self.arguments]
        return [replace(p, name=p.name or f"arg{n}") for n, p in enumerate(given, 1)]

    @property
    def truncated(self) -> bool:
        """The file ends inside it. tree-sitter invents the closing brace."""
        return self.body.children[-1].is_missing and not self.source.data[self.node.end_byte :].strip(b" \t\n}")


def _specialised(functions: list[FunctionDef], spelling: str) -> list[FunctionDef]:
    """The explicit specialisation with these arguments; else the templates, whose call finds any other for itself."""
    wanted = squeezed(spelling).replace(" ", "")
    written = [f for f in functions if wanted.endswith(text_of(trees.name_node(f.declarator)).replace(" ", ""))]
    general = [f for f in functions if f.template and trees.parts_of(f.template.child_by_field_name("parameters"))]
    return written or general


def _template_of(node: Node) -> Node | None:
    return node.parent if node.parent and node.parent.type == "template_declaration" else None


class SourceFile:
    """A file's text, which need not be on disk. `path` is what locations show, and where its includes are sought."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text, self.data = path, text, encode(text)
        self.root = trees.parse(text).root_node

    @staticmethod
    def read(path: Path | str) -> SourceFile:
        text = read_text(path)
        steps = (1 if bracket in "([{" else -1 for bracket in re.findall(r"[][(){}]", without_literals(text)))
        if max(accumulate(steps), default=0) > MAX_BRACKET_DEPTH:
            raise InputError(f"{path} nests brackets more than {MAX_BRACKET_DEPTH} deep")
        return SourceFile(str(path), text)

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
    def functions(self) -> list[FunctionDef]:
        nodes = trees.descendants(self.root, stop_at=("compound_statement", "enumerator_list", "initializer_list"))
        return [
            FunctionDef(self, node)
            for node in nodes
            if node.type == "function_definition"
            and node.child_by_field_name("body")
            and trees.is_function(node.child_by_field_name("declarator"))
        ]

    @cached_property
    def _by_name(self) -> dict[str, list[FunctionDef]]:
        found: dict[str, list[FunctionDef]] = {}
        for function in self.functions:
            found.setdefault(function.name.rpartition("::")[2], []).append(function)
        return found

    def named(self, name: str) -> list[FunctionDef]:
        """The definitions of `f` or `Class::f`."""
        candidates = self._by_name.get(name.rpartition("::")[2], [])
        return [f for f in candidates if f"::{f.qualified_name}".endswith(f"::{name.removeprefix('::')}")]

    def touched_by(self, lines: range) -> list[FunctionDef]:
        if touched := [f for f in self.functions if f.lines[0] <= lines[-1] and lines[0] <= f.lines[-1]]:
            return touched
        raise InputError(f"{self.path}:{lines[0]}: these lines are in no function; for a hunk, give the whole file")

    def seems_to_define(self, name: str) -> bool:
        """Whether the text has what looks like a definition, even one that does not parse."""
        return bool(re.search(rf"(?m)^[\w:<>*&+ ]*\b{re.escape(name)}\s*\([^;{{}}]*\)[\w\s+]*\{{", self.text))

    @property
    def unparsed(self) -> list[str]:
        """What look like definitions at the start of a line, and were lost to an error of the parser's."""
        heads = r"(?m)^\w[\w:<>*& ]*[ *&:](\w+)\s*\([^;{}]*\)[\w\s]*\{"
        names = re.findall(heads, without_literals(self.text)) if self.root.has_error else []
        return [name for name in dict.fromkeys(names) if not self.named(name)]

    def find(self, wanted: str) -> FunctionDef:
        """The one definition of `f`, `Class::f`, `f<int>` or, among overloads, `f@LINE`."""
        name, _, line = wanted.partition("@")
        name = re.sub(r"<.*>(?=::operator)" if "operator" in name else r"<.*>(?=::\w+(?:<|$))|<.*", "", name)
        found = [f for f in self.named(name) if not line or line in map(str, f.lines)]
        found = [f for f in found if f.qualified_name == name.removeprefix("::")] or found
        if len(found) > 1 and "<" in wanted:
            found = _specialised(found, wanted) or found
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
