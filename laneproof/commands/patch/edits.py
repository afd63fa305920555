"""What a patch touches: pairs of files, and in them pairs of functions and of definitions."""

import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from laneproof.commands.patch.repository import Snapshot
from laneproof.cxx.syntax.declarations import IndexEntry
from laneproof.cxx.syntax.lexical import tokens
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import one_line, parse_expression

SUFFIXES = (
    *(".c", ".cc", ".cpp", ".cxx", ".c++", ".cu", ".cppm", ".ixx"),
    *(".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh", ".inc", ".inl", ".ipp", ".tcc", ".tpp", ".txx"),
)
_MAX_RENAMES = 2500  # pairs of a deleted and an added file whose texts are compared


@dataclass(frozen=True)
class FileEdit:
    old: str | None
    new: str | None

    @property
    def path(self) -> str:
        return self.new or self.old or ""


def is_cpp(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def edited_files(old: Snapshot, new: Snapshot) -> list[FileEdit]:
    """A file that is only moved is left out."""
    gone = sorted(old.blobs.keys() - new.blobs.keys())
    differing = [path for path, blob in new.blobs.items() if blob is None or blob != old.blobs.get(path)]
    origins = _renames(old, new, gone, [path for path in differing if path not in old.blobs])
    edits = [FileEdit(path if path in old.blobs else origins.get(path), path) for path in sorted(differing)]
    edits = [edit for edit in edits if not edit.old or old.blobs[edit.old] != new.blobs[edit.path]]
    moved = set(origins.values())
    return edits + [FileEdit(path, None) for path in gone if path not in moved]


def _renames(old: Snapshot, new: Snapshot, gone: Sequence[str], added: Sequence[str]) -> dict[str, str]:
    """git finds none for a file that is not yet added, so they are found here: by blob, then by shared lines."""
    by_blob = {old.blobs[path]: path for path in gone}
    origins = {path: by_blob.pop(new.blobs[path]) for path in added if new.blobs[path] in by_blob}
    gone = [path for path in by_blob.values() if is_cpp(path)]
    added = [path for path in added if path not in origins and is_cpp(path)]
    if len(gone) * len(added) > _MAX_RENAMES:
        by_name = {posixpath.basename(path): path for path in gone}
        return origins | {path: by_name[name] for path in added if (name := posixpath.basename(path)) in by_name}
    if gone and added:
        before, after = _line_sets(old, gone), _line_sets(new, added)
        scores = [
            (len(a & b) / max(len(a), len(b), 1), source, path)
            for source, a in before.items()
            for path, b in after.items()
        ]
        for score, source, path in sorted(scores, reverse=True):
            if score >= 0.3 and path not in origins and source not in origins.values():
                origins[path] = source
    return origins


def _line_sets(snapshot: Snapshot, paths: Iterable[str]) -> dict[str, set[str]]:
    texts = snapshot.texts(paths)
    return {path: {line.strip() for line in text.split("\n")} - {""} for path, text in texts.items()}


def is_edited(old: FunctionDef, new: FunctionDef) -> bool:
    return old.node.text != new.node.text and tokens(one_line(old.node)) != tokens(one_line(new.node))


def parameter_labels(old: FunctionDef, new: FunctionDef) -> list[int | str]:
    """For each new parameter, the place of the old one that takes the same argument; else its name."""
    before, after = [p.name for p in old.parameters], [p.name for p in new.parameters]
    if [p.type for p in old.parameters] == [p.type for p in new.parameters]:
        return list(range(len(after)))
    renamed = {n for n, name in enumerate(before) if name not in after and len(before) == len(after)}
    places = {after[n]: n for n in renamed} | {name: before.index(name) for name in before}
    return [places.get(name, name) for name in after]


def edited_declarations(
    old: Iterable[IndexEntry], new: Iterable[IndexEntry]
) -> Iterator[tuple[IndexEntry | None, IndexEntry]]:
    """The constants, macros, aliases and variables that are new, or whose type or value is."""
    earlier: dict[Hashable, list[IndexEntry]] = defaultdict(list)
    for declared in old:
        earlier[declared.scope, declared.name].append(declared)
    for declared in new:
        if declared.kind in ("constant", "macro", "alias", "variable", "enumerator"):
            candidates = earlier[declared.scope, declared.name]
            if all(_content(other) != _content(declared) for other in candidates):
                yield min(candidates, key=lambda other: abs(other.line - declared.line), default=None), declared


def expands_alike(old: IndexEntry, new: IndexEntry) -> bool:
    """Two macros of one value can stand for each other if they bracket all, and evaluate each argument as often."""
    uses = [_bracketed_uses(macro) for macro in (old, new)]
    return uses[0] is not None and uses[0] == uses[1]


def _bracketed_uses(macro: IndexEntry) -> list[int] | None:
    node, text = parse_expression(macro.value), tokens(macro.value)
    names = [name for _, name, _ in macro.parameters or []]
    around = [(text[n - 1], *text[n + 1 : n + 2]) for n, token in enumerate(text) if token in names]
    if not node or node.type in ("binary_expression", "conditional_expression") or set(sum(around, ())) - set("(,)"):
        return None
    return [text.count(name) for name in names]


def _content(declared: IndexEntry) -> Hashable:
    return tokens(declared.type), tokens(declared.value), str(declared.parameters)
