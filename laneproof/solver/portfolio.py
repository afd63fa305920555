"""Decides a goal without quantifiers by trying several ways in turn, each time with more work.

Only counted work decides what is tried next, so the answer is the same on a busy machine.
"""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

from laneproof import terms as t
from laneproof.solver.answer import UNDECIDED, UNSAT, Answer, Status
from laneproof.solver.as_bits import as_bits
from laneproof.solver.as_integers import as_integers
from laneproof.solver.cases import cases_of
from laneproof.solver.guesses import guesses
from laneproof.solver.meter import Meter
from laneproof.solver.narrowing import narrow
from laneproof.solver.outline import Outline
from laneproof.solver.recast import Recast
from laneproof.terms import INT, Model, Term

_FIRST_WORK = 40_000
_GROWTH = 4
_WORK_PER_TERM = 20  # what rewriting a term costs, in z3's units
_NARROWINGS = 4

_BLAST = "(then simplify propagate-values solve-eqs ackermannize_bv (if is-qfbv qfbv smt))"
_ARITHMETIC = "(then simplify propagate-values solve-eqs smt)"


def _narrowed(goal: Term) -> Iterator[Recast]:
    for _ in range(_NARROWINGS):
        step = narrow(goal)
        if step.goal is goal:
            return
        yield step
        goal = step.goal


def _restored(answer: Answer, steps: list[Recast]) -> Answer:
    model = answer.model
    if model is None:
        return answer
    for step in reversed(steps):
        if (model := step.restore(model)) is None:
            return UNDECIDED
    return Answer(Status.SAT, model)


class Search:
    """The attempts on one goal, which can be taken up again with more work."""

    def __init__(self, goal: Term, meter: Meter) -> None:
        self._meter = meter
        self._steps = list(_narrowed(goal))
        self._goal = self._steps[-1].goal if self._steps else goal
        terms = list(t.walk([self._goal]))
        self._size = len(terms)
        self._work = _FIRST_WORK
        meter.spend(_WORK_PER_TERM * self._size * (1 + len(self._steps)))
        self._mixed = any(term.op in ("to_int", "from_int") for term in terms)
        self._nonlinear = any(map(t.is_nonlinear, terms))

    def run(self) -> Answer:
        """Goes on from where it last stopped, until the query's budget is spent."""
        while (answer := self._advance(self._work)) is UNDECIDED and self._meter.left() > 0:
            self._work *= _GROWTH
        return answer

    def _advance(self, work: int) -> Answer:
        if self._goal.is_const:
            return _restored(Answer(Status.SAT, Model()), self._steps) if self._goal is t.TRUE else UNSAT
        ways: dict[str, Callable[[int], Answer]]
        if self._mixed or self._nonlinear:
            ways = {"guesses": self._guess, "integers": self._in_integers, "bits": self._in_bits}
            ways |= {"cases": self._by_cases, "products": self._with_products, "plain": self._plain}
        else:
            ways = {"plain": self._plain, "guesses": self._guess, "bits": self._in_bits}
            ways |= {"integers": self._in_integers, "cases": self._by_cases}
        for name in sorted(ways, key=lambda name: name != self._meter.favourite):
            if (left := self._meter.left()) <= 0:
                break
            answer = _restored(ways[name](min(work + 4 * _WORK_PER_TERM * self._size, left)), self._steps)
            if answer is not UNDECIDED:
                if name not in ("guesses", "cases"):
                    self._meter.favourite = name
                return answer
        return UNDECIDED

    def _ask(self, steps: list[Recast], tactic: str, work: int) -> Answer:
        return _restored(self._meter.ask(steps[-1].goal, tactic, work), steps) if steps else UNDECIDED

    def _plain(self, work: int) -> Answer:
        """z3's incremental core answers an easy goal soonest, but is the best at few hard ones."""
        easy = not (self._mixed or self._nonlinear) and work < 2 * _FIRST_WORK + 4 * _WORK_PER_TERM * self._size
        return self._meter.ask(self._goal, None, work) if easy or not (self._bits or self._nonlinear) else UNDECIDED

    @cached_property
    def _bits(self) -> list[Recast]:
        self._meter.spend(_WORK_PER_TERM * self._size)
        return [recast] if (recast := as_bits(self._goal)) else []

    def _in_bits(self, work: int) -> Answer:
        return self._ask(self._bits, _BLAST, work)

    @cached_property
    def _integers(self) -> list[Recast]:
        self._meter.spend(4 * _WORK_PER_TERM * self._size)
        steps = [as_integers(self._goal)]
        terms = list(t.walk([steps[0].goal]))
        if not steps[0].goal.is_const and not any(term.sort == INT for term in terms):
            return []
        if not (self._mixed or self._nonlinear) and any(term.op == "from_int" for term in terms):
            return []
        return [*steps, *_narrowed(steps[0].goal)]

    @cached_property
    def _outline(self) -> Outline | None:
        return Outline(self._integers[-1].goal) if self._integers else None

    def _in_integers(self, work: int) -> Answer:
        if self._outline is None:
            return UNDECIDED
        if self._outline.is_exact:
            return _restored(self._meter.ask(self._outline.whole(), _ARITHMETIC, work), self._integers)
        return _restored(self._outline.refine(self._meter, 4 * work), self._integers)

    def _with_products(self, work: int) -> Answer:
        if self._outline is None or self._outline.is_exact:
            return UNDECIDED
        return _restored(self._meter.ask(self._outline.whole(), _ARITHMETIC, work // 4), self._integers)

    @cached_property
    def _guesses(self) -> Iterator[Model | None]:
        return guesses(self._goal)

    def _guess(self, work: int) -> Answer:
        cost = 3 * self._size + 100
        for model in islice(self._guesses, min(work // 4 // cost + 2, 2000)):
            self._meter.spend(cost)
            if model is not None:
                return Answer(Status.SAT, model)
        return UNDECIDED

    @cached_property
    def _open_cases(self) -> "deque[Term | Search] | None":
        return deque(cases_of(self._goal)) or None

    def _by_cases(self, work: int) -> Answer:
        """Goes on for as long as cases yield. One that resists waits for the next round, behind the others."""
        cases = self._open_cases
        if cases is None:
            return UNDECIDED
        while cases and self._meter.left() > 0:
            case = cases.popleft()
            search = case if isinstance(case, Search) else Search(t.and_(case, self._goal), self._meter)
            answer = search._advance(max(work // _GROWTH, _FIRST_WORK // 2)) if work > _FIRST_WORK // 2 else UNDECIDED
            if not answer.unsat:
                cases.append(search)
                return answer
        return UNDECIDED if cases else UNSAT
