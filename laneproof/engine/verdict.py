"""The trusted step: the only place where "unsat" becomes a pass."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from laneproof.engine.minimise import minimise
from laneproof.engine.problem import Obligation, Problem
from laneproof.results import Verdict
from laneproof.solver import Answer, Solver
from laneproof.terms import FALSE, Model, or_

_GROUP_EFFORT = 0.03
_PATIENCE = 2  # undecided obligations after which the rest get only a quick look for a counterexample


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
    undecided = None
    for obligation, answer in _open(problem, failures, solver):
        if answer.sat and answer.model:
            return _refute(problem, failures, answer.model, solver, shrink)
        undecided = undecided or _unknown(obligation, answer)
    limits = [obligation for obligation in live if not obligation.conclusive]
    for obligation, answer in _open(problem, limits, solver):
        return _unknown(obligation, answer)
    if undecided:
        return undecided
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


def _open(problem: Problem, obligations: Sequence[Obligation], solver: Solver) -> Iterator[tuple[Obligation, Answer]]:
    """Each obligation not shown to hold. Easy ones go in groups; a group that resists is halved."""
    groups = [obligations] if obligations else []
    undecided = 0
    while groups:
        group = groups.pop()
        effort = 1.0 if len(group) == 1 and undecided < _PATIENCE else _GROUP_EFFORT
        answer = solver.check([*problem.assumptions, or_(*[o.violated for o in group])], effort=effort)
        if answer.sat and answer.model:
            yield _first_violated(group, answer.model), answer
        elif answer.unsat:
            continue
        elif len(group) == 1 or undecided >= _PATIENCE or solver.out_of_time():
            undecided += 1
            yield group[0], answer
        else:
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]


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
