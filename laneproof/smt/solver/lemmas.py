"""Refinement lemmas for incremental linearisation. Each is true of all integers."""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from laneproof.smt import terms as t
from laneproof.smt.solver.normal_forms import NormalForms, Zeros, key_of
from laneproof.smt.solver.polynomials import (
    Monomial,
    Polynomial,
    as_term,
    constant,
    divide,
    plus,
    product_of,
    times,
    unknown,
    without,
)
from laneproof.smt.terms import INT, Term, integer

_LARGEST_CLIQUE = 12
_HIGHEST_DEGREE = 4
_ZERO = integer(0)


class _Product(NamedTuple):
    """`term` equals `multiplier * factor`."""

    multiplier: Term
    factor: Term
    term: Term


def first_lemmas(a: Term, b: Term, product: Term) -> Iterator[Term]:
    """What nearly every proof needs to know of `product`, which equals `a * b`."""
    yield t.implies(t.or_(t.eq(a, _ZERO), t.eq(b, _ZERO)), t.eq(product, _ZERO))
    yield t.implies(t.and_(t.lt(_ZERO, a), t.lt(_ZERO, b)), t.le(t.add(a, b), t.add(product, integer(1))))


def order_lemmas(gap: Term, factor: Term, product: Term) -> Iterator[Term]:
    """What is linear about `product`, which equals `gap * factor`."""
    for steps in (-1, 0, 1):
        yield t.implies(t.eq(gap, integer(steps)), t.eq(product, t.mul(factor, integer(steps))))
    for far, steps in ((t.lt(integer(1), gap), 2), (t.lt(gap, integer(-1)), -2)):
        low, high = (t.mul(factor, integer(steps)), product)[:: steps // 2]
        yield t.implies(t.and_(far, t.le(_ZERO, factor)), t.le(low, high))
        yield t.implies(t.and_(far, t.le(factor, _ZERO)), t.le(high, low))


def _breaks_order(gap: int, factor: int, product: int) -> bool:
    if abs(gap) <= 1 or factor == 0:
        return product != gap * factor
    return product * (1 if gap * factor > 0 else -1) < 2 * abs(factor)


def _path(goal: Term, value: Callable[[Term], int]) -> list[Term]:
    """The terms that make `goal` true in a model, operands first."""
    found: dict[Term, None] = {}
    seen, stack = set(), [(goal, False)]
    while stack:
        term, is_done = stack.pop()
        if is_done:
            found[term] = None
        elif term not in seen and not term.is_const:
            seen.add(term)
            args = term.args
            if term.op == "ite":
                args = (args[0], args[1 if value(args[0]) else 2])
            elif term.op in ("and", "or") and value(term) == (term.op == "or"):
                args = (next(arg for arg in args if value(arg) == (term.op == "or")),)
            stack += [(term, True), *[(arg, False) for arg in reversed(args)]]
    return list(found)


def _is_linear(polynomial: Polynomial) -> bool:
    return all(len(monomial) <= 1 for monomial in polynomial)


def _factors(term: Term) -> Polynomial:
    return times(*map(_factors, term.args)) if term.op == "mul" and t.is_nonlinear(term) else unknown(term)


class Lemmas:
    """Lemmas against one model, which `value` reads. The families that close a proof soonest come first."""

    def __init__(self, goal: Term, value: Callable[[Term], int]) -> None:
        self._value = value
        path = _path(goal, value)
        self._numbers = [term for term in path if term.sort == INT]
        depth: dict[Term, int] = {}
        for term in path:
            depth[term] = 1 + max((depth.get(arg, 0) for arg in term.args), default=0)
        self._comparisons = [term for term in path if term.op in ("eq", "lt") and term.args[0].sort == INT]
        self._arguments = dict.fromkeys(
            arg for term in path if term.op == "apply" for arg in term.args if arg.sort == INT
        )
        equations = [term for term in self._comparisons if term.op == "eq" and value(term)]
        self._equations = sorted(equations, key=depth.__getitem__)
        hard = [term for term in self._numbers if t.is_nonlinear(term)]
        self._divisions = list(dict.fromkeys(term.args for term in hard if term.op != "mul"))
        self._divisors = {b for _, b in self._divisions}
        self._products: dict[_Product, None] = {}
        for a, b in [term.args for term in hard if term.op == "mul"] + [(t.div(a, b), b) for a, b in self._divisions]:
            self._note(a, b, t.mul(a, b))
        for comparison in self._comparisons:  # `a // b < limit` is about `limit * b`
            for quotient, limit in (comparison.args, comparison.args[::-1]):
                while quotient.op == "ite":  # as where a word's division by zero is set apart
                    quotient = quotient.args[1 if value(quotient.args[0]) else 2]
                if quotient.op == "div":
                    self._note(limit, quotient.args[1], t.mul(limit, quotient.args[1]))

    def equations(self) -> Iterator[Iterable[Term]]:
        """These bring in no new products."""
        yield self._rewrites(NormalForms(self._value, [], Zeros.NONE))
        yield self._rewrites(NormalForms(self._value, self._equations, Zeros.NONE))
        yield self._rewrites(NormalForms(self._value, [*self._same_dividends(), *self._equations], Zeros.BY_UNKNOWNS))

    def inequalities(self) -> Iterator[Iterable[Term]]:
        yield self._orders(self._divisors)
        yield self._rewrites(NormalForms(self._value, [*self._conjectures(), *self._equations], Zeros.BY_UNKNOWNS))
        forms = NormalForms(self._value, self._equations, Zeros.ALL)
        yield [*self._identities(forms), *self._expansions(forms)]
        yield [*self._wraps(), *self._orders()]
        yield [*self._scaled_divisions(), *self._orders(), *self._unlike_factors(), *self._corners()]
        yield self._tangents()

    def _note(self, a: Term, b: Term, product: Term) -> None:
        if not (a.is_const or b.is_const):
            self._products |= dict.fromkeys([_Product(a, b, product), _Product(b, a, product)])

    def _note_monomials(self, monomials: Iterable[Monomial]) -> None:
        for monomial in monomials:
            for factor in monomial:
                self._note(factor, product_of(without(monomial, (factor,)) or ()), product_of(monomial))

    def _equation(self, reasons: Iterable[Term], a: Term, b: Term) -> Iterator[Term]:
        if self._value(a) != self._value(b):
            yield t.or_(*map(t.not_, sorted(reasons, key=lambda reason: reason.rank)), t.eq(a, b))

    def _same_dividends(self) -> Iterator[Term]:
        first: dict[tuple[int, int], tuple[Term, ...]] = {}
        for division in self._divisions:
            a, b = map(self._value, division)
            yield from map(t.eq, first.setdefault((a, b), division), division)

    def _conjectures(self) -> Iterator[Term]:
        """Equations that the model suggests: a factor is zero, or two multiples of one factor are neighbours."""
        seen: dict[tuple[Term, int], Term] = {}
        for count, factor, _ in self._products:
            value = self._value(count)
            if count.op == "ite":
                continue
            if value == 0:
                yield t.eq(count, _ZERO)
            elif factor in self._divisors:
                for step in (0, 1, -1):
                    if (other := seen.get((factor, value - step), _ZERO if value == step else None)) is not None:
                        yield t.eq(count, t.add(other, integer(step)))
                        break
                else:
                    seen[factor, value] = count

    def _rewrites(self, forms: NormalForms) -> list[Term]:
        return [*self._identities(forms), *self._differences(forms), *self._congruences(forms)]

    def _identities(self, forms: NormalForms) -> Iterator[Term]:
        """Terms with one form are equal."""
        first: dict[Hashable, Term] = {}
        for term in self._numbers:
            if term.op in ("div", "mod", "apply") or t.is_nonlinear(term) or term in self._arguments:
                polynomial, reasons = forms.of(term)
                if _is_linear(polynomial) and len(polynomial) <= 2:
                    yield from self._equation(reasons, term, as_term(polynomial))
                else:
                    other = first.setdefault(key_of(polynomial), term)
                    yield from self._equation(reasons | forms.of(other).reasons, term, other)

    def _differences(self, forms: NormalForms) -> Iterator[Term]:
        """The products on the two sides of a comparison may cancel."""
        for comparison in self._comparisons:
            a, b = map(forms.of, comparison.args)
            if _is_linear(gap := plus(a.polynomial, b.polynomial, -1)) and not (
                _is_linear(a[0]) and _is_linear(b[0]) and gap
            ):
                yield from self._equation(a.reasons | b.reasons, t.sub(*comparison.args), as_term(gap))

    def _congruences(self, forms: NormalForms) -> Iterator[Term]:
        """A word equals any number within its range whose form differs by a multiple of the modulus."""
        words = [term for term in self._numbers if term.op == "mod" and term.args[1].is_const and term.args[1].data > 0]
        compared = dict.fromkeys(arg for comparison in self._comparisons for arg in comparison.args if arg.args)
        for modulus in dict.fromkeys(word.args[1] for word in words):
            classes: dict[Hashable, list[Term]] = defaultdict(list)
            for term in [*[word for word in words if word.args[1] is modulus], *compared, *self._arguments]:
                if 0 <= self._value(term) < modulus.data:
                    classes[key_of(divide(forms.of(term).polynomial, constant(modulus.data))[1])].append(term)
            for word, *numbers in classes.values():
                if word.op != "mod" or word.args[1] is not modulus:
                    continue
                for number in numbers:
                    within = {t.le(_ZERO, number), t.lt(number, modulus)}
                    yield from self._equation(forms.of(word).reasons | forms.of(number).reasons | within, word, number)

    def _wraps(self) -> Iterator[Term]:
        for term in self._numbers:
            if term.op in ("div", "mod") and term.args[1].is_const:
                a, b = term.args
                yield from self._equation((), a, t.add(t.mul(t.div(a, b), b), t.mod(a, b)))

    def _expansions(self, forms: NormalForms) -> Iterator[Term]:
        """A product equals its form, which ties it to others with the same monomials."""
        quotients = [t.div(a, b) for a, b in self._divisions]
        for term in dict.fromkeys([*quotients, *[product.term for product in self._products]]):
            polynomial, reasons = forms.of(term)
            if all(len(monomial) <= _HIGHEST_DEGREE for monomial in polynomial):
                self._note_monomials(polynomial)
                yield from self._equation(reasons, term, as_term(polynomial))

    def _scaled_divisions(self) -> Iterator[Term]:
        """`a == a // b * b + a % b` may be multiplied by whatever multiplies `a`, and then `a // b * b`."""
        for a, b in self._divisions:
            yield from self._scaled(a, plus(times(unknown(t.div(a, b)), _factors(b)), unknown(t.mod(a, b))))
        for a, b in self._divisions:
            dividend = NormalForms(self._value, [], Zeros.NONE).of(a)
            if not dividend.reasons:
                yield from self._scaled(t.mul(t.div(a, b), b), plus(dividend.polynomial, unknown(t.mod(a, b)), -1))

    def _scaled(self, multiplier: Term, parts: Polynomial) -> Iterator[Term]:
        for product in [product for product in self._products if product.multiplier is multiplier]:
            self._note_monomials(scaled := times(parts, _factors(product.factor)))
            yield from self._equation((), product.term, as_term(scaled))

    def _orders(self, only: Container[Term] | None = None) -> Iterator[Term]:
        """Multiples of one factor lie in the same row, in neighbouring rows or further apart."""
        multiples: dict[Term, list[_Product]] = defaultdict(list)
        for product in self._products:
            if only is None or product.factor in only:
                multiples[product.factor].append(product)
        for factor, products in multiples.items():
            for one, other in [*[(p, _Product(_ZERO, factor, _ZERO)) for p in products], *self._pairs(products)]:
                yield from self._order(one, other)

    def _order(self, one: _Product, other: _Product) -> Iterator[Term]:
        (a, factor, p), (b, _, q) = map(self._value, one), map(self._value, other)
        if _breaks_order(a - b, factor, p - q):
            for lemma in order_lemmas(t.sub(one.multiplier, other.multiplier), one.factor, t.sub(one.term, other.term)):
                if one.factor in self._divisors or not self._value(lemma):
                    yield t.implies(t.eq(one.factor, other.factor), lemma)

    def _pairs(self, products: Sequence[_Product]) -> Iterable[tuple[_Product, _Product]]:
        if len(products) <= _LARGEST_CLIQUE:
            return combinations(products, 2)
        return pairwise(sorted(products, key=lambda product: self._value(product.multiplier)))

    def _unlike_factors(self) -> Iterator[Term]:
        """Products with no factor in common: larger factors give a larger product."""
        for pair in self._pairs(list(self._products)) if len(self._products) > 40 else combinations(self._products, 2):
            one, other = sorted(pair, key=lambda product: self._value(product.multiplier))
            (a, f, p), (b, g, q) = map(self._value, one), map(self._value, other)
            if f == g:
                yield from self._order(*pair)
            elif 0 <= a <= b and 0 <= f <= g and p + (g if a < b else 0) > q:
                below = [t.le(_ZERO, one.multiplier), t.le(_ZERO, one.factor), t.le(one.factor, other.factor)]
                yield t.implies(t.and_(*below, t.le(one.multiplier, other.multiplier)), t.le(one.term, other.term))
                yield t.implies(
                    t.and_(*below, t.lt(one.multiplier, other.multiplier)),
                    t.le(t.add(one.term, other.factor), other.term),
                )

    def _corners(self) -> Iterator[Term]:
        for product in self._products:
            for x in (product.multiplier.lo, product.multiplier.hi):
                for y in (product.factor.lo, product.factor.hi):
                    if x is not None and y is not None:
                        yield from self._around(product, x, y)

    def _tangents(self) -> Iterator[Term]:
        """These rule out the model itself, so they always apply, but little else."""
        for product in self._products:
            yield from self._around(product, self._value(product.multiplier), self._value(product.factor))

    def _around(self, product: _Product, x: int, y: int) -> Iterator[Term]:
        """The order lemmas for `(multiplier - x) * (factor - y)`."""
        a, b, p = map(self._value, product)
        if _breaks_order(a - x, b - y, p - y * a - x * b + x * y):
            plane = t.add(t.mul(product.multiplier, integer(y)), t.mul(t.add(product.factor, integer(-y)), integer(x)))
            gaps = t.add(product.multiplier, integer(-x)), t.add(product.factor, integer(-y))
            yield from order_lemmas(*gaps, t.sub(product.term, plane))
