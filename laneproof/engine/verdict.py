"""The trusted step: the only place where "unsat" becomes a pass."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from laneproof.engine.minimise import minimise
from laneproof.engine.problem import Obligation, Problem
from laneproof.results import Verdict
from laneproof.solver import Answer, Solver
from laneproof.terms import FALSE, Model, or_, walk

_FIRST_WORK = 2_000_000
_WORK_PER_TERM = 500
_GROWTH = 12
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
    """The first obligation that is found to be violated, or else one that is not decided, if there is any.

    Some obligations are far easier together and others far easier apart, and a hard proof should not hold up an easy
    counterexample. So each round tries all that are left at once, then halves what resists, with more work than the last.
    """
    size = sum(1 for _ in walk([*problem.assumptions, *[obligation.violated for obligation in obligations]]))
    effort = min(1.0, (_FIRST_WORK + _WORK_PER_TERM * size) / solver.settings.budget)
    left, share = list(obligations), 1.0
    while left:
        plain = [obligation for obligation in left if not obligation.violated.quantified]
        groups = [[obligation] for obligation in reversed(left) if obligation.violated.quantified] + [plain] * bool(
            plain
        )
        resisting: list[tuple[Obligation, Answer]] = []
        left = []
        while groups:
            group = groups.pop()
            is_patient = len(resisting) < _PATIENCE
            if not (is_patient or group[0].violated.quantified):
                group = group + [
                    o for _ in range(len(groups)) if not groups[-1][0].violated.quantified for o in groups.pop()
                ]
            in_full = is_patient and (len(group) == 1 or (group is plain and effort < 1))
            goal = or_(*[obligation.violated for obligation in group])
            answer = solver.check([*problem.assumptions, goal], effort=effort if in_full else effort * share)
            if answer.sat and answer.model:
                yield _first_violated(group, answer.model), answer
                return
            if answer.unsat:
                continue
            if len(group) > 1 and is_patient and not solver.out_of_time():
                groups += [group[len(group) // 2 :], group[: len(group) // 2]]
            else:
                resisting.append((group[0], answer))
                left += group
        if left and (effort == 1 or solver.out_of_time()):
            yield resisting[0]
            return
        effort, share = min(1.0, effort * _GROWTH), 1 / _GROWTH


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
