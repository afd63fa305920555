"""Which translation units may include a file. It reads `#include` lines, whatever `#if` they stand under."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from laneproof.cpp.flags import allowed

_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*(?:include|include_next|import)[ \t]*["<]([^">\n\0]+)[">]')


class IncludeGraph:
    def __init__(self, wanted: Path) -> None:
        self._wanted = wanted.resolve()
        self._names: dict[str, list[str]] = {}
        self._files: dict[tuple[str, str], str | None] = {}
        self._seen: dict[Sequence[str], set[str]] = {}

    def reaches(self, source: Path, flags: tuple[str, ...]) -> bool:
        """Whether a source includes the file. Those with the same flags share a search, until one of them does."""
        folders = [str(folder) for folder in allowed.include_folders(flags)]
        seen = self._seen.setdefault(flags, set())
        waiting = [os.path.realpath(source), *self._found(allowed.forced_includes(flags), [os.sep, *folders])]
        while waiting:
            if (file := waiting.pop()) == str(self._wanted):
                return True
            if file not in seen:
                seen.add(file)
                waiting += self._found(self._included_by(file), [os.path.dirname(file), *folders])
        return False

    def _included_by(self, file: str) -> list[str]:
        if file not in self._names:
            try:
                text = Path(file).read_bytes() if os.path.isfile(file) else b""
            except OSError:
                text = b""
            self._names[file] = [os.fsdecode(name) for name in _INCLUDE.findall(text)]
        return self._names[file]

    def _found(self, names: Iterable[str], folders: Sequence[str]) -> list[str]:
        return [file for name in names for folder in folders if (file := self._file(folder, name))]

    def _file(self, folder: str, name: str) -> str | None:
        if (folder, name) not in self._files:
            path = os.path.join(folder, name)
            self._files[folder, name] = os.path.realpath(path) if os.path.isfile(path) else None
        return self._files[folder, name]
