"""Settles a claim case by case: a proof if there is one, else the smallest input that really fails.

Each case is interpreted into obligations, which `verify.verdict` decides. A long loop is first replaced by its
summary. Where that, an invariant or a limit on unrolling leaves a case open, the real loops are run at a few sizes in
search of a failure.
"""

import contextlib
import inspect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from laneproof.execute.core.summaries import describe
from laneproof.lang.claims import Claim, Invariant
from laneproof.python.calls import invoke
from laneproof.python.cases import (
    MAX_LANES_REPLAYED,
    Case,
    FilledModel,
    Limits,
    arguments_from,
    cases_of,
    inputs_of,
    parameters_of,
    ranges_in,
)
from laneproof.python.execute import Execution, execute
from laneproof.python.loader import location_of
from laneproof.python.loops import MAX_PASSES, Limit
from laneproof.python.machine import FAILURE, Invoke
from laneproof.python.module_state import assigns_attributes, changed_by_others
from laneproof.python.replay import confirm_in_python, replay_apart
from laneproof.python.sets import ONE_ORDER
from laneproof.python.steps import MAX_STEPS
from laneproof.python.witnesses import fillings, suspects
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.solver.quantifiers import instantiated
from laneproof.smt.terms import Model, Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Counterexample, Narrowing, NarrowingKind, Result, Verdict
from laneproof.verify.minimise import minimise
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.verdict import Outcome, combine, decide_case, narrowed

_DEPTHS = (8, 40, 300)  # how far to unroll loops that have no known end, in turn
_SMALL_LENGTHS = (4, 16, 40)
_LARGE_LENGTHS = (300, 1100)  # past where an 8-bit counter of lanes, or of bytes of nibbles, wraps
_MAX_LENGTHS = 64  # that are worth a run each
_MAX_HINTS = 3
_HINT_EFFORT = 0.2
_MAX_REPLAYED_STEPS = 3  # towards the smallest of the long inputs
_STEPS_PER_LANE = 200
_SHARE_AT_FIRST = 0.04
_SHARE_FOR_SUMMARIES = 0.5


@dataclass(frozen=True)
class FailingInput:
    case: Case
    model: Model
    obligation: Obligation


def example_of(case: Case, obligation: Obligation, model: Model) -> Counterexample:
    return Counterexample(inputs_of(case, model), obligation.message, obligation.location)


@dataclass(frozen=True)
class _Attempt:
    case: Case
    run: Execution
    outcome: Outcome
    summarised: Execution | None = None
    """An earlier run, whose summaries did not prove the case."""
    is_late: bool = False
    """It is refuted by an input that is too long to unroll."""

    @property
    def cut_run(self) -> Execution | None:
        return self.summarised or (self.run if self.run.cut else None)


class _Narrower(Exception):
    """An assumption has narrowed the inputs. Starting again with the new ranges folds far more."""


class _SplitByLength(Exception):
    """Sizes or loops may follow a short vector's length. A run for each length is far cheaper than merging them."""

    def __init__(self, parts: list[Case | None]) -> None:
        self.parts = parts


