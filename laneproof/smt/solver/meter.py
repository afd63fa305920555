"""Sends one result's queries to z3, and accounts for their work and time."""

import contextlib
import time
from collections.abc import Iterator
from functools import cached_property

from laneproof.smt.solver.answer import UNSAT, Answer, Status
from laneproof.smt.solver.z3_backend import Z3
from laneproof.smt.terms import Model, Term, and_
from laneproof.support.settings import Settings

_WORK_PER_CALL = 1000
# What one result may take, under the default budget. A larger budget raises both in proportion.
_QUERIES_PER_RESULT = 4  # that use up the budget
_CPU_SECONDS_PER_RESULT = 60  # since not all work is counted


class Meter:
    def __init__(self, settings: Settings) -> None:
        self.spent = 0
        self.favourites: dict[tuple[bool, int], str] = {}
        """The strategy that last answered a narrow goal, and a wide one. It goes first: queries come in families."""
        self.folding_misses = 0
        self.refuted: list[Term] = []
        """The goals to which z3 has said "unsat" in the present search."""
        self._limit = 0
        self._deadline = None if settings.timeout is None else time.monotonic() + settings.timeout
        scale = max(1.0, settings.budget / Settings.budget)
        self._last_work = int(_QUERIES_PER_RESULT * Settings.budget * scale)
        self._last_cpu = time.process_time() + (settings.cpu_limit or _CPU_SECONDS_PER_RESULT * scale)
        self._shares = [(self._last_work, self._last_cpu)]
        """The limits in force. The first is that of the whole result."""

    def seconds_left(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    def is_past_deadline(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline

    def why_stopped(self) -> str:
        """Why no more may be done for this result; empty if it may."""
        if self.is_past_deadline():
            return "the time limit ran out"
        if self.spent >= self._last_work or time.process_time() >= self._last_cpu:
            return "the budget for one result ran out"
        return ""

    @contextlib.contextmanager
    def share(self, part: float) -> Iterator[None]:
        """Within `with`, only this part of what the result has left may be spent. Shares may end in any order."""
        (work, cpu), now = self._shares[0], time.process_time()
        self._shares.append(own := (self.spent + int((work - self.spent) * part), now + (cpu - now) * part))
        self._apply_shares()
        try:
            yield
        finally:
            del self._shares[self._shares.index(own, 1)]
            self._apply_shares()

    def _apply_shares(self) -> None:
        self._last_work = min(work for work, _ in self._shares)
        self._last_cpu = min(cpu for _, cpu in self._shares)

    def allow(self, work: int) -> None:
        """Starts a query."""
        self._limit = self.spent + max(work, 1)

    def left(self) -> int:
        return 0 if self.why_stopped() else min(self._limit, self._last_work) - self.spent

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
        answer, spent = self._z3.check(goal, tactic, min(work, self.left()), self.seconds_left(), self._last_cpu)
        self.spend(spent + _WORK_PER_CALL)
        if answer.unsat:
            self.refuted.append(and_(*facts, goal))
        return answer

    # Contexts are not shared between results: what z3 has seen sways its search, and so could sway a verdict.
    @cached_property
    def _z3(self) -> Z3:
        return Z3()
