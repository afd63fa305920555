"""What one run of a function did, whether it was IR or assembly."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from laneproof.execute.memory.environment import MemoryBlock
from laneproof.execute.memory.shared import Access, Memory
from laneproof.execute.target import Strength, SyncScope
from laneproof.ir.atomics import Ordering
from laneproof.ir.encoding import Byte, mask
from laneproof.ir.lanes import Lane
from laneproof.ir.types import Type
from laneproof.ir.values import Attributes, Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

POSITION_BITS = 16
_WEAKEST = Strength(Ordering.RELAXED, SyncScope.THREAD)


class Capture(Enum):
    """The ways in which a function shows more of a pointer than what it points to."""

    NULL_TEST = auto()
    COMPARISON = auto()
    ESCAPE = auto()  # as an integer, to visible memory or to a callee
    RETURN = auto()


@dataclass(frozen=True)
class Passed:
    """A value that crosses a call, as the IR has it."""

    lanes: Sequence[Lane]
    type: Type
    attributes: Attributes


class EventKind(Enum):
    CALL = auto()
    EFFECT = auto()  # a `TargetEffect`
    FENCE = auto()
    LOAD = auto()
    STORE = auto()
    UPDATE = auto()
    COMPARE_EXCHANGE = auto()


class Atomic(NamedTuple):
    store: Access
    """What it leaves in its place. A load leaves what it read."""
    old: Term
    is_native: bool
    """Whether it is written as the target's own instruction, with any quirk that that has."""


class SharedBlock(NamedTuple):
    """A stack object that a callee can reach, and what it holds before and after."""

    block: MemoryBlock
    when: Term
    before: Sequence[Byte]
    after: Sequence[Byte]


@dataclass(frozen=True)
class Event:
    """What a function does that others see at once: a call, an atomic operation, a barrier."""

    name: str
    """For a person."""
    guard: Term
    number: int
    """Its place in the list, from 1."""
    position: Term
    """How many events come before it in a run."""
    moment: int
    """The length of the memory's log before it."""
    faults: int
    """How many faults come before it. Later ones excuse nothing, since a callee need not return."""
    line: int
    site: Instruction
    result: Passed
    stated: Attributes
    """The function attributes of the callee, and all of the call's own."""
    sees_memory: bool
    havoc: Term
    """Where it may change any visible memory."""
    kind: EventKind = EventKind.CALL
    arguments: Sequence[Passed] = ()
    callee: str = ""
    pointer: Lane | None = None
    """The callee, if it has no name."""
    shared: Sequence[SharedBlock] = ()
    strength: Strength = _WEAKEST
    atomic: Atomic | None = None

    @property
    def comes_back(self) -> bool:
        return {"willreturn", "nounwind"} <= self.stated.keys()

    def precedes(self, access: Access) -> Term:
        """Given that both happen. The access may be of either side."""
        if access.events is not None:
            return t.boolean(self.number <= access.events)
        assert access.position is not None
        return t.lt(self.position, access.position)


@dataclass
class Trace:
    memory: Memory
    events: list[Event] = field(default_factory=list)
    excuses: dict[str, Term] = field(default_factory=dict)
    """As in a `Comparison`."""
    cuts: list[tuple[Term, str]] = field(default_factory=list)
    """Where the run was given up in a loop, and why."""
    is_cut_short: bool = False
    """Some of those are there because of a limit."""
    longest_loop: int = 0
    """In passes."""
    lemmas: dict[Term, None] = field(default_factory=dict)
    """The goals that the run found unsatisfiable, and relied on. They are kept for `--cross-check`."""

    def doubt(self, excuse: str) -> Term:
        """A free condition for what a compiler may know not to happen. A proof must hold either way."""
        return self.excuses.setdefault(excuse, t.var(f"despite {excuse}", t.BOOL))

    def rely_on(self, unsatisfiable: Term) -> bool:
        self.lemmas[unsatisfiable] = None
        return True


def cells(lanes: Sequence[Lane]) -> list[Byte]:
    """Lanes in the form in which they are compared."""
    return [Byte(lane.value, mask(lane.poison, lane.value.sort), provenance=lane.provenance) for lane in lanes]
