"""The trusted step: the only place where "unsat" becomes a pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from laneproof.engine.minimise import minimise
from laneproof.engine.problem import Obligation, Problem
from laneproof.results import Verdict
from laneproof.solver import Answer, Solver
from laneproof.terms import FALSE, Model, or_, walk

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


def decide(problem: Problem, solver: Solver, *, shrink: bool = True) -> Outcome:
    """The verdict on a problem. `shrink=False` leaves a counterexample as the solver found it."""
    live = [obligation for obligation in problem.obligations if obligation.violated is not FALSE]
    failures = [obligation for obligation in live if obligation.conclusive]
    failure = _open(problem, failures, solver)
    if failure and failure[1].sat and failure[1].model:
        return _refute(problem, failures, failure[1].model, solver, shrink)
    limits = [obligation for obligation in live if not obligation.conclusive]
    if unsettled := _open(problem, limits, solver) or failure:
        return _unknown(*unsettled)
    reached = solver.check([*problem.assumptions, problem.reached])
    if reached.unsat:
        return Outcome(Verdict.VACUOUS, "no input meets the assumptions and reaches a check")
    if not reached.sat:
        return Outcome(Verdict.UNKNOWN, f"nothing fails, but no input was found that reaches a check: {reached.reason}")
    return Outcome(Verdict.BOUNDED if problem.bounded else Verdict.PROVED, model=reached.model)


def combine(outcomes: Iterable[Outcome]) -> Outcome:
    """The outcome for cases that together make up a domain: the first of those whose verdict ranks highest."""
    ranking = (Verdict.REFUTED, Verdict.UNKNOWN, Verdict.BOUNDED, Verdict.PROVED, Verdict.VACUOUS)
    nothing = Outcome(Verdict.VACUOUS, "there is no case to check")
    return min(outcomes, key=lambda outcome: ranking.index(outcome.verdict), default=nothing)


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
        if effort == 1 or solver.out_of_time():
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
