"""Runs a generated harness, and plays the other side of `probe.h`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from laneproof import terms as t
from laneproof.cpp.calls import Call, Hook
from laneproof.cpp.clang import is_library
from laneproof.cpp.executor import execute
from laneproof.cpp.program import Program
from laneproof.cut.lexical import words
from laneproof.cut.places import LENGTH, VALID, Leaf, Path, nested, path_text
from laneproof.cut.standins import PLACE
from laneproof.cut.subject import ASSUME, ENSURE
from laneproof.engine.problem import Obligation
from laneproof.results import Location
from laneproof.solver import Solver
from laneproof.terms import Model, Term

STAND_IN_HOOKS: dict[str, Hook] = {
    "laneproof_fail": lambda call: call.fail(t.TRUE, call.string(0)),
    "laneproof_unsupported": lambda call: call.fail(t.TRUE, f"{call.string(0)} is not modelled", conclusive=False),
    "laneproof_uniqued": lambda call: call.mark(0, "laneproof_same"),
}
"""What any code that includes our stand-ins needs."""


_NULL_TEST = (
    r"!\s*@(?!\s*(?:->|[\[.(]))|(?:nullptr|NULL)\s*[!=]=\s*@|(?:\bif\s*\(|&&|\|\|)\s*@\s*[);]"
    r"|(?<![*>.])@\s*(?:[!=]=\s*(?:nullptr|NULL|0)\b|\?|&&|\|\|)"
)


def users_frames(frames: Iterable[Location]) -> list[Location]:
    return [frame for frame in frames if not frame.file.startswith((PLACE, "--")) and not is_library(frame.file)]


def _frames(obligation: Obligation) -> list[Location]:
    return [*filter(None, [obligation.location]), *obligation.stack]


def at_users_line(obligation: Obligation, fallback: Location) -> Obligation:
    """A failure inside a stand-in or a library belongs to the line that called it."""
    frames, message = users_frames(_frames(obligation)) or [fallback], obligation.message
    frames = [replace(f, function=fallback.function) if f.function == "laneproof_run" else f for f in frames]
    if any(frame.file == ENSURE for frame in _frames(obligation)) and not message.startswith(ENSURE):
        message = f"{ENSURE} cannot be evaluated: {message}"
    return replace(obligation, message=message, location=frames[0], stack=tuple(frames[1:]))


@dataclass(frozen=True)
class Probe:
    """A compiled harness."""

    program: Program
    entry: str
    location: Location
    code: str = ""
    """The bodies of the user's functions, to tell which fields they use, and how they use a pointer."""
    assumptions: tuple[str, ...] = ()
    bounded: bool = False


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

    def values(self, model: Model) -> dict[str, Any]:
        return nested(self.shown, model)

    def table(self, model: Model) -> dict[str, int]:
        """For a native run."""
        pointers = {path_text((*path, VALID)): 1 for path in sorted(self.pointers, key=str)}
        return pointers | {path_text(path): leaf.number(model) for path, leaf in self.leaves.items()}


@dataclass(frozen=True)
class Trace:
    domain: Term
    """True on the inputs that meet the assumptions."""
    obligations: list[Obligation]
    ended: Term
    outputs: dict[Path, Leaf]
    assumptions: list[Term]
    """What the executor knows of addresses."""
    hidden: list[str]
    """Unknowns that are not inputs, such as volatile reads."""

    @cached_property
    def stops(self) -> Term:
        """It reports a fatal error, which is behaviour like any other."""
        return t.or_(*[o.violated for o in self.obligations if o.conclusive and o.message.startswith("fatal error")])

    @cached_property
    def fails(self) -> Term:
        return t.or_(*[obligation.violated for obligation in self.obligations if obligation.conclusive])


def trace(probe: Probe, inputs: Inputs, solver: Solver) -> Trace:
    watcher = _Watcher(probe, inputs)
    hooks = {f"laneproof_{name}": getattr(watcher, name) for name in vars(_Watcher) if name[0] != "_"}
    run = execute(probe.program, probe.program.function(probe.entry), [], solver, hooks=STAND_IN_HOOKS | hooks)
    # An assumption that is undefined on some input only puts that input outside the domain.
    outside = [o for o in run.obligations if o.conclusive and any(f.file == ASSUME for f in _frames(o))]
    inputs.bounded |= probe.bounded or any(path[-1] == LENGTH for path in inputs.shown)
    domain = t.and_(t.or_(*watcher.begun), *[t.not_(o.violated) for o in outside])
    obligations = [replace(o, violated=t.and_(domain, o.violated)) if o.conclusive else o for o in run.obligations]
    unmade = [o for o in run.obligations[: watcher.early] if o.conclusive and o not in outside]
    obligations += [_while_making_inputs(o, t.or_(*watcher.begun)) for o in unmade]
    obligations = [at_users_line(o, probe.location) for o in obligations if o.violated is not t.FALSE]
    return Trace(
        domain, obligations, t.and_(domain, t.or_(*watcher.ended)), watcher.outputs, run.assumptions, list(run.hidden)
    )


def _while_making_inputs(failure: Obligation, begun: Term) -> Obligation:
    """Such a failure is not the code's, but it must not shrink the domain unseen."""
    message = f"the inputs cannot be made ({failure.message}); write a check_ function"
    return replace(failure, violated=t.and_(failure.violated, t.not_(begun)), message=message, conclusive=False)


def _require_one(call: Call, path: Path, earlier: Term) -> None:
    reason = f"two values are both called {path_text(path)}; write a check_ function"
    call.fail(earlier, reason, conclusive=False)


class _Watcher:
    """Each public method is a function of `probe.h`."""

    def __init__(self, probe: Probe, inputs: Inputs) -> None:
        self._code, self._names, self._inputs = probe.code, words(probe.code), inputs
        self._paths: list[Path] = [()]
        self._places: dict[Path, int] = {}
        self._given: dict[tuple[Path, int], Term] = {}
        self._tests = re.sub(r"(?i)\w*assert\w*\s*\([^;]*;", "", probe.code)
        self._copies_this = bool(re.search(r"\bthis\b(?!\s*->)|operator\s*=(?!=)|\.\*|->\*", probe.code))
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
                f"give its size, as in --var '{name}:u8[16]'" if path.count(name) == 1 else "write a check_ function"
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
