"""Where an `#include` leads, with no build to say so."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from laneproof.errors import InputError
from laneproof.tools import run_tool


def is_llvm(header: str) -> bool:
    return header.startswith(("llvm/", "llvm-c/"))


def by_file_name(paths: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in paths:
        found.setdefault(path.rpartition("/")[2], []).append(path)
    return found


def nearest(header: str, includer: str, candidates: Sequence[str]) -> str | None:
    """Of the paths that end as the `#include` does, the one that shares the most folders with its includer."""
    matching = [path for path in candidates if f"/{path}".endswith("/" + posixpath.normpath(header).lstrip("./"))]
    return max(matching, key=lambda path: len(posixpath.commonpath([path, includer])), default=None)


def in_repository(header: str, includer: str) -> str | None:
    """The nearest such header in the git work tree around the includer."""
    absolute = Path(os.path.abspath(includer))
    root = next((folder for folder in absolute.parents if (folder / ".git").exists()), None)
    if root is None:
        return None
    found = nearest(header, absolute.relative_to(root).as_posix(), _files(root).get(posixpath.basename(header), []))
    if found is None or not (root / found).is_file():
        return None
    return str(root / found) if os.path.isabs(includer) else os.path.relpath(root / found)


@cache
def _files(root: Path) -> dict[str, list[str]]:
    try:
        listed = run_tool(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=root)
    except InputError:
        return {}
    return by_file_name(listed.stdout.split("\0"))
