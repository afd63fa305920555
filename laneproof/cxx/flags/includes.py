"""Which translation units may include a file. It reads `#include` lines, whatever `#if` they stand under."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from laneproof.cxx.clang import allowed_flags
from laneproof.cxx.syntax.headers import Disk, IncludeSearch

_DIRECTIVE = re.compile(rb"(?m)^[ \t]*#[ \t]*(include|import|define|undef|if|elif)\w*[ \t]*((?:.*\\\n)*.*)")


class _Directives(NamedTuple):
    includes: list[str]
    defines: set[str]
    tests: set[str]


class Inclusion(NamedTuple):
    sources: list[Path]
    """Those that include the file."""
    settings: set[str]
    """The macros that the file tests, and that they may define before it."""


class IncludeGraph:
    def __init__(self, wanted: Path) -> None:
        self._wanted = os.path.realpath(wanted)
        self._directives = cache(_directives)

    def inclusion(self, sources: Sequence[Path], flags: Sequence[str]) -> Inclusion:
        """For sources that have the same flags."""
        search = IncludeSearch(Disk(), allowed_flags.search_path(flags))
        forced = _found(search, allowed_flags.forced_includes(flags), os.sep)
        roots = {source: os.path.realpath(source) for source in sources}
        includes: dict[str, list[str]] = {}
        includers: dict[str, list[str]] = {}
        waiting = [*roots.values(), *forced]
        while waiting:
            if (file := waiting.pop()) not in includes:
                includes[file] = _found(search, self._directives(file).includes, file)
                waiting += includes[file]
                for header in includes[file]:
                    includers.setdefault(header, []).append(file)
        above = _closure([self._wanted], includers)
        found = [source for source, root in roots.items() if not above.isdisjoint([root, *forced])]
        inside = _closure([self._wanted], includes)
        around = _closure([roots[source] for source in found], includes) - inside - _closure(forced, includes)
        defined = set[str]().union(*[self._directives(file).defines for file in around])
        return Inclusion(found, defined & set[str]().union(*[self._directives(file).tests for file in inside]))


def _found(search: IncludeSearch, names: Iterable[str], includer: str) -> list[str]:
    return [os.path.realpath(file) for name in names for file in search.matches(name, includer)]


def _closure(start: Iterable[str], edges: Mapping[str, list[str]]) -> set[str]:
    seen, waiting = set[str](), list(start)
    while waiting:
        if (file := waiting.pop()) not in seen:
            seen.add(file)
            waiting += edges.get(file, [])
    return seen


def _directives(file: str) -> _Directives:
    found = _Directives([], set(), set())
    try:
        text = Path(file).read_bytes() if os.path.isfile(file) else b""
    except OSError:
        return found
    for keyword, operands in _DIRECTIVE.findall(text):
        rest = os.fsdecode(operands)
        if keyword in (b"include", b"import"):
            found.includes.extend(re.findall(r'^["<]([^">\0]+)[">]', rest))
        elif keyword in (b"define", b"undef"):
            found.defines.update(re.findall(r"^\w+", rest))
        else:
            found.tests.update(re.findall(r"[A-Za-z_]\w*", rest))
    return found
