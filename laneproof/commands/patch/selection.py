"""Which parts of a diff are checked: what the paths, `--function`, `--lines` and `exclude` leave in."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from laneproof.commands.patch.edits import FileEdit, edited_files, is_cpp
from laneproof.commands.patch.findings import Findings, Why
from laneproof.commands.patch.repository import Snapshot
from laneproof.commands.patch.session import PatchSession
from laneproof.cxx.syntax.declarations import IndexEntry
from laneproof.cxx.syntax.source import SourceFile
from laneproof.support.errors import InputError

_TABLES = (".td", ".def", ".inc")


def selected_edits(session: PatchSession, within: Sequence[str], findings: Findings) -> list[FileEdit]:
    """The C++ files to check. Every other change in these paths becomes an omission."""
    old, new, selected = session.old, session.new, []
    folders = [folder for path in within for folder in _places(session, path)]

    def is_wanted(path: str) -> bool:
        if within and not any(_overlap(session.repository.root / path, folder) for folder in folders):
            return False
        if excluded := session.config.excludes(path):
            findings.omit(Why.EXCLUDED, path)
        return not excluded

    for edit in edited_files(old, new):
        if not is_wanted(edit.path):
            continue
        if is_table := edit.path.lower().endswith(_TABLES):
            findings.omit(Why.TABLE, edit.path)
        if not is_cpp(edit.path):
            if not is_table:
                findings.omit(Why.NOT_CPP, edit.path)
        elif edit.new is None:
            findings.omit(Why.DELETED, edit.path)
        else:
            selected.append(edit)
    for path in filter(is_wanted, _changed(old.submodules, new.submodules)):
        findings.omit(Why.SUBMODULE if path in new.submodules else Why.DELETED, path)
    for path in filter(is_wanted, _changed(old.links, new.links)):
        if path not in new.links:
            findings.omit(Why.DELETED, path)
        else:
            findings.omit(Why.LINK if _leads_to_cpp(new, path) else Why.NOT_CPP, path)
    return selected


def _places(session: PatchSession, path: str) -> list[Path]:
    """Where a path on the command line is: as it stands, and where it leads if it is a link."""
    given, root = Path(path), session.repository.root
    places = [given.resolve(), given.parent.resolve() / given.name]
    for side in (session.new, session.old):
        if any((root / name).is_relative_to(place) for place in places for name in (".", *side.blobs, *side.links)):
            return places
        if any(_overlap(root / name, place) for place in places for name in side.submodules):
            return places
    raise InputError(f"{path} is in neither version")


def _overlap(a: Path, b: Path) -> bool:
    return a.is_relative_to(b) or b.is_relative_to(a)


def _changed(old: dict[str, str | None], new: dict[str, str | None]) -> list[str]:
    return sorted(path for path in old | new if old.get(path) != new.get(path, "") or path not in old)


def _leads_to_cpp(snapshot: Snapshot, link: str) -> bool:
    target = posixpath.normpath(posixpath.join(posixpath.dirname(link), snapshot.target_of(link)))
    inside = (path for path in snapshot.blobs if f"{path}/".startswith(f"{target}/"))
    return is_cpp(link) or target in snapshot.submodules or any(map(is_cpp, inside))


def require_match(session: PatchSession, edits: Sequence[FileEdit], findings: Findings) -> None:
    """A mistyped `--function` or `--lines` must not look like a clean patch."""
    if session.function is None and (session.lines is None or not edits):
        return
    if any(omission.why.is_lost for omission in findings.omissions):
        return  # it may be in what could not be read
    changed = [(session.new, [edit.path for edit in edits]), (session.old, [edit.old for edit in edits if edit.old])]
    if any(_matches(session, side, paths) for side, paths in changed):
        return
    if session.function is None:
        raise InputError("no changed file has a function or a definition on the lines that --lines names")
    unchanged = session.old.files_with(session.function.rpartition("::")[2])
    if not _matches(session, session.old, list(filter(is_cpp, unchanged))):
        place = " on these lines" if session.lines else ""
        raise InputError(f"no function or definition named {session.function!r}{place} is in either version")


def _matches(session: PatchSession, snapshot: Snapshot, paths: Sequence[str]) -> bool:
    word = (session.function or "").rpartition("::")[2]
    for path, text in snapshot.read(paths).items():
        if not isinstance(text, str):
            return True  # it may be there, and the file is reported as lost
        try:
            if word in text and any(
                session.selects(*part) for part in _parts(session, snapshot, SourceFile(path, text))
            ):
                return True
        except RecursionError:
            return True
    return False


def _parts(session: PatchSession, snapshot: Snapshot, source: SourceFile) -> Iterator[tuple[str, range]]:
    yield from ((function.qualified_name, function.lines) for function in source.functions)
    for rows in session.summaries.of_source(snapshot, source)["names"].values():
        for declared in (IndexEntry(*row) for row in rows):
            if declared.kind in ("constant", "macro"):
                yield declared.name, range(declared.line, declared.line + 1)
