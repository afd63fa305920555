"""One declaration, with the names that it gives and the names that it uses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from tree_sitter import Node

from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.lexical import directives, tested_by, without_literals, words
from laneproof.cxx.syntax.source import SourceFile
from laneproof.cxx.syntax.trees import CLASSES, parts_of, text_of

_DECLARATIONS = ("declaration", "field_declaration", "function_definition", "type_definition")
_CALLED_UNNAMED = words(
    "begin end get swap allocate deallocate construct destroy max_size "
    "classof getHashValue getEmptyKey getTombstoneKey isEqual hash_value"
)
"""What the language, the standard library and LLVM's templates look for."""
_SCOPE_OR_DECLARATION = r"\w+\s*::|\b(?:class|struct)\s+\w+\s*;"
_FREE_OPERATOR = r"(?m)^_Z(N\w+)?L?[a-z][a-zA-Z]"


@dataclass(eq=False)
class Decl:
    source: SourceFile
    node: Node
    """The declaration, inside any `template <...>` or `friend`."""
    start: int
    end: int
    scope: tuple[str, ...]
    """The namespaces and classes around it."""
    parent: Decl | None = None
    members: list[Decl] = field(default_factory=list)

    @property
    def text(self) -> str:
        return self.source.slice(self.start, self.end)

    @cached_property
    def lines(self) -> range:
        first = self.source.data.count(b"\n", 0, self.start) + 1
        return range(first, first + self.text.count("\n") + 1)

    @cached_property
    def defined_type(self) -> Node | None:
        """The class or enumeration whose body it holds."""
        kind = self.node.child_by_field_name("type") if self.node.type in _DECLARATIONS else self.node
        return kind if kind and kind.type in (*CLASSES, "enum_specifier") and kind.child_by_field_name("body") else None

    @cached_property
    def type_name(self) -> tuple[str, ...]:
        name = self.defined_type and self.defined_type.child_by_field_name("name")
        if self.defined_type and not name and self.node.type == "type_definition":
            name = self.node.child_by_field_name("declarator")
        return trees.name_parts(name) if name and not name.is_missing else ()

    @property
    def bases(self) -> list[str]:
        children = self.defined_type.children if self.defined_type else ()
        listed = [base for child in children if child.type == "base_class_clause" for base in parts_of(child)]
        return [trees.name_parts(base)[-1] for base in listed if base.type != "access_specifier"]

    @property
    def is_macro_call(self) -> bool:
        return self.node.type == "expression_statement"

    @property
    def is_alias(self) -> bool:
        return self.node.type in ("alias_declaration", "type_definition")

    @property
    def specialises_std(self) -> bool:
        """Such as `std::less<Key>`, which the library uses without the code naming it."""
        return not self.parent and (*self.scope, *self.type_name, *self.qualifier)[:1] == ("std",)

    @cached_property
    def takes_any_type(self) -> bool:
        """Whether it is a function template with a parameter that is just a `T`."""
        own = words(self.source.slice(self.start, self.node.start_byte))
        parameters = trees.parameters_of(self.node.child_by_field_name("declarator")) if self.is_function else []
        return "template" in own and any(words(parameter.type) - {"const"} <= own for parameter in parameters)

    @property
    def is_union(self) -> bool:
        return self.defined_type is not None and self.defined_type.type == "union_specifier"

    @property
    def is_template(self) -> bool:
        return self.source.data.startswith(b"template", self.start)

    @property
    def is_in_template(self) -> bool:
        return self.parent is not None and (self.parent.is_template or self.parent.is_in_template)

    @property
    def is_constant(self) -> bool:
        return all(trees.is_constant(self.node, each) for each in self.node.children_by_field_name("declarator"))

    @property
    def is_friend(self) -> bool:
        return self.node.parent is not None and self.node.parent.type == "friend_declaration"

    @cached_property
    def declared(self) -> list[tuple[str, ...]]:
        """Its functions, variables or aliases, each with the qualifiers that it is written with."""
        body = self.defined_type and self.defined_type.child_by_field_name("body")
        if self.node.type not in _DECLARATIONS or (body and body.children[-1].is_missing):  # `enum E { LIST(X) };`
            return []
        return list(map(trees.name_parts, trees.declared_names(self.node)))

    @cached_property
    def enumerators(self) -> list[str]:
        if not self.defined_type or self.defined_type.type != "enum_specifier":
            return []
        nodes = trees.descendants(self.defined_type)
        return [text_of(node.child_by_field_name("name")) for node in nodes if node.type == "enumerator"]

    @cached_property
    def names(self) -> set[str]:
        if self.node.type == "using_declaration":
            return set(re.findall(r"(\w+)\s*;", self.text))
        if self.is_macro_call:  # it may define whatever it is given
            return words(self.text)
        own = [self.type_name, trees.name_parts(self.node.child_by_field_name("name")), *self.declared]
        return {parts[-1] for parts in own if parts} | set(self.enumerators)

    @cached_property
    def qualifier(self) -> tuple[str, ...]:
        """The class or namespace that it is defined outside of."""
        return self.declared[0][:-1] if self.declared else ()

    @cached_property
    def owner(self) -> str:
        return self.scope[-1] if self.parent and self.parent.type_name else "".join(self.qualifier[-1:])

    @cached_property
    def is_function(self) -> bool:
        return self.node.type != "type_definition" and trees.is_function(self.node.child_by_field_name("declarator"))

    @cached_property
    def is_variable(self) -> bool:
        return self.node.type in ("declaration", "field_declaration") and bool(self.declared) and not self.is_function

    @cached_property
    def body(self) -> Node | None:
        return self.node.child_by_field_name("body") if self.node.type == "function_definition" else None

    @cached_property
    def signature(self) -> str:
        """A function's text up to its body or its members' initialisers."""
        ends = [c.start_byte for c in self.node.children if c == self.body or c.type == "field_initializer_list"]
        return self.source.slice(self.start, min(ends, default=self.end))

    @cached_property
    def uses_in_signature(self) -> set[str]:
        """Less its own name and its parameters'."""
        parameters = trees.parameters_of(self.node.child_by_field_name("declarator"))
        theirs = words(" ".join(f"{parameter.type} {parameter.default}" for parameter in parameters))
        return words(self.signature) - (self.names.union(parameter.name for parameter in parameters) - theirs)

    @cached_property
    def conditions(self) -> list[str]:
        """The first line of each `#if` and `#else` around it."""
        found, node = [], self.node.parent
        while node:
            if node.type.startswith("preproc_"):
                found.append(self.source.slice(node.start_byte, node.start_byte + 400).partition("\n")[0])
            node = node.parent
        return found

    @property
    def tested_macros(self) -> set[str]:
        """Those of the `#if`s in it and around it, but for the compiler's own."""
        found = directives("\n".join([self._own_text, *self.conditions]))
        return tested_by(directive for directive in found if directive.keyword.startswith(("if", "elif")))

    @cached_property
    def runs_code(self) -> bool:
        """Whether something other than a function may call one, as an initialiser or a macro may."""
        return not self.members and bool(re.search(r"[(#]", without_literals(self.text)))

    @cached_property
    def implicit(self) -> bool:
        """Whether code can depend on it without naming it."""
        if not self.is_function:
            return self.parent is not None and not self.defined_type
        special = self.is_constructor or any(re.match(r"~|operator\b", name) for name in self.names)
        return special or bool(self.names & _CALLED_UNNAMED)

    @cached_property
    def _own_text(self) -> str:
        edges = [self.start, *[edge for member in self.members for edge in (member.start, member.end)], self.end]
        return " ".join(self.source.slice(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True))

    @cached_property
    def uses(self) -> set[str]:
        return words(self._own_text)

    @cached_property
    def _references(self) -> tuple[set[str], set[str]]:
        if not self.body:
            return self.uses, set()
        free, selected = trees.free_names(self.node)
        unparsed = self.source.slice(self.start, self.node.start_byte), *trees.kernel_attributes(self.text)
        return free | words(" ".join(unparsed)), selected

    @property
    def free_names(self) -> set[str]:
        """What it uses, less a function's own variables and the members that it selects."""
        return self._references[0]

    @property
    def selected(self) -> set[str]:
        return self._references[1]

    @cached_property
    def uses_whole(self) -> set[str]:
        """What it uses other than as `Scope::`, or to declare a class."""
        return words(re.sub(_SCOPE_OR_DECLARATION, " ", self._own_text))

    @cached_property
    def held(self) -> set[str]:
        """What it uses other than through a pointer. A function's `const T &` may be given a temporary."""
        referred = r"(?<!const )\b\w+\s*&" if self.is_function else r"\w+\s*(?:const\s*)?&"
        return words(re.sub(rf"\w+\s*(?:const\s*)?\*|{referred}|{_SCOPE_OR_DECLARATION}", " ", self._own_text))

    @cached_property
    def is_virtual(self) -> bool:
        return self.is_function and bool(re.search(r"\b(virtual|override|final)\b", self.signature))

    @cached_property
    def is_constructor(self) -> bool:
        return self.is_function and self.owner in self.names

    @cached_property
    def can_wait(self) -> bool:
        """Whether its callers compile without its body."""
        inspected = words(self.signature) & {"constexpr", "consteval", "auto", "template"}
        return bool(self.body) and not (inspected or self.is_in_template)

    def may_be_among(self, symbols: str) -> bool:
        """Whether a function may be one of these mangled symbols, which are on a line each."""
        name, owner = "".join(self.names), re.escape(self.owner)
        if self.is_constructor:
            return bool(re.search(rf"{owner}(I\w*E)?CI?[012]", symbols))
        if name.startswith("~"):  # it may be the function whose definition brings the class's virtual table
            return bool(re.search(rf"{owner}(I\w*E)?D[012]|_ZTV\w*{owner}", symbols))
        if re.match(r"operator\b", name):
            return bool(re.search(rf"{owner}(I\w*E)?L?[a-z][a-zA-Z]" if owner else _FREE_OPERATOR, symbols))
        return f"{len(name)}{name}" in symbols or name in symbols.split("\n")

    @property
    def option_type(self) -> str:
        found = self.is_variable and re.match(r"(?:static\s+)?(?:llvm::)?cl::opt<([^,>]+)", self.text)
        return found[1] if found else ""

    @property
    def outermost(self) -> Decl:
        return self.parent.outermost if self.parent else self

    def family(self) -> Iterator[Decl]:
        yield self
        for member in self.members:
            yield from member.family()
