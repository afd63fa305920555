"""Whether a changed file can be compiled: clang reads headers from disk, whichever version includes them."""

from collections.abc import Callable
from functools import cached_property

from laneproof.commands.patch.session import PatchSession
from laneproof.commands.patch.versions import Surroundings


class Headers:
    """The tree's headers that either version of one file includes."""

    def __init__(self, session: PatchSession, surroundings: Callable[[], Surroundings]) -> None:
        self._session, self._surroundings = session, surroundings

    @cached_property
    def paths(self) -> list[str]:
        seen = self._surroundings()
        return sorted({*seen.old.paths[1:], *seen.new.paths[1:]})

    @cached_property
    def are_unchanged(self) -> bool:
        return all(self._session.old.blobs.get(path) == self._session.new.blobs.get(path, "") for path in self.paths)

    @cached_property
    def are_on_disk(self) -> bool:
        return self._session.is_on_disk([path for path in self.paths if path in self._session.new.blobs])