class ClaimSearch:
    def __init__(
        self,
        claim: Claim[Any],
        solver: Solver,
        *,
        invoke: Invoke = invoke,
        limits: Limits | None = None,
        is_claim: bool = True,
    ) -> None:
        self._claim, self._solver, self._invoke, self._limits = claim, solver, invoke, limits or {}
        self._is_claim = is_claim
        self.best: FailingInput | None = None
        self.minimal = True
        self.assumptions: dict[str, None] = {}
        self.narrowings: dict[Narrowing, None] = {}
        """All that any run made, whether or not the verdict rests on them."""
        self.reads_state = self.changes_state = False
        self.inferred: dict[str, None] = {}
        """The summaries of the proofs, as lines of text."""
        self._really_reached = False

    def run(self, *, thorough: bool = True) -> Outcome:
        """Unless `thorough`, the first case that does not pass ends it, and no other sizes are searched."""
        cases = [case.narrowed(self._limits) for case in cases_of(self._claim.function)]
        using, summarise = self._claim.using, self._is_claim
        attempts = (attempt for case in cases for attempt in self._attempts(case, using, summarise=summarise))
        outcomes = []
        for attempt in attempts:
            if not thorough and attempt.outcome.verdict in (Verdict.REFUTED, Verdict.UNKNOWN):
                self.minimal = False
                return attempt.outcome
            outcomes.append(self._settle(attempt))
        outcome = combine([*outcomes, Outcome(Verdict.VACUOUS, "no input meets the assumptions")])
        if outcome.verdict.passed and not self._really_reached:
            return Outcome(Verdict.UNKNOWN, "nothing fails, but no real run was found that reaches an assert")
        return outcome

    def has_long_loops(self) -> bool:
        """Whether a proof takes an invariant or a summary, to judge by the first case."""
        if self._claim.using:
            return True
        try:
            case, run = self._execute(cases_of(self._claim.function)[0], (), _DEPTHS[0], may_split=True)
        except _SplitByLength:
            return False
        limits = {obligation.detail for obligation in run.obligations}
        return Limit.NO_BOUND in limits or (Limit.MAY_END in limits and bool(case.lengths))

    def _settle(self, general: _Attempt) -> Outcome:
        if general.outcome.verdict.passed and not self.best:
            self._really_reached = self._really_reached or self._is_reached(general)
        if general.is_late:
            return general.outcome
        if general.outcome.verdict is Verdict.UNKNOWN and (general.cut_run or general.case.lengths):
            tried = [] if general.run.cut else [general.case]
            if not self._refutes(general.case, _short_guesses(general.case), tried):
                if general.cut_run and (late := self._by_replay(general.case, general.cut_run)):
                    return late
                self._refutes(general.case, self._guesses(general), tried)
        if general.outcome.verdict in (Verdict.UNKNOWN, Verdict.REFUTED):
            self.minimal = self.minimal and self.best is not None and self._nothing_smaller(general)
        return general.outcome

    def _refutes(self, case: Case, guesses: Iterable[Limits], tried: list[Case]) -> bool:
        """Unrolls the real loops within each of these limits in turn."""
        for guess in map(case.narrowed, guesses):
            if guess and guess not in tried:
                tried.append(guess)
                if Verdict.REFUTED in [a.outcome.verdict for a in self._attempts(guess, (), _DEPTHS[:2])]:
                    return True
        return False

    def _attempts(
        self, case: Case | None, using: Sequence[Invariant], depths: Sequence[int] = _DEPTHS, *, summarise: bool = False
    ) -> Iterator[_Attempt]:
        """Attempts that between them cover the inputs of a case that are smaller than the best so far."""
        case = self._no_longer_than_best(case)
        if case is None or self._smaller(case) is t.FALSE:
            return
        try:
            attempt = self._attempt(case, using, depths, summarise)
        except _SplitByLength as split:
            for part in split.parts:
                yield from self._attempts(part, using, depths, summarise=summarise)
        else:
            yield attempt

    def _attempt(self, case: Case, using: Sequence[Invariant], depths: Sequence[int], summarise: bool) -> _Attempt:
        """Decides a case among the inputs that are smaller than the best so far, and keeps what it finds."""
        summarised, shortfall = None, ""
        for depth in depths:
            case, run = self._execute(case, using, depth, may_split=True, summarise=summarise and depth == depths[0])
            for place, obstacle in run.obstacles.items():
                shortfall = f"the loop at {place} has no summary: {obstacle}"
            if run.summaries:
                by_summaries = self._by_summaries(case, run)
                if by_summaries.outcome.verdict is not Verdict.UNKNOWN:
                    return by_summaries
                summarised, shortfall = run, shortfall or _shortfall(run, by_summaries.outcome)
                case = self._no_longer_than_best(case) or case
                case, run = self._execute(case, using, depth, may_split=True)
            problem = self._problem(case, run, run.reached)
            if ONE_ORDER in run.narrowings and not self.best:
                problem.widened = partial(self._in_every_order, case, using, depth)
            outcome = decide_case(problem, self._solver)
            if outcome.verdict is Verdict.UNKNOWN and shortfall:
                outcome = replace(outcome, reason=f"{shortfall}; {outcome.reason}")
            attempt = _Attempt(case, run, outcome, summarised)
            if outcome.verdict is Verdict.REFUTED and outcome.model and outcome.obligation:
                self.best = FailingInput(case, outcome.model, outcome.obligation)
                self.minimal = self.minimal and outcome.minimal
            limit = outcome.obligation.detail if outcome.verdict is Verdict.UNKNOWN and outcome.obligation else None
            if limit is not Limit.MAY_END and (limit is not Limit.NO_BOUND or case.lengths or depth >= _DEPTHS[1]):
                break
        return attempt

    def _by_summaries(self, case: Case, run: Execution) -> _Attempt:
        """A hard proof should not hold up an easy counterexample, so short vectors are tried before it gets long."""
        problem, solver = self._problem(case, run, run.reached), self._solver
        # A loop over the bits of a number has no closed form, and is better unrolled.
        is_promising = bool(case.lengths) or not any(loop.summary.unsolved for loop in run.summaries)
        with solver.share(_SHARE_AT_FIRST if is_promising else _SHARE_AT_FIRST / 4):
            outcome = decide_case(problem, solver)
            is_cut_short = outcome.verdict is Verdict.UNKNOWN and solver.out_of_time()
        if is_cut_short and is_promising:
            with solver.share(_SHARE_AT_FIRST * 2):
                is_refuted = self._refutes(case, islice(_short_guesses(case), 1), [])
            with solver.share(_SHARE_FOR_SUMMARIES):
                outcome = outcome if is_refuted else decide_case(problem, solver)
        if outcome.verdict.passed and self._solver.settings.verbose:
            for loop in run.summaries:
                clauses = describe(loop.summary, {}, python=True)
                self.inferred |= dict.fromkeys(f"invariant  {loop.location}: {clause}" for clause in clauses)
        if outcome.verdict is Verdict.REFUTED:  # before any loop, where the real run finds it as well
            return _Attempt(case, run, Outcome(Verdict.UNKNOWN))
        is_open = outcome.verdict is Verdict.UNKNOWN and not self.best
        if is_open and self._has_only_long_suspects(case, run) and (late := self._by_replay(case, run)):
            return _Attempt(case, run, late, is_late=True)
        return _Attempt(case, run, outcome)

    def _has_only_long_suspects(self, case: Case, run: Execution) -> bool:
        short = t.and_(self._smaller(case), t.le(case.total_lanes, t.integer(_SMALL_LENGTHS[2])))
        return self._holds(run, short)

    def _holds(self, run: Execution, given: Term) -> bool:
        """Whether a quick look shows that a run violates no obligation."""
        goals = (instantiated(t.and_(given, obligation.violated)) for obligation in run.obligations)
        return all(self._solver.check([goal], effort=_HINT_EFFORT).unsat for goal in goals)

    def _by_replay(self, case: Case, run: Execution) -> Outcome | None:
        """A real failure among the smallest inputs on which a run that cuts its loops fails."""
        outcome = None
        for _ in range(_MAX_REPLAYED_STEPS):
            if not (found := self._replayed_suspect(case, run)):
                break
            self.best, outcome = found, Outcome(Verdict.REFUTED, obligation=found.obligation, model=found.model)
        if outcome and self.best:
            is_sparse = not isinstance(self.best.model, FilledModel)
            self.minimal = self.minimal and is_sparse and self._holds(run, self._smaller(case))
        return outcome

    def _replayed_suspect(self, case: Case, run: Execution) -> FailingInput | None:
        if self.best and isinstance(self.best.model, FilledModel):
            return None
        failures = [obligation for obligation in run.obligations if obligation.detail is FAILURE]
        smaller = self._smaller(case)
        for obligation, suspect in suspects(self._solver, case, failures, smaller):
            if suspect[case.total_lanes] <= MAX_LANES_REPLAYED:
                real = (
                    model for model in fillings(case, suspect) if model.satisfies(smaller) and self._fails(case, model)
                )
            else:
                is_exact = _is_exact(run) and not self._claim.using
                real = (
                    model for model in [suspect] if is_exact and model.satisfies(t.and_(smaller, obligation.violated))
                )
            if found := next(real, None):
                return FailingInput(case, found, obligation)
        return None

    def _fails(self, case: Case, model: Model) -> bool:
        """Whether the claim does when it is run on one input."""
        inputs = inputs_of(case, model)
        if self._invoke is invoke:
            size = model[case.total_lanes] + sum(abs(model[scalar]) for scalar in case.scalars)
            max_steps = min(MAX_STEPS, _STEPS_PER_LANE * (size + 1000))  # since it may well not end
            with contextlib.suppress(Unsupported):
                return replay_apart(self._claim, inputs, isolated=self.changes_state, max_steps=max_steps) is not None
            return False
        arguments = arguments_from(case.parameters, inputs) or {}
        run = execute(self._claim.function, arguments, self._solver, invoke=self._invoke, is_claim=self._is_claim)
        return any(obligation.conclusive and Model()[obligation.violated] for obligation in run.obligations)

    def _problem(self, case: Case, run: Execution, reached: Term) -> Problem:
        narrowings: dict[Narrowing, Term | None] = dict.fromkeys(run.narrowings)
        example = partial(example_of, case)
        return Problem(run.obligations, reached, [self._smaller(case)], case.order, narrowings, example=example)

    def _in_every_order(self, case: Case, using: Sequence[Invariant], depth: int) -> Problem:
        return self._problem(case, self._run(case, using=using, unroll=depth, every_order=True), t.TRUE)

    def _run(self, case: Case, **options: Any) -> Execution:
        function = self._claim.function
        run = execute(function, case.arguments, self._solver, invoke=self._invoke, is_claim=self._is_claim, **options)
        self.assumptions |= dict.fromkeys(run.assumptions)
        self.narrowings |= dict.fromkeys(run.narrowings)
        self.reads_state |= run.reads_state
        self.changes_state |= run.changes_state
        return run

    def _execute(
        self, case: Case, using: Sequence[Invariant], depth: int, *, may_split: bool = False, summarise: bool = False
    ) -> tuple[Case, Execution]:
        current = case

        def narrow(assumption: Term) -> None:
            nonlocal current
            part = current.narrowed(dict(ranges_in(assumption)))
            if part and part != current:  # if nothing is left the run goes on, since a bound() must be recorded
                current = part
                raise _Narrower

        def split() -> None:
            for name, length in current.lengths.items():
                if may_split and 0 < (length.hi or 0) - (length.lo or 0) <= _MAX_LENGTHS:
                    lengths = range(length.lo or 0, (length.hi or 0) + 1)
                    raise _SplitByLength([current.narrowed({name: (n, n)}) for n in lengths])

        while True:
            with contextlib.suppress(_Narrower):
                return current, self._run(
                    current,
                    using=using,
                    unroll=depth,
                    on_leading_assumption=narrow,
                    on_shape_split=split,
                    summarise=summarise,
                )

    def _guesses(self, general: _Attempt) -> Iterator[Limits]:
        """Where else to look for a real failure: at the smallest sizes at which a check failed, and at some others."""
        case = general.case
        shortest = {name: length.lo or 0 for name, length in case.lengths.items()}
        for hint in self._hints(general):
            lengths = {name: hint[length] for name, length in case.lengths.items()}
            if max(lengths.values(), default=0) > 16 * MAX_PASSES:
                continue
            if max(lengths.values(), default=0) > _SMALL_LENGTHS[1]:
                yield {name: (n, n) for name, n in lengths.items()}
            if fixed := {term.data: (hint[term], hint[term]) for term in case.scalars}:
                yield fixed | {name: (n, n) for name, n in lengths.items()}
            if max(lengths.values(), default=0) > _SMALL_LENGTHS[1]:  # the claim may need a lane or a word more
                yield {name: (n, n + 32) for name, n in lengths.items()}
        if shortest:
            yield {name: (0, least + _SMALL_LENGTHS[2]) for name, least in shortest.items()}
        if shortest and not general.run.cut:
            for length in _LARGE_LENGTHS:
                yield dict.fromkeys(shortest, (length + -length % 32,) * 2)

    def _hints(self, general: _Attempt) -> Iterator[Model]:
        """For each check that fails once a loop is cut, the smallest input on which it does."""
        case, found = general.case, 0
        for obligation in general.cut_run.obligations if general.cut_run else ():
            facts = [self._smaller(case), obligation.violated]
            answer = self._solver.check(facts, effort=_HINT_EFFORT)
            if answer.model is None:
                continue
            yield self._shortest(case, facts, answer.model) if answer.sat else answer.model
            found += 1
            if found == _MAX_HINTS:
                return

    def _shortest(self, case: Case, facts: list[Term], model: Model) -> Model:
        """Minimises lengths and scalars, but not lanes."""
        return minimise(self._solver, facts, model, lambda best: case.keys(lambda *_: 0))[0]

    def _nothing_smaller(self, general: _Attempt) -> bool:
        """Whether no input of this case that is smaller than the best can fail."""

        def sees_all_smaller(attempt: _Attempt) -> bool:
            gaps = t.or_(*[o.violated for o in attempt.run.obligations if not o.conclusive])
            return self._solver.check([self._smaller(attempt.case), gaps], effort=_HINT_EFFORT).unsat

        if (general.outcome.verdict is Verdict.REFUTED or general.run.cut) and sees_all_smaller(general):
            return True
        return all(
            last.outcome.verdict is not Verdict.UNKNOWN
            and (last.outcome.verdict is not Verdict.REFUTED or sees_all_smaller(last))
            for last in self._attempts(general.case, ())
        )

    def _is_reached(self, general: _Attempt) -> bool:
        """A cut loop can end in states that no real run has, so find a real run that gets to an assert."""
        case, witness = general.case, general.outcome.model
        if not general.run.cut or witness is None or (_is_exact(general.run) and not self._claim.using):
            return True
        for extra in (0, _SMALL_LENGTHS[1]):
            small = case.narrowed({name: (0, (length.lo or 0) + extra) for name, length in case.lengths.items()})
            if small and (small.total_lanes.hi or 0) > MAX_PASSES:
                return True  # too long to run; the claim holds all the same
            unrolled = small and self._execute(small, (), 2 if extra == 0 else _DEPTHS[1])
            if unrolled and not self._solver.check([unrolled[1].reached]).unsat:
                return True
        # The shortest real run may be longer than those: try the shortest that the invariants allow.
        least = self._shortest(case, [general.run.reached], witness)
        sizes = {term.data: (least[term],) * 2 for term in (*case.lengths.values(), *case.scalars) if term.op == "var"}
        exact = case.narrowed(sizes)
        if not (unrolled := exact and self._execute(exact, (), _DEPTHS[0])):
            return False
        stopped = [o.violated for o in unrolled[1].obligations if not o.conclusive]
        return not self._solver.check([t.or_(unrolled[1].reached, *stopped)]).unsat

    def _no_longer_than_best(self, case: Case | None) -> Case | None:
        if case is None or self.best is None:
            return case
        return case.narrowed(dict.fromkeys(case.lengths, (0, self.best.model[self.best.case.total_lanes])))

    def _smaller(self, case: Case) -> Term:
        """True on the inputs of `case` that come before the best so far."""
        if self.best is None:
            return t.TRUE
        best, model = self.best.case, self.best.model

        def length_of(place: int, length: Term) -> int:
            return model[best.lengths[best.parameters[place].length_name]]

        steps = []
        for ours, theirs in zip(case.keys(length_of, model), best.keys(length_of, model), strict=True):
            for key, other in zip(ours, theirs, strict=True):
                value = t.const(model[other], key.sort)
                steps.append((t.lt(key, value), t.eq(key, value)))
            if steps[-1][1] is t.FALSE:
                break
        smaller = t.FALSE
        for less, same in reversed(steps):
            smaller = t.or_(less, t.and_(same, smaller))
        return smaller


