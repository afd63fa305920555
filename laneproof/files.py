"""Reading users' files and writing ours."""

import os
from pathlib import Path

from laneproof.errors import InputError

LARGEST_FILE = 64 << 20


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
