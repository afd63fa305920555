"""The entries of a compile_commands.json that build a file."""

import json
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from laneproof.cxx.clang.allowed_flags import Flags, classified
from laneproof.cxx.flags.dialects import CompileCommand, normalised, without_outputs
from laneproof.cxx.flags.includes import IncludeGraph
from laneproof.support.errors import InputError
from laneproof.support.files import read_text, shown_path

NAME = "compile_commands.json"
_SAMPLE = 40  # entries that vote on where a checkout has moved to

_Move = tuple[Path, Path]


@dataclass(frozen=True, eq=False)
class Entry:
    database: Path
    number: int
    directory: Path
    listed_file: Path
    written_file: str
    command_line: str | list[str]
    move: _Move | None = None
    """The checkout's folder in the database, and its folder now."""
    settings: frozenset[str] = frozenset()
    """For a file that its source includes: the macros that the file tests, and that may be defined before it."""

    def locate(self, name: str | Path) -> Path:
        path = _joined(self.directory, str(name))
        if self.move and (plain := Path(os.path.normpath(path))).is_relative_to(self.move[0]):
            moved = self.move[1] / plain.relative_to(self.move[0])
            return moved if os.path.exists(moved) else path
        return path

    @cached_property
    def file(self) -> Path:
        return self.locate(self.listed_file) if self.move else self.listed_file

    @cached_property
    def command(self) -> CompileCommand:
        try:
            return normalised(self.command_line, self.locate)
        except ValueError as error:
            raise InputError(f"{self.database}: the command of entry {self.number} is damaged: {error}") from None

    @property
    def target(self) -> Hashable:
        """Entries of one target have the same flags."""
        try:
            return self.directory, self.listed_file.suffix, without_outputs(self.command_line, self.written_file)
        except ValueError:
            return self.number

    @cached_property
    def flags(self) -> Flags:
        flags = classified(self.command.words, self.locate)
        flags.refused += self.command.unread
        return flags

    @cached_property
    def language(self) -> str:
        """`c`, `c++` or `cuda`. A C++ driver takes a `.c` file for C++."""
        if self.flags.language:
            return self.flags.language
        if self.file.suffix == ".c" and "++" not in self.command.compiler:
            return "c"
        return "cuda" if self.file.suffix == ".cu" else "c++"

    def __str__(self) -> str:
        return f"entry {self.number} of {shown_path(str(self.database))} ({shown_path(str(self.file))})"


def find(file: Path | None, given: Path | None) -> Path | None:
    """`given` is a database or its folder. Without it, the nearest above the file, or in a `build/` there."""
    if given is not None:
        database = given / NAME if given.is_dir() else given
        if not database.exists():
            raise InputError(f"-p names no compilation database: {database} does not exist")
        return database.absolute()
    folders = Path(os.path.abspath(file)).parents if file else []
    return next(filter(Path.is_file, (folder / inner / NAME for folder in folders for inner in ("", "build"))), None)


def building(file: Path, database: Path) -> list[Entry]:
    """Those that compile the file; or else those that include it, as they do a header or a part of a unity build."""
    entries = located(database, file)
    if own := listing(file, entries):
        return own
    alike: dict[tuple[str, ...], list[Entry]] = {}
    examples: dict[Hashable, Entry] = {}
    for entry in sorted(entries, key=partial(_nearness, os.path.abspath(file.parent)), reverse=True):
        example = examples.setdefault(entry.target, entry)
        flags = example.flags
        alike.setdefault((*flags.honoured, *flags.refused, *flags.architectures, example.language), []).append(entry)
    graph, found = IncludeGraph(file), []
    for group in alike.values():
        if inclusion := graph.inclusion([entry.file for entry in group], group[0].flags.honoured):
            first = next(entry for entry in group if entry.file == inclusion.source)
            found.append(replace(first, settings=inclusion.settings))
    return found


def neighbours(file: Path, database: Path) -> list[Entry]:
    """For a file in no target: the entries that share the most folders with it."""
    entries = located(database, file)
    nearness = [_nearness(os.path.abspath(file.parent), entry) for entry in entries]
    nearest = max(nearness, default=None)
    return [entry for entry, each in zip(entries, nearness, strict=True) if each == nearest]


@cache
def _read(database: Path, version: tuple[int, int]) -> list[Entry]:
    try:
        listed = json.loads(read_text(database))
        if not isinstance(listed, list):
            raise TypeError("it is not a list")
        return [_entry(database, number, fields) for number, fields in enumerate(listed, 1)]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{database} is not a compilation database: {error!r:.200}") from None


def entries_of(database: Path) -> list[Entry]:
    status = database.stat()
    return _read(database, (status.st_mtime_ns, status.st_size))


def _entry(database: Path, number: int, fields: Any) -> Entry:
    directory, file = fields["directory"], fields["file"]
    command = fields["arguments"] if "arguments" in fields else fields["command"]
    texts = [directory, file, *(command if isinstance(command, list) else [command])]
    if not all(isinstance(text, str) and "\0" not in text for text in texts):
        raise TypeError(f"entry {number} has a field that is not text")
    folder = _joined(database.parent, directory)
    return Entry(database, number, folder, _joined(folder, file), file, command)


@cache
def _joined(folder: Path, name: str) -> Path:
    """A path from Windows becomes `/C:/...`, which can then be moved like any other."""
    if os.path.isabs(name):
        return Path(name)
    return Path("/" if name[1:3] in (":\\", ":/") else folder, name.replace("\\", "/"))


def listing(file: Path, entries: Iterable[Entry]) -> list[Entry]:
    real = file.resolve()
    named = (entry for entry in entries if entry.listed_file.name in (file.name, real.name))
    return [entry for entry in named if entry.file.resolve() == real]


def _nearness(folder: str, entry: Entry) -> tuple[int, bool]:
    theirs = os.path.dirname(os.path.abspath(entry.file))
    shared = os.path.commonpath([folder, theirs])
    return len(shared), shared == theirs


def located(database: Path, file: Path) -> list[Entry]:
    """The entries, moved to the file's checkout if they were written for another."""
    entries = entries_of(database)
    if listing(file, entries) or not (move := _move(entries, file)):
        return entries
    return [replace(entry, move=move) for entry in entries]


def _move(entries: Sequence[Entry], file: Path) -> _Move | None:
    """The change of root under which the most listed files exist around `file`."""
    folders, votes = Path(os.path.abspath(file)).parents, Counter[_Move]()
    namesakes = [entry for entry in entries if entry.listed_file.name == file.name]
    sample = [*namesakes[:_SAMPLE], *entries[:: len(entries) // _SAMPLE + 1]]
    for listed in dict.fromkeys(Path(os.path.normpath(entry.listed_file)) for entry in sample):
        moves = (
            _widest(old, new)
            for old in listed.parents
            for new in folders
            if os.path.isfile(new / listed.relative_to(old))
        )
        votes.update(dict.fromkeys(moves, 1))
    # Within one checkout, a namesake in another folder is no sign of a move.
    homes = {entry.directory for entry in sample}
    if any(home in folders or (home.parent in folders and home == sample[0].database.parent) for home in homes):
        return None
    best = max(votes, key=lambda move: (votes[move], move[0] != move[1]), default=None)
    return best if best and best[0] != best[1] else None


def _widest(old: Path, new: Path) -> _Move:
    while old.name and old.name == new.name:
        old, new = old.parent, new.parent
    return old, new
