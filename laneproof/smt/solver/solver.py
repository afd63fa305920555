"""Satisfiability of terms, within a budget.

A query goes through quantifier instantiation, constraint propagation and then a portfolio of strategies, most of which
encode it for z3. Every "sat" is checked by evaluating the original goal, so only "unsat" trusts a rewrite, and
`--cross-check` gives the original goal to a second solver.
"""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager

from laneproof.smt.solver.answer import UNDECIDED, UNSAT, Answer, Status
from laneproof.smt.solver.meter import Meter
from laneproof.smt.solver.portfolio import Search
from laneproof.smt.solver.quantifiers import solve_quantified
from laneproof.smt.solver.query_log import QueryLog
from laneproof.smt.terms import FALSE, Model, Term, and_
from laneproof.smt.terms.model import model_from
from laneproof.support.settings import Settings

_INCREMENTAL_WORK = 200_000
_RECENT_MODELS = 3
_MAX_UNFINISHED = 16  # searches that a later query, with more effort, can take up again
_MAX_MISSES = 3  # queries in a row that a session's own context fails, after which it is given up


class Solver:
    """Answers the queries of one result. Its deadline starts when it is made."""

    def __init__(self, settings: Settings | None = None, name: str = "query") -> None:
        self.settings = settings or Settings()
        self.name = name
        self._meter = Meter(self.settings)
        self._log = QueryLog(self.settings, name)
        self._recent = deque([Model()], maxlen=_RECENT_MODELS)
        self._unfinished: dict[Term, tuple[Search, list[Term]]] = {}
        self._confirmed: dict[Term, bool] = {}

    @property
    def work_done(self) -> int:
        return self._meter.spent

    def seconds_left(self) -> float | None:
        return self._meter.seconds_left()

    def out_of_time(self) -> bool:
        """Whether the time limit, or the budget for the whole result, has run out."""
        return bool(self._meter.why_stopped())

    def why_stopped(self) -> str:
        """Which of the two has, and what to raise; empty if neither."""
        reason = self._meter.why_stopped()
        return reason and f"{reason} (raise {'--timeout' if self._meter.is_past_deadline() else '--budget'})"

    def share(self, part: float) -> AbstractContextManager[None]:
        """For an attempt that must leave something to those that follow it: a part of what is left of the budget."""
        return self._meter.share(part)

    def check(self, facts: Iterable[Term], *, effort: float = 1.0) -> Answer:
        """Whether all of `facts` can hold together. `effort` is the share of the per-query budget to spend."""
        return self._check(and_(*facts), effort, lambda: UNDECIDED)

    def confirm(self, goal: Term) -> bool:
        """Whether to accept a rewrite's finding that `goal` cannot hold. Under `--cross-check` that is tested."""
        if not self.settings.cross_check or goal is FALSE:
            return True
        if goal not in self._confirmed:
            self._meter.refuted = []
            self._confirmed[goal] = self._log.review(goal, UNSAT, self._meter).unsat
        return self._confirmed[goal]

    def session(self, facts: Iterable[Term]) -> "Session":
        return Session(self, facts)

    def remarks(self) -> list[str]:
        """What a reader of the result should know about how it was decided."""
        return self._log.remarks()

    def _check(self, goal: Term, effort: float, shortcut: Callable[[], Answer]) -> Answer:
        self._meter.allow(int(self.settings.budget * effort))
        answer = solve_quantified(goal, self._ground) if goal.quantified else self._ground(goal, shortcut)
        if answer.status is Status.UNKNOWN and self.out_of_time():
            return Answer(Status.UNKNOWN, answer.model, self._meter.why_stopped())
        return answer

    def _ground(self, goal: Term, shortcut: Callable[[], Answer] = lambda: UNDECIDED) -> Answer:
        if goal.is_const:
            return Answer(Status.SAT, Model()) if goal.data else UNSAT
        self._meter.refuted = []
        answer = self._as_before(goal)
        if answer is UNDECIDED and self._meter.left() > 0:
            answer = shortcut()
            answer = self._search(goal) if answer is UNDECIDED else answer
            if answer.model is not None:
                self._recent.appendleft(Model(answer.model.values))
        return self._log.review(goal, answer, self._meter)

    def _search(self, goal: Term) -> Answer:
        if goal in self._unfinished:
            search, self._meter.refuted = self._unfinished.pop(goal)
        else:
            search = Search(goal, self._meter)
        if (answer := search.run(self._meter.left())) is UNDECIDED:
            self._unfinished[goal] = search, self._meter.refuted
            if len(self._unfinished) > _MAX_UNFINISHED:
                del self._unfinished[next(iter(self._unfinished))]
        return answer

    def _as_before(self, goal: Term) -> Answer:
        """A query is often an earlier one with one more fact, which the earlier model may meet."""
        for old in self._recent:
            if old[goal] and (model := model_from(old.leaf, goal)):
                return Answer(Status.SAT, model)
        return UNDECIDED


class Session:
    """Many small queries that share the same facts, which z3 reads only once."""

    def __init__(self, solver: Solver, facts: Iterable[Term]) -> None:
        self._solver = solver
        self._facts = list(facts)
        self._misses = 0

    def add(self, *facts: Term) -> None:
        self._facts += facts

    def check(self, facts: Iterable[Term] = (), *, effort: float = 1.0) -> Answer:
        extra = and_(*facts)
        return self._solver._check(and_(*self._facts, extra), effort, lambda: self._incrementally(extra))

    def _incrementally(self, extra: Term) -> Answer:
        if self._misses >= _MAX_MISSES or any(fact.has_floats for fact in (*self._facts, extra)):
            return UNDECIDED
        answer = self._solver._meter.ask_given(self._facts, extra, _INCREMENTAL_WORK)
        self._misses = self._misses + 1 if answer is UNDECIDED else 0
        return answer
