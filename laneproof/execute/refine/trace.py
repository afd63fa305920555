"""What one run of a function did, whether it was IR or assembly."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from laneproof.execute.memory.shared import Memory
from laneproof.ir.encoding import Byte, mask
from laneproof.ir.lanes import Lane
from laneproof.ir.types import Type
from laneproof.ir.values import Attributes, Instruction
from laneproof.smt.terms import Term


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


@dataclass(frozen=True)
class CallEvent:
    guard: Term
    callee: str
    arguments: list[Passed]
    result: Passed
    moment: int
    """The length of the memory's log before the call."""
    faults: int
    """How many faults come before it. Later ones excuse nothing, since the callee need not return."""
    line: int
    site: Instruction
    stated: Attributes
    """The function attributes of the callee, and all of the call's own."""

    @property
    def comes_back(self) -> bool:
        return {"willreturn", "nounwind"} <= self.stated.keys()


@dataclass
class Trace:
    memory: Memory
    calls: list[CallEvent] = field(default_factory=list)
    cuts: list[tuple[Term, str]] = field(default_factory=list)
    """Where the run was given up in a loop, and why."""
    is_cut_short: bool = False
    """Some of those are there because of a limit."""
    longest_loop: int = 0
    """In passes."""
    lemmas: dict[Term, None] = field(default_factory=dict)
    """The goals that the run found unsatisfiable, and relied on. They are kept for `--cross-check`."""

    def rely_on(self, unsatisfiable: Term) -> bool:
        self.lemmas[unsatisfiable] = None
        return True


def cells(lanes: Sequence[Lane]) -> list[Byte]:
    """Lanes in the form in which they are compared."""
    return [Byte(lane.value, mask(lane.poison, lane.value.sort), provenance=lane.provenance) for lane in lanes]
