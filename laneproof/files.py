"""Reading users' files and writing ours."""

import contextlib
import os
from functools import cache
from pathlib import Path

from laneproof.errors import InputError
from laneproof.results import Location

LARGEST_FILE = 64 << 20
_INSTALLED_IN = Path(__file__).parents[1]


def read_text(path: Path | str) -> str:
    """A file's text, without a BOM and with LF line ends. Bytes that are not UTF-8 survive a round trip."""
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(text) > LARGEST_FILE:
        raise InputError(f"{path} is larger than the limit of {LARGEST_FILE >> 20} MiB")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text: it holds NUL bytes, as binary and UTF-16 files do")
    return text


def write_text(path: Path, text: str) -> None:
    """Writes the whole file or leaves the old one."""
    partial = path.parent / f".{path.name}.{os.getpid()}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_text(text, encoding="utf-8", errors="surrogateescape")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@cache
def shown_path(file: str) -> str:
    """Relative to the working folder, or for a built-in behaviour to where it is installed."""
    path = Path(file)
    roots = [root for root in (Path.cwd(), _INSTALLED_IN) if path.is_relative_to(root)]
    return min((path.relative_to(root).as_posix() for root in roots), key=len, default=file)


def lines_around(location: Location) -> dict[int, str]:
    """A few lines of source by number, for a location whose file is a `shown_path`. Empty if it cannot be read."""
    for root in (Path.cwd(), _INSTALLED_IN):
        with contextlib.suppress(InputError):
            lines = read_text(root / location.file).split("\n")
            return {n: lines[n - 1] for n in range(max(location.line - 3, 1), min(location.line + 3, len(lines)) + 1)}
    return {}
