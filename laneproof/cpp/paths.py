"""The executor's questions to the solver: whether a path can be taken, and which values a term has on it."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from laneproof import terms as t
from laneproof.cpp.state import Guard, Split, State
from laneproof.solver import Answer, Solver, Status
from laneproof.terms import Model, Term

if TYPE_CHECKING:
    from laneproof.cpp.executor import Run

MOST_CASES = 300
_EFFORT = 0.03
_WITNESSES = 24


class Paths:
    def __init__(self, run: Run, solver: Solver) -> None:
        self._run, self._session = run, solver.session(())
        self._witnesses = deque([Model()], maxlen=_WITNESSES)

    def is_possible(self, guard: Guard, *, unless_failed: bool = False) -> bool | None:
        """None if that is not known. With `unless_failed`, inputs that have already failed a check do not count."""
        if guard.possible is None:
            answer = self._ask(guard.term)
            if answer.unsat:
                guard.rule_out()
            elif not answer.sat:
                return None
            guard.possible = answer.sat
        if guard.possible and unless_failed:
            failed = t.or_(*[o.violated for o in self._run.obligations if o.conclusive])
            return not self._ask(t.and_(guard.term, t.not_(failed))).unsat
        return guard.possible

    def cases(self, state: State, split: Split) -> list[State]:
        """A state for each value, small ones first. The paths that are left over are given up."""
        subject = _core(split.term)
        values: list[Term] = []
        is_small = t.TRUE if subject.sort < 9 else t.lt(subject, t.const(MOST_CASES - 1, subject.sort))
        for region in dict.fromkeys((is_small, t.TRUE)):
            while len(values) < MOST_CASES:
                answer = self._ask(t.and_(state.guard.term, region, *[t.ne(subject, value) for value in values]))
                if not answer.sat or answer.model is None:
                    break
                values.append(t.const(answer.model[subject], subject.sort))
        cases = []
        for value in sorted(values, key=lambda value: value.data):
            is_last = answer.unsat and len(cases) == len(values) - 1
            cases.append(case := state if is_last else state.branch(t.eq(subject, value)))
            case.guard.possible = True
            case.learn({subject: value})
        if not answer.unsat:
            reason = f"{split.what} that has more than {MOST_CASES} possible values is not modelled (limit the inputs)"
            self._run.record(state, None, reason, False)
        return cases

    def _ask(self, condition: Term) -> Answer:
        """Earlier answers often serve again, and evaluating one costs only the terms that are new."""
        goal = t.and_(*self._run.assumptions, condition)
        for witness in self._witnesses:
            if witness[goal]:
                return Answer(Status.SAT, witness)
        answer = self._session.check([goal], effort=_EFFORT)
        if answer.sat and answer.model:
            self._witnesses.appendleft(answer.model)
        return answer


def _core(term: Term) -> Term:
    """What a size was computed from by scaling and widening. Knowing that settles more than knowing the size."""
    while term.op in ("add", "mul", "concat", "sext"):
        unknowns = [arg for arg in term.args if not arg.is_const]
        if len(unknowns) > 1:
            break
        term = unknowns[0]
        if term.op == "extract" and term.data == 0 and term.args[0].hi == term.hi:
            term = term.args[0]
    return term
