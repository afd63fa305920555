"""Runs a loop once for all of its passes.

Trial passes from an arbitrary state find what a pass changes, and are then taken back. The engine's summary of the
last gives the state at the head of an arbitrary real pass, from which the body is run for its checks and its exits.

What a trial pass adds to the logs of accesses stays, under a flag that is free to be false. It stands for the other
passes, in the rules that relate two accesses.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count

from laneproof.execute.core.guards import Guard, join
from laneproof.execute.core.loops import SHORT, SHORT_IF_STORING, Unknown, conjuncts, ends_within, unknowns_in
from laneproof.execute.core.scheduler import Waiting
from laneproof.execute.core.summaries import LoopPass, LoopSummary, NoSummary, describe
from laneproof.execute.memory.values import Width
from laneproof.execute.source.carried import CarriedState, NotCarried, terms_in
from laneproof.execute.source.state import LoopBody, SourceRun, SourceState
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, TRUE, Term
from laneproof.support.results import Location
from laneproof.verify.problem import Obligation

_MAX_TRIALS = 6
_EFFORT = 0.03
_SERIAL = count()

OnePass = Callable[[SourceState], tuple[list[SourceState], Waiting[SourceState]]]


@dataclass(frozen=True)
class SourceLoop:
    place: Location
    one_pass: OnePass
    live: Sequence[tuple[int, Width]]
    names: Mapping[int, str]
    """The registers that are the source's variables."""


@dataclass(frozen=True)
class TrialPass:
    """A pass that changed nothing but unknowns."""

    entry: SourceState
    carried: CarriedState
    flag: Term
    loop: LoopPass
    test: Term
    """What the pass's branches ask for it to go round again."""
    gaps: Sequence[Obligation]
    """Where it is not modelled. The engine takes those paths to end, so they must be reported for the real passes."""

    @property
    def settles(self) -> bool:
        """Whether the first pass is unlike the others, since it sets a variable for good."""
        changing = {*self.loop.locals, *[each.variable for each in self.loop.scalars]}
        changing |= {each.symbol for each in self.loop.arrays}
        return any(not unknowns_in([each.next]) & changing for each in self.loop.scalars)


def try_pass(loop: SourceLoop, entry: SourceState, later: Sequence[SourceState]) -> TrialPass | NoSummary:
    """`later` has states that real passes have led to, which save a trial."""
    run, carried = entry.run, CarriedState(entry, loop.live, loop.names)
    try:
        for state in later:
            carried.widen(state)
        for _ in range(_MAX_TRIALS):
            flag = t.var(f"trial #{next(_SERIAL)}", t.BOOL)
            head, mark = carried.head(flag), run.mark()
            guard = head.guard
            with _running(run, LoopBody(entry.guard, None, flag)) as body:
                again, _ = loop.one_pass(head)
            failures, facts = run.obligations[mark.obligations :], run.loop_facts[mark.loop_facts :]
            run.take_back(mark)
            if body.defeat or not again:
                return body.defeat or NoSummary(None, "no pass was seen to go round again")
            after = join(again, loop.live)
            if not carried.widen(after):
                return _described(entry, carried, guard, after, failures, facts)
    except NotCarried as refusal:
        return NoSummary(refusal.name, refusal.reason)
    return NoSummary(None, "what a pass changes was not found")


@contextmanager
def _running(run: SourceRun, body: LoopBody) -> Iterator[LoopBody]:
    limit = run.loops.limit
    run.summarising.append(body)
    run.loops.is_inside_summary = True
    if body.flag is not None:
        run.trial_flags[body.flag] = FALSE
        run.loops.limit = min(limit, SHORT)
    try:
        yield body
    finally:
        run.summarising.pop()
        run.loops.limit, run.loops.is_inside_summary = limit, bool(run.summarising)


def _described(
    entry: SourceState,
    carried: CarriedState,
    head: Guard,
    after: SourceState,
    failures: Sequence[Obligation],
    facts: Sequence[Term],
) -> TrialPass:
    run, known = entry.run, {head.term: TRUE, head.condition: TRUE}
    (test,) = t.substitute([after.guard.term], known)
    # On the way round, each condition of that way holds.
    on_the_way = dict(known)
    for guard in _ancestors(after.guard, head):
        on_the_way |= {guard.term: TRUE, guard.condition: TRUE}
    passed = t.substitute([t.not_(each.violated) for each in failures if each.conclusive], on_the_way)
    facts = t.substitute(facts, known)
    scalars = [replace(each, next=t.substitute([each.next], known)[0]) for each in carried.scalars(after)]
    arrays = [replace(each, next=each.next.substituted(known)) for each in carried.arrays(after)]
    if run.thread:
        scalars = [replace(each, next=_without_floats(each.next)) for each in scalars]
        arrays = [replace(each, next=each.next.map(_without_floats)) for each in arrays]
    gaps = [replace(each, violated=t.substitute([each.violated], known)[0]) for each in failures if not each.conclusive]
    given = t.and_(*run.assumptions, entry.guard.term)
    own: set[Unknown] = {*[each.variable for each in scalars], *[each.symbol for each in arrays]}
    fixed = own.union(run.constants, run.choices.functions) | unknowns_in(
        [given, *terms_in(entry), *[each.first.index for each in arrays]]
    )
    results = [test, *facts, *[each.next for each in scalars], *[each.next.body for each in arrays]]
    safe = [each for each in conjuncts(t.and_(*passed)) if _is_on_scalars(unknowns_in([each]), fixed)]
    loop = LoopPass(given, t.and_(test, *facts, *safe), scalars, arrays, unknowns_in(results) - fixed)
    return TrialPass(entry, carried, head.condition, loop, test, gaps)


