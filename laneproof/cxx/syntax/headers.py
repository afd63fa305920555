"""Where an `#include` leads, with no build to say so."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from laneproof.support.errors import InputError
from laneproof.support.tools import run_tool


def is_llvm(header: str) -> bool:
    return header.startswith(("llvm/", "llvm-c/"))


def by_file_name(paths: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in paths:
        found.setdefault(path.rpartition("/")[2], []).append(path)
    return found


def _matching(header: str, candidates: Sequence[str]) -> list[str]:
    return [path for path in candidates if f"/{path}".endswith("/" + posixpath.normpath(header).lstrip("./"))]


def nearest(header: str, includer: str, candidates: Sequence[str]) -> str | None:
    """Of the paths that end as the `#include` does, the one that shares the most folders with its includer."""
    return max(
        _matching(header, candidates), key=lambda path: len(posixpath.commonpath([path, includer])), default=None
    )


def namesakes(header: str, includer: str) -> list[str]:
    """Each such header in the git work tree around the includer, from its root."""
    root = _work_tree(includer)
    return _matching(header, _files(root).get(posixpath.basename(header), [])) if root else []


def in_repository(header: str, includer: str) -> str | None:
    """The nearest such header in the git work tree around the includer."""
    root = _work_tree(includer)
    if root is None:
        return None
    found = nearest(header, Path(os.path.abspath(includer)).relative_to(root).as_posix(), namesakes(header, includer))
    if found is None or not (root / found).is_file():
        return None
    return str(root / found) if os.path.isabs(includer) else os.path.relpath(root / found)


def _work_tree(file: str) -> Path | None:
    return next((folder for folder in Path(os.path.abspath(file)).parents if (folder / ".git").exists()), None)


@cache
def _files(root: Path) -> dict[str, list[str]]:
    try:
        listed = run_tool(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=root)
    except InputError:
        return {}
    return by_file_name(listed.stdout.split("\0"))
