"""Incremental linearisation of nonlinear integer arithmetic, as in `row * width + column` and `i // width`.

Each product and quotient of unknowns is abstracted to a variable, so z3 needs only linear arithmetic. The abstraction
is true wherever the goal is, so its "unsat" carries over. A spurious model gets some product wrong, and the lemmas that
say so refine the abstraction.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from math import isqrt

from laneproof.smt import terms as t
from laneproof.smt.solver.answer import UNDECIDED, Answer, Status
from laneproof.smt.solver.integer_encoding import choose, magnitude
from laneproof.smt.solver.lemmas import Lemmas, first_lemmas
from laneproof.smt.solver.meter import Meter
from laneproof.smt.terms import INT, Model, Term, integer
from laneproof.smt.terms.model import model_from

_FEW_VALUES = 16
_SMALL_MODULUS = 256
_WORK_PER_TERM = 60  # what finding lemmas costs, in z3's units
_PINNED_WORK = 25_000
_SMALL_VALUES = (0, 1, 2, 3, -1)
_ZERO = integer(0)


class Linearisation:
    def __init__(self, goal: Term) -> None:
        self._goal = goal
        self._linear: dict[Term, Term] = {}
        self._facts: dict[Term, None] = {}
        self._factors: dict[Term, tuple[Term, Term]] = {}
        self._wraps: dict[Term, Term] = {}
        self._setbacks = 0  # models that no equation ruled out
        self._products: dict[Term, Term] = {}
        self._divisions: dict[tuple[Term, Term], tuple[Term, Term]] = {}
        self._abstract: set[Term] = set()  # the terms that depend on what is left out
        self._add(goal)
        self._own_products, self._own_wraps = list(self._factors.items()), list(self._wraps.items())

    @property
    def is_exact(self) -> bool:
        return not self._abstract

    @property
    def facts(self) -> Term:
        """The linear formula, with the lemmas found so far."""
        return t.and_(*self._facts)

    def refine(self, meter: Meter, work: int) -> Answer:
        last = meter.spent + work
        while meter.spent < last and meter.left() > 0:
            answer = meter.ask_given(list(self._facts), t.TRUE, work)
            if (model := answer.model) is None:
                return answer
            if found := self._real(model):
                return found
            meter.spend(_WORK_PER_TERM * len(self._linear))
            lemmas = Lemmas(self._goal, cache(lambda term, model=model: model[self._linearised(term)]))
            if self._learn(lemmas.equations()):
                continue
            self._setbacks += 1
            if self._setbacks.bit_count() == 1:
                part = meter.find_given(list(self._facts), self._pinned(model), _PINNED_WORK * isqrt(self._setbacks))
                if found := self._real(part):
                    return found
            if not self._learn(lemmas.inequalities()):
                break
        return UNDECIDED

    def _real(self, model: Model | None) -> Answer | None:
        real = model_from(model.leaf, self._goal) if model else None
        return Answer(Status.SAT, real) if real else None

    def _pinned(self, model: Model) -> Term:
        """A part of the goal that is linear, since one factor of each product is held.

        By turns that is at any small value, with no word wrapping, and at its value in `model`.
        """
        is_small = self._setbacks.bit_length() % 2
        uses = Counter(factor for _, factors in self._own_products for factor in factors)
        facts = [t.and_(exact, t.eq(turns, _ZERO)) if is_small else exact for turns, exact in self._own_wraps]
        for variable, factors in self._own_products:
            free, held = sorted(factors, key=lambda factor: (uses[factor], -abs(model[factor])))
            values = map(integer, _SMALL_VALUES if is_small else [model[held]])
            facts.append(t.or_(*[t.and_(t.eq(held, n), t.eq(variable, t.mul(free, n))) for n in values]))
        return t.and_(*facts)

    def _learn(self, families: Iterable[Iterable[Term]]) -> bool:
        """Adds the first family that has anything new to say."""
        before = len(self._facts)
        for family in families:
            for lemma in family:
                self._add(lemma)
            if len(self._facts) > before:
                return True
        return False

    def _add(self, fact: Term) -> None:
        if (linear := self._linearised(fact)) is not t.TRUE:
            self._facts[linear] = None

    def _linearised(self, root: Term) -> Term:
        done = self._linear
        for term in () if root in done else t.walk([root], skip=done):
            new = t.rebuild(term, [done[arg] for arg in term.args])
            if new.sort == INT and new.op in ("div", "mod"):
                new = self._divide(new.op, *new.args)
            elif new.sort == INT and t.is_nonlinear(new):
                new = self._multiply(*new.args)
            if not self._abstract.isdisjoint(new.args):
                self._abstract.add(new)
            done[term] = new
        return done[root]

    def _abstract_variable(self, term: Term) -> Term:
        self._abstract.add(variable := t.var(f"{term.op} #{len(self._abstract)}", INT, term.lo, term.hi))
        return variable

    def _multiply(self, a: Term, b: Term) -> Term:
        product = t.mul(a, b)
        if product not in self._products:
            if few := [(values, one, other) for one, other in ((a, b), (b, a)) if (values := _few_values(one))]:
                values, one, other = min(few, key=lambda choice: len(choice[0]))
                self._products[product] = choose(one, values, lambda value: t.mul(other, integer(value)))
            else:
                self._products[product] = self._abstract_variable(product)
                self._factors[self._products[product]] = a, b
                self._facts |= dict.fromkeys(first_lemmas(a, b, self._products[product]))
        return self._products[product]

    def _divide(self, op: str, a: Term, b: Term) -> Term:
        by = t.div if op == "div" else t.mod
        if b.is_const:
            exact = _with_few_wraps(by(a, b))
            if op == "mod" and a in self._factors and 0 < b.data <= _SMALL_MODULUS:
                multiples = [t.eq(t.mod(factor, b), _ZERO) for factor in self._factors[a]]
                self._facts[t.implies(t.or_(*multiples), t.eq(exact, _ZERO))] = None
            if exact.op != op or b.data <= _SMALL_MODULUS or a not in self._abstract:
                return exact
        elif values := _few_values(b):
            return choose(b, values, lambda value: self._divide(op, a, integer(value)))
        if (a, b) not in self._divisions:
            quotient, rest = self._divisions[a, b] = (
                self._abstract_variable(t.div(a, b)),
                self._abstract_variable(t.mod(a, b)),
            )
            if b.is_const:  # a word that wraps: z3 is slow to find how often, and it seldom matters
                self._wraps[quotient] = t.eq(a, t.add(t.mul(quotient, b), rest))
                within = t.ite(t.lt(a, b), t.and_(t.eq(quotient, _ZERO), t.eq(rest, a)), t.lt(_ZERO, quotient))
                self._facts[t.ite(t.lt(a, _ZERO), t.lt(quotient, _ZERO), within)] = None
            else:
                divided = t.and_(t.le(_ZERO, rest), t.lt(rest, magnitude(b)))
                self._facts[t.eq(a, t.add(self._multiply(quotient, b), rest))] = None
                self._facts[t.ite(t.eq(b, _ZERO), t.eq(quotient, _ZERO), divided)] = None
        return self._divisions[a, b][op == "mod"]


def _few_values(term: Term) -> list[int]:
    """The values of a term with a short range, or of a choice among constants; none for any other term."""
    if term.lo is not None and term.hi is not None and term.hi - term.lo < _FEW_VALUES:
        return list(range(term.lo, term.hi + 1))
    values, arms, seen = set(), [term], set()
    while arms:
        if (arm := arms.pop()).is_const:
            values.add(arm.data)
        elif arm.op != "ite":
            return []
        elif arm not in seen:
            seen.add(arm)
            arms += arm.args[1:]
    return sorted(values)


def _with_few_wraps(term: Term) -> Term:
    """A value that can wrap only once is a choice of two, which spares the solver a search for the quotient."""
    if term.sort != INT or term.op not in ("div", "mod") or not term.args[1].is_const or term.args[1].data <= 0:
        return term
    a, modulus = term.args[0], term.args[1].data
    if a.lo is None or a.hi is None or (turns := a.hi // modulus) != a.lo // modulus + 1:
        return term
    arms = [integer(n) if term.op == "div" else t.add(a, integer(-n * modulus)) for n in (turns - 1, turns)]
    return t.ite(t.lt(a, integer(turns * modulus)), *arms)
