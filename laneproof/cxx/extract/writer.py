"""Writes a cut as C++.

Nothing is moved: the rest is blanked where it stands, so order, scopes, macros and line numbers are the file's own.
"""

import re
from functools import partial
from pathlib import Path

from laneproof.cxx.extract.cutter import Cut
from laneproof.cxx.extract.standins import ASSERTS
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.headers import is_llvm
from laneproof.cxx.syntax.lexical import INCLUDE, directives, line_marker
from laneproof.cxx.syntax.pieces import Piece
from laneproof.cxx.syntax.source import Source

_LOOP_HINT = re.compile(r"#\s*pragma\s+(?:(?:GCC|clang)\s+)?(?:(?:no)?unroll|loop|ivdep|novector|omp|acc|fp|__debug)")
_OWN_ASSERT = re.compile(rf"(#\s*(?:define|undef)\s+)(?=(?:{'|'.join(ASSERTS)})\b)")


def text_of(cut: Cut) -> str:
    text = "".join(within(path, "") for path in cut.unknown_namespaces) + _Writer(cut).file(cut.request.source.path)
    for piece in filter(cut.is_essential, cut.kept):  # or another definition of its name would be checked
        text += f"\n#ifndef {_mark(cut, piece)}{line_marker(piece.source.path, piece.lines[0])}"
        text += "#error the preprocessor skips this definition: give the -D that selects it\n#endif\n"
    return text


def within(namespaces: tuple[str, ...], text: str) -> str:
    return "".join(f"namespace {name} {{" for name in namespaces) + text + "}" * len(namespaces)


def if_compiled(cut: Cut, piece: Piece, text: str) -> str:
    """C++ about a type or a variable, which the preprocessor may have skipped."""
    return f"\n#ifdef {_mark(cut, piece.outermost)}\n{text}\n#endif\n" if piece.source.path in cut.pasted else text


def _mark(cut: Cut, piece: Piece) -> str:
    return f"LANEPROOF_KEPT_{list(cut.outlines).index(piece.source.path)}_{piece.start}"