def _without_floats(value: Term) -> Term:
    """With an unknown for each result of floating point. Most kernels sum floats, and little ever follows from that."""
    is_result: set[Term] = set()
    for each in t.walk([value] if value.has_floats else []):
        if not each.has_index and (each.op == "float" or (each.op == "ite" and is_result & set(each.args[1:]))):
            is_result.add(each)
    return t.substitute(
        [value], {each: t.var(f"a float #{next(_SERIAL)}", each.sort) for each in t.walk([value]) if each in is_result}
    )[0]


def _is_on_scalars(used: set[Unknown], fixed: set[Unknown]) -> bool:
    """Only such checks help to bound a counter. The others would just make the summary larger."""
    return used <= fixed and all(isinstance(each, Term) for each in used)


def _ancestors(guard: Guard | None, stop: Guard) -> Iterator[Guard]:
    while guard and guard is not stop:
        yield guard
        guard = guard.parent


def find_summary(trial: TrialPass, short: int) -> LoopSummary | NoSummary | None:
    """None if the loop is sure to end within `short` passes."""
    summaries = trial.entry.run.loops.summaries
    assert summaries
    if trial.loop.arrays and trial.entry.run.has_symbolic_sizes:
        short = min(short, SHORT_IF_STORING)
    if short and ends_within(short + 1, trial.loop, trial.test, summaries.solver):
        return None
    return summaries.find(trial.loop)


def run_summarised(loop: SourceLoop, trial: TrialPass, summary: LoopSummary) -> Waiting[SourceState]:
    """The states that leave the loop."""
    run, entry = trial.entry.run, trial.entry.guard
    head = trial.carried.head(t.and_(*[fact for fact in summary.facts if not fact.quantified]), summary.state)
    inside, recorded = head.guard.term, len(run.obligations)
    # Guards stay free of quantifiers. Whatever the inputs, these hold if `passes` is one that the loop gets to.
    run.loop_facts += [t.implies(inside, fact) for fact in summary.facts if fact.quantified]
    with _running(run, LoopBody(entry, summary)) as body:
        again, exits = loop.one_pass(head)
    for gap in trial.gaps:
        (violated,) = t.substitute_arrays(t.substitute([gap.violated], summary.state.scalars), summary.state.arrays)
        if (violated := t.and_(inside, violated)) is not FALSE:
            run.obligations.append(replace(gap, violated=violated))
    body.again = t.or_(*[state.guard.term for state in again])
    body.exits = [state.guard for states in exits.values() for state in states]
    fails = t.or_(*[each.violated for each in run.obligations[recorded:] if each.conclusive])
    run.last_passes.append(t.implies(entry.term, t.and_(inside, t.or_(t.not_(body.again), fails))))
    run.trial_flags[trial.flag] = _is_another_pass(summary)
    _note(loop, trial, summary)
    values = [*summary.state.scalars.values(), *[array.body for array in summary.state.arrays.values()]]
    is_closed = unknowns_in(values).intersection(summary.symbols) <= {summary.passes}
    return _at_the_limit(run, entry, summary, exits, is_closed=is_closed)


def _is_another_pass(summary: LoopSummary) -> Term:
    """What the closed forms say of a trial pass's unknowns, if that is a real pass with a number of its own."""
    passes, others = summary.passes, set(summary.symbols) - {summary.passes}
    known = [*summary.facts, *map(t.eq, summary.state.scalars, summary.state.scalars.values())]
    closed = [fact for fact in known if not fact.quantified and not unknowns_in([fact]) & others]
    number = t.var(f"other {passes.data}", passes.sort, passes.lo, passes.hi)
    return t.and_(*t.substitute(closed, {passes: number}))


def define_trial_flags(run: SourceRun) -> None:
    """For a run that has ended. A failure that involves a trial pass must be replayed."""
    involved = set(t.walk([each.violated for each in run.obligations])) if run.trial_flags else set()
    for flag, meaning in run.trial_flags.items():
        if meaning is FALSE or flag in involved:
            run.assumptions.append(t.implies(flag, meaning))
        if meaning is not FALSE and flag in involved and run.loops.summaries:
            run.loops.summaries.is_exact = False


def _at_the_limit(
    run: SourceRun, entry: Guard, summary: LoopSummary, exits: Waiting[SourceState], *, is_closed: bool
) -> Waiting[SourceState]:
    """Puts the trip count in place of the number of passes, where paths leave only then.

    If no others leave, and nothing else is unknown, the loop has become straight-line code.
    """
    left = {to: [s for s in states if run.paths.is_possible(s.guard) is not False] for to, states in exits.items()}
    states = [state for each in left.values() for state in each]
    if summary.limit is not None and run.loops.summaries:
        is_early, solver = t.ne(summary.passes, summary.limit), run.loops.summaries.solver
        for state in states:
            if solver.check([*run.assumptions, state.guard.term, is_early], effort=_EFFORT).unsat:
                state.learn({summary.passes: summary.limit})
                if len(states) == 1 and is_closed:
                    state.guard = entry
    return {to: states for to, states in left.items() if states}


def _note(loop: SourceLoop, trial: TrialPass, summary: LoopSummary) -> None:
    run = trial.entry.run
    if run.trial or not (summaries := run.loops.summaries):
        return
    summaries.note_use(summary)
    if summaries.solver.settings.verbose:
        held = ((trial.entry.registers[index], loop.names.get(index)) for index, _ in loop.live)
        changing = {each.name for each in trial.loop.scalars}
        names: dict[Unknown, str] = {
            value: name for value, name in held if isinstance(value, Term) and name and name not in changing
        }
        summaries.invariants[loop.place] = describe(summary, names)
