"""Reading a git repository. Only plumbing commands run, and none of them writes to the tree or the index."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from laneproof.cxx.syntax.headers import Listing
from laneproof.support.errors import InputError
from laneproof.support.files import read_text
from laneproof.support.tools import Run, run_tool

LARGEST_SOURCE = 4 << 20
_LINK, _SUBMODULE = "120000", "160000"
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}


@dataclass(frozen=True)
class UnreadableFile:
    reason: str


class Repository:
    def __init__(self, folder: Path) -> None:
        self.root = folder
        self._settings = ["core.fsmonitor=false"]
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
        settings = [word for setting in self._settings for word in ("-c", setting)]
        return run_tool(["git", *settings, *arguments], stdin=stdin, cwd=self.root, env=_ENVIRONMENT | offline)

    def disable_filters(self) -> None:
        """git may clean a file to compare it. The diff's attributes pick the filter, whose script it may edit too."""
        keys = self.attempt("config", "-z", "--name-only", "--get-regexp", r"^filter\.").stdout.split("\0")[:-1]
        for driver in {key.rpartition(".")[0] for key in keys}:
            self._settings += [f"{driver}.clean=", f"{driver}.process=", f"{driver}.required=false"]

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
        advice = ": this clone is shallow, so fetch more history" if shallow else ""
        raise InputError(f"unknown revision {revision!r}{advice}")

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

    def __init__(self, repository: Repository, title: str, blobs: dict[str, str | None], tree: str = "") -> None:
        self.repository, self.root, self.title, self.tree = repository, repository.root, title, tree
        self.blobs = blobs
        """Each path's blob, or None for a file that must be read from disk."""
        self.links: dict[str, str | None] = {}
        """Likewise for symbolic links, which are never followed."""
        self.submodules: dict[str, str | None] = {}
        """Each one's commit, or None if its folder differs from the index."""

    def add(self, path: str, mode: str, name: str | None) -> None:
        {_LINK: self.links, _SUBMODULE: self.submodules}.get(mode, self.blobs)[path] = name

    def remove(self, path: str) -> None:
        for entries in (self.blobs, self.links, self.submodules):
            entries.pop(path, None)

    def target_of(self, link: str) -> str:
        if blob := self.links[link]:
            return self.repository.blobs([blob], fetch=True).get(blob, "")
        return os.readlink(self.repository.root / link)

    def files_with(self, text: str) -> list[str]:
        """The files of a revision that hold this text."""
        if not self.tree:
            return []
        options = ("-l", "-z", "-F", "--no-textconv", "--no-recurse-submodules", "--no-color")
        found = self.repository.attempt("grep", *options, "-e", text, self.tree, "--").stdout.split("\0")
        return [path for record in found if (path := record.partition(":")[2]) in self.blobs]

    @cached_property
    def listing(self) -> Listing:
        return Listing(self.blobs)

    def read(self, paths: Iterable[str], *, fetch: bool = True) -> dict[str, str | UnreadableFile]:
        wanted = {path: self.blobs.get(path) for path in paths}
        stored = [blob for blob in wanted.values() if blob]
        texts = self.repository.blobs(stored, fetch=fetch) if stored else {}
        return {path: _usable(texts.get(blob)) if blob else self._from_disk(path) for path, blob in wanted.items()}

    def texts(self, paths: Iterable[str], *, fetch: bool = True) -> dict[str, str]:
        """Of those that can be read."""
        return {path: text for path, text in self.read(paths, fetch=fetch).items() if isinstance(text, str)}

    def _from_disk(self, path: str) -> str | UnreadableFile:
        file = self.repository.root / path
        if file.is_symlink() or not file.is_file():
            return UnreadableFile("it is not a plain file")
        try:
            return _usable(read_text(file))
        except InputError as error:
            return UnreadableFile(str(error).replace(str(file), "it"))


def _usable(text: str | None) -> str | UnreadableFile:
    if text is None:
        return UnreadableFile("git cannot read its blob")
    if "\0" in text:
        return UnreadableFile("it is not UTF-8 text: it holds NUL bytes, as binary and UTF-16 files do")
    return UnreadableFile(f"it is larger than {LARGEST_SOURCE >> 20} MiB") if len(text) > LARGEST_SOURCE else text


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
    snapshot = Snapshot(repository, title or revision, {}, repository.tree(revision))
    for record in repository.records("ls-tree", "-r", "--full-tree", snapshot.tree):
        entry, _, path = record.partition("\t")
        mode, _, name = entry.split()
        snapshot.add(path, mode, name)
    return snapshot


def _index(repository: Repository, title: str = "the index", *, merging: bool = False) -> Snapshot:
    snapshot = Snapshot(repository, title, {})
    for record in repository.records("ls-files", "--stage"):
        entry, _, path = record.partition("\t")
        mode, name, stage = entry.split()
        if stage != "0" and not merging:
            raise InputError(f"{path} has an unresolved merge conflict")
        snapshot.add(path, mode, name)
    return snapshot


def _work_tree(repository: Repository) -> Snapshot:
    """What a sparse checkout leaves out stays as the index has it."""
    snapshot = _index(repository, "the work tree", merging=True)
    repository.disable_filters()
    # The option overrides an `ignore` in .gitmodules, which the diff may have put there.
    records = repository.records("diff-files", "--raw", "--no-abbrev", "--ignore-submodules=untracked")
    for record, path in zip(records[::2], records[1::2], strict=True):
        _, mode, indexed, _, status = record.split()
        snapshot.remove(path)
        if status != "D":
            is_only_touched = status == "M" and mode != _SUBMODULE and _holds(repository.root / path, indexed)
            snapshot.add(path, mode, indexed if is_only_touched else None)
    _look_at_hidden(snapshot)
    for path in repository.records("ls-files", "--others", "--exclude-standard"):
        (snapshot.links if (repository.root / path).is_symlink() else snapshot.blobs)[path] = None
    return snapshot


def _look_at_hidden(snapshot: Snapshot) -> None:
    """`diff-files` passes over the files that are marked assume-unchanged (`h`) or skip-worktree (`S`, `s`)."""
    repository = snapshot.repository
    for record in repository.records("ls-files", "-v", "--stage"):
        entry, _, path = record.partition("\t")
        mark, mode, indexed, _ = entry.split()
        if mark not in "hsS":
            continue
        file = repository.root / path
        if not os.path.lexists(file):
            if mark == "h":
                snapshot.remove(path)
        elif mode == _SUBMODULE:
            if (file / ".git").exists():
                snapshot.add(path, mode, repository.attempt("-C", path, "rev-parse", "HEAD").stdout.strip())
        elif not _holds(file, indexed):
            snapshot.remove(path)
            snapshot.add(path, _LINK if file.is_symlink() else "", None)


def _holds(file: Path, blob: str) -> bool:
    """Whether a file or link has this content. `diff-files` also lists one of which only the time stamp is new."""
    digest = hashlib.new("sha1" if len(blob) == 40 else "sha256", usedforsecurity=False)
    try:
        if file.is_symlink():
            target = os.fsencode(os.readlink(file))
            digest.update(b"blob %d\0%b" % (len(target), target))
        elif file.is_file():
            digest.update(b"blob %d\0" % file.stat().st_size)
            with file.open("rb") as content:
                hashlib.file_digest(content, lambda: digest)
    except OSError:
        return False
    return digest.hexdigest() == blob
