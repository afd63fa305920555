"""Helps with products and quotients of integer unknowns, as in `row * width + column` and `i // width`.

Products are multiplied out, through sums and through choices, and a quotient becomes a variable `q` with
`i == q * width + r`. Two products with a factor in common then get the lemmas that let a solver for linear arithmetic
split into the cases "same row", "next row" and "further away". Each lemma is true of all integers, so the goal keeps
its meaning, and it is the solver that shows which case holds.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations, pairwise
from typing import TypeVar

from laneproof import terms as t
from laneproof.solver.as_integers import choose, magnitude
from laneproof.solver.recast import Recast
from laneproof.terms import INT, Term, integer

T = TypeVar("T")
_MOST_PARTS = 128  # of a product once it is multiplied out
_FEW_VALUES = 16
_LARGEST_CLIQUE = 12
_ZERO = integer(0)


def with_lemmas(goal: Term) -> Recast:
    algebra = _Algebra()
    done: dict[Term, Term] = {}
    for term in t.walk([goal]):
        done[term] = algebra.rewrite(t.rebuild(term, [done[arg] for arg in term.args]))
    return Recast(goal, t.and_(done[goal], *algebra.lemmas()), done.__getitem__)


def order_lemmas(gap: Term, factor: Term, product: Term) -> Iterator[Term]:
    """What is linear about `product`, which equals `gap * factor`."""
    for steps in (-1, 0, 1):
        yield t.implies(t.eq(gap, integer(steps)), t.eq(product, t.mul(factor, integer(steps))))
    for far, steps in ((t.lt(integer(1), gap), 2), (t.lt(gap, integer(-1)), -2)):
        low, high = (t.mul(factor, integer(steps)), product)[:: steps // 2]
        yield t.implies(t.and_(far, t.le(_ZERO, factor)), t.le(low, high))
        yield t.implies(t.and_(far, t.le(factor, _ZERO)), t.le(high, low))


def _pairs(items: Sequence[T]) -> Iterator[tuple[T, T]]:
    return combinations(items, 2) if len(items) <= _LARGEST_CLIQUE else pairwise(items)


def _few_values(term: Term) -> range | None:
    if term.lo is None or term.hi is None or term.hi - term.lo >= _FEW_VALUES:
        return None
    return range(term.lo, term.hi + 1)


class _Algebra:
    def __init__(self) -> None:
        self._facts: list[Term] = []
        self._parts: dict[Term, int] = {}
        self._factors: dict[Term, list[Term]] = {}
        self._products: dict[tuple[Term, Term], Term] = {}
        self._multiples: dict[Term, dict[Term, Term]] = defaultdict(dict)  # [a][b] equals a * b
        self._divisions: dict[tuple[Term, Term], tuple[Term, Term]] = {}
        self._remainders: dict[Term, dict[Term, None]] = defaultdict(dict)  # of nonlinear terms, by constant modulus

    def rewrite(self, term: Term) -> Term:
        if term.sort != INT or term.op not in ("mul", "div", "mod"):
            return term
        a, b = term.args
        if b.is_const:
            return self._by_constant(term) if term.op == "mod" and b.data > 0 else term
        return self._multiply(a, b) if term.op == "mul" else self._divide(term.op, a, b)

    def lemmas(self) -> Iterator[Term]:
        yield from self._facts
        for factor, multiples in self._multiples.items():
            for a, product in multiples.items():
                yield from order_lemmas(a, factor, product)
            for a, b in _pairs(list(multiples)):
                yield from order_lemmas(t.sub(a, b), factor, t.sub(multiples[a], multiples[b]))
        for one, other in _pairs(list(self._divisions)):
            yield t.implies(
                t.and_(*map(t.eq, one, other)), t.and_(*map(t.eq, self._divisions[one], self._divisions[other]))
            )
        for remainders in self._remainders.values() if self._multiples else ():
            for a, b in _pairs(list(remainders)):
                yield t.implies(t.eq(a.args[0], b.args[0]), t.eq(a, b))

    def _by_constant(self, remainder: Term) -> Term:
        """A value that can wrap only once is a choice of two, which spares the solver a search for the quotient."""
        a, modulus = remainder.args
        if a.lo is not None and a.hi is not None and a.hi // modulus.data == a.lo // modulus.data + 1:
            edge = a.hi // modulus.data * modulus.data
            return t.ite(t.lt(a, integer(edge)), t.add(a, integer(modulus.data - edge)), t.add(a, integer(-edge)))
        if modulus.data > _FEW_VALUES:
            self._remainders[modulus][remainder] = None
        return remainder

    def _size(self, root: Term) -> int:
        """The number of parts that a factor has, as a sum or as a choice."""
        for term in t.walk([root], skip=self._parts):
            counts = [self._parts[arg] for arg in term.args[-2:]]
            if term.op in ("add", "sub", "ite"):
                self._parts[term] = min(sum(counts), _MOST_PARTS + 1)
            else:
                self._parts[term] = counts[0] if term.op == "mul" and term.args[1].is_const else 1
        return self._parts[root]

    def _multiply(self, a: Term, b: Term) -> Term:
        product = self._times(a, b)
        if any(map(t.is_nonlinear, t.walk([product]))):
            self._multiples[a][b] = self._multiples[b][a] = product
        return product

    def _times(self, a: Term, b: Term) -> Term:
        if a.is_const or b.is_const:
            return t.mul(a, b)
        if (a, b) not in self._products:
            self._products[a, b] = self._spread(a, b)
        return self._products[a, b]

    def _spread(self, a: Term, b: Term) -> Term:
        for one, other in ((a, b), (b, a)):
            if values := _few_values(one):
                return choose(one, values, lambda value, other=other: t.mul(other, integer(value)))  # type: ignore[misc]
        for one, other in ((a, b), (b, a)) if self._size(a) * self._size(b) <= _MOST_PARTS else ():
            if one.op in ("add", "sub", "ite"):
                return t.rebuild(one, [*one.args[:-2], *[self._times(part, other) for part in one.args[-2:]]])
            if one.op == "mul" and one.args[1].is_const:
                return t.mul(self._times(one.args[0], other), one.args[1])
        return self._monomial(sorted([*self._factors.get(a, [a]), *self._factors.get(b, [b])], key=lambda f: f.rank))

    def _monomial(self, factors: list[Term]) -> Term:
        product = reduce(t.mul, factors)
        if len(factors) > 1 and product not in self._factors:
            self._factors[product] = factors
            for n, factor in enumerate(factors if len(factors) <= 3 else ()):
                rest = self._monomial(factors[:n] + factors[n + 1 :])
                self._multiples[factor][rest] = self._multiples[rest][factor] = product
        return product

    def _divide(self, op: str, a: Term, b: Term) -> Term:
        by = t.div if op == "div" else t.mod
        if values := _few_values(b) or self._constants(b):
            return choose(b, values, lambda value: self.rewrite(by(a, integer(value))))
        if (a, b) not in self._divisions:
            name = f"of division #{len(self._divisions)}"
            exact = {"quotient": t.div(a, b), "remainder": t.mod(a, b)}
            quotient, rest = (t.var(f"{part} {name}", INT, term.lo, term.hi) for part, term in exact.items())
            self._divisions[a, b] = quotient, rest
            divided = t.and_(t.le(_ZERO, rest), t.lt(rest, magnitude(b)))
            self._facts += [
                t.eq(a, t.add(self._multiply(quotient, b), rest)),
                t.ite(t.eq(b, _ZERO), t.eq(quotient, _ZERO), divided),
            ]
        return self._divisions[a, b][op == "mod"]

    def _constants(self, choice: Term) -> list[int]:
        """The values of a choice among constants; none for any other term."""
        values, arms = set(), [choice] if self._size(choice) <= _MOST_PARTS else []
        while arms:
            if (arm := arms.pop()).op == "ite":
                arms += arm.args[1:]
            elif arm.is_const:
                values.add(arm.data)
            else:
                return []
        return sorted(values)
