"""Plays the other side of `probe.h`: gives a harness its inputs, and notes what it shows."""

import re
from dataclasses import dataclass, field
from typing import Any

from laneproof import terms as t
from laneproof.cpp.calls import Call
from laneproof.cut.lexical import words
from laneproof.cut.places import VALID, Leaf, Path, nested, path_text
from laneproof.results import Narrowing, NarrowingKind
from laneproof.terms import Model, Term

_NULL_TEST = (
    r"!\s*@(?!\s*(?:->|[\[.(]))|(?:nullptr|NULL)\s*[!=]=\s*@|(?:\bif\s*\(|&&|\|\|)\s*@\s*[);]"
    r"|(?<![*>.])@\s*(?:[!=]=\s*(?:nullptr|NULL|0)\b|\?|&&|\|\|)"
)


@dataclass
class Inputs:
    """Two versions of a function that are given the same `Inputs` run on the same values."""

    leaves: dict[Path, Leaf] = field(default_factory=dict)
    pointers: set[Path] = field(default_factory=set)
    used: set[Path] = field(default_factory=set)
    facts: list[Term] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    """The facts, in words."""
    skipped: dict[str, None] = field(default_factory=dict)
    """Parts that cannot be made symbolic, and that no code names."""
    bounded: bool = False
    limits: dict[Narrowing, Term | None] = field(default_factory=dict)
    longest: int | None = None
    """A tighter limit on sequences than the harness's."""

    @property
    def shown(self) -> dict[Path, Leaf]:
        """Without the members of `this` that no code names."""
        return {path: leaf for path, leaf in self.leaves.items() if path in self.used}

    @property
    def assumptions(self) -> list[Term]:
        named = [leaf for leaf in self.leaves.values() if leaf.labels]
        return self.facts + [
            t.or_(*[t.eq(leaf.bits(), t.const(n, leaf.bits().sort)) for n in leaf.labels]) for leaf in named
        ]

    @property
    def narrowings(self) -> dict[Narrowing, Term | None]:
        sizes = [Narrowing(NarrowingKind.SIZE, "the inputs are within the sizes shown")] if self.bounded else []
        return self.limits | dict.fromkeys(sizes)

    def values(self, model: Model) -> dict[str, Any]:
        return nested(self.shown, model)

    def table(self, model: Model) -> dict[str, int]:
        """For a native run."""
        pointers = {path_text((*path, VALID)): 1 for path in sorted(self.pointers, key=str)}
        return pointers | {path_text(path): leaf.number(model) for path, leaf in self.leaves.items()}


def _require_one(call: Call, path: Path, earlier: Term) -> None:
    reason = f"two values are both called {path_text(path)}; write a check_ function"
    call.fail(earlier, reason, conclusive=False)


