"""Puts a machine whose state is a table of registers on the scheduler. IR and assembly both use it.

Memory is not part of the state: each access carries its guard.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from laneproof.execute.core.guards import Guard, PathSet, join
from laneproof.execute.core.loops import LoopPolicy, Stop
from laneproof.execute.core.paths import PathOracle
from laneproof.execute.core.scheduler import ExitTest, Scheduler
from laneproof.execute.core.superblocks import Cycle, Label, Superblock, weak_topological_order
from laneproof.execute.refine.trace import Trace
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

MAX_STEPS = 10_000
_SPARE_OPEN_PASSES, _SPARE_PASSES = 9, 256  # beyond those that the source is known to need

Registers = TypeVar("Registers")
Block = TypeVar("Block", bound=Hashable)


class BlockMachine(Protocol[Block, Registers]):
    trace: Trace

    def successors(self, block: Block) -> Sequence[Block]: ...

    def run_block(self, block: Block, guard: Term, registers: Registers) -> list[tuple[Block, Term, Registers]]:
        """Gives each successor once, with the condition for going there and registers of its own.

        Exactly one of the conditions holds, unless the function returns.
        """

    def merge(self, condition: Term, first: Registers, second: Registers) -> Registers: ...


def run_graph(machine: BlockMachine[Block, Registers], entry: Block, registers: Registers) -> None:
    order = weak_topological_order(entry, machine.successors)
    root = Guard(None, t.TRUE, machine.trace.rely_on)
    _Flow(machine, order).run(_State(root, registers, machine.merge))


@dataclass
class _State(PathSet[None], Generic[Registers]):
    guard: Guard
    registers: Registers
    merge: Callable[[Term, Registers, Registers], Registers]

    def part(self, condition: Term) -> _State[Registers]:
        return _State(Guard(self.guard, condition), self.registers, self.merge)

    def absorb(self, condition: Term, other: _State[Registers], live: None) -> None:
        self.registers = self.merge(condition, other.registers, self.registers)


class _Paths(PathOracle):
    """It has a solver of its own, so that a replay unrolls as the first run did, whatever the settings.

    So the trace is told of each path that is dropped. One on which the source has undefined behaviour counts as cut
    short, since what a callee saw before that is still binding.
    """

    def __init__(self, trace: Trace) -> None:
        env = trace.memory.env
        super().__init__(Solver(), env.assumptions, env.source_is_undefined)
        self._trace = trace

    def is_possible(self, guard: Guard, *, unless_failed: bool = False) -> bool | None:
        if (possible := super().is_possible(guard, unless_failed=unless_failed)) is False:
            if guard.possible is False:
                self._trace.rely_on(t.and_(*self._assumptions, guard.term))
            else:
                self._trace.cuts.append((guard.term, "a loop goes on after a call and undefined behaviour"))
        return possible


class _Flow(Scheduler[Label, _State[Registers]]):
    def __init__(
        self, machine: BlockMachine[Label, Registers], order: Sequence[Superblock[Label] | Cycle[Label]]
    ) -> None:
        needed, paths = machine.trace.memory.env.passes_needed, _Paths(machine.trace)
        policy = LoopPolicy(paths, needed + _SPARE_OPEN_PASSES, max_passes=needed + _SPARE_PASSES, drop_failed_after=0)
        super().__init__(policy, order)
        self._machine, self._trace, self._steps = machine, machine.trace, 0
        self._cut: set[Cycle[Label]] = set()
        self._edges: list[tuple[Label, Term, Registers]] = []
        """Out of the block that ran last, less those that are plainly not taken."""

    def merge(self, block: Superblock[Label], states: list[_State[Registers]]) -> list[_State[Registers]]:
        return [join(states, None)]

    def execute(self, block: Superblock[Label], state: _State[Registers]) -> list[_State[Registers]]:
        registers = state.registers
        for label in block.labels:
            self._steps += 1
            if self._steps > MAX_STEPS:
                raise Unsupported(f"more than the limit of {MAX_STEPS:,} basic blocks are run")
            edges = self._machine.run_block(label, state.guard.term, registers)
            self._edges = [edge for edge in edges if t.and_(state.guard.term, edge[1]) is not t.FALSE]
            if not self._edges:
                return []
            registers = self._edges[0][2]
        return [state]

    def jump(
        self, block: Superblock[Label], state: _State[Registers]
    ) -> list[tuple[Superblock[Label] | None, _State[Registers]]]:
        successors = {successor.labels[0]: successor for successor in block.successors}
        taken: list[tuple[Superblock[Label] | None, _State[Registers]]] = []
        for number, (label, condition, registers) in enumerate(self._edges, 1):
            part = state if number == len(self._edges) else state.branch(condition)
            part.registers = registers
            taken.append((successors[label], part))
        return taken

    def exit_test(self, block: Superblock[Label], state: _State[Registers]) -> ExitTest:
        assert block.loop is not None
        self._trace.longest_loop = max(self._trace.longest_loop, self.passes[block.loop].count)
        return ExitTest.COUNTER if self._edges[0][1] is t.TRUE else ExitTest.SYMBOLIC

    def cut(self, loop: Cycle[Label], state: _State[Registers], stop: Stop, count: int) -> None:
        self._trace.cuts.append((state.guard.term, f"a loop may go on after {count:,} passes"))
        self._trace.is_cut_short = True
        if loop in self._cut:  # no proof is to be had, and the passes of nested loops multiply
            self.policy.limit = 2
        self._cut.add(loop)
