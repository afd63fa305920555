"""The questions that a summary rests on. Each is small, and one that is not decided only loses a guess."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from laneproof.execute.core.summaries.outlines import is_closed
from laneproof.smt import terms as t
from laneproof.smt.solver import Answer, Solver, Status
from laneproof.smt.solver.propagation import conjuncts
from laneproof.smt.solver.quantifiers import instantiated
from laneproof.smt.terms import FunctionSymbol, Term
from laneproof.verify.minimise import minimise

Symbol = Term | FunctionSymbol

_EFFORT = 0.05
_EFFORT_TOGETHER = 0.01
_SHARE_OF_BUDGET = 0.5  # for one loop


class Guess(NamedTuple):
    """A candidate invariant, as it reads at the head of the first pass, of any pass, and of the one after that."""

    at_first: Term
    holds: Term
    afterwards: Term


def symbols_in(terms: Iterable[Term]) -> Iterator[Symbol]:
    for term in t.walk(terms):
        if term.op == "var":
            yield term
        elif term.op == "apply":
            yield term.data


class Prover:
    def __init__(self, solver: Solver, given: Term) -> None:
        self._solver = solver
        self._given = {fact: set(symbols_in([fact])) for fact in conjuncts(given)}
        self._last_work = solver.work_done + _SHARE_OF_BUDGET * solver.settings.budget

    def proves(self, assumed: Term, claim: Term) -> bool:
        return self._ask(t.and_(assumed, t.not_(claim)), _EFFORT).unsat

    def proved(self, assumed: Term, claims: Iterable[Term]) -> list[Term]:
        """Those of the claims that follow."""
        left = list(dict.fromkeys(claims))
        while True:
            doubtful, is_complete = self._doubtful(assumed, left)
            left = [claim for claim in left if claim not in doubtful]
            if is_complete:
                return left

    def inductive(self, step: Term, guesses: Sequence[Guess]) -> list[Guess]:
        """Houdini: the largest set of guesses that hold at first, and that between them survive a `step`."""
        guesses = [guess for guess in guesses if is_closed(guess.holds)]
        at_first = set(self.proved(t.TRUE, [guess.at_first for guess in guesses]))
        left = [guess for guess in guesses if guess.at_first in at_first]
        while doubtful := self._doubtful(t.and_(step, *[g.holds for g in left]), [g.afterwards for g in left])[0]:
            left = [guess for guess in left if guess.afterwards not in doubtful]
        return left

    def least(self, assumed: Term, number: Term) -> int | None:
        """A guess at the least value that a number can have."""
        goal = self._grounded(assumed)
        if (model := self._ask(assumed, _EFFORT).model) is None:
            return None
        return minimise(self._solver, [goal], model, lambda best: [[number]])[0][number]

    def _doubtful(self, assumed: Term, claims: Sequence[Term]) -> tuple[set[Term], bool]:
        """Some claims that do not follow, unless all do; and whether all the others were shown to."""
        claims = [claim for claim in dict.fromkeys(claims) if claim is not t.TRUE]
        if len(claims) > 1 and not any(claim.quantified for claim in claims):
            answer = self._ask(t.and_(assumed, t.not_(t.and_(*claims))), _EFFORT_TOGETHER)
            if answer.unsat:
                return set(), True
            if answer.model and (false := {claim for claim in claims if not answer.model[claim]}):
                return false, False
        return {claim for claim in claims if not self.proves(assumed, claim)}, True

    def _ask(self, goal: Term, effort: float) -> Answer:
        if goal is t.FALSE:
            return Answer(Status.UNSAT)
        if self._solver.work_done > self._last_work or not is_closed(goal):
            return Answer(Status.UNKNOWN)
        return self._solver.check([self._grounded(goal)], effort=effort)

    def _grounded(self, goal: Term) -> Term:
        """The goal with what is given about its unknowns, and a few instances in place of each quantifier."""
        symbols, relevant = set(symbols_in([goal])), set[Term]()
        while more := [f for f, own in self._given.items() if f not in relevant and not own.isdisjoint(symbols)]:
            relevant.update(more)
            symbols.update(*[self._given[fact] for fact in more])
        return _without_floats(instantiated(t.and_(*[fact for fact in self._given if fact in relevant], goal)))


def _without_floats(goal: Term) -> Term:
    """With an unknown function for each operation that rounds. No guess rests on what those compute."""
    if not goal.has_floats:
        return goal
    done: dict[Term, Term] = {}
    functions: dict[object, FunctionSymbol] = {}
    for term in t.walk([goal]):
        args = [done[arg] for arg in term.args]
        if term.op == "float":
            domain = tuple(arg.sort for arg in args)
            function = FunctionSymbol(f"float operation {len(functions)}", domain, term.sort)
            done[term] = t.apply(functions.setdefault((term.data, domain), function), *args)
        else:
            done[term] = t.rebuild(term, args)
    return done[goal]