class Watcher:
    """Each public method is a function of `probe.h`."""

    def __init__(self, code: str, inputs: Inputs) -> None:
        self._code, self._names, self._inputs = code, words(code), inputs
        self._paths: list[Path] = [()]
        self._places: dict[Path, int] = {}
        self._given: dict[tuple[Path, int], Term] = {}
        self._tests = re.sub(r"(?i)\w*assert\w*\s*\([^;]*;", "", code)
        self._copies_this = bool(re.search(r"\bthis\b(?!\s*->)|operator\s*=(?!=)|\.\*|->\*", code))
        self.begun: list[Term] = []
        self.early: int | None = None
        """How many obligations may come from making the inputs."""
        self.ended: list[Term] = []
        self.outputs: dict[Path, Leaf] = {}

    def _path(self, call: Call) -> Path:
        return self._paths[call.concrete(0)]

    def _place(self, path: Path) -> int:
        if path not in self._places:
            self._places[path] = len(self._paths)
            self._paths.append(path)
        return self._places[path]

    def _is_used(self, path: Path) -> bool:
        return all(not isinstance(step, str) or step in self._names or "(" in step for step in path[1:])

    def field(self, call: Call) -> int:
        return self._place((*self._path(call), call.string(1)))

    def item(self, call: Call) -> int:
        return self._place((*self._path(call), call.concrete(1)))

    def input(self, call: Call) -> Term:
        """If the other version gave it another type, it is converted, as a caller's argument would be."""
        path, bits, signed, half = self._path(call), call.concrete(1), bool(call.concrete(2)), call.concrete(3)
        earlier = self._given.get((path, half), t.FALSE)
        self._given[path, half] = t.or_(earlier, call.guard)
        _require_one(call, path, earlier)
        shared = self._share(path, Leaf(t.var(path_text(path), bits), signed))
        mine = Leaf(shared.bits(bits) if bits else shared.is_set, signed)
        return t.extract(mine.bits(128), 64 * half, 64)

    def length(self, call: Call) -> Term:
        path, most = self._path(call), self._inputs.longest or call.concrete(1)
        return self._share(path, Leaf(t.var(path_text(path), 64, 0, most))).term

    def _share(self, path: Path, leaf: Leaf) -> Leaf:
        if self._may_matter(path):
            self._inputs.used.add(path)
        return self._inputs.leaves.setdefault(path, leaf)

    def matters(self, call: Call) -> bool:
        return self._may_matter(self._path(call))

    def _may_matter(self, path: Path) -> bool:
        return path[0] != "this" or self._is_used(path[:2]) or self._copies_this

    def label(self, call: Call) -> None:
        path, value = self._path(call), call.concrete(1)
        for leaf in filter(None, (self.outputs.get(path), self._inputs.leaves.get(path))):
            leaf.labels.setdefault(t.signed(value, 64) if leaf.signed else value, call.string(2))

    def flags(self, call: Call) -> None:
        if leaf := self._inputs.leaves.get(path := self._path(call)):
            self._inputs.facts.append(t.eq(t.bvand(leaf.bits(64), t.const(~call.concrete(1), 64)), t.const(0, 64)))
            self._inputs.notes[f"{path_text(path)} is a combination of its enumerators"] = None

    def points_to_one(self, call: Call) -> Term:
        """It may be null only if the code tests for that, outside an assert."""
        path = self._path(call)
        name = str(next(step for step in reversed(path) if isinstance(step, str))).rpartition("::")[2]
        if not self._is_used(path) or name not in self._names:
            self._skip(path)
            return t.FALSE
        moved = rf"\b{name}\s*(?:\[|\+|-(?!>))|(?:\+|--)\s*{name}\b"
        moved += rf"|(?<!\bif )(?<!\bif)[(,=]\s*{name}\s*[,);]" * (not call.concrete(1))
        if path.count(name) > 1 or re.search(moved, self._code):
            advice = (
                f"give its size, as in --var '{name}:TYPE[16]'" if path.count(name) == 1 else "write a check_ function"
            )
            call.fail(t.TRUE, f"how much {path_text(path)} points to is not known; {advice}", conclusive=False)
        self._inputs.pointers.add(path)
        if not re.search(_NULL_TEST.replace("@", rf"(?:\w+(?:\.|->))*\b{name}\b"), self._tests):
            return t.TRUE
        return self._share((*path, VALID), Leaf(t.var(path_text((*path, VALID)), t.BOOL))).term

    def refers(self, call: Call) -> bool:
        if not self._is_used(path := self._path(call)):
            self._skip(path)
            return False
        reason = f"{path_text(path)} leads back to its own type; write a check_ function"
        call.fail(t.boolean(path.count(path[-1]) > 1), reason, conclusive=False)
        self._inputs.pointers.add(path)
        return True

    def opaque(self, call: Call) -> None:
        path, is_output = self._path(call), call.concrete(1)
        root = str(path[0]).rpartition("::")[2]
        if (is_output and root in ("result", "returned")) or (self._is_used(path) and root in {"this", *self._names}):
            given = "made symbolic; give it another with --var, or write a check_ function"
            doing = "compared or listed" if is_output else given
            call.fail(t.TRUE, f"{path_text(path)} has a type whose values cannot be {doing}", conclusive=False)
        self._skip(path)

    def _skip(self, path: Path) -> None:
        """A copy of the whole could still carry it."""
        if path[1:] and self._may_matter(path):
            self._inputs.skipped[path_text(tuple(step for step in path if isinstance(step, str)))] = None

    def output(self, call: Call) -> None:
        path, bits = self._path(call), call.concrete(1)
        whole = t.concat(call.term(4), call.term(3))
        term, guard = t.extract(whole, 0, bits) if bits else t.ne(call.term(3), t.const(0, 64)), call.guard
        if earlier := self.outputs.get(path):  # from paths that were not merged
            _require_one(call, path, earlier.guard)
            term, guard = t.ite(guard, term, earlier.term), t.or_(guard, earlier.guard)
        self.outputs[path] = Leaf(term, bool(call.concrete(2)), guard, earlier.labels if earlier else {})

    def begin(self, call: Call) -> None:
        self.begun.append(call.guard)
        self.early = len(call.state.run.obligations)

    def end(self, call: Call) -> None:
        self.ended.append(call.guard)