def _short_guesses(case: Case) -> Iterator[Limits]:
    for extra in _SMALL_LENGTHS[:2] if case.lengths else (0,):
        yield {name: (0, (length.lo or 0) + extra) for name, length in case.lengths.items()}


def _is_exact(run: Execution) -> bool:
    return all(loop.summary.exact for loop in run.summaries)


def _shortfall(run: Execution, outcome: Outcome) -> str:
    """Why the summaries did not prove a case."""
    if not outcome.reason:
        return ""
    loose = [(loop, name) for loop in run.summaries for name in loop.summary.inexact or loop.summary.unsolved]
    if not loose:
        return f"with the summary of the loop at {run.summaries[-1].location}: {outcome.reason}"
    loop, name = loose[-1]
    return f"`{name}` has no closed form in the loop at {loop.location}, which leaves open: {outcome.reason}"


def prove(claim: Claim[Any], solver: Solver, *, invoke: Invoke = invoke, thorough: bool = True) -> Result:
    search = ClaimSearch(claim, solver, invoke=invoke)
    outcome = search.run(thorough=thorough)
    if outcome.verdict.passed and (search.reads_state or assigns_attributes(claim)):
        outcome = narrowed(outcome, changed_by_others(claim))
    bounds = [narrowing.text for narrowing in search.narrowings if narrowing.kind is NarrowingKind.SIZE]
    domain = "; ".join(parameter.describe() for parameter in parameters_of(claim.function)) or "one run, with no inputs"
    summary = inspect.cleandoc(vars(claim).get("__doc__") or "")
    result = Result(
        claim.name,
        outcome.verdict,
        Verdict(claim.expect or ("bounded" if bounds else "proved")),
        domain + (f"; checked only where {' and '.join(bounds)}" if bounds else ""),
        assumptions=list(search.assumptions),
        notes=[*([" ".join(summary.split("\n\n")[0].split())] if summary else []), *search.inferred],
        location=location_of(claim),
    )
    if not (found := search.best):
        return outcome.record(result)
    Outcome(Verdict.REFUTED).record(result)
    result.counterexample = replace(example_of(found.case, found.obligation, found.model), minimal=search.minimal)
    return confirm_in_python(result, claim, isolated=search.changes_state)
