"""Which translation units may include a file. It reads `#include` lines, whatever `#if` they stand under."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from laneproof.cxx.clang import allowed_flags
from laneproof.cxx.clang.driver import Unit
from laneproof.cxx.syntax.headers import Disk, IncludeSearch, SearchPath

_DIRECTIVE = re.compile(rb"#[ \t]*(include|import|define|undef|if|elif)\w*[ \t]*(.*(?:(?<=\\)\n.*)*)")


class _Directives(NamedTuple):
    includes: list[str]
    defines: set[str]
    tests: set[str]


class Inclusion(NamedTuple):
    source: Path
    """The first that includes the file."""
    settings: frozenset[str]
    """The macros that the file tests, and that any source that includes it may define before it."""


class IncludeGraph:
    def __init__(self, wanted: Path) -> None:
        self._wanted = os.path.realpath(wanted)
        self._directives, self._real = cache(_directives), cache(os.path.realpath)
        self._disk, self._includes = Disk(), cache(self._included_by)

    def inclusion(self, sources: Sequence[Path], flags: Sequence[str]) -> Inclusion | None:
        """For sources that have the same flags."""
        folders = allowed_flags.search_path(flags)
        includes = partial(self._includes, folders)
        forced = _reachable(self._resolved(folders, allowed_flags.forced_includes(flags), os.sep), includes)
        roots = {source: self._real(source) for source in sources}
        if self._wanted not in forced:
            includers: dict[str, list[str]] = {}
            for file in _reachable(roots.values(), includes):
                for header in includes(file):
                    includers.setdefault(header, []).append(file)
            above = _reachable([self._wanted], lambda file: includers.get(file, []))
            roots = {source: root for source, root in roots.items() if root in above}
        if not roots:
            return None
        inside = _reachable([self._wanted], includes)
        around = _reachable(roots.values(), includes) - inside - forced
        defined = frozenset[str]().union(*[self._directives(file).defines for file in around])
        tested = set[str]().union(*[self._directives(file).tests for file in inside])
        return Inclusion(next(iter(roots)), defined & tested)

    def _included_by(self, folders: SearchPath, file: str) -> list[str]:
        return self._resolved(folders, self._directives(file).includes, file)

    def _resolved(self, folders: SearchPath, names: Iterable[str], includer: str) -> list[str]:
        search = IncludeSearch(self._disk, folders)
        return [self._real(file) for name in names for file in search.matches(name, includer)]


def shadowed(unit: Unit) -> Iterator[str]:
    """The headers that the build takes where clang took a namesake from beside the main file.

    The file is compiled from a copy, so its folder is on the search path, for its headers as well as for itself.
    """
    if not (folders := allowed_flags.search_path(unit.flags)).folders:
        return
    search = IncludeSearch(Disk(), folders)
    read = set(map(os.path.abspath, unit.headers))
    for header in unit.headers:
        for name in _directives(header).includes:
            beside = os.path.abspath(os.path.join(os.path.dirname(unit.file), name))
            if beside in read and os.path.abspath(right := search.find(name, header) or beside) not in read:
                yield right


def _reachable(start: Iterable[str], successors: Callable[[str], list[str]]) -> set[str]:
    seen, waiting = set[str](), list(start)
    while waiting:
        if (file := waiting.pop()) not in seen:
            seen.add(file)
            waiting += successors(file)
    return seen


def _directives(file: str) -> _Directives:
    found = _Directives([], set(), set())
    try:
        text = Path(file).read_bytes() if os.path.isfile(file) else b""
    except OSError:
        return found
    for directive in _DIRECTIVE.finditer(text):
        if text[text.rfind(b"\n", 0, directive.start()) + 1 : directive.start()].strip(b" \t\xef\xbb\xbf"):
            continue  # a pattern that starts with `#` is found many times faster than one that starts a line
        keyword, rest = directive[1], os.fsdecode(directive[2])
        if keyword in (b"include", b"import"):
            found.includes.extend(re.findall(r'^["<]([^">\0]+)[">]', rest))
        elif keyword in (b"define", b"undef"):
            found.defines.update(re.findall(r"^\w+", rest))
        else:
            found.tests.update(re.findall(r"[A-Za-z_]\w*", rest))
    return found
