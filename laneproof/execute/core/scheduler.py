"""Runs a control-flow graph on all of its paths together, for source IR, refinement and machine code alike.

A state is a set of paths with a guard, and no input is in two states. States wait at superblocks, and the earliest
in weak topological order runs first. So all paths into a join have arrived before it runs, and a loop's exits wait
until the loop is done. No path is lost: it returns, or its executor ends it, or no input takes it, or `cut` is told.

A summarised loop is run for one pass, from the state at the head of an arbitrary one. The number of that pass counts
as an input, and the paths that go round again are dropped: they are those of the next number.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto
from typing import Generic, NamedTuple

from laneproof.execute.core.guards import AnyState
from laneproof.execute.core.loops import LoopPolicy, Passes, Stop
from laneproof.execute.core.superblocks import Cycle, Label, Superblock

_PASSES_PER_SNAPSHOT = 256
_RETURNED = 1 << 60  # the position at which the states that return wait

Waiting = dict[int, list[AnyState]]
"""States by their position in the order."""


class ExitTest(Enum):
    """What decided a jump that may leave a loop."""

    SYMBOLIC = auto()
    COUNTER = auto()
    ROUTE = auto()  # a concrete value that only remembers which way the path came


class LoopExits(NamedTuple, Generic[AnyState]):
    exits: Waiting[AnyState]
    is_from_entry: bool
    """Whether it stands for the passes that were already run, too."""


class _Entry(NamedTuple):
    saved: object
    """The executor's record of the states that entered a loop."""
    waiting: dict[int, int]
    """How many others waited at each position."""


class Scheduler(ABC, Generic[Label, AnyState]):
    """An executor fills in what a superblock does to its kind of state."""

    def __init__(self, policy: LoopPolicy, order: Sequence[Superblock[Label] | Cycle[Label]]) -> None:
        self.policy, self._order = policy, order
        self.passes: dict[Cycle[Label], Passes] = {}
        self._entries: dict[Cycle[Label], _Entry] = {}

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

    def save(self, loop: Cycle[Label], states: list[AnyState]) -> object:
        """What `summarise` needs to start again from the states that enter a loop, or None."""
        return None

    def summarise(self, loop: Cycle[Label], states: list[AnyState], saved: object) -> LoopExits[AnyState] | None:
        """Finishes a loop whose states are about to go round again. None if it is to be unrolled further."""
        return None

    def run(self, state: AnyState) -> list[AnyState]:
        """The states that return, not yet merged."""
        waiting = {0: [state]}
        self._advance(waiting, _RETURNED)
        return waiting.get(_RETURNED, [])

    def one_pass(self, loop: Cycle[Label], state: AnyState) -> tuple[list[AnyState], Waiting[AnyState]]:
        """From a loop's head: the states that come back to it, and those that leave."""
        passes, waiting = self.passes.pop(loop), {loop.header.position: [state]}
        self._advance(waiting, loop.position)
        self.passes[loop] = passes
        return waiting.pop(loop.position, []), waiting

    def _advance(self, waiting: Waiting[AnyState], until: int) -> None:
        """Runs all that waits before a position."""
        while waiting and (position := min(waiting)) < until:
            states, item = waiting.pop(position), self._order[position]
            if isinstance(item, Cycle):
                states = self.merge(item.header, states) if len(states) > 1 else states
                states = self._go_round(item, states, waiting)
                position, item = item.header.position, item.header
            else:
                states = self.merge(item, states) if len(states) > 1 else states
                if item.is_header and item.loop and item.loop.position != until and self.policy.summaries:
                    self._enter(item.loop, states, waiting)
            for state in states:
                for done in self.execute(item, state):
                    edges = self._test_for_end(item, done) if item.is_exiting else self.jump(item, done)
                    for successor, onward in edges:
                        if successor is None:
                            waiting.setdefault(_RETURNED, []).append(onward)
                        elif successor.position <= position and successor.loop:
                            waiting.setdefault(successor.loop.position, []).append(onward)
                        else:
                            waiting.setdefault(successor.position, []).append(onward)
                            if successor.is_header and successor.loop:
                                self.passes[successor.loop] = Passes(guard=onward.guard)

    def _enter(self, loop: Cycle[Label], states: list[AnyState], waiting: Waiting[AnyState]) -> None:
        """Paths that have jumped into the middle of a loop could not be started again."""
        self.passes.setdefault(loop, Passes()).summaries_before = self.policy.made
        counts = {position: len(others) for position, others in waiting.items()}
        self._entries[loop] = _Entry(self.save(loop, states) if loop.is_reducible else None, counts)

    def _is_finished(self, loop: Cycle[Label], states: list[AnyState], waiting: Waiting[AnyState]) -> bool:
        entry = self._entries.get(loop, _Entry(None, {}))
        if (summarised := self.summarise(loop, states, entry.saved)) is None:
            return False
        if summarised.is_from_entry:
            for position in list(waiting):
                del waiting[position][entry.waiting.get(position, 0) :]
                if not waiting[position]:
                    del waiting[position]
        for position, exits in summarised.exits.items():
            waiting.setdefault(position, []).extend(exits)
        self._entries.pop(loop, None)
        return True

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
        policy = self.policy
        return [
            (to, part)
            for to, part in edges
            if (policy.goes_on(passes, part.guard) if to and loop.holds(to) else policy.may_leave(part.guard))
        ]

    def _go_round(self, loop: Cycle[Label], states: list[AnyState], waiting: Waiting[AnyState]) -> list[AnyState]:
        if not states:
            return []
        passes = self.passes.setdefault(loop, Passes())
        if not passes.is_counted and states[0].guard is not passes.guard:
            passes.open_ended += 1
        elif passes.guard is None:
            passes.forked += 1
        passes.guard = states[0].guard
        passes.count += 1
        if self.policy.summaries and self._is_finished(loop, states, waiting):
            return []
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
