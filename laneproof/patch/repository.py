"""Reading a git repository. Only plumbing commands run, and none of them writes to the tree or the index."""

import re
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from laneproof.cut.headers import by_file_name
from laneproof.errors import InputError
from laneproof.files import read_text
from laneproof.tools import Run, run_tool

LARGEST_SOURCE = 4 << 20
_FILE_MODES = ("100644", "100755")  # not links or submodules
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}


@dataclass(frozen=True)
class Unreadable:
    reason: str


class Repository:
    def __init__(self, folder: Path) -> None:
        self.root = folder
        found = self.attempt("rev-parse", "--is-inside-work-tree", "--show-cdup")
        if found.status != 0:
            reason = _complaint(found)
            raise InputError(f"{folder} is not in a git repository" if "not a git repo" in reason else f"git: {reason}")
        inside, _, way_up = found.stdout.partition("\n")
        self.has_work_tree = inside == "true"
        if self.has_work_tree:
            self.root = (folder / way_up.strip()).resolve()

    def attempt(self, *arguments: str, stdin: str = "", fetch: bool = True) -> Run:
        """`fetch=False` keeps a partial clone from downloading the objects that it lacks."""
        offline = {} if fetch else {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
        return run_tool(["git", *arguments], stdin=stdin, cwd=self.root, env=_ENVIRONMENT | offline)

    def records(self, *arguments: str) -> list[str]:
        done = self.attempt(arguments[0], "-z", *arguments[1:])
        if done.status != 0:
            raise InputError(f"git {arguments[0]}: {_complaint(done)}")
        return done.stdout.split("\0")[:-1]

    def find(self, revision: str) -> str | None:
        done = self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        return done.stdout.strip() if done.status == 0 and not done.stdout.startswith("^") else None

    def tree(self, revision: str) -> str:
        if (name := self.find(revision)) and (tree := self.find(name + "^{tree}")):
            return tree
        shallow = self.attempt("rev-parse", "--is-shallow-repository").stdout.strip() == "true"
        raise InputError(f"unknown revision {revision!r}" + ": this clone is shallow, so fetch more history" * shallow)

    def blobs(self, names: Sequence[str], *, fetch: bool) -> dict[str, str]:
        """The text of each blob that can be read. Line ends are translated, so a marker parts them, not a size."""
        marker = secrets.token_hex(16)
        request = "".join(name + "\n" for name in names)
        done = self.attempt("cat-file", f"--batch={marker}%(objectname)", stdin=request, fetch=fetch)
        if done.status != 0:  # one damaged object stops the batch
            halves = [names[: len(names) // 2], names[len(names) // 2 :]] if len(names) > 1 else []
            return {name: text for half in halves for name, text in self.blobs(half, fetch=fetch).items()}
        output = re.sub(r"(?m)^[0-9a-f]{40,64} missing\n", "", done.stdout)
        parts = (part.partition("\n") for part in output.split(marker)[1:])
        return {name: text[:-1].removeprefix("\ufeff") for name, _, text in parts}


class Snapshot:
    """The files of a revision, the index or the work tree."""

    def __init__(self, repository: Repository, title: str, blobs: dict[str, str | None]) -> None:
        self.repository, self.title = repository, title
        self.blobs = blobs
        """Each path's blob, or None for a file that must be read from disk."""

    @cached_property
    def by_file_name(self) -> dict[str, list[str]]:
        return by_file_name(self.blobs)

    def read(self, paths: Iterable[str], *, fetch: bool = True) -> dict[str, str | Unreadable]:
        wanted = {path: self.blobs[path] for path in paths}
        stored = [blob for blob in wanted.values() if blob]
        texts = self.repository.blobs(stored, fetch=fetch) if stored else {}
        return {path: _usable(texts.get(blob)) if blob else self._from_disk(path) for path, blob in wanted.items()}

    def _from_disk(self, path: str) -> str | Unreadable:
        file = self.repository.root / path
        if not file.is_file():
            return Unreadable("it is not a plain file")
        try:
            return _usable(read_text(file))
        except InputError as error:
            return Unreadable(str(error).replace(str(file), "it"))


def _usable(text: str | None) -> str | Unreadable:
    if text is None:
        return Unreadable("git cannot read its blob")
    if "\0" in text:
        return Unreadable("it is not UTF-8 text: it holds NUL bytes, as binary and UTF-16 files do")
    return Unreadable(f"it is larger than {LARGEST_SOURCE >> 20} MiB") if len(text) > LARGEST_SOURCE else text


def _complaint(done: Run) -> str:
    return done.stderr.strip().partition("\n")[0].removeprefix("fatal: ") or "it did not finish"


def snapshots(repository: Repository, since: str | None, staged: bool) -> tuple[Snapshot, Snapshot]:
    """The two sides that `--since` and `--staged` name."""
    if since is not None and (span := re.fullmatch(r"(.*?)(\.\.\.?)(.*)", since)):
        if staged:
            raise InputError("--staged takes one revision, not a range")
        first, last = span[1] or "HEAD", span[3] or "HEAD"
        old, new = _revision(repository, first), _revision(repository, last)
        if span[2] == "...":
            base = repository.attempt("merge-base", "--end-of-options", first, last)
            if base.status != 0:
                raise InputError(f"{first} and {last} have no common ancestor in this clone")
            old = _revision(repository, base.stdout.strip(), f"the merge base with {first}")
        return old, new
    if not repository.has_work_tree:
        raise InputError("this repository has no work tree: give a range, --since A..B")
    if since is None and not repository.find("HEAD"):
        old = Snapshot(repository, "an empty history", {})
    else:
        old = _revision(repository, "HEAD" if since is None else since)
    return old, _index(repository) if staged else _work_tree(repository)


def _revision(repository: Repository, revision: str, title: str = "") -> Snapshot:
    blobs: dict[str, str | None] = {}
    for record in repository.records("ls-tree", "-r", "--full-tree", repository.tree(revision)):
        entry, _, path = record.partition("\t")
        if entry.startswith(_FILE_MODES):
            blobs[path] = entry.rpartition(" ")[2]
    return Snapshot(repository, title or revision, blobs)


def _index(repository: Repository, *, merging: bool = False) -> Snapshot:
    blobs: dict[str, str | None] = {}
    for record in repository.records("ls-files", "--stage"):
        entry, _, path = record.partition("\t")
        mode, blob, stage = entry.split()
        if stage != "0" and not merging:
            raise InputError(f"{path} has an unresolved merge conflict")
        if mode in _FILE_MODES:
            blobs[path] = blob
    return Snapshot(repository, "the index", blobs)


def _work_tree(repository: Repository) -> Snapshot:
    """What a sparse checkout leaves out stays as the index has it."""
    blobs = _index(repository, merging=True).blobs
    records = repository.records("diff-files", "--name-status", "--ignore-submodules")
    for status, path in zip(records[::2], records[1::2], strict=True):
        if status == "D":
            blobs.pop(path, None)
        else:
            blobs[path] = None
    untracked = repository.records("ls-files", "--others", "--exclude-standard")
    blobs |= {path: None for path in untracked if not (repository.root / path).is_symlink()}
    return Snapshot(repository, "the work tree", blobs)
