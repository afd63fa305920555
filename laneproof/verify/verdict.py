"""The trusted step: the only place where "unsat" becomes a pass.

A problem is first decided within its narrowings, since only a failure there is surely the user's. A pass is then tried
on the rest of the domain: it is `proved` if it holds there too, and otherwise `bounded`. An inconclusive obligation
that some input reaches gives `unknown`, and a pass needs an input that reaches a check.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from laneproof.smt.solver import Answer, Solver
from laneproof.smt.terms import FALSE, TRUE, Model, and_, not_, or_, walk
from laneproof.support.errors import Unsupported
from laneproof.support.results import Counterexample, Narrowing, Result, Verdict
from laneproof.verify.minimise import minimise
from laneproof.verify.problem import Obligation, Problem

_FIRST_WORK = 2_000_000
_WORK_PER_TERM = 500
_GROWTH = 15
_PATIENCE = 2  # undecided obligations after which the rest get only a quick look for a counterexample

_Open = tuple[Obligation, Answer]


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str = ""
    obligation: Obligation | None = None
    """The one that fails, or that was not decided."""
    model: Model | None = None
    """Refuted: the counterexample. Unknown: perhaps an input that reaches `obligation`. A pass: an input checked."""
    minimal: bool = True
    narrowings: tuple[Narrowing, ...] = ()
    """Bounded: those that the pass rests on."""
    outside: Counterexample | None = None
    """Bounded: an input beyond them that fails."""

    @staticmethod
    def of(result: Result) -> "Outcome":
        """A result's verdict, with what it rests on."""
        return Outcome(result.verdict, result.reason, narrowings=tuple(result.narrowings), outside=result.outside)

    def record(self, result: Result) -> Result:
        """Gives `result` this verdict, with what it rests on."""
        result.verdict, result.reason = self.verdict, self.reason
        result.narrowings, result.outside = list(self.narrowings), self.outside
        return result


def decide(problem: Problem, solver: Solver, *, shrink: bool = True) -> Outcome:
    """The verdict on a problem. `shrink=False` leaves a counterexample as the solver found it."""
    within = [term for term in problem.narrowings.values() if term is not None]
    outcome = _decide(replace(problem, assumptions=[*problem.assumptions, *within]), solver, shrink)
    if not (outcome.verdict.passed and problem.narrowings):
        return outcome
    needed, outside = _beyond_narrowings(problem, solver, shrink)
    return narrowed(outcome, needed, outside)


def decide_case(problem: Problem, solver: Solver) -> Outcome:
    """`decide`, for `combine`. A vacuous case keeps its narrowings, which may be what emptied it."""
    outcome = decide(problem, solver)
    if outcome.verdict is not Verdict.VACUOUS or not problem.narrowings:
        return outcome
    limited = decide(replace(problem, reached=TRUE), solver)
    return replace(outcome, narrowings=limited.narrowings, outside=limited.outside)


def narrowed(outcome: Outcome, narrowings: Iterable[Narrowing], outside: Counterexample | None = None) -> Outcome:
    """The outcome, given that only inputs within `narrowings` were checked."""
    limits = tuple(dict.fromkeys([*outcome.narrowings, *narrowings]))
    if not (outcome.verdict.passed and limits):
        return outcome
    return replace(outcome, verdict=Verdict.BOUNDED, narrowings=limits, outside=outcome.outside or outside)


def _beyond_narrowings(problem: Problem, solver: Solver, shrink: bool) -> tuple[list[Narrowing], Counterexample | None]:
    """For a problem that passes within its narrowings: those that cannot be dropped, and a failure beyond them."""
    within = [term for term in problem.narrowings.values() if term is not None]
    if within:
        beyond = replace(problem, assumptions=[*problem.assumptions, not_(and_(*within))])
        outcome = _decide(beyond, solver, shrink)
        if outcome.verdict in (Verdict.REFUTED, Verdict.UNKNOWN):
            return list(problem.narrowings), _example(problem, outcome)
    left = [narrowing for narrowing, term in problem.narrowings.items() if term is None]
    if not (left and problem.widened):
        return left, None
    try:
        wider = problem.widened()
    except Unsupported:
        return left, None
    outcome = decide(wider, solver, shrink=shrink)
    if outcome.verdict.passed:
        return list(outcome.narrowings), outcome.outside
    return left, _example(wider, outcome)


def _example(problem: Problem, outcome: Outcome) -> Counterexample | None:
    if not (outcome.verdict is Verdict.REFUTED and problem.example and outcome.obligation and outcome.model):
        return None
    return replace(problem.example(outcome.obligation, outcome.model), minimal=outcome.minimal)