class _Writer:
    def __init__(self, cut: Cut) -> None:
        self._cut, self._done = cut, set[str]()
        self._mentioned = _mentioned_in_outline(cut) if cut.is_complete else set()
        self._uses_std = cut.is_complete or "std" in cut.needed or ("std",) in cut.used_namespaces
        defined = {name for piece in cut.kept for name in piece.type_name[-1:]}
        self._missing: dict[str, list[Piece]] = {}
        """The classes that have members in the file but no definition, until they are declared."""
        for piece in cut.kept:
            if piece.qualifier and piece.owner not in defined and not cut.is_namespace(piece.owner):
                self._missing.setdefault(piece.owner, []).append(piece)

    def file(self, path: str) -> str:
        self._done.add(path)
        outline = self._cut.outlines[path]
        source, position, parts = outline.source, 0, [line_marker(path, 1)]
        spans: list[tuple[int, int, Piece | None]] = [(p.start, p.end, p) for p in outline.pieces]
        for start, end, piece in sorted([*spans, *[(a, b, None) for a, b in outline.frame]], key=lambda span: span[0]):
            parts.append(self._between(source, position, start))
            parts.append(self._outer_piece(piece) if piece else source.slice(start, end))
            position = end
        return "".join([*parts, self._between(source, position, len(source.data)), "\n", "}" * outline.unclosed])

    def _between(self, source: Source, start: int, end: int) -> str:
        cut, text = self._cut, source.slice(start, end)
        text = _OWN_ASSERT.sub(r"\1laneproof_unused_", text if cut.is_complete else _only_directives(text))

        def include(found: re.Match[str]) -> str:
            first_line = source.data.count(b"\n", 0, start) + 1
            line = first_line + text.count("\n", 0, found.start())
            path, here = cut.find(source, found[2]), line_marker(source.path, line)
            if (source.path, found[2]) in cut.dropped_includes or (path is None and is_llvm(found[2])):
                return ""
            if path and path not in cut.outlines and cut.guessed:
                return ""
            if path in cut.pasted:
                return self._undefines(source, first_line, found) if path in self._done else self.file(path) + here
            if not path and re.fullmatch(r"<(?!c)\w+>", found[1]) and not self._uses_std:
                return ""
            name = f'"{Path(path).absolute()}"' if path else found[1]
            return f"#if __has_include({name}){here}#include {name}\n#endif{here}"

        return INCLUDE.sub(include, text) if "include" in text else text

    def _outer_piece(self, piece: Piece) -> str:
        if piece not in self._cut.kept:
            return self._piece(piece)
        before = self._declarations_before(piece)
        before += f"\n#define {_mark(self._cut, piece)}" * bool(piece.defined_type or piece.is_variable)
        return (before and before + line_marker(piece.source.path, piece.lines[0])) + self._piece(piece)

    def _piece(self, piece: Piece) -> str:
        cut = self._cut
        if not self._is_written(piece):
            return INCLUDE.sub(partial(self._undefines, piece.source, piece.lines[0]), _only_directives(piece.text))
        hollow = piece in cut.hollow
        if piece.body and (hollow or (cut.closure.is_waiting(piece) and piece.names.isdisjoint(cut.macros))):
            return self._without_body(piece) + _only_directives(piece.text[len(piece.signature) :])
        if piece.option_type and not piece.parent:
            default = re.search(r"cl::init(\([^()\n]*\))", piece.text)
            variable = piece.declared[0][-1] + (default[1] if default else "")
            return f"static {piece.option_type} {variable};" + "\n" * piece.text.count("\n")
        edits = [(member.start, member.end, self._piece(member)) for member in piece.members]
        base = cut.request.bases.get("".join(piece.type_name[-1:]))
        for child in piece.defined_type.children if piece.defined_type else ():
            if child.type == "virtual_specifier" or (child.type == "base_class_clause" and (base or hollow)):
                edits.append((*child.byte_range, "\n" * trees.text_of(child).count("\n")))
            elif child.type == "field_declaration_list" and base:
                edits.append((child.start_byte, child.start_byte, f": public {base} "))
        text = INCLUDE.sub(partial(self._inside, piece), piece.source.spliced(piece.start, piece.end, edits))
        if cut.is_essential(piece):
            text = f"\n#define {_mark(cut, piece)}{line_marker(piece.source.path, piece.lines[0])}{text}"
        for method in piece.members if hollow or base else ():
            if method.is_virtual:  # what it overrides is gone
                text = text.replace(method.signature, re.sub(r"\b(override|final)\b", "", method.signature), 1)
        return text

    def _is_written(self, piece: Piece) -> bool:
        """A variable that nothing uses would only run its initialiser, and a native run has a `main` of its own."""
        if piece in self._cut.kept or not self._cut.is_complete:
            return piece in self._cut.kept
        if piece.parent or piece.defined_type:
            return True
        is_plain = piece.is_variable and not piece.node.has_error and piece.uses.isdisjoint(self._cut.macros)
        return piece.names != {"main"} and not (is_plain and piece.names.isdisjoint(self._mentioned))

    def _without_body(self, function: Piece) -> str:
        cut, is_hollow = self._cut, function in self._cut.hollow
        if not is_hollow and cut.closure.is_virtual(function) and not function.implicit:
            # A class has no table of virtual functions unless they are defined.
            return function.signature + '{ laneproof_unsupported("a function that is called by no name"); }'
        if is_hollow and not (function.implicit or function.parent or self._is_declared(function)):
            return function.signature + " = delete;"  # so that its own error comes out if the subject needs it
        return "\n" * function.signature.count("\n") if function.qualifier else function.signature + ";"

    def _undefines(self, source: Source, first_line: int, include: re.Match[str]) -> str:
        """In place of a list that is not needed here. Such a list often ends the macro that expands it."""
        outline = self._cut.outlines.get(self._cut.find(source, include[2]) or "")
        if not outline or "undef" not in outline.source.text or re.search(r"#\s*pragma\s+once", outline.source.text):
            return ""
        text = INCLUDE.sub("", _OWN_ASSERT.sub(r"\1laneproof_unused_", _only_directives(outline.source.text)))
        return text + line_marker(source.path, first_line + include.string.count("\n", 0, include.start()))

    def _inside(self, piece: Piece, include: re.Match[str]) -> str:
        """An `#include` inside a declaration is part of it. Only a class can do without some of its parts."""
        cut, path = self._cut, self._cut.find(piece.source, include[2])
        if piece.members and (not path or (piece.source.path, include[2]) in cut.dropped_includes):
            return ""
        if path and any(member.source.path == path for member in cut.closure.members[piece]):
            line = piece.lines[0] + piece.text.count("\n", 0, piece.text.index(include[0]))
            return self.file(path) + line_marker(piece.source.path, line)
        return f'#include "{Path(path).absolute()}"' if path else include[0]

    def _is_declared(self, piece: Piece) -> bool:
        return any(other.is_function and not other.body and other.names == piece.names for other in self._cut.kept)

    def _declarations_before(self, piece: Piece) -> str:
        """What a missing header would have declared, for definitions that are written as `Scope::name`."""
        text, request = "", self._cut.request
        for name in [name for name in self._missing if name in piece.uses]:
            members = self._missing.pop(name)
            base = f" : {request.bases[name]}" if name in request.bases else ""
            inside = "".join(map(_declaration, members)) + request.fields.get(name, "")
            text += within(self._from_here(piece, members[0].qualifier[:-1]), f"struct {name}{base} {{{inside}}};")
        if piece.body and piece.qualifier and self._cut.is_namespace(piece.owner):
            text += within(self._from_here(piece, piece.qualifier), _declaration(piece))
        return text

    def _from_here(self, piece: Piece, written: tuple[str, ...]) -> tuple[str, ...]:
        return self._cut.namespace_path(piece.scope + written)[len(piece.scope) :]


def _declaration(piece: Piece) -> str:
    name = trees.declared_names(piece.node)[0]
    head = piece.source.slice(piece.start, name.start_byte)
    tail = piece.signature[len(head) + len(trees.text_of(name)) :] if piece.is_function else ""
    static = "" if piece.is_function else "static "
    return f"{line_marker(piece.source.path, piece.lines[0])}{static}{head}{piece.declared[0][-1]}{tail};"


def _only_directives(text: str) -> str:
    """Each on its own line. A pragma that belongs to a statement goes with the statement."""
    kept, position = "", 0
    for directive in directives(text) if "#" in text else ():
        if not _LOOP_HINT.match(directive.text):
            kept += "\n" * text.count("\n", position, directive.start) + directive.text
            position = text.index("#", directive.start) + len(directive.text)
    return kept + "\n" * text.count("\n", position)


def _mentioned_in_outline(cut: Cut) -> set[str]:
    """The names that may be used outside the bodies that wait."""
    uses = (piece.uses_in_signature if piece.can_wait else piece.uses - piece.names for piece in cut.pieces)
    return set[str]().union(*uses, *cut.macros.values())
