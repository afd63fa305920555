"""What one run of a function did, whether it was IR or PTX."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from laneproof import terms as t
from laneproof.audit.encoding import Byte, mask
from laneproof.audit.memory import Memory
from laneproof.ir.lanes import Lane
from laneproof.ir.types import Type
from laneproof.ir.values import Attributes
from laneproof.terms import Term


@dataclass(frozen=True)
class Passed:
    """A value that crosses a call, as the IR has it."""

    lanes: Sequence[Lane]
    type: Type
    attributes: Attributes


@dataclass(frozen=True)
class Call:
    guard: Term
    callee: str
    arguments: list[Passed]
    result: Passed
    moment: int
    """The length of the memory's log before the call."""
    faults: int
    """How many faults come before it. Later ones excuse nothing, since the callee need not return."""
    line: int
    comes_back: bool
    """Whether the callee is promised to return."""


@dataclass
class Trace:
    memory: Memory
    calls: list[Call] = field(default_factory=list)
    cut: Term = t.FALSE
    """Where the run was given up in a loop."""


def cells(lanes: Sequence[Lane]) -> list[Byte]:
    """Lanes in the form in which they are compared."""
    return [Byte(lane.value, mask(lane.poison, lane.value.sort)) for lane in lanes]
