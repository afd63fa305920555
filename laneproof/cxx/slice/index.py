"""The declarations that a file can see: its own, and those of the headers in the tree that it includes."""

import contextlib
import json
import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol
from zlib import crc32

from laneproof.cxx.syntax import declarations, decls, lexical, outline, trees
from laneproof.cxx.syntax.declarations import IndexEntry, Summary, summarise
from laneproof.cxx.syntax.headers import IncludeSearch, Listing, SearchPath, is_llvm
from laneproof.cxx.syntax.source import SourceFile
from laneproof.support.errors import InputError
from laneproof.support.files import cache_folder, read_text, write_text

MAX_HEADERS = 1500
_UNREADABLE: Summary = {"includes": [], "names": {}}
_STANDARD_HEADER = re.compile(
    r"\w+|(assert|ctype|errno|float|inttypes|limits|math|std(arg|bool|def|int|io|lib)|string|time|cuda(_runtime)?)\.h"
)


class SourceTree(Protocol):
    """One version of a project's files."""

    blobs: dict[str, str | None]
    """Each path's hash, or None if it has none."""

    @property
    def root(self) -> Path: ...

    @property
    def listing(self) -> Listing: ...

    def texts(self, paths: Iterable[str], *, fetch: bool = True) -> dict[str, str]:
        """Of those that can be read."""


class Summaries:
    """Each file's declarations, kept by blob in the user's cache folder. A cache that fails is only slower."""

    def __init__(self) -> None:
        readers = declarations, lexical, outline, decls, trees
        version = crc32(b"".join(Path(module.__file__ or "").read_bytes() for module in readers))
        self._folder = cache_folder() / f"declarations-{version:08x}"
        self._loaded: dict[str, Summary] = {}

    def of(self, tree: SourceTree, paths: Sequence[str]) -> list[Summary]:
        """An absolute path is that of a file outside the tree."""
        keys = {path: tree.blobs.get(path) or f"./{path}" for path in paths}
        missing = [path for path in paths if not self._load(keys[path])]
        texts = tree.texts(missing, fetch=False)
        for path in missing:
            summary = self.of_source(tree, SourceFile(path, texts[path])) if path in texts else _UNREADABLE
            self._loaded[keys[path]] = summary
        return [self._loaded[keys[path]] for path in paths]

    def of_source(self, tree: SourceTree, source: SourceFile) -> Summary:
        blob = tree.blobs.get(source.path)
        if not self._load(key := blob or f"./{source.path}"):
            self._loaded[key] = summarise(source)
            with contextlib.suppress(InputError):
                if blob:
                    write_text(self._folder / f"{blob}.json", json.dumps(self._loaded[key]))
        return self._loaded[key]

    def _load(self, key: str) -> bool:
        if key not in self._loaded and not key.startswith("./"):
            with contextlib.suppress(InputError, ValueError):
                self._loaded[key] = json.loads(read_text(self._folder / f"{key}.json"))
        return key in self._loaded


@dataclass(frozen=True)
class Preprocessing:
    """What the user and the build tell the preprocessor."""

    folders: tuple[str, ...] = ()
    """Include folders, from the root of the tree."""
    forced: tuple[str, ...] = ()
    """What `-include` names: a path on disk, or a name to search for."""
    defined: tuple[IndexEntry, ...] = ()
    is_complete: bool = False
    """The file's own entry in the build gave these, so no other macro is set."""


