"""A cache of precompiled headers, for the libraries that take most of a compilation's time.

A preamble is precompiled with only the macros and include folders that bear on it, so that projects share the result.
Each entry has a manifest of what it was made from, and is used only while all of that still holds. An entry that is
stale or damaged is made again, and a cache that cannot be written is only slower.
"""

import contextlib
import json
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from laneproof.support.errors import InputError
from laneproof.support.files import cache_folder, read_text, write_text
from laneproof.support.tools import run_tool

MAX_BYTES = 1 << 30
_SECONDS = 300
_FOLDER_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter")
_FORCED_OPTIONS = ("-include", "-imacros")
_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SDKROOT")
_SOUGHT = re.compile(
    rb'(?:#[ \t]*include\w*[ \t]*|__has_include\w*[ \t]*\([ \t]*|#[ \t]*define[ \t]+\w+[ \t]+)["<]([\w./+-]+)[">]'
)
_MANIFEST, _HEADER, _PREAMBLE = "manifest.json", "preamble.pch", "preamble.h"


class Precompiled(NamedTuple):
    file: Path
    """For `-include-pch`. A second `#include` of one of its headers then finds the guard defined."""
    headers: list[str]
    """All that it was made from."""
    replaced: Collection[str]

    def replaces(self, header: str) -> bool:
        """Whether it already has the text to use in place of this header's."""
        return os.path.realpath(header) in self.replaced


class _Manifest(NamedTuple):
    stamps: dict[str, list[int]]
    """Those of the headers, and of their folders, where a new file may hide one that is found later."""
    headers: list[str]
    words: str
    """Every identifier in the headers, with a space on each side."""
    sought: list[str]
    """The names that they may include."""
    signature: list[Any] = []  # noqa: RUF012
    checksum: int = 0


def precompiled(command: Sequence[str], preamble: str, replaced: Mapping[str, str]) -> Precompiled | None:
    """`command` lacks only its input and output. `replaced` has the text to use in place of some headers'.

    The text that is then compiled must mean the same with `preamble` before it, and before any forced include.
    """
    options = list(_options(command))
    fixed = [option for option in options if not _is_variable(option)]
    key = [fixed, preamble, _stamp(shutil.which(command[0]) or ""), *map(os.environ.get, _SEARCH_VARIABLES)]
    cache, name = cache_folder() / "headers", _digest(json.dumps(key))
    with contextlib.suppress(OSError, InputError):
        for entry in cache.glob(f"{name}-*"):
            if (manifest := _sound_manifest(entry)) and manifest.signature == _signature(options, replaced, manifest):
                if zlib.crc32((entry / _HEADER).read_bytes()) == manifest.checksum:
                    with contextlib.suppress(OSError):
                        os.utime(entry)
                    return _from(entry, manifest)
                shutil.rmtree(entry, ignore_errors=True)
        cache.mkdir(parents=True, exist_ok=True)
        _evict(cache)
        entry = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=cache))
        try:
            if manifest := _make(entry, options, preamble, replaced):
                return _from(entry, manifest)
        finally:
            if not (entry / _MANIFEST).exists():
                shutil.rmtree(entry, ignore_errors=True)
    return None


def _from(entry: Path, manifest: _Manifest) -> Precompiled:
    return Precompiled(entry / _HEADER, manifest.headers, manifest.signature[1])


def _for_front_end(*words: str) -> list[str]:
    return [part for word in words for part in ("-Xclang", word)]


def _options(command: Iterable[str]) -> Iterator[list[str]]:
    """Each with its value, less the forced includes."""
    for word in (rest := iter(command)):
        option = [word, next(rest, "")] if word in (*_FOLDER_OPTIONS, *_FORCED_OPTIONS, "-Xclang") else [word]
        if word in _FOLDER_OPTIONS:
            yield [word, os.path.abspath(option[1])]
        elif word not in _FORCED_OPTIONS:
            yield option


def _is_variable(option: list[str]) -> bool:
    return option[0] in _FOLDER_OPTIONS or option[0].startswith(("-D", "-U"))


