"""Cuts what some code needs out of a file and its headers.

Nothing is moved: the rest is blanked where it stands, so order, scopes, macros and line numbers are the file's own.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from laneproof.cut import syntax
from laneproof.cut.pieces import Outline, Piece
from laneproof.cut.standins import line_marker
from laneproof.cut.syntax import Function, Source, words
from laneproof.files import read_text

_MOST_HEADERS = 200
_DIRECTIVE = re.compile(
    r"""(?ms)(^[ \t]*\#(?:\\\n|/\*.*?\*/|//[^\n]*|"[^"\n]*"|[^\n])*)|/\*.*?\*/|//[^\n]*|R"(\w*)\(.*?\)\2"|"(?:\\.|[^"\\\n])*"|[^\n]"""
)
_INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*(["<]([^">\n]+)[">])')
_DEFINE = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\n|.)*)")
_OPTION = re.compile(r"(?s)(?:static\s+)?(?:llvm::)?cl::opt<([^,>]+).*")


@dataclass(frozen=True)
class Request:
    source: Source
    names: frozenset[str]
    """What the code to check is called, and what the harness around it uses."""
    essential: tuple[Function, ...] = ()
    """The functions that must compile."""
    variables: frozenset[str] = frozenset()
    """Names that the harness gives to variables."""
    provided: frozenset[str] = frozenset()
    """What the harness declares, so the file's own are left out."""
    bases: dict[str, str] = field(default_factory=dict)
    """The base that a class is given in place of its own."""
    fields: dict[str, str] = field(default_factory=dict)
    """Further members for a class that has members in the file but no definition."""


