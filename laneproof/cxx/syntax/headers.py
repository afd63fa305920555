"""The include search: which file an `#include` names, on disk or in a list of paths such as a git snapshot's.

`find` follows the compiler. `guess` goes by the name alone, so a pass that rests on it must say so.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

from laneproof.support.errors import InputError
from laneproof.support.tools import run_tool


class SearchPath(NamedTuple):
    """The include folders, each in the order of the search."""

    angled: tuple[str, ...] = ()
    quoted: tuple[str, ...] = ()
    """Those for `#include "name"` alone, which come before the others."""

    @property
    def folders(self) -> tuple[str, ...]:
        return (*self.quoted, *self.angled)


class FileTree(Protocol):
    def find(self, folder: str, name: str) -> str | None: ...

    def namesakes(self, name: str, includer: str) -> list[str]:
        """The files whose paths end as an `#include` does, the nearest to the includer first."""


class Listing:
    """Files by their paths from one root, with `/` between the folders."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_file_name: dict[str, list[str]] = {}
        for path in paths:
            self._by_file_name.setdefault(posixpath.basename(path), []).append(path)

    def find(self, folder: str, name: str) -> str | None:
        path = posixpath.normpath(posixpath.join(folder, name))
        return path if path in self._by_file_name.get(posixpath.basename(path), ()) else None

    def namesakes(self, name: str, includer: str) -> list[str]:
        ending = "/" + posixpath.normpath(name).lstrip("./")
        found = [path for path in self._by_file_name.get(posixpath.basename(name), ()) if f"/{path}".endswith(ending)]
        return sorted(found, key=lambda path: -len(posixpath.commonpath([path, includer])))


class Disk:
    """Namesakes are sought in the git work tree around the includer."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], str | None] = {}

    def find(self, folder: str, name: str) -> str | None:
        if (folder, name) not in self._found:
            path = os.path.join(folder, name)
            self._found[folder, name] = os.path.normpath(path) if os.path.isfile(path) else None
        return self._found[folder, name]

    def namesakes(self, name: str, includer: str) -> list[str]:
        absolute = Path(os.path.abspath(includer))
        root = next((folder for folder in absolute.parents if (folder / ".git").exists()), None)
        if root is None:
            return []
        found = [root / path for path in _work_tree(root).namesakes(name, absolute.relative_to(root).as_posix())]
        return [str(path) if os.path.isabs(includer) else os.path.relpath(path) for path in found if path.is_file()]


class IncludeSearch:
    def __init__(self, files: FileTree, folders: SearchPath) -> None:
        self._files, self._folders = files, folders

    def matches(self, name: str, includer: str, *, angled: bool = False) -> Iterator[str]:
        """The compiler takes the first, and `#include_next` goes on to the others."""
        folders = self._folders.angled if angled else (os.path.dirname(includer), *self._folders.folders)
        return (path for folder in folders if (path := self._files.find(folder, name)))

    def find(self, name: str, includer: str, *, angled: bool = False) -> str | None:
        return next(self.matches(name, includer, angled=angled), None)

    def guess(self, name: str, includer: str) -> list[str]:
        """For a header that is in no include folder: the files that it may be, the likeliest first."""
        return self._files.namesakes(name, includer)


def is_llvm(header: str) -> bool:
    return header.startswith(("llvm/", "llvm-c/"))


def is_llvm_file(path: str) -> bool:
    return bool(re.search(r"/include/(llvm-\d+/)?llvm(-c)?/", path))


@cache
def _work_tree(root: Path) -> Listing:
    try:
        listed = run_tool(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=root)
    except InputError:
        return Listing([])
    return Listing(listed.stdout.split("\0"))
