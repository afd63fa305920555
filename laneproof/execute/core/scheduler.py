"""Runs a control-flow graph on all of its paths together, for source IR, refinement and machine code alike.

A state is a set of paths with a guard, and no input is in two states. States wait at superblocks, and the earliest
in weak topological order runs first. So all paths into a join have arrived before it runs, and a loop's exits wait
until the loop is done. No path is lost: it returns, or its executor ends it, or no input takes it, or `cut` is told.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto
from typing import Generic

from laneproof.execute.core.guards import AnyState
from laneproof.execute.core.loops import LoopPolicy, Passes, Stop
from laneproof.execute.core.superblocks import Cycle, Label, Superblock

_PASSES_PER_SNAPSHOT = 256


class ExitTest(Enum):
    """What decided a jump that may leave a loop."""

    SYMBOLIC = auto()
    COUNTER = auto()
    ROUTE = auto()  # a concrete value that only remembers which way the path came


class Scheduler(ABC, Generic[Label, AnyState]):
    """An executor fills in what a superblock does to its kind of state."""

    def __init__(self, policy: LoopPolicy) -> None:
        self.policy = policy
        self.passes: dict[Cycle[Label], Passes] = {}

    @abstractmethod
    def merge(self, block: Superblock[Label], states: list[AnyState]) -> list[AnyState]:
        """Joins the states that are about to run a superblock, or as many of them as is worth it."""

    @abstractmethod
    def execute(self, block: Superblock[Label], state: AnyState) -> list[AnyState]:
        """Runs all but the last jump, and gives the states that get that far."""

    @abstractmethod
    def jump(self, block: Superblock[Label], state: AnyState) -> list[tuple[Superblock[Label] | None, AnyState]]:
        """Shares the paths out among the successors. Those that go to None return."""

    @abstractmethod
    def exit_test(self, block: Superblock[Label], state: AnyState) -> ExitTest:
        """It is asked after `jump`."""

    @abstractmethod
    def cut(self, loop: Cycle[Label], state: AnyState, stop: Stop, count: int) -> None:
        """Records that these paths were given up after `count` passes."""

    def snapshot(self, loop: Cycle[Label], state: AnyState) -> object:
        """Two snapshots are equal only if nothing has changed between them."""
        return object()

    def run(self, order: Sequence[Superblock[Label] | Cycle[Label]], state: AnyState) -> list[AnyState]:
        """The states that return, not yet merged."""
        waiting: dict[int, list[AnyState]] = {0: [state]}
        returned = []
        while waiting:
            if len(waiting) == 1:  # as on every concrete path
                position, states = waiting.popitem()
            else:
                states = waiting.pop(position := min(waiting))
            item = order[position]
            if isinstance(item, Cycle):
                states = self._go_round(item, self.merge(item.header, states) if len(states) > 1 else states)
                position, item = item.header.position, item.header
            for state in self.merge(item, states) if len(states) > 1 else states:
                for done in self.execute(item, state):
                    edges = self._test_for_end(item, done) if item.is_exiting else self.jump(item, done)
                    for successor, onward in edges:
                        if successor is None:
                            returned.append(onward)
                        elif successor.position <= position and successor.loop:
                            waiting.setdefault(successor.loop.position, []).append(onward)
                        else:
                            waiting.setdefault(successor.position, []).append(onward)
                            if successor.is_header and successor.loop:
                                self.passes[successor.loop] = Passes(guard=onward.guard)
        return returned

    def _test_for_end(
        self, block: Superblock[Label], state: AnyState
    ) -> list[tuple[Superblock[Label] | None, AnyState]]:
        edges, loop = self.jump(block, state), block.loop
        if loop is None or (passes := self.passes.get(loop)) is None:
            return edges
        test = self.exit_test(block, state)
        if test is ExitTest.COUNTER:
            passes.is_counted = True
        elif test is ExitTest.SYMBOLIC:
            passes.guard = None
        if len(edges) == 1:
            return edges
        return [(to, s) for to, s in edges if not (to and loop.holds(to)) or self.policy.goes_on(passes, s.guard)]

    def _go_round(self, loop: Cycle[Label], states: list[AnyState]) -> list[AnyState]:
        if not states:
            return []
        passes = self.passes.setdefault(loop, Passes())
        if not passes.is_counted and states[0].guard is not passes.guard:
            passes.open_ended += 1
        passes.guard = states[0].guard
        passes.count += 1
        is_watched = passes.snapshot is not None or passes.count % _PASSES_PER_SNAPSHOT == 0
        is_stuck = is_watched and len(states) == 1 and self._is_stuck(loop, states[0], passes)
        going = []
        for state in states:
            stop = Stop.STUCK if is_stuck else self.policy.stop(passes, state.guard)
            if stop is None:
                going.append(state)
            elif stop is not Stop.NO_INPUT:
                self.cut(loop, state, stop, passes.count)
        passes.is_counted = False
        return going

    def _is_stuck(self, loop: Cycle[Label], state: AnyState, passes: Passes) -> bool:
        """Whether a whole pass changed nothing. It is looked at once in a while."""
        before, passes.snapshot = passes.snapshot, None
        now = self.snapshot(loop, state)
        if before is None:
            passes.snapshot = now
        return now == before
