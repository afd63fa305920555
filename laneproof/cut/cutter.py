"""Chooses what some code needs out of a file and its headers."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from laneproof.cut.headers import in_repository, is_llvm
from laneproof.cut.lexical import INCLUDE, macros, words
from laneproof.cut.pieces import Outline, Piece
from laneproof.cut.source import Function, Source
from laneproof.cut.standins import ASSERTS
from laneproof.files import read_text

_MOST_HEADERS = 200
_KEYWORDS = words("return const static inline void bool int unsigned if else case struct class auto true false")

# Two versions of a file, or several functions of one, share their headers.
_header = lru_cache(maxsize=2 * _MOST_HEADERS)(Source)
_outline = lru_cache(maxsize=2 * _MOST_HEADERS)(Outline)


@dataclass(frozen=True)
class Request:
    source: Source
    names: frozenset[str]
    """What the code to check is called, and what the harness around it uses."""
    essential: tuple[Function, ...] = ()
    """The functions that must compile."""
    variables: frozenset[str] = frozenset()
    """Names that the harness gives to variables."""
    scope: frozenset[str] = frozenset()
    """The classes around the code, which are needed if it may use a member."""
    provided: frozenset[str] = frozenset()
    """What the harness declares, so the file's own are left out."""
    bases: dict[str, str] = field(default_factory=dict)
    """The base that a class is given in place of its own."""
    fields: dict[str, str] = field(default_factory=dict)
    """Further members for a class that has members in the file but no definition."""


