"""Sends one result's queries to z3, and accounts for their work and time."""

import time
from functools import cached_property

from laneproof.smt.solver.answer import UNSAT, Answer, Status
from laneproof.smt.solver.z3_backend import Z3
from laneproof.smt.terms import Model, Term, and_

_WORK_PER_CALL = 1000


class Meter:
    def __init__(self, seconds: float | None, cpu_seconds: float | None = None) -> None:
        self.spent = 0
        self.favourites: dict[tuple[bool, int], str] = {}
        """The strategy that last answered a narrow goal, and a wide one. It goes first: queries come in families."""
        self.folding_misses = 0
        self.refuted: list[Term] = []
        """The goals to which z3 has said "unsat" in the present search."""
        self._limit = 0
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self._cpu_deadline = None if cpu_seconds is None else time.process_time() + cpu_seconds

    def seconds_left(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    def out_of_time(self) -> bool:
        if self._cpu_deadline is not None and time.process_time() >= self._cpu_deadline:
            return True
        return self._deadline is not None and time.monotonic() >= self._deadline

    def allow(self, work: int) -> None:
        """Starts a query."""
        self._limit = self.spent + max(work, 1)

    def left(self) -> int:
        return 0 if self.out_of_time() else self._limit - self.spent

    def spend(self, work: int) -> None:
        self.spent += work

    def ask(self, goal: Term, tactic: str | None, work: int) -> Answer:
        if goal.is_const:
            return Answer(Status.SAT, Model()) if goal.data else UNSAT
        return self._ask([], goal, tactic, work)

    def ask_given(self, facts: list[Term], goal: Term, work: int) -> Answer:
        """Like `ask`, with `facts` that stay in z3 for as long as later calls start with them too."""
        return self._ask(facts, goal, None, work)

    def find_given(self, facts: list[Term], part: Term, work: int) -> Model | None:
        """A model within a part of the goal. No verdict rests on there being none."""
        answer = self.ask_given(facts, part, work)
        if answer.unsat:
            self.refuted.pop()
        return answer.model

    def _ask(self, facts: list[Term], goal: Term, tactic: str | None, work: int) -> Answer:
        self._z3.keep(facts)
        answer, spent = self._z3.check(goal, tactic, min(work, self.left()), self.seconds_left())
        self.spend(spent + _WORK_PER_CALL)
        if answer.unsat:
            self.refuted.append(and_(*facts, goal))
        return answer

    # Contexts are not shared between results: what z3 has seen sways its search, and so could sway a verdict.
    @cached_property
    def _z3(self) -> Z3:
        return Z3()
