"""The loop policy: unroll a short loop, summarise a long one, and give up at a limit where there is no summary.

A loop is unrolled until no input goes further. Once it has shown itself to be long, those passes are taken back in
favour of a summary. Where passes are costly, a summary is considered after the first one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import Enum, auto

from laneproof.execute.core.guards import Guard
from laneproof.execute.core.paths import PathOracle
from laneproof.execute.core.summaries import LoopPass, LoopSummary, NoSummary, Summariser
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import FunctionSymbol, Term
from laneproof.support.results import Location, Result, Verdict

SHORT = 66
"""The passes of a loop that is better unrolled, such as one over the bits of a word."""
SHORT_IF_STORING = 16
"""Likewise for a loop that writes an array, each of whose stores would be a case in every later read."""
_SHORT_IF_NESTED = 6  # each of whose passes needs a summary of its own
_SHORT_IF_HASTY = 3
_COUNTED_IF_HASTY = 34
_SHORT_IF_FORKED = 300
_SHORT_IF_CONCRETE = 8192
_MAX_NESTED = 12  # open-ended passes, each with a summary of its own, of a loop that has none
_MAX_DEFEATS = 3
_MAX_SAVES = 16
_MAX_DOUBTS = 6
_SHARE_OF_BUDGET = 0.6
_LENGTH_EFFORT = 0.01

Unknown = Term | FunctionSymbol


class Stop(Enum):
    """Why paths do not go round again. For all but `NO_INPUT`, the executor must record that they were cut short."""

    NO_INPUT = auto()
    LIMIT = auto()
    UNDECIDED = auto()  # too often, the solver could not tell whether any input goes on
    COSTLY = auto()  # each pass needs a summary of an inner loop
    STUCK = auto()  # a whole pass changed nothing


@dataclass(eq=False, repr=False)
class Passes:
    """A loop's progress, or a recursion's."""

    count: int = 0
    open_ended: int = 0
    """The passes that some inputs take and others do not."""
    forked: int = 0
    """Those of a counted loop that some inputs leave early."""
    is_counted: bool = False
    """In this pass a test for the end had a concrete answer, so the loop will probably end by itself."""
    doubts: int = 0
    guard: Guard | None = None
    """That of the last pass, unless a test for the end has since depended on the inputs."""
    snapshot: object = None
    """The state at the start of the last pass, if it was taken."""
    summaries_before: int = 0
    """How many had been made when the loop was entered."""
    was_short: bool = False
    defeat: NoSummary | None = None

    @property
    def is_due(self) -> bool:
        """Whether to ask in this pass if any input goes further. Long loops ask a few times for each doubling."""
        count = self.count
        if self.is_counted:
            return count >= 8 and count.bit_count() == 1
        if count < 64 and not self.doubts:
            return True
        return count % (1 << max(0, count.bit_length() - 3)) == 0


class LoopSummaries:
    """Those of one attempt at a result. Programs that are compared share them."""

    def __init__(
        self, solver: Solver, *, exact_only: bool = False, is_patient: bool = False, may_fall_back: bool = False
    ) -> None:
        self._may_fall_back = may_fall_back
        self.solver, self._summariser, self.exact_only = solver, Summariser(solver), exact_only
        self.used = 0
        self.budget = ExitStack()
        """Once a summary is used, it keeps back some of the result's budget for the attempts that may follow."""
        self.is_exact = True
        """Whether each failure that the runs allow is a real one."""
        self.is_patient = is_patient
        """Whether even a kernel unrolls every short loop."""
        self.was_hasty = False
        """Whether a kernel has summarised a short loop."""
        self.was_cut = False
        """Whether some loop went on for longer than it could be unrolled, as it would with no summaries."""
        self.is_final = False
        """Whether a loop was summarised that there is no point in unrolling."""
        self.invariants: dict[Location, list[str]] = {}
        """The clauses of each loop's, for `-v`."""

    def find(self, loop: LoopPass) -> LoopSummary | NoSummary:
        found = self._summariser.summarise(loop)
        if isinstance(found, LoopSummary) and self.exact_only and not found.exact:
            return NoSummary(found.inexact[0], f"no closed form was found for `{found.inexact[0]}`")
        return found

    def note_use(self, summary: LoopSummary) -> None:
        if self._may_fall_back and not self.used:
            self.budget.enter_context(self.solver.share(_SHARE_OF_BUDGET))
        self.used += 1
        self.is_exact &= summary.exact

    def shown_in(self, result: Result) -> Result:
        for place, clauses in self.invariants.items():
            result.notes = [*result.notes, f"invariant of the loop at {place}", *[f"  {clause}" for clause in clauses]]
        return result