class Index:
    def __init__(self, summaries: Summaries, tree: SourceTree, path: str, given: Preprocessing) -> None:
        self._summaries, self._tree, self._given, self.path = summaries, tree, given, path
        self._search = IncludeSearch(tree.listing, SearchPath(given.folders))
        self._files: dict[str, dict[str, list[IndexEntry]]] = {}
        self._found: dict[str, list[IndexEntry]] = {macro.name: [macro] for macro in given.defined}
        self.members, self.lookup, self.is_class = cache(self._members), cache(self._lookup), cache(self._is_class)
        self.lacks_headers = False
        """Some header is not in view that is neither the standard library's nor LLVM's."""
        level = [path, *self._new_headers((name, path) for name in given.forced)]
        while level and len(self._files) < MAX_HEADERS:
            included = []
            for includer, summary in zip(level, summaries.of(tree, level), strict=True):
                self._files[includer] = summary["names"]
                self.lacks_headers |= summary is _UNREADABLE
                included += [(name, includer) for name in summary["includes"]]
            level = self._new_headers(included)
        self.lacks_headers |= bool(level)

    @property
    def paths(self) -> list[str]:
        """The file itself, then its headers in the tree."""
        return [path for path in self._files if path in self._tree.blobs]

    @property
    def text(self) -> str:
        """Of all that is in view."""
        return "\n".join(self._tree.texts(self._files).values())

    def _new_headers(self, includes: Iterable[tuple[str, str]]) -> list[str]:
        found = []
        for name, includer in includes:
            if header := self._resolve(name, includer):
                found.append(header)
            elif not (is_llvm(name) or _STANDARD_HEADER.fullmatch(name)):
                self.lacks_headers = True
        return [header for header in dict.fromkeys(found) if header not in self._files]

    def _resolve(self, name: str, includer: str) -> str | None:
        """As the compiler would, or else the nearest path that ends so. Only the build may lead out of the tree."""
        if os.path.isabs(name):
            inside = os.path.relpath(os.path.realpath(name), self._tree.root)
            if inside in self._tree.blobs:
                return inside
            return name if name in self._given.forced else None
        if os.path.isabs(includer):
            if os.path.isfile(beside := os.path.normpath(os.path.join(os.path.dirname(includer), name))):
                return self._resolve(beside, includer) or beside
            includer = self.path
        return self._search.find(name, includer) or next(iter(self._search.guess(name, includer)), None)

    def may_be_overridden(self, name: str) -> bool:
        """Whether it has only a default, which an unknown flag or an unseen header may replace."""
        macros = [d for d in self.named(name) if d.kind == "macro"]
        found = macros or [d for d in self.named(name) if d.kind in ("constant", "enumerator", "alias")]
        if not found or not all("default" in d.traits for d in found):
            return False
        return self.lacks_headers or (found[0].parameters is None and not self._given.is_complete)

    def named(self, name: str) -> list[IndexEntry]:
        """Nearest first."""
        if name not in self._found:
            self._found[name] = [
                IndexEntry(*row)._replace(path=path)
                for path, names in self._files.items()
                for row in names.get(name, ())
            ]
        return self._found[name]

    def uses(self, namespace: str, name: str) -> bool:
        """Whether a using-directive or a using-declaration in view makes `namespace::name` visible."""
        return any(using.value in (namespace, f"{namespace}::{name}") for using in self.named(declarations.USING))

    @property
    def is_cuda(self) -> bool:
        return self.path.endswith((".cu", ".cuh"))

    def _lineage(self, name: str) -> list[str]:
        """A class and its bases, nearest first."""
        found = [name]
        for member in found:
            bases = [base for d in self.named(member) if d.kind == "class" for base in d.value.split()]
            found += [base for base in dict.fromkeys(bases) if base not in found]
        return found

    def _is_class(self, name: str) -> bool:
        return bool(name) and any(d.kind == "class" for d in self.named(name))

    def _members(self, owner: str, name: str) -> list[IndexEntry]:
        named = [d for d in self.named(name) if d.kind != "macro"]
        for ancestor in self._lineage(owner):
            if found := [d for d in named if d.owner == ancestor or (d.kind, d.type) == ("enumerator", ancestor)]:
                return found
        return []

    def _lookup(self, parts: tuple[str, ...], scope: str) -> list[IndexEntry]:
        """What a name may mean when it is written in `scope`."""
        *qualifiers, name = parts
        if qualifiers:
            aliases = [d.type.rpartition("::")[2] for d in self.named(qualifiers[-1]) if d.kind == "alias"]
            return self.members(aliases[0] if aliases else qualifiers[-1], name)
        for owner in reversed(scope.split("::")):
            if found := self.members(owner, name):
                return found
        outside = [d for d in self.named(name) if d.kind != "macro" and not self.is_class(d.owner)]
        return [d for d in outside if d.kind != "enumerator" or d.owner != d.type]

    def definition(self, declared: IndexEntry) -> IndexEntry:
        """A function with its body, if that is in view or in the source file named as its header is."""
        if declared.value or "partial" in declared.traits:
            return declared
        stem = posixpath.splitext(declared.path)[0]
        beside = [stem + suffix for suffix in (".cpp", ".cc") if stem + suffix in self._tree.blobs]
        others = [
            IndexEntry(*row)._replace(path=path)
            for path, summary in zip(beside, self._summaries.of(self._tree, beside), strict=True)
            for row in summary["names"].get(declared.name, ())
        ]
        for other in [*self.named(declared.name), *others]:
            if other.value and other.owner == declared.owner and signature(other) == signature(declared):
                pairs = zip(other.parameters or [], declared.parameters or [], strict=True)
                parameters = [[kind, name, default[2]] for (kind, name, _), default in pairs]
                return other._replace(parameters=parameters, traits=f"{other.traits} {declared.traits}")
        return declared


def signature(function: IndexEntry) -> tuple[str, ...] | None:
    if function.kind != "function":
        return None
    return tuple(
        "".join(kind.split()).replace("const", "").rpartition("::")[2] for kind, *_ in function.parameters or []
    )
