"""Runs one call on the scheduler, and decides which states to merge and which to keep apart and concrete."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from laneproof.execute.core.guards import join
from laneproof.execute.core.loops import Passes, Stop
from laneproof.execute.core.paths import MAX_CASES
from laneproof.execute.core.scheduler import ExitTest, LoopExits, Scheduler, Waiting
from laneproof.execute.core.summaries import LoopSummary, NoSummary
from laneproof.execute.core.superblocks import Cycle, Superblock
from laneproof.execute.memory.values import Value, Width
from laneproof.execute.source.decode import Code
from laneproof.execute.source.decoder import Step
from laneproof.execute.source.state import PathEnds, RunMark, SourceState, Split, unscaled
from laneproof.execute.source.summarising import SourceLoop, TrialPass, find_summary, run_summarised, try_pass
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_MAX_APART = 512  # states that are kept apart for their buffers' sake
_MAX_PINNED = 400
_MAX_SUMMARISED = 8  # states that are apart at a loop's head, each of which needs a summary
_COST_OF_A_JUMP = 8  # in steps
_SHARE_OF_A_CASE = 0.6  # of the budget that is left


def run_code(code: Code, state: SourceState) -> list[SourceState]:
    """The states that return. Each has the result in its first register."""
    if len(code.order) == 1:
        return merged(_run_steps(code.routines[0].steps, state), code.result)
    return merged(_Call(code, state).run(state), code.result)


def may_recurse(state: SourceState, passes: Passes) -> bool:
    stop = state.run.loops.stop(passes, state.guard)
    if stop not in (None, Stop.NO_INPUT):
        _give_up(state, "the recursion", stop, passes)
    return stop is None


def _give_up(state: SourceState, what: str, stop: Stop | None, passes: Passes) -> None:
    if stop is Stop.STUCK:
        reason = f"{what} never ends on some input: a whole pass changes nothing"
    else:
        advice = "limit the inputs, or raise --unroll" if stop is Stop.LIMIT else "limit the inputs"
        reason = f"{what} may go on after {passes.count:,} passes ({advice})"
        if passes.defeat:
            reason = f"no summary was found, as {passes.defeat.reason}, and {reason}"
    is_hopeless = stop is Stop.LIMIT or (stop is Stop.COSTLY and state.run.has_symbolic_sizes)
    if is_hopeless and state.run.loops.summaries and not state.run.trial:
        state.run.loops.summaries.was_cut = True
    state.run.defeat_summary(passes.defeat or NoSummary(None, "an inner loop or a recursion has no known end"))
    state.run.record(state, None, reason, False)


class _Saved(NamedTuple):
    states: list[SourceState]
    mark: RunMark


class _Call(Scheduler[str, SourceState]):
    def __init__(self, code: Code, state: SourceState) -> None:
        super().__init__(state.run.loops, code.order)
        self._run, self._names = state.run, code.names
        self._routines, self._blocks = code.routines, code.function.blocks

    def merge(self, block: Superblock[str], states: list[SourceState]) -> list[SourceState]:
        routine = self._routines[block.position]
        return merged(states, routine.live, routine.apart)

    def execute(self, block: Superblock[str], state: SourceState) -> list[SourceState]:
        routine = self._routines[block.position]
        is_case = state.pinned.share > 1 and not (self._run.is_in_case or self._run.summarising)
        finished = (_run_case if is_case else _run_steps)(routine.steps, state)
        if (test := routine.loop_test) is None or (len(finished) == 1 and type(finished[0].registers[test]) is int):
            return finished
        return [part for done in finished for part in _pinned(done, done.registers[test])]

    def jump(self, block: Superblock[str], state: SourceState) -> list[tuple[Superblock[str] | None, SourceState]]:
        try:
            return self._routines[block.position].jump(state, state.registers)
        except PathEnds:
            return []

    def exit_test(self, block: Superblock[str], state: SourceState) -> ExitTest:
        routine = self._routines[block.position]
        assert routine.loop_test is not None
        if type(state.registers[routine.loop_test]) is not int:
            return ExitTest.SYMBOLIC
        return ExitTest.ROUTE if routine.apart else ExitTest.COUNTER

    def cut(self, loop: Cycle[str], state: SourceState, stop: Stop, count: int) -> None:
        state.at = self._blocks[loop.header.labels[0]].instructions[-1]
        _give_up(state, "the loop", stop, self.passes[loop])

    def save(self, loop: Cycle[str], states: list[SourceState]) -> object:
        if len(states) > _MAX_SUMMARISED or not self.policy.is_worth_saving(
            loop, is_costly=self._run.has_symbolic_sizes
        ):
            return None
        copies = [state.part(t.TRUE) for state in states]
        for copy, state in zip(copies, states, strict=True):
            copy.guard = state.guard
        return _Saved(copies, self._run.mark())

    def summarise(self, loop: Cycle[str], states: list[SourceState], saved: object) -> LoopExits[SourceState] | None:
        """From the entry, or else from here: a first pass that allocates or initialises is better left unrolled."""
        run, passes = self._run, self.passes[loop]
        short = self.policy.summary_due(loop, passes, is_costly=run.has_symbolic_sizes)
        if short is None or len(states) > _MAX_SUMMARISED:
            return None
        states[0].at = self._blocks[loop.header.labels[0]].instructions[-1]
        live = self._routines[loop.header.position].live
        body, now = SourceLoop(run.place(states[0]), partial(self.one_pass, loop), live, self._names), run.mark()
        entry = saved if isinstance(saved, _Saved) else None
        found = _plans(body, entry.states, states, short) if entry else NoSummary(None, "")
        is_rough = isinstance(found, list) and any(trial.settles and not each.exact for trial, each in found)
        if isinstance(found, NoSummary) or (is_rough and passes.count == 1):
            peeled = _plans(body, states, [], short)
            if not is_rough or (isinstance(peeled, list) and all(each.exact for _, each in peeled)):
                found, entry = peeled, None
        self.policy.note(loop, passes, found[0][1] if isinstance(found, list) else found)
        if not isinstance(found, list):
            return None
        if entry:
            run.take_back(entry.mark)
            run.forget_writes(entry.mark, now)
        exits: Waiting[SourceState] = {}
        for trial, summary in found:
            for position, leaving in run_summarised(body, trial, summary).items():
                exits.setdefault(position, []).extend(leaving)
        return LoopExits(exits, is_from_entry=entry is not None)

    def snapshot(self, loop: Cycle[str], state: SourceState) -> object:
        state.token = object()  # so that a write replaces the contents
        live = self._routines[loop.header.position].live
        return state.guard, [state.registers[index] for index, _ in live], state.memory.copy()


def _plans(
    loop: SourceLoop, starts: list[SourceState], later: list[SourceState], short: int
) -> list[tuple[TrialPass, LoopSummary]] | NoSummary | None:
    """A summary from each of `starts`. None if the loop ends within `short` passes."""
    plans = []
    for start in starts:
        trial = try_pass(loop, start, later if len(starts) == 1 else [])
        if isinstance(trial, NoSummary):
            return trial
        if not isinstance(summary := find_summary(trial, short), LoopSummary):
            return summary
        plans.append((trial, summary))
    return plans


def _pinned(state: SourceState, condition: Value) -> list[SourceState]:
    """A state for each value of the few small inputs that a loop's end depends on, where merging would be costly.

    Those are loops that fill a vector, or whose end is found by dividing or multiplying unknowns. The states stay
    apart, so that all that follows from these inputs is concrete.
    """
    if not isinstance(condition, Term) or state.run.summarising:
        return [state]
    run = state.run
    rows = run.paths.few_inputs(state.guard, condition, even_if_linear=run.has_buffers and not run.has_symbolic_sizes)
    if rows is None or len(rows) * state.pinned.share > _MAX_PINNED:
        return [state]
    parts = []
    for facts in rows:
        parts.append(part := state.part(t.and_(*map(t.eq, facts, facts.values()))))
        part.guard.possible, part.pinned = True, state.pinned.divided(len(rows), tuple(facts.items()))
        part.learn(facts)
    return parts


def _cases(state: SourceState, split: Split) -> list[SourceState]:
    """A state for each value, small ones first. The paths that are left over are given up."""
    subject = unscaled(split.term)
    values, are_all = state.run.paths.values(state.guard, subject)
    cases, pinned = list[SourceState](), state.pinned
    for value in (t.const(value, subject.sort) for value in sorted(values)):
        is_last = are_all and len(cases) == len(values) - 1
        cases.append(case := state if is_last else state.branch(t.eq(subject, value)))
        case.guard.possible = True
        case.learn({subject: value})
        if split.for_good and len(values) * pinned.share <= MAX_CASES:
            case.pinned = pinned.divided(len(values), value)
    if not are_all:
        reason = f"{split.what} was not shown to have at most {MAX_CASES} values (limit the inputs)"
        state.run.record(state, None, reason, False)
        state.run.defeat_summary(NoSummary(None, f"{split.what} may differ in each pass"))
    return cases


def _run_case(steps: list[tuple[Instruction, Step]], state: SourceState) -> list[SourceState]:
    """A case that would use up the budget is given up whole, so that the smaller ones can still show a bug."""
    run, guard = state.run, state.guard
    mark, run.is_in_case = RunMark(len(run.obligations), len(run.loop_facts), [], {}), True
    try:
        with run.solver.share(_SHARE_OF_A_CASE):
            finished = _run_steps(steps, state)
            reason = run.solver.why_stopped()
    finally:
        run.is_in_case = False
    if not (reason and steps):
        return finished
    run.take_back(mark)
    state.guard, state.at = guard, steps[0][0]
    run.record(state, None, reason, False)
    return []


def _run_steps(steps: list[tuple[Instruction, Step]], state: SourceState) -> list[SourceState]:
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
            waiting += [(case, steps) for case in _cases(state, split)]
    return done


def merged(
    states: list[SourceState], live: Sequence[tuple[int, Width]], apart: Sequence[int] = ()
) -> list[SourceState]:
    """Vectors of different sizes are kept apart: merged, each later use of one would need the solver."""
    if len(states) < 2:
        return states
    run = states[0].run
    groups: dict[tuple[object, ...], list[SourceState]] = {}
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
