"""The flags that a compile_commands.json gives a file: those that change what its text means, and no others."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from laneproof.errors import InputError
from laneproof.files import read_text

NAME = "compile_commands.json"
_WITH_PATH = re.compile(r"(-I|-isystem|-iquote|-idirafter|-include(?!-pch)|-imacros)(.*)", re.DOTALL)
_WITH_MACRO = re.compile(r"(-D|-U)(.*)", re.DOTALL)
_KEPT = re.compile(
    r"-std=(c|gnu)\+\+\w+|-f(no-)?(un)?signed-char|-fwrapv|-f(no-)?strict-aliasing|-fshort-(enums|wchar)|-fms-extensions"
)


def flags_for(file: Path, given: Path | None) -> list[str]:
    """`given` is a database or its folder; None looks for one. A header takes the flags of the nearest source file."""
    database = _nearest(file) if given is None else given / NAME if given.is_dir() else given
    if database is None:
        return []
    try:
        entries = {
            (database.parent / entry["directory"] / entry["file"]).absolute(): entry
            for entry in json.loads(read_text(database))
        }
        entry = entries.get(_closest(file.resolve(), list(entries)))
        if entry is None:
            return []
        words = entry["arguments"] if "arguments" in entry else shlex.split(entry["command"])
        return list(meaningful(iter(words[1:]), (database.parent / entry["directory"]).absolute()))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{database} is not a compilation database: {error!r:.200}") from None


def _nearest(file: Path) -> Path | None:
    places = (folder / inner / NAME for folder in file.absolute().parents for inner in ("", "build"))
    return next(filter(Path.is_file, places), None)


def _closest(file: Path, listed: list[Path]) -> Path:
    same = (path for path in listed if path.name == file.name and path.resolve() == file)
    siblings = (path for path in listed if path.stem == file.stem or path.parent == file.parent)
    is_header = file.suffix in (".h", ".hh", ".hpp", ".hxx", ".inc", ".def")
    return next(same, next(siblings, file) if is_header else file)


def meaningful(words: Iterator[str], directory: Path) -> Iterator[str]:
    for word in words:
        if word == "-Xclang":
            next(words, "")
        elif found := _WITH_PATH.fullmatch(word):
            path = found[2] or next(words, "")
            searched = found[1] in ("-include", "-imacros") and not (directory / path).exists()
            yield from (found[1], path if searched else str(directory / path))
        elif found := _WITH_MACRO.fullmatch(word):
            yield found[1] + (found[2] or next(words, ""))
        elif _KEPT.fullmatch(word):
            yield word
