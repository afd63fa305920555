"""Prints the extracted code as C++.

Nothing is moved: the rest is blanked where it stands, so order, scopes, macros and line numbers are the file's own.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tree_sitter import Node

from laneproof.cxx.extract.extraction import Extraction
from laneproof.cxx.extract.standins import ASSERTS
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.headers import is_llvm
from laneproof.cxx.syntax.lexical import INCLUDE, directives, line_marker
from laneproof.cxx.syntax.source import SourceFile

_LOOP_HINT = re.compile(r"#\s*pragma\s+(?:(?:GCC|clang)\s+)?(?:(?:no)?unroll|loop|ivdep|novector|omp|acc|fp|__debug)")
_OWN_ASSERT = re.compile(rf"(#\s*(?:define|undef)\s+)(?=(?:{'|'.join(ASSERTS)})\b)")


def text_of(extraction: Extraction) -> str:
    text = "".join(within(path, "") for path in extraction.unknown_namespaces)
    text += _Printer(extraction).file(extraction.source.path)
    for decl in filter(extraction.is_essential, extraction.kept):  # or another definition of its name would be checked
        text += f"\n#ifndef {_mark(extraction, decl)}{line_marker(decl.source.path, decl.lines[0])}"
        text += "#error the preprocessor skips this definition: give the -D that selects it\n#endif\n"
    return text


def within(namespaces: tuple[str, ...], text: str) -> str:
    return "".join(f"namespace {name} {{" for name in namespaces) + text + "}" * len(namespaces)


def if_compiled(extraction: Extraction, decl: Decl, text: str) -> str:
    """C++ about a type or a variable, which the preprocessor may have skipped."""
    if decl.source.path not in extraction.pasted:
        return text
    return f"\n#ifdef {_mark(extraction, decl.outermost)}\n{text}\n#endif\n"


def _mark(extraction: Extraction, decl: Decl) -> str:
    return f"LANEPROOF_KEPT_{list(extraction.outlines).index(decl.source.path)}_{decl.start}"


class _Printer:
    def __init__(self, extraction: Extraction) -> None:
        self._extraction, self._done = extraction, set[str]()
        self._mentioned = _mentioned_in_outline(extraction) if extraction.is_complete else set()
        self._uses_std = extraction.is_complete or "std" in extraction.needed or ("std",) in extraction.used_namespaces
        defined = {name for decl in extraction.kept for name in decl.type_name[-1:]}
        self._missing: dict[str, list[Decl]] = {}
        """The classes that have members in the file but no definition, until they are declared."""
        for decl in extraction.kept:
            if decl.qualifier and decl.owner not in defined and not extraction.is_namespace(decl.owner):
                self._missing.setdefault(decl.owner, []).append(decl)

    def file(self, path: str) -> str:
        self._done.add(path)
        outline = self._extraction.outlines[path]
        source, position, parts = outline.source, 0, [line_marker(path, 1)]
        spans: list[tuple[int, int, Decl | None]] = [(p.start, p.end, p) for p in outline.decls]
        for start, end, decl in sorted([*spans, *[(a, b, None) for a, b in outline.frame]], key=lambda span: span[0]):
            parts.append(self._between(source, position, start))
            parts.append(self._outer_decl(decl) if decl else source.slice(start, end))
            position = end
        return "".join([*parts, self._between(source, position, len(source.data)), "\n", "}" * outline.unclosed])

    def _between(self, source: SourceFile, start: int, end: int) -> str:
        extraction, text = self._extraction, source.slice(start, end)
        text = _OWN_ASSERT.sub(r"\1laneproof_unused_", text if extraction.is_complete else _only_directives(text))

        def include(found: re.Match[str]) -> str:
            first_line = source.data.count(b"\n", 0, start) + 1
            line = first_line + text.count("\n", 0, found.start())
            path, here = extraction.find(source, found[1]), line_marker(source.path, line)
            if (source.path, found[2]) in extraction.dropped_includes or (path is None and is_llvm(found[2])):
                return ""
            if path and path not in extraction.outlines and extraction.guessed:
                return ""
            if path in extraction.pasted:
                return self._undefines(source, first_line, found) if path in self._done else self.file(path) + here
            if not path and re.fullmatch(r"<(?!c)\w+>", found[1]) and not self._uses_std:
                return ""
            name = f'"{Path(path).absolute()}"' if path else found[1]
            return f"#if __has_include({name}){here}#include {name}\n#endif{here}"

        return INCLUDE.sub(include, text) if "include" in text else text

    def _outer_decl(self, decl: Decl) -> str:
        if decl not in self._extraction.kept:
            return self._decl(decl)
        before = self._declarations_before(decl)
        if decl.defined_type or decl.is_variable:
            before += f"\n#define {_mark(self._extraction, decl)}"
        if before:
            before += line_marker(decl.source.path, decl.lines[0])
        return before + self._decl(decl)

    def _decl(self, decl: Decl) -> str:
        extraction = self._extraction
        if not self._is_written(decl):
            return INCLUDE.sub(partial(self._undefines, decl.source, decl.lines[0]), _only_directives(decl.text))
        hollow = decl in extraction.hollow
        if decl.body and (hollow or (extraction.closure.is_waiting(decl) and decl.names.isdisjoint(extraction.macros))):
            return self._without_body(decl) + _only_directives(decl.text[len(decl.signature) :])
        if decl.option_type and not decl.parent:
            default = re.search(r"cl::init(\([^()\n]*\))", decl.text)
            variable = decl.declared[0][-1] + (default[1] if default else "")
            return f"static {decl.option_type} {variable};" + "\n" * decl.text.count("\n")
        edits = [(member.start, member.end, self._decl(member)) for member in decl.members]
        base = extraction.request.bases.get("".join(decl.type_name[-1:]))
        if decl.defined_type:
            edits += self._edits_of_head(decl, decl.defined_type.children, base)
        text = INCLUDE.sub(partial(self._inside, decl), decl.source.spliced(decl.start, decl.end, edits))
        if extraction.is_essential(decl):
            text = f"\n#define {_mark(extraction, decl)}{line_marker(decl.source.path, decl.lines[0])}{text}"
        for method in decl.members:
            if (hollow or base) and method.is_virtual:  # what it overrides is gone
                text = text.replace(method.signature, re.sub(r"\b(override|final)\b", "", method.signature), 1)
        return text

    def _edits_of_head(self, decl: Decl, parts: list[Node], base: str | None) -> Iterator[tuple[int, int, str]]:
        """A class loses its bases if they do not compile or are replaced, and its `final` if the harness needs that."""
        for part in parts:
            loses_final = part.type == "virtual_specifier" and self._extraction.is_derived_from(decl)
            if loses_final or (part.type == "base_class_clause" and (base or decl in self._extraction.hollow)):
                yield part.start_byte, part.end_byte, "\n" * trees.text_of(part).count("\n")
            elif part.type == "field_declaration_list" and base:
                yield part.start_byte, part.start_byte, f": public {base} "

    def _is_written(self, decl: Decl) -> bool:
        """A variable that nothing uses would only run its initialiser, and a native run has a `main` of its own."""
        if decl in self._extraction.kept or not self._extraction.is_complete:
            return decl in self._extraction.kept
        if decl.parent or decl.defined_type:
            return True
        is_plain = decl.is_variable and not decl.node.has_error and decl.uses.isdisjoint(self._extraction.macros)
        return decl.names != {"main"} and not (is_plain and decl.names.isdisjoint(self._mentioned))

    def _without_body(self, function: Decl) -> str:
        extraction, is_hollow = self._extraction, function in self._extraction.hollow
        if not is_hollow and extraction.closure.is_virtual(function) and not function.implicit:
            # A class has no table of virtual functions unless they are defined.
            return function.signature + '{ laneproof_unsupported("a function that is called by no name"); }'
        if is_hollow and not (function.implicit or function.parent or self._is_declared(function)):
            return function.signature + " = delete;"  # so that its own error comes out if the subject needs it
        return "\n" * function.signature.count("\n") if function.qualifier else function.signature + ";"

    def _undefines(self, source: SourceFile, first_line: int, include: re.Match[str]) -> str:
        """In place of a list that is not needed here. Such a list often ends the macro that expands it."""
        outline = self._extraction.outlines.get(self._extraction.find(source, include[1]) or "")
        if not outline or "undef" not in outline.source.text or re.search(r"#\s*pragma\s+once", outline.source.text):
            return ""
        text = INCLUDE.sub("", _OWN_ASSERT.sub(r"\1laneproof_unused_", _only_directives(outline.source.text)))
        return text + line_marker(source.path, first_line + include.string.count("\n", 0, include.start()))

    def _inside(self, decl: Decl, include: re.Match[str]) -> str:
        """An `#include` inside a declaration is part of it. Only a class can do without some of its parts."""
        extraction, path = self._extraction, self._extraction.find(decl.source, include[1])
        if decl.members and (not path or (decl.source.path, include[2]) in extraction.dropped_includes):
            return ""
        if path and any(member.source.path == path for member in extraction.closure.members[decl]):
            line = decl.lines[0] + decl.text.count("\n", 0, decl.text.index(include[0]))
            return self.file(path) + line_marker(decl.source.path, line)
        return f'#include "{Path(path).absolute()}"' if path else include[0]

    def _is_declared(self, decl: Decl) -> bool:
        namesakes = (other for other in self._extraction.kept if other.names == decl.names)
        return any(other.is_function and not other.body for other in namesakes)

    def _declarations_before(self, decl: Decl) -> str:
        """What a missing header would have declared, for definitions that are written as `Scope::name`."""
        text, request = "", self._extraction.request
        for name in [name for name in self._missing if name in decl.uses]:
            members = self._missing.pop(name)
            base = f" : {request.bases[name]}" if name in request.bases else ""
            inside = "".join(map(_declaration, members)) + request.fields.get(name, "")
            text += within(self._from_here(decl, members[0].qualifier[:-1]), f"struct {name}{base} {{{inside}}};")
        if decl.body and decl.qualifier and self._extraction.is_namespace(decl.owner):
            text += within(self._from_here(decl, decl.qualifier), _declaration(decl))
        return text

    def _from_here(self, decl: Decl, written: tuple[str, ...]) -> tuple[str, ...]:
        return self._extraction.namespace_path(decl.scope + written)[len(decl.scope) :]


def _declaration(decl: Decl) -> str:
    name = trees.declared_names(decl.node)[0]
    head = decl.source.slice(decl.start, name.start_byte)
    tail = decl.signature[len(head) + len(trees.text_of(name)) :] if decl.is_function else ""
    static = "" if decl.is_function else "static "
    return f"{line_marker(decl.source.path, decl.lines[0])}{static}{head}{decl.declared[0][-1]}{tail};"


def _only_directives(text: str) -> str:
    """Each on its own line. A pragma that belongs to a statement goes with the statement."""
    kept, position = "", 0
    for directive in directives(text):
        if not _LOOP_HINT.match(directive.text):
            kept += "\n" * text.count("\n", position, directive.start) + directive.text
            position = text.index("#", directive.start) + len(directive.text)
    return kept + "\n" * text.count("\n", position)


def _mentioned_in_outline(extraction: Extraction) -> set[str]:
    """The names that may be used outside the bodies that wait."""
    uses = (decl.uses_in_signature if decl.can_wait else decl.uses - decl.names for decl in extraction.decls)
    return set[str]().union(*uses, *extraction.macros.values())
