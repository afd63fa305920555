"""Slices the two versions of a function or definition so that they share their inputs."""

from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from laneproof.commands.patch.config import Config
from laneproof.commands.patch.edits import expands_alike, parameter_labels
from laneproof.commands.patch.session import PatchSession
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.compiled_types import CompiledTypes
from laneproof.cxx.slice.expressions import CType, guessed
from laneproof.cxx.slice.frame import Setting
from laneproof.cxx.slice.index import Index
from laneproof.cxx.slice.slicer import slice_definition, slice_function
from laneproof.cxx.slice.slices import Slice, UseSite
from laneproof.cxx.slice.typenames import Types
from laneproof.cxx.syntax.declarations import IndexEntry
from laneproof.cxx.syntax.lexical import tokens
from laneproof.cxx.syntax.pairing import align, changed_lines, similarity
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import LOOPS, descendants, text_of
from laneproof.support.results import Location

_Compiled = tuple[CompiledTypes | None, CompiledTypes | None]
"""For the old version and the new one."""


@dataclass
class Versions:
    """`old` is empty for new code."""

    path: str
    name: str
    old: Slice
    new: Slice
    changed: set[int]
    """The new version's lines that the old one lacks."""

    @cached_property
    def pairs(self) -> dict[UseSite, UseSite]:
        """The old site that each new one stands for."""
        return pair_sites(self.old.sites, self.new.sites)

    @cached_property
    def added(self) -> dict[UseSite, None]:
        return dict.fromkeys(site for site in self.new.sites if site not in self.pairs)

    @cached_property
    def removed(self) -> dict[UseSite, None]:
        kept = set(self.pairs.values())
        return dict.fromkeys(site for site in self.old.sites if site not in kept)

    def is_edited(self, site: UseSite) -> bool:
        return site not in self.pairs or site_key(site) != site_key(self.pairs[site])

    @property
    def has_guesses(self) -> bool:
        """Whether an edited expression, or a test on the way to it, has a guessed type."""
        sites = [site for site in self.new.sites if self.is_edited(site) or self.touches(site.lines)]
        sites += [*self.removed, *[self.pairs[site] for site in sites if site in self.pairs]]
        values = [
            value for site in sites if site.value.type.bits for value in (site.value, *[f.holds for f in site.guard])
        ]
        return any(node.type.guessed for node in x.nodes(values))

    def touches(self, lines: range) -> bool:
        return not self.changed.isdisjoint(lines)

    def at(self, line: int) -> Location:
        return Location(self.path, line, self.name)

    def line_of(self, site: UseSite) -> int:
        """The first of its lines that changed."""
        return min(self.changed.intersection(site.lines), default=site.lines.start)


@dataclass
class Surroundings:
    """What the code of one file can see, before the patch and after it."""

    config: Config
    path: str
    old: Index
    new: Index
    moved: Container[str] = ()

    def functions(self, old: FunctionDef | None, new: FunctionDef, compiled: _Compiled = (None, None)) -> Versions:
        changed = changed_lines(text_of(old.node) if old else "", text_of(new.node))
        changed = {line + new.location.line - 1 for line in changed}
        places = range(len((old or new).parameters))
        labels = parameter_labels(old, new) if old else places
        loops = _loop_identities(old, new)
        slices = self._slice(
            lambda setting: slice_function(old, setting, places) if old else Slice(),
            lambda setting: slice_function(new, setting, labels),
            changed,
            loops,
            compiled,
        )
        return Versions(self.path, new.name, *slices, changed)

    def definitions(self, old: IndexEntry | None, new: IndexEntry) -> Versions:
        slices = self._slice(
            lambda setting: slice_definition(old, setting) if old else Slice(),
            lambda setting: slice_definition(new, setting),
            {new.line},
            {},
        )
        if old and new.kind == "macro":
            slices[1].provable &= expands_alike(old, new)
        return Versions(self.path, new.name, *slices, {new.line})

    def _slice(
        self,
        old: Callable[[Setting], Slice],
        new: Callable[[Setting], Slice],
        changed: set[int],
        loops: dict[int, Hashable],
        compiled: _Compiled = (None, None),
    ) -> tuple[Slice, Slice]:
        def both(hints: dict[str, CType]) -> tuple[Slice, Slice]:
            def setting(index: Index, known: CompiledTypes | None) -> Setting:
                types = Types(index, dict(self.config.types), known)
                return Setting(index, types, self.config.assume, hints, loops, self.moved)

            after = setting(self.new, compiled[1])
            after.asked = lambda name, lines: not changed.isdisjoint(lines)
            called = {call.name for call in new(after).calls if not changed.isdisjoint(call.lines)}
            before = setting(self.old, compiled[0])
            before.asked = lambda name, lines: name in called
            return old(before), after.found

        slices = both({})
        hints = _hints(*slices)
        return both(hints) if hints else slices


def _hints(*slices: Slice) -> dict[str, CType]:
    """What only initialises variables of declared types is taken to have the widest of them."""
    hints = {}
    for name in {name for found in slices for name in found.uses}:
        kinds = [kind for found in slices for kind in found.uses.get(name, ())]
        if all(kind and kind.is_integer for kind in kinds):
            widest = max(filter(None, kinds), key=lambda kind: kind.bits)
            if widest.bits == 64 or (widest.bits == 32 and widest.signed):
                hints[name] = guessed(widest.plain)
    return hints


def _loop_identities(old: FunctionDef | None, new: FunctionDef) -> dict[int, Hashable]:
    before, after = ([n for n in descendants(f.body) if n.type in LOOPS] if f else [] for f in (old, new))

    def likeness(a: Node, b: Node) -> float:
        score = similarity(text_of(a), text_of(b))
        return score if score > 0.4 else 0

    pairs = align(before, after, lambda loop: tokens(text_of(loop).partition("\n")[0]), likeness, likeness)
    identities: dict[int, Hashable] = {loop.id: ("loop", n) for n, loop in enumerate(before)}
    return identities | {loop.id: ("loop", pairs.get(n, -1 - n)) for n, loop in enumerate(after)}


def site_key(site: UseSite) -> Hashable:
    return site.kind, tokens(site.target), tokens(site.text)


def pair_sites(old: Sequence[UseSite], new: Sequence[UseSite]) -> dict[UseSite, UseSite]:
    return {new[b]: old[a] for b, a in align(old, new, site_key, _near, _far).items()}


def _likeness(old: UseSite, new: UseSite) -> float:
    before, after = ({item.key for item in site.value.inputs} for site in (old, new))
    shared = len(before & after) / len(before | after) if before or after else 0
    return max(similarity(old.text, new.text), 0.9 * shared, old.value is new.value and bool(before))


def _near(old: UseSite, new: UseSite) -> float:
    conditions = {old.kind, new.kind} <= {"condition", "loop"}
    if old.kind != new.kind and not conditions:
        return 0
    likeness = _likeness(old, new)
    if old.target == new.target and (old.target or old.kind == "return"):
        return 1 + likeness
    return likeness if likeness >= (0.4 if old.target == new.target else 0.6) else 0


def _far(old: UseSite, new: UseSite) -> float:
    if (old.kind, old.target) != (new.kind, new.target):
        return 0
    likeness = _likeness(old, new)
    return likeness if likeness >= (0.5 if old.target else 0.7) else 0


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
