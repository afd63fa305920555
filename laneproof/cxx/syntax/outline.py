"""A file as a list of its declarations."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.lexical import encode, without_literals, words
from laneproof.cxx.syntax.source import SourceFile
from laneproof.cxx.syntax.trees import text_of

_CONDITIONALS = ("preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif", "preproc_elifdef", "ERROR")
_DECLARATIONS = ("declaration", "definition", "_specifier", "_specification", "_statement")


class Outline:
    """A file's decls, and the spans around them that always stay: namespaces' braces and using-directives."""

    def __init__(self, source: SourceFile, inside: Decl | None = None) -> None:
        """`inside` is the class in whose body the file is included."""
        self.source = source
        self.frame: list[tuple[int, int]] = []
        self.namespaces: set[tuple[str, ...]] = set()
        self.using_directives: list[Decl] = []
        self.unclosed = 0
        self.decls = list(self._decls(source.root, inside.scope + inside.type_name if inside else (), inside))
        self.family = [decl for top in self.decls for decl in top.family()]
        """The decls and all their members."""

    @property
    def used_namespaces(self) -> list[tuple[str, ...]]:
        return [tuple(re.findall(r"\w+", without_literals(using.text))[2:]) for using in self.using_directives]

    def class_at(self, position: int) -> Decl | None:
        """The class among whose members this character of the text stands."""
        offset = len(encode(self.source.text[:position]))
        around = [decl for decl in self.family if decl.start < offset < decl.end]
        return around[-1] if around and around[-1].type_name and around[-1].members else None

    def _decls(self, container: Node, scope: tuple[str, ...], parent: Decl | None) -> Iterator[Decl]:
        for node in container.named_children:
            body = node.child_by_field_name("body")
            if node.type in _CONDITIONALS:
                yield from self._decls(node, scope, parent)
            elif (
                node.type in ("namespace_definition", "linkage_specification")
                and body
                and body.type == "declaration_list"
            ):
                name = trees.name_parts(node.child_by_field_name("name"))
                self.namespaces |= {scope + name[: depth + 1] for depth in range(len(name))}
                self.frame += [(node.start_byte, body.start_byte + 1), body.children[-1].byte_range]
                self.unclosed += body.children[-1].is_missing
                yield from self._decls(body, scope + name, None)
            elif node.type == "using_declaration" and "namespace" in words(text_of(node)):
                self.using_directives.append(self._decl(node, scope, parent))
                self.frame.append(node.byte_range)
            elif node.type.endswith(_DECLARATIONS) and node.type != "access_specifier":
                yield self._decl(node, scope, parent)

    def _decl(self, outer: Node, scope: tuple[str, ...], parent: Decl | None) -> Decl:
        node = outer
        while node.type in ("template_declaration", "friend_declaration", "linkage_specification"):
            node = node.named_children[-1]
        after = outer.next_sibling
        end = after.end_byte if after and after.type == ";" else outer.end_byte
        decl = Decl(self.source, node, trees.with_attributes(self.source.data, outer.start_byte), end, scope, parent)
        body = decl.defined_type and decl.defined_type.child_by_field_name("body")
        if body and body.type == "field_declaration_list":
            decl.members = list(self._decls(body, scope + decl.type_name, decl))
        return decl
