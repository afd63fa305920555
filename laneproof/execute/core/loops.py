"""The loop policy: unroll until no input goes further, and give up at a limit."""

from dataclasses import dataclass
from enum import Enum, auto

from laneproof.execute.core.guards import Guard
from laneproof.execute.core.paths import PathOracle

_MAX_DOUBTS = 6


class Stop(Enum):
    """Why paths do not go round again. For all but `NO_INPUT`, the executor must record that they were cut short."""

    NO_INPUT = auto()
    LIMIT = auto()
    UNDECIDED = auto()  # too often, the solver could not tell whether any input goes on
    STUCK = auto()  # a whole pass changed nothing


@dataclass(eq=False, repr=False)
class Passes:
    """A loop's progress, or a recursion's."""

    count: int = 0
    open_ended: int = 0
    """The passes that some inputs take and others do not."""
    is_counted: bool = False
    """In this pass a test for the end had a concrete answer, so the loop will probably end by itself."""
    doubts: int = 0
    guard: Guard | None = None
    """That of the last pass, unless a test for the end has since depended on the inputs."""
    snapshot: object = None
    """The state at the start of the last pass, if it was taken."""

    @property
    def is_due(self) -> bool:
        """Whether to ask in this pass if any input goes further. Long loops ask a few times for each doubling."""
        count = self.count
        if self.is_counted:
            return count >= 8 and count.bit_count() == 1
        if count < 64 and not self.doubts:
            return True
        return count % (1 << max(0, count.bit_length() - 3)) == 0


@dataclass
class LoopPolicy:
    paths: PathOracle
    limit: int
    """Of open-ended passes."""
    max_passes: int | None = None
    """Of any kind. Without it, only the executor's budget of steps ends a counted loop."""
    drop_failed_after: int = 32
    """From this open-ended pass on, inputs that have already failed a check do not keep a loop going."""

    def goes_on(self, passes: Passes, guard: Guard) -> bool:
        if not passes.is_due:
            return True
        possible = self.paths.is_possible(guard, unless_failed=passes.open_ended >= self.drop_failed_after)
        if possible is None:
            passes.doubts += 1
        return possible is not False

    def stop(self, passes: Passes, guard: Guard) -> Stop | None:
        """None if these paths are to make another pass."""
        if not self.goes_on(passes, guard):
            return Stop.NO_INPUT
        if passes.open_ended >= self.limit or passes.count == self.max_passes:
            return Stop.LIMIT
        return Stop.UNDECIDED if passes.doubts >= _MAX_DOUBTS else None
