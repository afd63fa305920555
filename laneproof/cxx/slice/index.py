"""The declarations that a file can see: its own, and those of the headers in the tree that it includes."""

import contextlib
import json
import os
import posixpath
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

from laneproof.commands.patch.repository import Snapshot
from laneproof.cxx.syntax import declarations, decls, lexical, outline, trees
from laneproof.cxx.syntax.declarations import Declared, summarise
from laneproof.cxx.syntax.headers import IncludeSearch, SearchPath
from laneproof.cxx.syntax.source import SourceFile
from laneproof.support.errors import InputError
from laneproof.support.files import read_text, write_text

_MAX_HEADERS = 1500
_NOTHING: dict[str, Any] = {"includes": [], "names": {}}


class Summaries:
    """Each file's declarations, kept by blob in the user's cache folder. A cache that fails is only slower."""

    def __init__(self) -> None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
        readers = declarations, lexical, outline, decls, trees
        version = crc32(b"".join(Path(module.__file__ or "").read_bytes() for module in readers))
        self._folder = home / "laneproof" / f"declarations-{version:08x}"
        self._loaded: dict[str, dict[str, Any]] = {}

    def of(self, snapshot: Snapshot, paths: Sequence[str]) -> list[dict[str, Any]]:
        keys = {path: snapshot.blobs[path] or f"./{path}" for path in paths}
        missing = [path for path in paths if not self._load(keys[path])]
        for path, text in snapshot.read(missing, fetch=False).items():
            self._loaded[keys[path]] = (
                self.of_source(snapshot, SourceFile(path, text)) if isinstance(text, str) else _NOTHING
            )
        return [self._loaded[keys[path]] for path in paths]

    def of_source(self, snapshot: Snapshot, source: SourceFile) -> dict[str, Any]:
        blob = snapshot.blobs[source.path]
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


class Index:
    def __init__(
        self,
        summaries: Summaries,
        snapshot: Snapshot,
        path: str,
        folders: Sequence[str] = (),
        defined: Iterable[Declared] = (),
    ) -> None:
        self._summaries, self._snapshot, self._folders, self.path = summaries, snapshot, folders, path
        self._files: dict[str, dict[str, list[Any]]] = {}
        self._found: dict[str, list[Declared]] = {macro.name: [macro] for macro in defined}
        self.members, self.lookup, self.is_class = cache(self._members), cache(self._lookup), cache(self._is_class)
        level = [path]
        while level and len(self._files) < _MAX_HEADERS:
            included = []
            for includer, summary in zip(level, summaries.of(snapshot, level), strict=True):
                self._files[includer] = summary["names"]
                included += [self._resolve(name, includer) for name in summary["includes"]]
            level = [header for header in dict.fromkeys(included) if header and header not in self._files]

    @property
    def paths(self) -> list[str]:
        """The file itself, then its headers."""
        return list(self._files)

    def _resolve(self, name: str, includer: str) -> str | None:
        """Beside the includer, in an include folder, or else the nearest path that ends so."""
        search = IncludeSearch(self._snapshot.listing, SearchPath(tuple(self._folders)))
        return search.find(name, includer) or next(iter(search.guess(name, includer)), None)

    def named(self, name: str) -> list[Declared]:
        """Nearest first."""
        if name not in self._found:
            self._found[name] = [
                Declared(*row)._replace(path=path) for path, names in self._files.items() for row in names.get(name, ())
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

    def _members(self, owner: str, name: str) -> list[Declared]:
        named = [d for d in self.named(name) if d.kind != "macro"]
        for ancestor in self._lineage(owner) if named else ():
            if found := [d for d in named if d.owner == ancestor or (d.kind, d.type) == ("enumerator", ancestor)]:
                return found
        return []

    def _lookup(self, parts: tuple[str, ...], scope: str) -> list[Declared]:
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

    def definition(self, declared: Declared) -> Declared:
        """A function with its body, if that is in view or in the source file named as its header is."""
        if declared.value or "partial" in declared.traits:
            return declared
        stem = posixpath.splitext(declared.path)[0]
        beside = [stem + suffix for suffix in (".cpp", ".cc") if stem + suffix in self._snapshot.blobs]
        others = [
            Declared(*row)._replace(path=path)
            for path, summary in zip(beside, self._summaries.of(self._snapshot, beside), strict=True)
            for row in summary["names"].get(declared.name, ())
        ]
        for other in [*self.named(declared.name), *others]:
            if other.value and other.owner == declared.owner and signature(other) == signature(declared):
                pairs = zip(other.parameters or [], declared.parameters or [], strict=True)
                parameters = [[kind, name, default[2]] for (kind, name, _), default in pairs]
                return other._replace(parameters=parameters, traits=f"{other.traits} {declared.traits}")
        return declared


def signature(function: Declared) -> tuple[str, ...] | None:
    if function.kind != "function":
        return None
    return tuple(
        "".join(kind.split()).replace("const", "").rpartition("::")[2] for kind, *_ in function.parameters or []
    )