def _decide(problem: Problem, solver: Solver, shrink: bool) -> Outcome:
    """The verdict under the problem's assumptions alone."""
    live = [obligation for obligation in problem.obligations if obligation.violated is not FALSE]
    failures = [obligation for obligation in live if obligation.conclusive]
    failure = _open(problem, failures, solver)
    if failure and failure[1].sat and failure[1].model:
        return _refute(problem, failures, failure[1].model, solver, shrink)
    if problem.is_search:
        return Outcome(Verdict.UNKNOWN, "a short search found no failure")
    limits = [obligation for obligation in live if not obligation.conclusive]
    if unsettled := _open(problem, limits, solver) or failure:
        return _unknown(*unsettled)
    reached = solver.check([*problem.assumptions, problem.reached])
    if reached.unsat:
        return Outcome(Verdict.VACUOUS, "no input meets the assumptions and reaches a check")
    if not reached.sat:
        return Outcome(Verdict.UNKNOWN, f"nothing fails, but no input was found that reaches a check: {reached.reason}")
    return Outcome(Verdict.PROVED, model=reached.model)


def combine(outcomes: Iterable[Outcome]) -> Outcome:
    """The outcome for cases that together make up a domain: the first of those whose verdict ranks highest."""
    ranking = (Verdict.REFUTED, Verdict.UNKNOWN, Verdict.BOUNDED, Verdict.PROVED, Verdict.VACUOUS)
    nothing = Outcome(Verdict.VACUOUS, "there is no case to check")
    ranked = sorted(outcomes, key=lambda outcome: ranking.index(outcome.verdict)) or [nothing]
    outside = next((outcome.outside for outcome in ranked if outcome.outside), None)
    return narrowed(ranked[0], [narrowing for outcome in ranked for narrowing in outcome.narrowings], outside)


def _open(problem: Problem, obligations: Sequence[Obligation], solver: Solver) -> _Open | None:
    """An obligation that is violated, or else one that is not decided. None if all hold.

    A hard proof should not hold up an easy counterexample, so what resists waits for a round with more work.
    """
    size = sum(1 for _ in walk([*problem.assumptions, *[obligation.violated for obligation in obligations]]))
    effort = min(1.0, (_FIRST_WORK + _WORK_PER_TERM * size) / solver.settings.budget)
    while left := _round(problem, obligations, solver, effort):
        group, answer = left[-1] if left[-1][1].sat else left[0]
        if answer.sat and answer.model:
            return _first_violated(group, answer.model), answer
        if effort == 1 or problem.is_search or solver.out_of_time():
            return group[0], answer
        obligations = [obligation for group, _ in left for obligation in group]
        effort = min(1.0, effort * _GROWTH)
    return None


def _round(
    problem: Problem, obligations: Sequence[Obligation], solver: Solver, effort: float
) -> list[tuple[list[Obligation], Answer]]:
    """The groups that are not shown to hold, up to the first that is violated.

    Some obligations are far easier together and others far easier apart, so all are tried at once and then by halves.
    Those with quantifiers always go alone, since each would bring its instances to the others.
    """
    together = [obligation for obligation in obligations if not obligation.violated.quantified]
    groups = [[obligation] for obligation in reversed(obligations) if obligation.violated.quantified]
    groups += [together] if together else []
    left: list[tuple[list[Obligation], Answer]] = []
    while groups and not (left and left[-1][1].sat):
        group = groups.pop()
        is_patient = len(left) < _PATIENCE and not solver.out_of_time()
        share = 1 if is_patient and (len(group) == 1 or group is together) else 1 / _GROWTH
        answer = solver.check([*problem.assumptions, or_(*[o.violated for o in group])], effort=effort * share)
        if answer.unsat:
            continue
        if answer.sat or len(group) == 1 or not is_patient:
            left.append((group, answer))
        else:
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]
    return left


def _first_violated(obligations: Sequence[Obligation], model: Model) -> Obligation:
    return next(obligation for obligation in obligations if model.satisfies(obligation.violated))


def _refute(problem: Problem, failures: Sequence[Obligation], model: Model, solver: Solver, shrink: bool) -> Outcome:
    minimal = False
    if shrink:
        some_failure = or_(*[obligation.violated for obligation in failures])
        model, minimal = minimise(solver, [*problem.assumptions, some_failure], model, problem.order)
    return Outcome(Verdict.REFUTED, obligation=_first_violated(failures, model), model=model, minimal=minimal)


def _unknown(obligation: Obligation, answer: Answer) -> Outcome:
    reason = obligation.message + (f" at {obligation.location}" if obligation.location else "")
    if not answer.sat:
        reason = f"could not rule out: {reason} ({answer.reason}; raise --budget or --timeout, or narrow the inputs)"
    return Outcome(Verdict.UNKNOWN, reason, obligation, answer.model)
