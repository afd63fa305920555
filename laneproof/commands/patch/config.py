"""A project's `laneproof.toml`, together with the command line's options."""

import posixpath
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from laneproof.commands.patch.repository import Snapshot, UnreadableFile
from laneproof.cxx.flags.configurations import UserFlags
from laneproof.cxx.slice.expressions import NAMED_TYPES, CType
from laneproof.cxx.syntax.declarations import IndexEntry, macros
from laneproof.cxx.syntax.trees import parse_expression
from laneproof.support.errors import InputError
from laneproof.support.files import read_text
from laneproof.support.project import FILE_NAME, LISTS, parsed
from laneproof.support.settings import Settings


@dataclass(frozen=True, kw_only=True)
class PatchRequest:
    """What the user asks of `check --since`."""

    since: str | None
    staged: bool
    paths: tuple[str, ...]
    function: str | None
    lines: range | None
    types: tuple[str, ...]
    """Each as `NAME:TYPE`."""
    assume: tuple[str, ...]
    flags: UserFlags
    settings: Settings
    time_limit: float
    strict: bool
    trust: bool
    changes: int
    """The most changes of behaviour to show, or 0 for all."""
    lists_unchecked: bool
    is_for_people: bool
    """The report may count equivalences instead of listing them."""


@dataclass(frozen=True)
class Config:
    specs: tuple[str, ...]
    """From the root."""
    include: tuple[Path, ...]
    define: tuple[str, ...]
    assume: tuple[str, ...]
    exclude: tuple[str, ...]
    types: dict[str, CType]
    """By the name of a type, variable or function, or by an input's source text without spaces."""
    sizes: tuple[str, ...] = ()
    """Those of the buffers of CUDA's launchers, each as `--var` takes it."""

    def excludes(self, path: str) -> bool:
        patterns = [pattern.strip("/") for pattern in self.exclude]
        return any(fnmatchcase(path, pattern) or fnmatchcase(path, pattern + "/*") for pattern in patterns)

    @property
    def macros(self) -> list[IndexEntry]:
        pairs = (text.partition("=") for text in self.define)
        return list(macros("".join(f"#define {name} {value if given else 1}\n" for name, given, value in pairs)))


def settings_text(root: Path, revision: Snapshot | None = None) -> str:
    """The file as a revision has it, or else as it is on disk. It is empty if there is none."""
    if revision is None:
        return read_text(root / FILE_NAME) if (root / FILE_NAME).exists() else ""
    if FILE_NAME in revision.links:
        raise InputError(f"{FILE_NAME} is a symbolic link in {revision.title}, and links are not followed")
    text = revision.read([FILE_NAME])[FILE_NAME] if FILE_NAME in revision.blobs else ""
    if isinstance(text, UnreadableFile):
        raise InputError(f"{FILE_NAME} in {revision.title}: {text.reason}")
    return text


def specs_in(text: str) -> tuple[str, ...]:
    return tuple(map(posixpath.normpath, parsed(text).get("specs", ())))


def configured(root: Path, settings: str, request: PatchRequest) -> Config:
    table = parsed(settings)
    _, include, define, assume, exclude = (table.get(key, []) for key in LISTS)
    types = [*table.get("types", {}).items(), *[text.rpartition(":")[::2] for text in request.types]]
    sizes = tuple(f"{name}:{kind}" for name, kind in types if kind.rstrip().endswith("]"))
    types = [(name, kind) for name, kind in types if not kind.rstrip().endswith("]")]
    for text in (*assume, *request.assume):
        if not parse_expression(text):
            raise InputError(f"the assumption {text!r} is not a C++ expression")
    for name, kind in types:
        if not name.strip() or kind.strip() not in NAMED_TYPES:
            raise InputError(f"cannot give {name!r} the type {kind!r}: write NAME:TYPE, with {', '.join(NAMED_TYPES)}")
    return Config(
        specs_in(settings),
        (*[folder.resolve() for folder in request.flags.include], *[root / folder for folder in include]),
        (*define, *request.flags.define),
        (*assume, *request.assume),
        tuple(exclude),
        {"".join(name.split()): NAMED_TYPES[kind.strip()] for name, kind in types},
        sizes,
    )
