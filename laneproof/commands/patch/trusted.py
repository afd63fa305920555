"""Takes a project's Python from a revision that the user trusts, and not from the diff under review."""

import contextlib
import copy
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from importlib.abc import MetaPathFinder, PathEntryFinder
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

import laneproof
from laneproof.commands.check import specs
from laneproof.commands.check.extension import Spec
from laneproof.commands.patch.repository import Snapshot
from laneproof.support.errors import InputError
from laneproof.support.files import write_text

_INSTALLATION = (Path(laneproof.__file__).parents[1], Path(sys.prefix), Path(sys.base_prefix))


@contextlib.contextmanager
def importing_from(revision: Snapshot) -> Iterator["Export"]:
    """Meanwhile, an import that would find a module in the work tree finds that of `revision`, or none."""
    with tempfile.TemporaryDirectory(prefix="laneproof-") as folder:
        export = Export(revision, Path(folder).resolve())
        sys.path_hooks.insert(0, export.finder_for)
        sys.meta_path.insert(0, export)
        sys.path_importer_cache.clear()
        try:
            yield export
        finally:
            sys.meta_path.remove(export)
            sys.path_hooks.remove(export.finder_for)
            sys.path_importer_cache.clear()


class Export(MetaPathFinder):
    """A revision's files in a temporary folder. Only those that a specification may need are written."""

    def __init__(self, revision: Snapshot, folder: Path) -> None:
        self._revision, self._folder, self._root = revision, folder, revision.repository.root
        self._written: set[str] = set()
        # A Python or a laneproof that is installed inside the work tree is running already.
        self._installed = [place for place in map(Path.resolve, _INSTALLATION) if place.is_relative_to(self._root)]

    def load(self, path: str) -> list[Spec]:
        """The specifications in one of the revision's files. It may read its own folder, and import any module."""
        home = Path(path).parent
        paths = self._revision.blobs
        beside = [name for name in paths if Path(name).parent == home or (home.name and home in Path(name).parents)]
        self._write([*beside, *[name for name in paths if name.endswith(".py")]])
        try:
            with contextlib.chdir(self._folder):  # so that a relative path is the revision's too
                return list(map(self._with_own_files, specs.load(str(self._folder / path))))
        except InputError as error:
            message = str(error).replace(f"{self._folder}/", "")
            raise InputError(f"{message} (as it is in {self._revision.title}; see --trust)") from None

    def _with_own_files(self, spec: Spec) -> Spec:
        """A harness may lie in another folder."""
        own = copy.copy(spec)
        for field in ("harness", "stand_ins"):
            if file := getattr(spec, field):
                place = self._moved(Path(file)) or Path(file).resolve()
                if place.is_relative_to(self._folder):
                    self._write([place.relative_to(self._folder).as_posix()])
                    object.__setattr__(own, field, place)
        return own

    def _write(self, paths: Iterable[str]) -> None:
        wanted = {path for path in paths if path in self._revision.blobs and ".." not in Path(path).parts}
        for path, text in self._revision.texts(wanted - self._written).items():
            write_text(self._folder / path, text)
        self._written |= wanted

    def _moved(self, path: Path) -> Path | None:
        """Where the revision has what the work tree has at `path`. None if `path` is no part of the work tree."""
        for place in (path.absolute(), path.resolve()):
            is_installed = any(place.is_relative_to(folder) for folder in self._installed)
            if place.is_relative_to(self._root) and ".." not in place.parts and not is_installed:
                return self._folder / place.relative_to(self._root)
        return None

    def finder_for(self, entry: str) -> PathEntryFinder:
        """A path hook: it redirects the folders of `sys.path` and of packages."""
        if moved := self._moved(Path(entry)):
            return FileFinder(str(moved), (SourceFileLoader, SOURCE_SUFFIXES))
        raise ImportError(f"{entry} is outside the work tree")

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Redirects what other finders take from the work tree, as those of editable installs do."""
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        found = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if not (found and found.has_location and found.origin and (moved := self._moved(Path(found.origin)))):
            return found
        module = moved.parent if found.submodule_search_locations else moved
        if redirected := PathFinder.find_spec(name, [str(module.parent)]):
            return redirected
        raise ModuleNotFoundError(f"{name} is not in {self._revision.title}", name=name)