def settle(attempt: Callable[[LoopSummaries | None], Result], solver: Solver) -> Result:
    """The result of the first attempt that can be trusted: with any summaries, with exact ones, or with none.

    `attempt` must replay a failure that follows an inexact summary. If that does not show it, it does not count.
    """

    def tried(**options: bool) -> tuple[Result, LoopSummaries]:
        summaries = LoopSummaries(solver, may_fall_back=True, **options)
        with summaries.budget:
            return attempt(summaries), summaries

    result, summaries = tried()
    if summaries.was_hasty and result.verdict is Verdict.UNKNOWN:
        result, summaries = tried(is_patient=True)
    if _stands(result, summaries):
        return summaries.shown_in(result)
    if not summaries.is_exact:
        second, exact = tried(exact_only=True)
        if _stands(second, exact):
            return exact.shown_in(second)
        if second.verdict is Verdict.UNKNOWN:
            return second
    elif summaries.was_cut and result.verdict is Verdict.UNKNOWN:
        return result
    unrolled = attempt(None)
    return result if unrolled.verdict is result.verdict is Verdict.UNKNOWN else unrolled


def _stands(result: Result, summaries: LoopSummaries) -> bool:
    if not summaries.used or summaries.is_final or result.verdict.passed or result.verdict is Verdict.VACUOUS:
        return True
    return result.counterexample is not None and (result.counterexample.replayed or summaries.is_exact)


