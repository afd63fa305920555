"""Reading users' files and writing ours."""

import contextlib
import os
import zlib
from functools import cache
from pathlib import Path

from laneproof.support.errors import InputError
from laneproof.support.results import Location

LARGEST_FILE = 64 << 20
_INSTALLED_IN = Path(__file__).parents[2]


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
    """Writes the whole file or leaves the old one. Outside our own folders, ask `is_replaceable` first."""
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


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")).absolute() / "laneproof"


def sealed(text: str, suffix: str) -> str:
    """`text` and a last line by which `is_replaceable` knows that we wrote it, and that nobody has edited it since."""
    text = text.removesuffix("\n") + "\n"
    comment = ";" if suffix.endswith(".ll") else "//"
    return f"{text}{comment} {_seal(text)}\n"


def is_replaceable(path: Path) -> bool:
    """Nothing is there, or a sealed file as we left it."""
    if not os.path.lexists(path):
        return True
    if path.is_symlink() or not path.is_file():
        return False
    try:
        text, _, last = read_text(path).removesuffix("\n").rpartition("\n")
    except InputError:
        return False
    return last.partition(" ")[2] == _seal(text + "\n")


def _seal(text: str) -> str:
    checksum = zlib.crc32(text.replace("\r\n", "\n").encode(errors="surrogateescape"))
    return f"laneproof wrote this file, and replaces it only while it is unedited (checksum {checksum:08x})."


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
