"""Satisfiability of terms, within a budget."""

import time
from collections.abc import Iterable

from laneproof.settings import Settings
from laneproof.solver.answer import Answer, Status
from laneproof.solver.quantifiers import solve_quantified
from laneproof.solver.smtlib import Script
from laneproof.solver.z3_backend import Z3
from laneproof.terms import FALSE, TRUE, Model, Term, and_


class Solver:
    """Answers the queries of one result. Its deadline starts when it is made."""

    def __init__(self, settings: Settings | None = None, name: str = "query") -> None:
        self.settings = settings or Settings()
        self.name = name
        self.work_done = 0
        self._deadline = None if self.settings.timeout is None else time.monotonic() + self.settings.timeout
        self._backend: Z3 | None = None

    def seconds_left(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    def out_of_time(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline

    def check(self, facts: Iterable[Term], *, effort: float = 1.0) -> Answer:
        """Whether all of `facts` can hold together. `effort` is the share of the per-query budget to spend."""
        goal = and_(*facts)
        if goal.quantified:
            return solve_quantified(goal, lambda ground: self.check([ground], effort=effort))
        if goal is FALSE:
            return Answer(Status.UNSAT)
        if goal is TRUE:
            return Answer(Status.SAT, Model())
        if self.out_of_time():
            return Answer(Status.UNKNOWN, reason="the time limit ran out")
        backend = self._backend = self._backend or Z3()
        script = Script()
        backend.send("(reset)" + "".join(script.write([goal])))
        status, work = backend.check(int(self.settings.budget * effort), self.seconds_left())
        self.work_done += work
        if status == "unsat":
            return Answer(Status.UNSAT)
        if status == "sat" and (model := backend.model(script, [goal])):
            return Answer(Status.SAT, model)
        return Answer(Status.UNKNOWN, reason="the time limit ran out" if self.out_of_time() else "the budget ran out")

    def session(self, facts: Iterable[Term]) -> "Session":
        return Session(self, facts)


class Session:
    """Many small queries that share the same facts."""

    def __init__(self, solver: Solver, facts: Iterable[Term]) -> None:
        self._solver = solver
        self._facts = list(facts)

    def add(self, *facts: Term) -> None:
        self._facts += facts

    def check(self, facts: Iterable[Term] = (), *, effort: float = 1.0) -> Answer:
        return self._solver.check([*self._facts, *facts], effort=effort)
