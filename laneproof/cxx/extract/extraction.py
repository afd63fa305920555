"""Chooses what some code needs out of a file and its headers."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from os.path import getsize

from laneproof.cxx.clang import allowed_flags, driver
from laneproof.cxx.extract.closure import DependencyClosure, with_macros
from laneproof.cxx.extract.standins import ASSERTS, has_values
from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.headers import Disk, IncludeSearch, is_llvm
from laneproof.cxx.syntax.lexical import INCLUDE, macros, open_conditionals, words
from laneproof.cxx.syntax.outline import Outline
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.cxx.syntax.trees import CLASSES
from laneproof.support.files import read_text

_MAX_HEADERS = 200
_MAX_BYTES = 1 << 20  # a larger header is a generated table, which is included as it is
_MAX_COMPLETE = 3000  # declarations

# Two versions of a file, or several functions of one, share their headers.
_header = lru_cache(maxsize=2 * _MAX_HEADERS)(SourceFile)
_outline = lru_cache(maxsize=2 * _MAX_HEADERS)(Outline)


@dataclass(frozen=True)
class ExtractionRequest:
    source: SourceFile
    names: frozenset[str]
    """What the code to check is called, and what the harness around it uses."""
    essential: tuple[FunctionDef, ...] = ()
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
    sees_layout: bool = False
    """Whether a class that the code only points to keeps all its fields."""


class Extraction:
    """What to keep. `left_out`, `hollow` and `pasted` grow as the compiler finds parts that cannot stand."""

    def __init__(
        self,
        request: ExtractionRequest,
        flags: Sequence[str] = (),
        *,
        real_llvm: bool = False,
        search: bool = False,
    ) -> None:
        """With `search`, a header that the flags' include folders lack is sought in the whole repository."""
        self.request, self.source, self.flags = request, request.source, flags
        self._want_llvm, self._may_guess = real_llvm, search
        self._search = IncludeSearch(Disk(), allowed_flags.search_path(flags))
        self.missing: dict[str, None] = {}
        """The project's headers that are included and not found."""
        self._lacks_library = False
        """Whether CUDA code includes the header of a library that is not installed, such as cuBLAS."""
        self.lacks_llvm = False
        """Whether one of LLVM's headers is included and not found."""
        self.guessed: dict[str, int] = {}
        """Those that were found by name alone, each with the number of files that have that name."""
        self.is_complete = False
        """Whether all declarations stay as written, and only bodies and variables that nothing uses are left out."""
        self.outlines: dict[str, Outline] = {}
        self.pasted = {request.source.path}
        """The files whose declarations are chosen one by one. Other headers are included as they are."""
        self.real_llvm = False
        self.left_out: set[Decl] = set()
        self.hollow: set[Decl] = set()
        """Functions that are kept without their bodies, and classes without their bases."""
        self.called = set[Decl]()
        """Functions that nothing names, but that the compiled code calls."""
        self.dropped_includes: set[tuple[str, str]] = set()
        """Each is an includer and a header."""
        self.macros: dict[str, set[str]] = {}
        self._includers: dict[str | None, list[str]] = defaultdict(list)
        self._read(request.source)
        self.decls = [decl for outline in self.outlines.values() for decl in outline.family]
        self.namespaces = {("std",), ("llvm",)}.union(*[outline.namespaces for outline in self.outlines.values()])
        self.used_namespaces = [path for outline in self.outlines.values() for path in outline.used_namespaces]
        self.unknown_namespaces = sorted(set(map(self._guess_path, self.used_namespaces)) - self.namespaces)
        self.namespaces |= {path[: depth + 1] for path in self.unknown_namespaces for depth in range(len(path))}

    def _read(self, first: SourceFile) -> None:
        """Nearest headers first. One that cannot be included as it is makes its includers unfit too."""
        sources, includers = {first.path: first}, self._includers
        classes: dict[str, Decl | None] = {}
        for source in (waiting := [first]):
            outline = self.outlines[source.path] = _outline(source, classes.get(source.path))
            for macro in macros(source.text):
                if macro.name in ASSERTS:
                    self.pasted.add(source.path)
                else:
                    self.macros.setdefault(macro.name, set()).update(
                        words(macro.replacement) - {*(macro.parameters or ())}
                    )
            for include in INCLUDE.finditer(source.text):
                spelling, name = include.groups()
                path = self.find(source, spelling)
                includers[path].append(source.path)
                if is_llvm(name):
                    self.real_llvm |= path is not None
                    self.lacks_llvm |= path is None
                elif path and path not in sources and len(sources) < _MAX_HEADERS and getsize(path) <= _MAX_BYTES:
                    waiting.append(sources.setdefault(path, _header(path, read_text(path))))
                    classes[path] = outline.class_at(include.start())
                    self.pasted.update([path] if classes[path] else [])
                elif not path and spelling[0] == '"' and not (driver.is_cuda(self.flags) and driver.is_installed(name)):
                    self.missing[name] = None
                is_absent = path is None and driver.is_cuda(self.flags) and not driver.is_installed(name)
                is_absent = is_absent and not open_conditionals(source.text[: include.start()])
                self._lacks_library |= is_absent
                if path in self.guessed or is_absent or (path is None and (name in self.missing or is_llvm(name))):
                    self.pasted.add(source.path)
        self._paste_includers()

    def _paste_includers(self) -> None:
        for path in (unfit := [*self.pasted]):
            unfit += {includer for includer in self._includers[path] if includer not in self.pasted}
            self.pasted.update(self._includers[path])

    def paste(self, files: Iterable[str]) -> bool:
        """Extracts from these headers too. False if that changes nothing."""
        wanted = set(map(os.path.realpath, files))
        found = {path for path in self.outlines.keys() - self.pasted if os.path.realpath(path) in wanted}
        self.pasted |= found
        self._paste_includers()
        return bool(found)

    def find(self, source: SourceFile, spelling: str) -> str | None:
        """For a header's name in its quotes or angle brackets."""
        name, is_angled = spelling[1:-1], spelling.startswith("<")
        if is_llvm(name) and not self._want_llvm:
            return None
        found = self._search.find(name, source.path, angled=is_angled)
        if found or is_angled:
            return found
        if beside_main_file := self._search.find(name, self.source.path):
            return beside_main_file
        if self._may_guess and not is_llvm(name) and (guesses := self._search.guess(name, source.path)):
            self.guessed[guesses[0]] = len(guesses)
            return guesses[0]
        return None

    @property
    def can_search(self) -> bool:
        """Whether a search of the repository would find a header that is missing."""
        if self._may_guess or self.real_llvm:
            return False
        return any(self._search.guess(name, self.source.path) for name in self.missing)

    @property
    def guessed_in_use(self) -> list[str]:
        return sorted({decl.source.path for decl in self.kept} & self.guessed.keys())

    def included_at(self, file: str, line: int) -> str:
        lines = self.outlines[file].source.text.split("\n")
        found = INCLUDE.match("".join(lines[line - 1 : line]))
        return found[2] if found else ""

    def give_up_includes(self, includes: set[tuple[str, str]]) -> None:
        """These headers do not compile: extract from every header or, failing that, do without them."""
        if tables := {each for each in includes if self._is_table(*each)}:
            self.dropped_includes |= tables
        elif self.outlines.keys() - self.pasted:
            self.pasted |= self.outlines.keys()
        else:
            self.dropped_includes |= includes

    def _is_table(self, includer: str, name: str) -> bool:
        """Too large to read, so nothing has kept the declarations that it needs."""
        path = self.find(self.outlines[includer].source, f'"{name}"')
        return path is not None and getsize(path) > _MAX_BYTES

    @property
    def may_be_complete(self) -> bool:
        """Whether it is worth trying to compile all the declarations."""
        is_replaced = self.request.provided or self.request.bases or self._lacks_library
        return not (self.missing or self.guessed or self.real_llvm or is_replaced) and len(self.decls) <= _MAX_COMPLETE

    def is_essential(self, decl: Decl) -> bool:
        return any(decl.source is f.source and decl.node == f.node for f in self.request.essential)

    def is_derived_from(self, decl: Decl) -> bool:
        """Whether the harness may derive from this class, which then loses its `final`."""
        return not decl.names.isdisjoint([*self.request.scope, *self.request.bases])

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
        def is_available(decl: Decl) -> bool:
            return decl not in self.left_out and not self._provided(decl) and not self._only_names_stand_in(decl)

        sees_layout = self.is_complete or self.request.sees_layout
        self.closure = DependencyClosure(
            self.decls, self.macros, self.hollow, self.called, is_available, self._included_names, sees_layout
        )
        self.closure.close(self.request.names, self.request.scope, self.request.variables)
        if self.is_complete or (driver.is_cuda(self.flags) and not self._may_guess):
            return  # CUDA's headers make much of their code with macros, which only clang reads well
        if self._may_guess or self.missing or all(decl.source is self.source for decl in self.kept):
            self.pasted |= self.outlines.keys()  # whole headers take long to compile, and only their macros matter

    def _included_names(self, decl: Decl) -> set[str]:
        """The words of the lists that an enumeration, a table or a function includes."""
        headers = INCLUDE.findall(decl.text) if "include" in decl.uses and not decl.members else []
        paths = (self.find(decl.source, header) or "" for header, _ in headers)
        return set[str]().union(*[words(self.outlines[path].source.text) for path in paths if path in self.outlines])

    def wake(self, symbols: str) -> bool:
        """Gives their bodies to the waiting functions among these symbols. False if there are none."""
        written = [p for p in self.decls if p not in self.called] if self.is_complete else self.kept
        waiting = [decl for decl in written if self.closure.is_waiting(decl) and decl not in self.hollow]
        self.called.update(woken := [decl for decl in waiting if decl.may_be_among(symbols)])
        return bool(woken)

    @property
    def kept(self) -> dict[Decl, None]:
        return self.closure.kept

    @property
    def needed(self) -> set[str]:
        return self.closure.needed

    def with_macros(self, names: Iterable[str]) -> set[str]:
        return with_macros(names, self.macros)

    def _only_names_stand_in(self, decl: Decl) -> bool:
        """Such as `namespace llvm { class APInt; }`."""
        if not self.lacks_llvm or self.real_llvm or decl.scope != ("llvm",) or not has_values(decl.names):
            return False
        namesakes = (other for other in self.decls if other.scope == decl.scope and other.names == decl.names)
        return all(other.node.type in CLASSES and not other.defined_type for other in namesakes)

    def _provided(self, decl: Decl) -> bool:
        if decl.owner and decl.owner not in self.request.bases:
            return decl.owner in self.request.provided
        return bool(decl.names & self.request.provided) and not self.is_essential(decl)
