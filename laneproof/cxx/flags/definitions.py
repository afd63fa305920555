"""The other files of a build, and which of them may define a symbol. Only compiling one shows that it does."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from laneproof.cxx.clang.driver import Options, OtherFile
from laneproof.cxx.flags import database
from laneproof.cxx.syntax.source import SourceFile
from laneproof.support.errors import InputError
from laneproof.support.files import shown_path

_NESTED = re.compile(r"_Z(N?)[KVRO]*(?=\d)")


class BuildFiles:
    """The `OtherFiles` of a compilation database."""

    def __init__(
        self, listed: Path, file: Path, configure: Callable[[database.Entry], Options], origin: dict[str, Any]
    ) -> None:
        self._listed, self._file, self._configure, self.origin = listed, file, configure, origin

    @cached_property
    def _entries(self) -> list[database.Entry]:
        own = {entry.number for entry in database.listing(self._file, database.located(self._listed, self._file))}
        return [entry for entry in database.located(self._listed, self._file) if entry.number not in own]

    def lists(self, ending: str) -> bool:
        return any(entry.written_file.endswith(ending) for entry in self._entries)

    def own_file_may_define(self, symbol: str) -> bool:
        names = _names_in(symbol)
        return bool(names) and _seems_to_define(self._file, names, is_function=True)

    def may_define(self, symbol: str, *, is_function: bool) -> list[OtherFile]:
        names, by_file = _names_in(symbol), dict[Path, list[database.Entry]]()
        for entry in self._entries if names else ():
            by_file.setdefault(entry.file, []).append(entry)
        found: dict[Path, list[database.Entry]] = {}
        for file, entries in by_file.items():
            with suppress(OSError, InputError):  # a generated file may not be there yet
                if _seems_to_define(file, names, is_function):
                    found.setdefault(file.resolve(), []).extend(entries)
        return [self._other_file(file, entries) for file, entries in found.items()]

    def _other_file(self, file: Path, entries: list[database.Entry]) -> OtherFile:
        first, refusal = entries[0], ""
        if refused := first.flags.refused:
            refusal = f"the build's {refused[0]} is not honoured"
        elif first.language == "cuda":
            refusal = "it is CUDA"
        ways = {self._configure(entry).flags for entry in entries}
        return OtherFile(shown_path(str(file)), self._configure(first), refusal, str(first) if len(ways) > 1 else "")


def _names_in(symbol: str) -> list[str]:
    """The namespaces and classes, and then the name. A constructor has its class's, and each operator `operator`."""
    if not (start := _NESTED.match(symbol)):
        return [] if symbol.startswith("_Z") else [symbol]
    names, rest = list[str](), symbol[start.end() :]
    while (length := re.match(r"\d+", rest)) and (start[1] or not names):
        names.append(rest[length.end() :][: int(length[0])])
        rest = rest[length.end() + int(length[0]) :]
    return [*names, "operator"] if start[1] and rest[:1].islower() else names


def _seems_to_define(file: Path, names: list[str], is_function: bool) -> bool:
    data, name = file.read_bytes(), names[-1]
    if name.encode() not in data:
        return False
    if not is_function:
        return bool(re.search(rb"(?m)^[\w \t:*<>]*[ :*]%b\s*(\[[^;\n]*\]\s*)?[={]" % re.escape(name.encode()), data))
    if re.search(rb"(?m)^[A-Z]\w*\([^(){};]*\b%b\b" % re.escape(name.encode()), data):  # a macro's argument
        return True
    if not re.search(rb"\b%b\b[^;{}]*\([^;{}]*\{" % re.escape(name.encode()), data):
        return False
    functions = (each for each in SourceFile.read(file).functions if each.name.lstrip("~").startswith(name))
    scopes = (each.qualified_name.split("::")[:-1] for each in functions if name in ("operator", each.name.lstrip("~")))
    return any(set(scope) <= set(names) for scope in scopes)
