"""A cache of the IR of whole files. An entry is named by all that it was made from, so it cannot be stale."""

import contextlib
import json
import os
import zlib
from collections.abc import Callable, Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any

from laneproof.support.files import cache_folder

_MAX_BYTES = 1 << 29


def cached(inputs: Any, files: Iterable[str], make: Callable[[], list[Any]]) -> list[Any]:
    """What `make` gives, as JSON, for these inputs and the contents of these files. A damaged entry is made again."""
    key = sha256(json.dumps(inputs).encode())
    try:
        for file in files:
            key.update(sha256(os.fsencode(file) + b"\0" + Path(file).read_bytes()).digest())
    except OSError:
        return make()
    entry = cache_folder() / "modules" / key.hexdigest()
    with contextlib.suppress(OSError, zlib.error, ValueError):
        name, found = json.loads(zlib.decompress(entry.read_bytes()))  # zlib checks a sum
        if name == entry.name:
            os.utime(entry)
            return list(found)
    made = make()
    with contextlib.suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        _evict(entry.parent)
        (partial := entry.with_suffix(f".{os.getpid()}")).write_bytes(
            zlib.compress(json.dumps([entry.name, made]).encode(), 1)
        )
        partial.replace(entry)
    return made


def _evict(folder: Path) -> None:
    """The least recently used go first."""
    total = 0
    for entry in sorted(folder.iterdir(), key=lambda entry: -entry.stat().st_mtime_ns):
        total += entry.stat().st_size
        if total > _MAX_BYTES:
            entry.unlink()
