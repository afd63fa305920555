"""Finds behaviours, built in or a user's own, through an entry-point group."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from laneproof.support.errors import InputError

GROUP = "laneproof.behaviours"
_MAX_LISTED = 8
T = TypeVar("T")


@cache
def installed() -> dict[str, str]:
    """Each behaviour's name and module. Nothing is imported."""
    from importlib.metadata import entry_points

    return {entry.name: entry.module for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name)}


def load(name: str) -> ModuleType:
    if name not in installed():
        raise no_such("behaviour", name, installed())
    return import_module(installed()[name])


def members(module: ModuleType, kind: type[T]) -> list[T]:
    """A module's attributes of one kind, each once, in the order in which they were bound."""
    return list({id(value): value for value in vars(module).values() if isinstance(value, kind)}.values())


def collect(kind: type[T], part: str) -> list[T]:
    """What the behaviours offer of one kind in their submodules named `part`, which only this imports."""
    from importlib.machinery import PathFinder
    from importlib.util import find_spec

    offered = []
    for module in installed().values():
        folders = (spec := find_spec(module)) and spec.submodule_search_locations
        if folders and PathFinder.find_spec(part, folders):
            offered += members(import_module(f"{module}.{part}"), kind)
    return offered


def data_files(name: str) -> list[Path]:
    """The files of this name in the behaviours' packages. Nothing in those is imported."""
    from importlib.util import find_spec

    specs = filter(None, map(find_spec, installed().values()))
    return [
        file for spec in specs for each in spec.submodule_search_locations or () if (file := Path(each, name)).is_file()
    ]


def no_such(what: str, name: str, known: Iterable[str]) -> InputError:
    known = list(known)
    close = get_close_matches(name, known, n=1)
    listed = ", ".join(known[:_MAX_LISTED]) + ", ..." * (len(known) > _MAX_LISTED)
    hint = f"did you mean {close[0]}?" if close else f"choose from {listed or 'nothing'}"
    return InputError(f"no {what} named {name!r}; {hint}")
