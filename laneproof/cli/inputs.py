"""What names on the command line stand for: `-` for standard input, and a folder for the files in it."""

import sys
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from laneproof.support.errors import InputError
from laneproof.support.files import LARGEST_FILE, read_text


def expanded(names: Sequence[str], suffixes: Sequence[str], holding: str, keep: Collection[str] = ()) -> list[str]:
    """A folder stands for its files that have one of `suffixes` and hold a text. Standard input takes the first."""
    files: list[str] = []
    for name in dict.fromkeys(names):
        if name == "-":
            copy = Path(tempfile.mkdtemp()) / f"stdin{suffixes[0]}"
            copy.write_bytes(sys.stdin.buffer.read(LARGEST_FILE + 1))
            files.append(str(copy))
        elif name not in keep and Path(name).is_dir():
            files += _files_under(Path(name), suffixes, holding)
        else:
            files.append(name)
    return list(dict.fromkeys(files))


def _files_under(folder: Path, suffixes: Sequence[str], holding: str) -> list[str]:
    visible = (path for path in folder.rglob("*") if not any(p.startswith(".") for p in path.relative_to(folder).parts))
    found = [
        path for path in sorted(visible) if path.suffix in suffixes and path.is_file() and holding in read_text(path)
    ]
    if not found:
        raise InputError(f"no {' or '.join(suffixes)} file under {folder} holds `{holding}`")
    return list(map(str, found))
