"""Saved counterexamples: a versioned JSON file each, its tests beside it, and an index page."""

import contextlib
import json
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from laneproof.reports import wording
from laneproof.reports.as_json import counterexample_fields
from laneproof.reports.as_markdown import escape
from laneproof.support.errors import InputError
from laneproof.support.files import is_replaceable, read_text, sealed, write_text
from laneproof.support.results import Counterexample, Location, Result, Verdict

FORMAT, VERSION = "laneproof-counterexample", 1
_IN_NO_FILE = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")  # neither a path nor a text that we read holds these
_MAX_DIGITS = 100_000
_INDEX_HEADING = (
    "# Counterexamples\n\nWritten by `laneproof --save`. `laneproof replay` runs one file, or this folder, again.\n"
)


def save(results: Iterable[Result], folder: Path) -> None:
    taken: set[str] = set()
    for result in results:
        if example := result.counterexample:
            wanted = folder / _slug(Path(result.group).stem, "") / _slug(result.name, "result")
            stem = _free_stem(wanted, example.files, taken)
            origin = {
                k: os.path.relpath(v, stem.parent.resolve()) if isinstance(v, Path) else v
                for k, v in example.origin.items()
            }
            document = {"format": FORMAT, "version": VERSION, "name": result.name, "group": result.group}
            document |= {"expected": result.expected, "advisory": result.advisory, "origin": origin}
            document |= {"counterexample": counterexample_fields(example), "files": sorted(example.files)}
            for suffix, text in example.files.items():
                write_text(Path(f"{stem}{suffix}"), sealed(text, suffix))
            write_text(Path(f"{stem}.json"), json.dumps(document, indent=2) + "\n")
            example.saved_as = str(stem)
    if taken:
        _write_index(folder)


def load(path: Path) -> Result:
    """The refutation in a saved file."""
    match read_json(path):
        case {"format": "laneproof-counterexample", "version": int(version)} if version != VERSION:
            raise InputError(f"{path} has format version {version}; this laneproof reads version {VERSION}")
        case {
            "format": "laneproof-counterexample",
            "version": 1,
            "name": str(name),
            "group": str(group),
            "expected": "proved" | "bounded" | "refuted" as expected,
            "advisory": bool(advisory),
            "origin": dict(origin),
            "files": list(suffixes),
            "counterexample": {"inputs": dict(inputs), "message": str(message), "minimal": bool(minimal)} as fields,
        } if not any(isinstance(text, str) and _IN_NO_FILE.search(text) for text in origin.values()):
            example = Counterexample(inputs, message, _location(fields.get("location")), minimal=minimal, origin=origin)
            example.shown, example.saved_as = str(fields.get("shown", "")), str(path.with_suffix(""))
            for suffix in suffixes:
                if re.fullmatch(r"[\w.-]+", str(suffix)):
                    with contextlib.suppress(InputError):  # the JSON file alone is enough to replay
                        example.files[suffix] = read_text(f"{example.saved_as}{suffix}")
            return Result(name, Verdict.REFUTED, Verdict(expected), "", example, group=group, advisory=advisory)
        case {"format": "laneproof-counterexample"}:
            raise InputError(f"{path} is damaged: a field is missing or has the wrong type")
    raise InputError(f"{path} is not a counterexample saved by laneproof")


def read_json(path: Path) -> Any:
    def number(digits: str) -> int:
        if len(digits) > _MAX_DIGITS:  # reading one takes quadratic time
            raise InputError(f"{path} has a number of more than the limit of {_MAX_DIGITS:,} digits")
        return int(digits)

    try:
        return json.loads(read_text(path), parse_int=number)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON, or is damaged ({error})") from None


def _location(fields: Any) -> Location | None:
    match fields:
        case {"file": str(file), "line": int(line)} if not _IN_NO_FILE.search(file):
            return Location(file, line, str(fields.get("function", "")))
    return None


def _slug(name: str, otherwise: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip(".-")[:100] or otherwise


def _free_stem(wanted: Path, suffixes: Collection[str], taken: set[str]) -> Path:
    """`wanted`, or that with a number, so that neither a result of this run nor a file of the user's is replaced."""
    stem, copies = wanted, 1
    while str(stem).lower() in taken or not _holds_only_ours(stem, suffixes):
        copies += 1
        stem = Path(f"{wanted}-{copies}")
    taken.add(str(stem).lower())
    return stem


def _holds_only_ours(stem: Path, suffixes: Collection[str]) -> bool:
    if os.path.lexists(document := Path(f"{stem}.json")):
        if document.is_symlink() or not document.is_file():
            return False
        try:
            load(document)
        except InputError:
            return False
    return all(is_replaceable(Path(f"{stem}{suffix}")) for suffix in suffixes)


def _write_index(folder: Path) -> None:
    """Lists all that the folder holds, from earlier runs too. A page of that name that is not ours is left alone."""
    page = folder / "README.md"
    if os.path.lexists(page) and not _is_index(page):
        return
    lines = [_INDEX_HEADING, "| result | input | what fails | files |", "| --- | --- | --- | --- |"]
    for path in sorted(filter(Path.is_file, [*folder.glob("*.json"), *folder.glob("*/*.json")])):
        with contextlib.suppress(InputError):
            result = load(path)
            assert result.counterexample
            stem = quote(path.relative_to(folder).with_suffix("").as_posix())
            links = " ".join(f"[{suffix[1:]}]({stem}{suffix})" for suffix in (".json", *result.counterexample.files))
            name = f"{result.group}: {result.name}".removeprefix(": ")
            cells = map(escape, (name, wording.input_text(result.counterexample), result.counterexample.message))
            lines.append(f"| {' | '.join(cells)} | {links} |")
    write_text(page, "\n".join(lines) + "\n")


def _is_index(page: Path) -> bool:
    """Our heading and a table, with nothing added."""
    try:
        text = read_text(page) if page.is_file() and not page.is_symlink() else ""
    except InputError:
        return False
    rows = text.removeprefix(_INDEX_HEADING).strip().splitlines()
    return text.startswith(_INDEX_HEADING) and all(row.startswith("| ") and row.count(" | ") == 3 for row in rows)
