"""A set of paths that are run together: the condition for being on one, and the registers and memory there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from laneproof.execute.core.guards import Guard, PathSet
from laneproof.execute.memory.objects import Contents, Object
from laneproof.execute.memory.values import (
    Choice,
    Number,
    Partial,
    Pointer,
    Value,
    Width,
    choose,
    map_terms,
    merge,
    options,
    term,
)
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, TRUE, Term
from laneproof.verify.problem import FailureKind

if TYPE_CHECKING:
    from laneproof.execute.source.executor import Run

RAW_ADDRESS = "computing with the numeric value of an address is not modelled"


class PathEnds(Exception):
    """Every path of the state has failed or been given up, and an obligation says so."""


class Split(Exception):
    """A step needs a term's value. It is run again for each value that the term can have."""

    def __init__(self, term: Term, what: str, for_good: bool) -> None:
        self.term, self.what, self.for_good = term, what, for_good


class Pinned(NamedTuple):
    """States that were parted for good differ in `case`. Each is one of about `share`."""

    share: int = 1
    case: tuple[object, ...] = ()

    def divided(self, ways: int, case: object) -> Pinned:
        return Pinned(self.share * ways, (*self.case, case))


class State(PathSet[Sequence[tuple[int, Width]]]):
    """`registers` are those of the innermost call. An object that is missing from `memory` is dead or untouched."""

    __slots__ = ("allocations", "at", "guard", "known", "memory", "pinned", "registers", "run", "token")

    def __init__(self, run: Run, guard: Guard) -> None:
        self.run, self.guard = run, guard
        self.registers: list[Value] = []
        self.memory: dict[Object, Contents] = {}
        self.token = object()
        self.allocations: dict[object, int] = {}
        """How many of each kind these paths have made. Like `known`, it is shared: replace it, never change it."""
        self.known: dict[Term, Term] = {}
        """Terms that have one value on these paths."""
        self.pinned = Pinned()
        self.at: Instruction | None = None
        """The instruction that is running."""

    def part(self, condition: Term) -> State:
        other = State(self.run, Guard(self.guard, condition))
        other.registers, other.memory, self.token = self.registers.copy(), self.memory.copy(), object()
        other.allocations, other.known, other.at, other.pinned = self.allocations, self.known, self.at, self.pinned
        return other

    def twin(self) -> State:
        """A second handle on these paths, for when this one is about to `become` others."""
        other = State(self.run, self.guard)
        other.become(self)
        return other

    def become(self, other: State) -> None:
        for name in State.__slots__:
            setattr(self, name, getattr(other, name))

    def fail(
        self,
        violated: Term,
        message: str,
        *,
        conclusive: bool = True,
        detail: Any = None,
        kind: FailureKind = FailureKind.UNDEFINED,
    ) -> None:
        """Records a check. The guard is not narrowed: the engine blames the first check that an input fails."""
        if violated is not FALSE and (violated := self.guard.settle(violated)) is not FALSE:
            self.run.record(self, violated, message, conclusive, detail, kind)
            if violated is TRUE or not conclusive:  # what follows an unmodelled step must not be taken for a bug
                self.assume(t.not_(violated))

    def assume(self, condition: Term) -> None:
        if condition is FALSE:
            raise PathEnds
        if condition is not TRUE:
            self.guard = Guard(self.guard, condition)

    def refuse(self, when: Term, reason: str) -> None:
        self.fail(when, reason, conclusive=False)

    def end(
        self, message: str, *, conclusive: bool = True, detail: Any = None, kind: FailureKind = FailureKind.UNDEFINED
    ) -> NoReturn:
        self.run.record(self, TRUE, message, conclusive, detail, kind)
        raise PathEnds

    def number(self, value: Value, width: int, when: Term = TRUE, name: str = "") -> Number:
        """A value that is about to be computed with, on the paths where `when` holds."""
        if isinstance(value, int | Term):
            return value
        if isinstance(value, Choice):
            cases = [(c, self.number(option, width, t.and_(when, c), name)) for c, option in value.options]
            return choose(cases, width)  # type: ignore[no-any-return]
        if isinstance(value, Partial):
            unset = t.ne(term(value.mask, width), term(0, width))
            message = f"{name} is read before it is initialised" if name else "an uninitialised value is used"
            self.fail(t.and_(when, unset), message, detail="memory")
            return value.number
        self.refuse(when, RAW_ADDRESS if isinstance(value, Pointer) else value.reason)
        return 0

    def initialised(self, value: Value, width: int, name: str = "") -> Value:
        """A value that the source reads, though it may only copy it."""
        cases = [(c, self.number(v, width, c, name) if isinstance(v, Partial) else v) for c, v in options(value)]
        return choose(cases, width)

    def concrete(self, value: Value, width: int, what: str, *, for_good: bool = False) -> int:
        """A number's one value. A step must ask before it changes anything, since it may be started again.

        With `for_good`, the states for the different values do not merge again.
        """
        found = self.number(value, width)
        if isinstance(found, Term) and self.known:
            found = map_terms(found, self._rewriter())
        if isinstance(found, Term):
            raise Split(found, what, for_good)
        return found

    def kill(self, object_: Object, when: Term = TRUE) -> None:
        if object_.is_observed and self.run.observer:
            self.run.observer.accessed(self, [(when, object_, 0)], object_.size, True)
        if when is TRUE:
            self.memory.pop(object_, None)
        elif object_ in self.memory:
            contents = self.writable(object_)
            contents.alive = t.and_(contents.alive, t.not_(when))

    def contents(self, object_: Object) -> Contents | None:
        return self.memory.get(object_) or object_.initial

    def writable(self, object_: Object) -> Contents:
        contents = self.contents(object_)
        assert contents is not None
        if contents.owner is not self.token:
            contents = self.memory[object_] = contents.copy(self.token)
            self.run.exposed.add(object_)
        return contents

    def buffers(self) -> frozenset[object]:
        """Which cells of which objects point where in a buffer."""
        return frozenset((object_, cells) for object_, held in self.memory.items() if (cells := held.buffers()))

    def learn(self, facts: dict[Term, Term]) -> None:
        """Puts constants in place of terms that are known to equal them."""
        self.known = self.known | facts
        self.rewrite_registers()
        change = self._rewriter()
        for object_, contents in list(self.memory.items()):
            if any(not isinstance(value, int) for _, value in contents.cells.values()):
                for start, (size, value) in contents.cells.copy().items():
                    self.writable(object_).write(start, size, map_terms(value, change))

    def rewrite_registers(self) -> None:
        change = self._rewriter()
        self.registers[:] = [map_terms(value, change) for value in self.registers]

    def _rewriter(self) -> Callable[[Term], Term]:
        done = dict(self.known)

        def change(root: Term) -> Term:
            for node in list(t.walk([root], skip=done)):
                done[node] = t.rebuild(node, [done[arg] for arg in node.args])
            return done[root]

        return change

    def absorb(self, condition: Term, other: State, live: Sequence[tuple[int, Width]]) -> None:
        """Takes the other's registers and memory where the condition holds."""
        mine, theirs = self.registers, other.registers
        for index, width in live:
            if mine[index] is not theirs[index]:
                unset = mine[index] is None or theirs[index] is None
                mine[index] = (
                    (theirs[index] if mine[index] is None else mine[index])
                    if unset
                    else merge(condition, theirs[index], mine[index], width)
                )
        for object_ in self.memory | other.memory:
            a, b = other.contents(object_), self.contents(object_)
            if a is b:
                continue
            if a and b:
                self.memory[object_] = a.merged(condition, b, self.token)
            elif only := a or b:
                contents = self.memory[object_] = only.copy(self.token)
                contents.alive = t.and_(condition if a else t.not_(condition), only.alive)
        if (ours := self.allocations) is not other.allocations:
            self.allocations = ours | {kind: max(n, ours.get(kind, 0)) for kind, n in other.allocations.items()}
        if self.known is not other.known:
            self.known = {key: value for key, value in self.known.items() if other.known.get(key) is value}