@dataclass
class LoopPolicy:
    paths: PathOracle
    limit: int
    """Of open-ended passes."""
    max_passes: int | None = None
    """Of any kind. Without it, only the executor's budget of steps ends a counted loop."""
    drop_failed_after: int = 32
    """From this open-ended pass on, inputs that have already failed a check do not keep a loop going."""
    summaries: LoopSummaries | None = None
    """None if every loop is to be unrolled."""
    is_inside_summary: bool = False
    is_hasty: bool = False
    """Whether to summarise short loops too. A kernel does, since each pair of its accesses is a question."""
    made: int = 0
    """The summaries so far, even those that were taken back."""
    _is_long: dict[Hashable, bool] = field(default_factory=dict)
    """What each loop was found to be the last time that it was looked at."""
    _defeats: Counter[Hashable] = field(default_factory=Counter)
    _entries: Counter[Hashable] = field(default_factory=Counter)

    def goes_on(self, passes: Passes, guard: Guard) -> bool:
        if not passes.is_due:
            return True
        possible = self.paths.is_possible(guard, unless_failed=passes.open_ended >= self.drop_failed_after)
        if possible is None:
            passes.doubts += 1
        return possible is not False

    def may_leave(self, guard: Guard) -> bool:
        """In a summarised pass, an inner loop up to `i + 4` has one real exit. The others would blur its values."""
        return not self.is_inside_summary or self.paths.is_possible(guard) is not False

    def stop(self, passes: Passes, guard: Guard) -> Stop | None:
        """None if these paths are to make another pass."""
        if not self.goes_on(passes, guard):
            return Stop.NO_INPUT
        if passes.open_ended >= self.limit or passes.count == self.max_passes:
            return Stop.LIMIT
        if passes.defeat and passes.open_ended >= _MAX_NESTED and self._nested(passes) >= _MAX_NESTED:
            return Stop.COSTLY
        return Stop.UNDECIDED if passes.doubts >= _MAX_DOUBTS else None

    def summary_due(self, loop: Hashable, passes: Passes, *, is_costly: bool) -> int | None:
        """None if the loop is just to go on. Else it is to be summarised, unless it ends within so many passes."""
        if self.summaries is None or passes.defeat or self._defeats[loop] >= _MAX_DEFEATS:
            return None
        is_nested = self._nested(passes) > 0
        counted = SHORT if is_costly or is_nested else _SHORT_IF_CONCRETE
        counted = _COUNTED_IF_HASTY if self.is_hasty else counted
        if passes.open_ended >= min(SHORT, self.limit) or passes.count >= counted:
            return 0
        if passes.was_short:
            return None
        if passes.forked >= SHORT:
            return _SHORT_IF_FORKED
        if self.is_inside_summary and passes.count > SHORT_IF_STORING:
            return SHORT - 1
        if is_nested:
            return _SHORT_IF_NESTED
        is_promising = self._is_long.get(loop, is_costly and passes.open_ended > 0)
        if is_promising and self.is_hasty and passes.open_ended:
            return _SHORT_IF_HASTY
        return min(SHORT, self.limit) - 1 if is_promising else None

    def is_worth_saving(self, loop: Hashable, *, is_costly: bool) -> bool:
        """Whether to keep the state that enters a loop. A short inner loop would pay for that again and again."""
        self._entries[loop] += 1
        return is_costly or self._entries[loop] <= _MAX_SAVES or self._is_long.get(loop, False)

    def note(self, loop: Hashable, passes: Passes, found: LoopSummary | NoSummary | None) -> None:
        """Records what came of looking at a loop. None says that it is short."""
        self._is_long[loop] = found is not None
        if found is None:
            passes.was_short = True
        elif isinstance(found, NoSummary):
            passes.defeat = found
            self._defeats[loop] += 1
        else:
            self.made += 1

    def _nested(self, passes: Passes) -> int:
        return self.made - passes.summaries_before


def unknowns_in(terms: list[Term]) -> set[Unknown]:
    return {term if term.op == "var" else term.data for term in t.walk(terms) if term.op in ("var", "apply")}


def conjuncts(condition: Term) -> Iterator[Term]:
    waiting, seen = [condition], set[Term]()
    while waiting:
        if (term := waiting.pop()) not in seen:
            seen.add(term)
            if term.op == "and":
                waiting += reversed(term.args)
            else:
                yield term


def ends_within(passes: int, loop: LoopPass, test: Term, solver: Solver) -> bool:
    """Whether the scalars alone show that `test`, which each pass that goes on meets, cannot hold so many times."""
    opaque: set[Unknown] = {*loop.locals, *[array.symbol for array in loop.arrays]}
    uses = {scalar.variable: unknowns_in([scalar.next]) for scalar in loop.scalars}
    while spoiled := [variable for variable, used in uses.items() if variable not in opaque and used & opaque]:
        opaque.update(spoiled)
    test = t.and_(*[clause for clause in conjuncts(test) if not unknowns_in([clause]) & opaque])
    needed = unknowns_in([test])
    while more := set[Unknown]().union(*[uses[variable] for variable in uses if variable in needed]) - needed:
        needed |= more
    scalars = [scalar for scalar in loop.scalars if scalar.variable in needed]
    state, tests = {scalar.variable: scalar.first for scalar in scalars}, []
    for _ in range(passes):
        holds, *values = t.substitute([test, *[scalar.next for scalar in scalars]], state)
        if holds is t.FALSE:
            return True
        tests.append(holds)
        state = dict(zip(state, values, strict=True))
    return solver.check([loop.entry, *tests], effort=_LENGTH_EFFORT).unsat