def _bearing(option: list[str], manifest: _Manifest) -> list[str]:
    """For a macro, its name if the headers use it. For a folder, the files in it that they may include."""
    if option[0] not in _FOLDER_OPTIONS:
        name = re.split(r"[=(]", option[0][2:])[0]
        return [name] if f" {name} " in manifest.words else []
    try:
        held = set(os.listdir(option[1]))
    except OSError:
        return []
    return [name for name in manifest.sought if name.partition("/")[0] in held and Path(option[1], name).is_file()]


def _signature(options: Sequence[list[str]], replaced: Mapping[str, str], manifest: _Manifest) -> list[Any]:
    """All in a request that could change what the headers mean, beyond the entry's name."""
    bearing = [[option, names] for option in filter(_is_variable, options) if (names := _bearing(option, manifest))]
    return [bearing, {name: _digest(text) for name, text in _among(replaced, manifest).items()}]


def _among(replaced: Mapping[str, str], manifest: _Manifest) -> dict[str, str]:
    read = set(map(os.path.realpath, manifest.headers)) if replaced else set()
    return {real: text for name, text in replaced.items() if (real := os.path.realpath(name)) in read}


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]


def _stamp(path: str) -> list[int]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _sound_manifest(entry: Path) -> _Manifest | None:
    """None while the entry is being made. One that is damaged or stale is removed."""
    if not (entry / _MANIFEST).exists():
        return None
    with contextlib.suppress(InputError):
        digest, _, text = read_text(entry / _MANIFEST).partition("\n")
        if digest == _digest(text):
            manifest = _Manifest(*json.loads(text))
            if all(_stamp(path) == stamp for path, stamp in manifest.stamps.items()):
                return manifest
    shutil.rmtree(entry, ignore_errors=True)
    return None


def _make(entry: Path, options: Sequence[list[str]], preamble: str, replaced: Mapping[str, str]) -> _Manifest | None:
    """The preprocessor first says what the preamble reads with all the options, which shows those that matter."""
    write_text(source := entry / _PREAMBLE, preamble)
    headers = _run(options, source, _for_front_end("-Eonly"))
    if headers is None:
        return None
    manifest = _describe(source, headers)
    flags = _for_front_end("-emit-pch")
    for number, (header, text) in enumerate(_among(replaced, manifest).items()):
        write_text(copy := entry / f"{number}.h", text)
        flags += _for_front_end("-remap-file", f"{header};{copy}")
    needed = [option for option in options if not _is_variable(option) or _bearing(option, manifest)]
    if _run(needed, source, flags) != headers:
        return None
    manifest.stamps[str(entry / _HEADER)] = _stamp(str(entry / _HEADER))
    checksum = zlib.crc32((entry / _HEADER).read_bytes())
    manifest = manifest._replace(signature=_signature(options, replaced, manifest), checksum=checksum)
    text = json.dumps(manifest)
    write_text(entry / _MANIFEST, f"{_digest(text)}\n{text}")
    return manifest


def _run(options: Sequence[list[str]], source: Path, action: list[str]) -> list[str] | None:
    """The headers that were read. None if clang fails, or warns: a later compilation would not say so again."""
    write_text(listing := source.with_suffix(".headers"), "")
    flags = _for_front_end("-sys-header-deps", "-header-include-file", str(listing))
    command = [*[word for option in options for word in option], *action, *flags]
    run = run_tool([*command, source, "-o", source.parent / _HEADER], timeout=_SECONDS)
    is_clean = run.status == 0 and not re.search(r"\[-W(unsequenced|integer|shift)", run.stderr)
    return list(dict.fromkeys(read_text(listing).splitlines())) if is_clean else None


def _describe(source: Path, headers: list[str]) -> _Manifest:
    stamps = {path: _stamp(path) for path in [str(source), *headers, *set(map(os.path.dirname, headers))]}
    data = b"\n".join(Path(path).read_bytes() for path in [str(source), *headers])
    words = b" ".join(set(re.findall(rb"[A-Za-z_]\w*", data))).decode()
    return _Manifest(stamps, headers, f" {words} ", sorted({name.decode() for name in _SOUGHT.findall(data)}))


def _evict(cache: Path) -> None:
    """The least recently used go first."""
    total = 0
    for entry in sorted(cache.glob("*-*"), key=lambda entry: _stamp(str(entry))[1:2], reverse=True):
        total += sum(_stamp(str(entry / _HEADER))[:1])
        if total > MAX_BYTES:
            shutil.rmtree(entry, ignore_errors=True)
