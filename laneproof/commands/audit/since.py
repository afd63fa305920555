"""The lit tests that a patch adds or edits, and which of their items to vary."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from laneproof.commands.audit.configurations import Overrides, read_configurations
from laneproof.commands.audit.vary.search import ITEMS_AT_ONCE
from laneproof.commands.patch.repository import Repository, UnreadableFile, snapshots
from laneproof.ir.excerpts import items_of
from laneproof.ir.module import Module
from laneproof.support.errors import InputError
from laneproof.support.files import shown_path

NOT_TESTS = "Inputs"  # as lit has it


@dataclass(frozen=True)
class PatchedTests:
    new: dict[str, str | UnreadableFile]
    """By their paths, as they are shown."""
    old: dict[str, str]

    @classmethod
    def find(cls, since: str, within: Sequence[str]) -> "PatchedTests":
        repository = Repository(Path.cwd())
        old, new = snapshots(repository, since, staged=False)
        folders = [Path(name).resolve() for name in within]
        for name, folder in zip(within, folders, strict=True):
            if not folder.exists() and not any((repository.root / path).is_relative_to(folder) for path in new.blobs):
                raise InputError(f"cannot read {name}: No such file or directory")
        paths = [
            path
            for path, blob in sorted(new.blobs.items())
            if path.endswith(".ll") and (blob is None or blob != old.blobs.get(path))
            if NOT_TESTS not in Path(path).parts
            if not folders or any((repository.root / path).is_relative_to(folder) for folder in folders)
        ]
        before, after = old.texts([path for path in paths if path in old.blobs]), new.read(paths)
        shown = {path: shown_path(repository.root / path) for path in paths if before.get(path) != after[path]}
        return cls(
            {name: after[path] for path, name in shown.items()},
            {name: before[path] for path, name in shown.items() if path in before},
        )

    def read(self, name: str) -> Module:
        if isinstance(text := self.new[name], UnreadableFile):
            raise InputError(f"cannot read {name}: {text.reason}")
        return Module(text, name)

    def worth_varying(self, module: Module) -> Collection[str]:
        """What the patch adds or edits, CHECK lines included, and then the file's first items to make up a batch."""
        items = items_of(module)
        try:
            old = Module(self.old.get(module.file, ""), module.file)
            has_new_runs = read_configurations(old, Overrides())[0] != read_configurations(module, Overrides())[0]
        except InputError:
            return [item.name for item in items]
        unchanged = set() if has_new_runs else {item.text for item in items_of(old)}
        ranked = sorted(items, key=lambda item: item.text in unchanged)
        changed = sum(item.text not in unchanged for item in items)
        return [item.name for item in ranked[: max(changed, ITEMS_AT_ONCE)]]