class Cut:
    """What to keep. `left_out`, `hollow` and `pasted` grow as the compiler finds parts that cannot stand."""

    def __init__(self, request: Request, folders: Sequence[Path], real_llvm: bool, search: bool = False) -> None:
        """With `search`, a header that the folders lack is sought in the whole repository."""
        self.request, self._folders, self._want_llvm, self._search = request, folders, real_llvm, search
        self.missing: dict[str, None] = {}
        """The project's headers that are included and not found."""
        self.guessed: set[str] = set()
        """Those that only the search found."""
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
        self.namespaces = {("std",), ("llvm",)}.union(*[outline.namespaces for outline in self.outlines.values()])
        self.used_namespaces = [path for outline in self.outlines.values() for path in outline.used_namespaces]
        self.unknown_namespaces = sorted(set(map(self._guess_path, self.used_namespaces)) - self.namespaces)
        self.namespaces |= {path[: depth + 1] for path in self.unknown_namespaces for depth in range(len(path))}
        declared = [piece.names for piece in self.pieces if piece.node.type != "expression_statement"]
        self._explained = _KEYWORDS.union(self.macros, request.variables, *declared)
        """Names that need no macro call to define them."""
        self.kept: dict[Piece, None] = {}
        self.needed: set[str] = set()
        self._whole: set[str] = set()

    def _read(self, first: Source) -> None:
        """Nearest headers first. One that cannot be included as it is makes its includers unfit too."""
        sources, includers = {first.path: first}, defaultdict(list)
        for source in (waiting := [first]):
            self.outlines[source.path] = _outline(source)
            for macro in macros(source.text):
                if macro.name in ASSERTS:
                    self.pasted.add(source.path)
                else:
                    self.macros.setdefault(macro.name, set()).update(words(macro.replacement))
            for spelling, name in INCLUDE.findall(source.text):
                path = self.find(source, name)
                includers[path].append(source.path)
                if is_llvm(name):
                    self.real_llvm |= path is not None
                elif path and path not in sources and len(sources) < _MOST_HEADERS:
                    waiting.append(sources.setdefault(path, _header(path, read_text(path))))
                elif not path and spelling[0] == '"':
                    self.missing[name] = None
                if path in self.guessed or (path is None and (spelling[0] == '"' or is_llvm(name))):
                    self.pasted.add(source.path)
        for path in (unfit := [*self.pasted]):
            unfit += {includer for includer in includers[path] if includer not in self.pasted}
            self.pasted.update(includers[path])

    def find(self, source: Source, header: str) -> str | None:
        if is_llvm(header) and not self._want_llvm:
            return None
        candidates = (folder / header for folder in [Path(source.path).parent, *self._folders])
        found = next((os.path.normpath(path) for path in candidates if os.path.isfile(path)), None)
        searching = self._search and not found and not is_llvm(header) and f'"{header}"' in source.text
        if searching and (found := in_repository(header, source.path)):
            self.guessed.add(found)
        return found

    def included_at(self, file: str, line: int) -> str:
        lines = self.outlines[file].source.text.split("\n")
        found = INCLUDE.match("".join(lines[line - 1 : line]))
        return found[2] if found else ""

    def give_up_includes(self, places: set[tuple[str, int]]) -> None:
        """The headers that these lines include do not compile: cut every header or, failing that, do without them."""
        if self.outlines.keys() - self.pasted:
            self.pasted |= self.outlines.keys()
        else:
            self.dropped_includes |= places

    def is_essential(self, piece: Piece) -> bool:
        return any(piece.source is f.source and piece.node == f.node for f in self.request.essential)

    def is_namespace(self, name: str) -> bool:
        return any(name in path for path in self.namespaces)

    def namespace_path(self, written: Sequence[str]) -> tuple[str, ...]:
        """In full, since a using-directive may have let the file leave out the outer ones."""
        written = tuple(written)
        known = [path for path in self.namespaces if written and path[-len(written) :] == written]
        return min(sorted(known), key=len, default=written)

    def _guess_path(self, written: tuple[str, ...]) -> tuple[str, ...]:
        """The prelude uses `llvm`, so a namespace that a missing header declares is found there, wherever it was."""
        outer = self.namespace_path(written[:1])
        return outer if outer == ("std",) else (outer if outer in self.namespaces else ("llvm", *outer)) + written[1:]

    def choose(self) -> None:
        """Closes over names. That takes too much rather than too little: every overload of a name stays."""
        self.kept, self.needed, self._whole = {}, set(), set()
        self._need(self.request.names, self.needed)
        self._need(self.request.names - self.request.scope, self._whole)
        members = {"this"}.union(*[piece.names for piece in self.pieces if piece.owner])
        if members & self.needed - self.request.variables:
            self.needed |= self.request.scope
        waiting = [p for p in self.pieces if p not in self.left_out and not self._provided(p)]
        size = -1
        while size != (size := len(self.kept) + len(self._whole)):
            types = {name for piece in self.kept for name in (*piece.type_name[-1:], piece.owner)} & self._whole
            new = [piece for piece in waiting if self._wanted(piece, types)]
            self.kept |= dict.fromkeys(new)
            waiting = [piece for piece in waiting if piece not in self.kept]
            for piece in [*new, *[piece for piece in self.kept if piece.members]]:
                self._take(piece)
        if self._search or all(piece.source is self.request.source for piece in self.kept):
            self.pasted |= self.outlines.keys()  # whole headers take long to compile, and only their macros matter

    def _take(self, piece: Piece) -> None:
        uses = words(piece.signature) if piece.body and piece in self.hollow else piece.uses
        self._need(uses, self.needed)
        if piece.body and piece.owner and re.search(r"\bthis\b(?!\s*(?:->|[,\]]))", piece.text):
            self._whole.add(piece.owner)
        if not piece.members or piece.declared or self._is_whole(piece):
            self._need(uses & piece.uses_whole, self._whole)

    def with_macros(self, names: Iterable[str]) -> set[str]:
        """These names, and all that the macros among them may expand to."""
        self._need(names, found := set[str]())
        return found

    def _need(self, names: Iterable[str], found: set[str]) -> None:
        for name in set(names) - found:
            found.add(name)
            self._need(self.macros.get(name, ()), found)

    def _is_whole(self, kind: Piece) -> bool:
        """Code that makes or passes a class's objects needs all its fields. Code that only lives in it does not."""
        return not kind.type_name or kind.type_name[-1] in self._whole

    def _provided(self, piece: Piece) -> bool:
        if piece.owner and piece.owner not in self.request.bases:
            return piece.owner in self.request.provided
        return bool(piece.names & self.request.provided) and not self.is_essential(piece)

    def _wanted(self, piece: Piece, types: set[str]) -> bool:
        named = not piece.names.isdisjoint(self.needed) and not (piece.is_function and piece.owner in piece.names)
        if piece.parent:
            unnamed = not piece.names or (piece.implicit and self._is_whole(piece.parent))
            return piece.parent in self.kept and (named or unnamed)
        if piece.implicit and (piece.owner in types if piece.owner else words(piece.signature) & types):
            return True
        if piece.node.type == "expression_statement":
            called = [name for name in piece.names if self.macros.get(name)]
            return any((piece.names | self.macros[name]) & self.needed - self._explained for name in called)
        return named
