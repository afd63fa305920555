"""Loads a behaviour by name, or a user's file."""

import contextlib
import inspect
import linecache
import sys
import traceback
from collections import UserDict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from laneproof.lang.claims import MARKS, Mark
from laneproof.support import behaviours
from laneproof.support.errors import InputError
from laneproof.support.files import read_text, shown_path
from laneproof.support.results import Location, Result, Verdict


@dataclass
class Source:
    name: str
    module: ModuleType
    path: Path | None = None
    """A user's file; None for a behaviour."""
    _modules: dict[str, ModuleType] = field(default_factory=dict)

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """While a user's code runs, its folder is first on the path, and its neighbours hide modules of their names."""
        if self.path is None:
            yield
            return
        folder = str(self.path.parent)

        def take_neighbours() -> dict[str, ModuleType]:
            packages = (
                {name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names - {"laneproof", "__main__"}
            )
            beside = {name for name in packages if (spec := PathFinder.find_spec(name, [folder])) and spec.origin}
            return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in beside}

        hidden = take_neighbours()
        sys.modules |= self._modules
        sys.path.insert(0, folder)
        wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            with contextlib.redirect_stdout(sys.stderr):
                yield
        finally:
            sys.dont_write_bytecode = wrote_bytecode
            sys.path.remove(folder)
            self._modules = take_neighbours()
            sys.modules |= hidden


class _TopLevel(UserDict[str, Any]):
    """A module's globals as its top-level code assigns them. One import may replace the claim of another."""

    def __init__(self, module: ModuleType) -> None:
        self.data = vars(module)

    def __setitem__(self, name: str, value: Any) -> None:
        if isinstance(value, Mark):
            self.data.setdefault(MARKS, []).append(value)
        self.data[name] = value


def load(target: str) -> Source:
    if not target.endswith(".py") and target in behaviours.installed():
        return Source(target, behaviours.load(target))
    if not target.endswith(".py") and not Path(target).exists() and Path(target).name == target:
        raise behaviours.no_such("behaviour or file", target, behaviours.installed())
    # Bytes that are not UTF-8 can only be in comments or messages, and Python's compiler refuses them.
    text, path = read_text(target).encode(errors="replace").decode(), Path(target).resolve()
    name = path.stem if path.stem.isidentifier() and path.stem not in sys.stdlib_module_names else "claims"
    source = Source(target, ModuleType(name), path)
    source.module.__file__ = str(path)
    # The interpreter must read the very text that runs, so bytecode caches are passed by.
    linecache.cache[str(path)] = (len(text), None, [f"{line}\n" for line in text.split("\n")], str(path))
    with source.active():
        sys.modules.setdefault(name, source.module)
        try:
            exec(
                compile(text, path, "exec", dont_inherit=True, optimize=0),
                vars(source.module),
                _TopLevel(source.module),
            )
        except SyntaxError as error:
            if error.filename != str(path):
                raise InputError(f"{error.filename}:{error.lineno}: {error.msg}") from None
            advice = "" if path.suffix == ".py" else "; this command reads Python (`check` reads C++, and `audit` IR)"
            raise InputError(f"{target}:{error.lineno}: {error.msg}{advice}") from None
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
            where = f"{target}:{lines[-1]}" if lines else target
            raise InputError(f"{where}: importing it raised {type(error).__name__}: {error}") from None
    return source


def unbound(namespace: Mapping[str, Any]) -> list[Mark]:
    """Those of this module, and of each module from which it has taken a claim or a table."""
    homes = [namespace, *[mark.home for mark in _bound(namespace)]]
    found: dict[Mark, None] = {}
    for home in {id(home): home for home in homes}.values():
        reachable = {*_bound(home), *_bound(namespace)}
        found |= dict.fromkeys(mark for mark in home.get(MARKS, ()) if mark not in reachable)
    return list(found)


def _bound(namespace: Mapping[str, Any]) -> Iterable[Mark]:
    return [value for value in namespace.values() if isinstance(value, Mark)]


def location_of(mark: Mark) -> Location | None:
    code = getattr(inspect.unwrap(mark.function), "__code__", None)
    return code and Location(shown_path(code.co_filename), code.co_firstlineno)


def not_run(mark: Mark) -> Result:
    """Running it would be a guess: it may be a stale copy, need an instance, or have been disabled on purpose."""
    place = location_of(mark)
    reason = (
        "it was not run, since no name of its module is bound to it: a later definition or a decorator replaces it, "
        "or it is inside a class or a container"
    )
    return Result(
        f"{mark.name}, line {place.line}" if place else mark.name, Verdict.UNKNOWN, reason=reason, location=place
    )
