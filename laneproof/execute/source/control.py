"""Runs one call: all of its paths together, merged wherever they meet."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from laneproof.execute.core.guards import Guard
from laneproof.execute.core.superblocks import Loop, Stretch
from laneproof.execute.memory.values import Width
from laneproof.execute.source.decode import Code, Routine, Step
from laneproof.execute.source.state import PathEnds, Split, State, join
from laneproof.ir.values import Instruction

_MAX_APART = 512  # states that are kept apart for their buffers' sake
_MAX_DOUBTS = 6
_PASSES_PER_SNAPSHOT = 256
_COST_OF_A_JUMP = 8  # in steps


@dataclass(eq=False, repr=False)
class Passes:
    """A loop's progress, or a recursion's, and when to ask the solver whether any input goes further."""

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

    def is_stuck(self, state: State, live: Sequence[tuple[int, Width]]) -> bool:
        """Whether a whole pass changed nothing. It is looked at once in a while."""
        before, self.snapshot = self.snapshot, None
        if before is None and self.count % _PASSES_PER_SNAPSHOT:
            return False
        now = state.guard, [state.registers[index] for index, _ in live], state.memory.copy()
        if before is None:
            state.token, self.snapshot = object(), now  # so that a write replaces the contents
        return now == before

    @property
    def is_due(self) -> bool:
        count = self.count
        if self.is_counted:
            return count >= 8 and not count & (count - 1)
        return count % (1 << max(0, count.bit_length() - (3 if self.doubts else 6 if count < 64 else 3))) == 0

    def goes_on(self, state: State) -> bool:
        if not self.is_due:
            return True
        possible = state.run.paths.is_possible(state.guard, unless_failed=self.open_ended >= 32)
        self.doubts += possible is None
        return possible is not False

    def may_repeat(self, state: State, what: str) -> bool:
        """If the limit is reached, an obligation says that no input may get here."""
        if not self.goes_on(state):
            return False
        limit = state.run.program.options.unroll
        if self.open_ended >= limit or self.doubts >= _MAX_DOUBTS:
            advice = "limit the inputs" + ", or raise --unroll" * (self.open_ended >= limit)
            state.run.record(state, None, f"{what} may go on after {self.count:,} passes ({advice})", False)
            return False
        return True


def run_code(code: Code, state: State) -> list[State]:
    """The states that return. Each has the result in its first register."""
    if len(code.order) == 1 and isinstance(only := code.order[0], Routine):
        return merged(_run_steps(only.steps, state), code.result)
    waiting: dict[int, list[State]] = {0: [state]}
    passes: dict[Loop, Passes] = {}
    returned = []
    while waiting:
        states = waiting.pop(position := min(waiting))
        item = code.order[position]
        if isinstance(item, Loop):
            if states := _go_round(code, item, states, passes.setdefault(item, Passes())):
                waiting[item.header.position] = states
            continue
        stretch = item.stretch
        for state in merged(states, item.live, item.apart):
            for successor, onward in _through(item, state, passes):
                if successor is None:
                    returned.append(onward)
                elif successor.position > position:
                    waiting.setdefault(successor.position, []).append(onward)
                    if successor.loop is not stretch.loop and successor.is_header:
                        passes[successor.loop] = Passes(guard=onward.guard)  # type: ignore[index]
                else:
                    waiting.setdefault(successor.loop.position, []).append(onward)  # type: ignore[union-attr]
    return merged(returned, code.result)


def _go_round(code: Code, loop: Loop, states: list[State], passes: Passes) -> list[State]:
    header = code.order[loop.header.position]
    assert isinstance(header, Routine)
    states = merged(states, header.live, header.apart)
    passes.open_ended += not passes.is_counted and states[0].guard is not passes.guard
    passes.guard = states[0].guard
    passes.count += 1
    for state in states:
        state.at = loop.header.blocks[0].instructions[-1]
    if len(states) == 1 and passes.is_stuck(states[0], header.live):
        states[0].run.record(states[0], None, "the loop never ends on some input: a whole pass changes nothing", False)
        return []
    going = [state for state in states if passes.may_repeat(state, "the loop")]
    passes.is_counted = False
    return going


def _through(routine: Routine, state: State, passes: dict[Loop, Passes]) -> Iterator[tuple[Stretch | None, State]]:
    loop = routine.stretch.loop
    finished = _run_steps(routine.steps, state)
    if (test := routine.loop_test) is not None:
        finished = [part for done in finished for part in done.run.paths.pinned(done, done.registers[test])]
    for done in finished:
        try:
            ways = routine.jump(done, done.registers)
        except PathEnds:
            continue
        if loop and test is not None and (progress := passes.get(loop)):
            is_concrete = type(done.registers[test]) is int
            progress.is_counted |= is_concrete and not routine.apart
            progress.guard = progress.guard if is_concrete else None
            if len(ways) > 1:
                ways = [(to, s) for to, s in ways if not (to and loop.holds(to)) or progress.goes_on(s)]
        yield from ways


def _run_steps(steps: list[tuple[Instruction, Step]], state: State) -> list[State]:
    if not state.run.may_spend(state, len(steps) + _COST_OF_A_JUMP):
        return []
    done, waiting = [], [(state, steps)]
    while waiting:
        state, steps = waiting.pop()
        rest, registers = iter(steps), state.registers
        try:
            for state.at, step in rest:
                if others := step(state, registers):
                    steps = list(rest)
                    waiting += [(other, steps) for other in (*others, state)]
                    break
            else:
                done.append(state)
        except PathEnds:
            continue
        except Split as split:
            steps = [(state.at, step), *rest]  # type: ignore[list-item]
            waiting += [(case, steps) for case in state.run.paths.cases(state, split)]
    return done


def merged(states: list[State], live: Sequence[tuple[int, Width]], apart: Sequence[int] = ()) -> list[State]:
    """Vectors of different sizes are kept apart: merged, each later use of one would need the solver."""
    if len(states) < 2:
        return states
    run = states[0].run
    groups: dict[tuple[object, ...], list[State]] = {}
    for state in states:
        routes = tuple(route if isinstance(route := state.registers[index], int) else None for index in apart)
        buffers = state.buffers() if run.has_buffers else None
        groups.setdefault((routes, state.pinned, buffers), []).append(state)
    if len(groups) > _MAX_APART:
        return [join(states, live)]
    joined = [join(group, live) for group in groups.values()]
    if len({buffers for _, _, buffers in groups}) > 1:
        return [state for state in joined if run.paths.is_possible(state.guard) is not False]
    return joined