class Cut:
    """What to keep. `left_out`, `hollow` and `pasted` grow as the compiler finds parts that cannot stand."""

    def __init__(self, request: Request, folders: Sequence[Path], real_llvm: bool) -> None:
        self.request, self._folders, self._want_llvm = request, folders, real_llvm
        self.outlines: dict[str, Outline] = {}
        self.pasted = {request.source.path}
        """The files that are cut. Other headers are included as they are."""
        self.real_llvm = False
        self.left_out: set[Piece] = set()
        self.hollow: set[Piece] = set()
        """Functions that are kept without their bodies, and classes without their bases."""
        self.dropped_includes: set[tuple[str, int]] = set()
        self.macros: dict[str, set[str]] = {}
        self._read(request.source)
        self.pieces = [p for outline in self.outlines.values() for top in outline.pieces for p in top.family()]
        self.kept: dict[Piece, None] = {}
        self.needed: set[str] = set()

    def _read(self, source: Source) -> None:
        self.outlines[source.path] = Outline(source)
        for name, body in _DEFINE.findall(source.text):
            self.macros.setdefault(name, set()).update(words(body))
        for spelling, name in _INCLUDE.findall(source.text):
            path = self._find(source, name)
            if _is_llvm(name):
                self.real_llvm |= path is not None
            elif path and path not in self.outlines and len(self.outlines) < _MOST_HEADERS:
                self._read(Source(path, read_text(path)))
            if path in self.pasted or (path is None and (spelling[0] == '"' or _is_llvm(name))):
                self.pasted.add(source.path)

    def _find(self, source: Source, name: str) -> str | None:
        if _is_llvm(name) and not self._want_llvm:
            return None
        candidates = (folder / name for folder in [Path(source.path).parent, *self._folders])
        return next((str(path) for path in candidates if path.is_file()), None)

    def give_up_include(self, file: str, line: int) -> None:
        """The header that this line includes does not compile: cut it too or, failing that, do without it."""
        source = self.outlines[file].source
        found = _INCLUDE.match(source.text.split("\n")[line - 1])
        path = found and self._find(source, found[2])
        if path in self.outlines and path not in self.pasted:
            self.pasted.add(path)
        else:
            self.dropped_includes.add((file, line))

    def includes_llvm(self, place: tuple[str, int]) -> bool:
        found = _INCLUDE.match(self.outlines[place[0]].source.text.split("\n")[place[1] - 1])
        return bool(found and _is_llvm(found[2]))

    def is_essential(self, piece: Piece) -> bool:
        return any(piece.source is f.source and piece.node == f.node for f in self.request.essential)

    def choose(self) -> None:
        """Closes over names. That takes too much rather than too little: every overload of a name stays."""
        self.kept, self.needed = {}, set()
        self._need(self.request.names)
        waiting = [p for p in self.pieces if p not in self.left_out and not self._provided(p)]
        while wanted := [piece for piece in waiting if piece not in self.kept and self._wanted(piece)]:
            for piece in wanted:
                self.kept[piece] = None
                self._need(words(piece.signature) if piece.body and piece in self.hollow else piece.uses)

    def _need(self, names: Iterable[str]) -> None:
        for name in set(names) - self.needed:
            self.needed.add(name)
            self._need(self.macros.get(name, ()))

    def _provided(self, piece: Piece) -> bool:
        if piece.owner and piece.owner not in self.request.bases:
            return piece.owner in self.request.provided
        return bool(piece.names & self.request.provided) and not self.is_essential(piece)

    def _wanted(self, piece: Piece) -> bool:
        if piece.parent:
            return piece.parent in self.kept and (piece.implicit or bool(piece.names & self.needed) or not piece.names)
        if piece.implicit:
            types = {name for kept in self.kept for name in kept.type_name[-1:]}
            if piece.owner in types or (not piece.owner and words(piece.signature) & types):
                return True
        if piece.node.type == "expression_statement":
            return any(
                self.macros.get(name) and (piece.names | self.macros[name]) & self.needed for name in piece.names
            )
        return bool(piece.names & self.needed)

    def text(self) -> str:
        self._declared: set[str] = set()
        self._done: set[str] = set()
        namespaces = [
            found
            for outline in self.outlines.values()
            for found in re.findall(r"\busing\s+namespace\s+(?:::)?([\w:]+)\s*;", outline.source.text)
            if not self.defines_namespace(found.partition("::")[0])
        ]
        return "".join(f"namespace {name} {{}}\n" for name in dict.fromkeys(namespaces)) + self._file(
            self.request.source.path
        )

    def defines_namespace(self, name: str) -> bool:
        pattern = rf"(?<!using )\bnamespace\s+(?:\w+::)*{name}\b[\w:\s]*[{{=]"
        return name in ("std", "llvm") or any(re.search(pattern, o.source.text) for o in self.outlines.values())

    def is_namespace(self, name: str) -> bool:
        return name in ("std", "llvm") or any(name in outline.namespaces for outline in self.outlines.values())

    def missing_classes(self) -> dict[str, list[Piece]]:
        """The classes that have members in the file but no definition."""
        defined = {name for piece in self.kept for name in piece.type_name[-1:]}
        missing: dict[str, list[Piece]] = {}
        for piece in self.kept:
            if piece.qualifier and piece.owner not in defined and not self.is_namespace(piece.owner):
                missing.setdefault(piece.owner, []).append(piece)
        return missing

    def _file(self, path: str) -> str:
        self._done.add(path)
        outline = self.outlines[path]
        source, position, parts = outline.source, 0, [line_marker(path, 1)]
        spans: list[tuple[int, int, Piece | None]] = [(p.start, p.end, p) for p in outline.pieces]
        for start, end, piece in sorted([*spans, *[(a, b, None) for a, b in outline.frame]], key=lambda span: span[0]):
            parts.append(self._between(source, position, start))
            parts.append(self._declarations_before(piece) + self._piece(piece) if piece else source.slice(start, end))
            position = end
        return "".join([*parts, self._between(source, position, len(source.data)), "\n", "}" * outline.unclosed])

    def _between(self, source: Source, start: int, end: int) -> str:
        directives = _only_directives(source.slice(start, end))

        def include(found: re.Match[str]) -> str:
            line = source.data.count(b"\n", 0, start) + directives.count("\n", 0, found.start()) + 1
            path = self._find(source, found[2])
            if (source.path, line) in self.dropped_includes or (path is None and _is_llvm(found[2])):
                return ""
            if path in self.pasted:
                return "" if path in self._done else self._file(path) + line_marker(source.path, line)
            name = f'"{Path(path).absolute()}"' if path else found[1]
            return f"#if __has_include({name}){line_marker(source.path, line)}#include {name}\n#endif{line_marker(source.path, line)}"

        return _INCLUDE.sub(include, directives)

    def _piece(self, piece: Piece) -> str:
        if piece not in self.kept:
            return _INCLUDE.sub("", _only_directives(piece.text))
        if piece.body and piece in self.hollow:
            ending = ";" if piece.implicit or piece.parent or self._is_declared(piece) else " = delete;"
            return piece.signature + ending + _only_directives(piece.text[len(piece.signature) :])
        if piece.is_variable and not piece.parent and (option := _OPTION.match(piece.text)):
            return f"static {option[1]} {piece.declared[0][-1]};" + "\n" * piece.text.count("\n")
        edits = [(member.start, member.end, self._piece(member)) for member in piece.members]
        base = self.request.bases.get("".join(piece.type_name[-1:]))
        for child in piece.defined_type.children if piece.defined_type else ():
            if child.type == "virtual_specifier" or (
                child.type == "base_class_clause" and (base or piece in self.hollow)
            ):
                edits.append((*child.byte_range, "\n" * syntax.text_of(child).count("\n")))
            elif child.type == "field_declaration_list" and base:
                edits.append((child.start_byte, child.start_byte, f": public {base} "))
        text = spliced(piece.source, piece.start, piece.end, edits)
        return re.sub(r"\b(override|final)\b", "", text) if piece in self.hollow else text

    def _is_declared(self, piece: Piece) -> bool:
        return any(other.is_function and not other.body and other.names == piece.names for other in self.kept)

    def _declarations_before(self, piece: Piece) -> str:
        """What a missing header would have declared, for definitions that are written as `Scope::name`."""
        if piece not in self.kept:
            return ""
        text = ""
        for name, members in self.missing_classes().items():
            if name not in self._declared and name in piece.uses:
                self._declared.add(name)
                base = f" : {self.request.bases[name]}" if name in self.request.bases else ""
                inside = "".join(map(_declaration, members)) + self.request.fields.get(name, "")
                text += f"struct {name}{base} {{{inside}}};"
        if piece.body and piece.qualifier and self.is_namespace(piece.owner):
            text += f"namespace {'::'.join(piece.qualifier)} {{{_declaration(piece)}}}"
        return text and text + line_marker(piece.source.path, piece.lines[0])


def spliced(source: Source, start: int, end: int, edits: Iterable[tuple[int, int, str]]) -> str:
    """Part of a file, with some spans replaced."""
    parts = []
    for first, last, text in sorted(edits):
        parts += [source.slice(start, first), text]
        start = last
    return "".join([*parts, source.slice(start, end)])


def _declaration(piece: Piece) -> str:
    name = syntax.declared_names(piece.node)[0]
    head = piece.source.slice(piece.start, name.start_byte)
    tail = piece.signature[len(head) + len(syntax.text_of(name)) :] if piece.is_function else ""
    static = "" if piece.is_function else "static "
    return f"{line_marker(piece.source.path, piece.lines[0])}{static}{head}{piece.declared[0][-1]}{tail};"


def _only_directives(text: str) -> str:
    return (
        _DIRECTIVE.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
        if "#" in text
        else "\n" * text.count("\n")
    )


def _is_llvm(header: str) -> bool:
    return header.startswith(("llvm/", "llvm-c/"))
