"""Arithmetic for guessing: terms read as polynomials, as if no word ever wrapped. Nothing here is trusted."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce

from laneproof.smt import terms as t
from laneproof.smt.solver.polynomials import MAX_MONOMIALS, Polynomial, constant, plus, times, unknown
from laneproof.smt.terms import BOOL, INT, Term

_MAX_VARIANTS = 8


def as_sort(term: Term, sort: int, *, signed: bool = False) -> Term:
    """The same number, or as much of it as fits."""
    if term.sort == BOOL:
        return t.ite(term, t.const(1, sort), t.const(0, sort))
    if term.sort == INT:
        return term if sort == INT else t.from_int(term, sort)
    return t.to_int(term, signed=signed) if sort == INT else t.resize(term, sort, signed=signed)


def offset(term: Term, amount: int) -> Term:
    return t.add(term, t.const(amount, term.sort))


def zero_like(term: Term) -> Term:
    return t.const(0, term.sort)


def replaced(term: Term, old: Term, new: Term) -> Term:
    return t.substitute([term], {old: new})[0]


def depending_on(sources: Collection[Term], roots: Iterable[Term]) -> dict[Term, None]:
    """The terms under `roots` that mention one of `sources`, operands first."""
    found: dict[Term, None] = {}
    for term in t.walk(roots):
        if term in sources or any(arg in found for arg in term.args):
            found[term] = None
    return found


def mentions(term: Term, sources: Collection[Term]) -> bool:
    return any(part in sources for part in t.walk([term]))


def is_closed(term: Term) -> bool:
    """Whether it means anything outside the quantifier in which it was found."""
    return all(part.op != "index" for part in t.walk([term], closed="forall"))


def unextended(term: Term) -> Term:
    """The word whose value `term` is, at a greater width or as an integer."""
    while term.op in ("sext", "to_int") or (term.op == "concat" and term.args[0].hi == 0):
        term = term.args[-1]
    return term


def without_widths(term: Term) -> Term:
    """Like `unextended`, and a word may be cut down too."""
    while (inner := unextended(term)).op == "from_int" or (inner.op == "extract" and not inner.data):
        term = inner.args[0]
    return inner


def quotient_parts(term: Term) -> tuple[Term, Term] | None:
    """The dividend and the divisor, if `term` is a quotient or a shift to the right."""
    if term.op in ("div", "sdiv"):
        return term.args[0], term.args[1]
    if term.op == "extract" and term.data:
        return term.args[0], t.const(1 << term.data, term.args[0].sort)
    return None


def remainder_parts(term: Term) -> tuple[Term, Term] | None:
    """The dividend and the divisor, if `term` is a remainder or a word's low bits."""
    if term.op in ("mod", "srem"):
        return term.args[0], term.args[1]
    if term.op == "extract" and not term.data:
        return term.args[0], t.const(1 << term.sort, term.args[0].sort)
    return None


class Expansion:
    """Expands what depends on `sources`. Any other term is an unknown of the polynomial, unless it is a product.

    With `first_period`, a remainder is taken to be its dividend, and a quotient to be zero. With `choices`, an `ite`
    is expanded, with its condition as an unknown that is 0 or 1. Terms in `whole` are never expanded.
    """

    def __init__(
        self,
        sources: Collection[Term],
        roots: Iterable[Term],
        *,
        first_period: bool = False,
        choices: bool = False,
        whole: Collection[Term] = (),
    ) -> None:
        self.moving = depending_on(sources, roots)
        self._first_period, self._choices = first_period, choices
        self._done = {term: unknown(term) for term in whole}
        for term in self.moving:
            self.of(term)  # operands first, which keeps the recursion shallow

    def of(self, term: Term) -> Polynomial:
        if term not in self._done:
            expanded = self._expanded(term)
            self._done[term] = expanded if len(expanded) <= MAX_MONOMIALS else unknown(term)
        return self._done[term]

    def coefficients(self, polynomial: Polynomial) -> dict[Term, Polynomial] | None:
        """That of each moving unknown; None unless the polynomial is linear in those."""
        found: dict[Term, Polynomial] = {}
        for monomial, n in polynomial.items():
            moving = [factor for factor in monomial if factor in self.moving]
            if len(moving) > 1:
                return None
            if moving:
                found.setdefault(moving[0], {})[tuple(x for x in monomial if x is not moving[0])] = n
        return found

    def is_fixed(self, polynomial: Polynomial) -> bool:
        return self.coefficients(polynomial) == {}

    def _expanded(self, term: Term) -> Polynomial:
        op, args = term.op, term.args
        if term.is_const:
            return constant(t.signed(term.data, term.sort) if term.sort > 1 else term.data)
        if op == "mul":
            return times(*map(self.of, args))
        if term not in self.moving:
            return self._scaled(term) or unknown(term)
        if op in ("add", "sub"):
            return plus(self.of(args[0]), self.of(args[1]), 1 if op == "add" else -1)
        if op == "bvor":  # of fields that do not overlap, one hopes
            return plus(self.of(args[0]), self.of(args[1]))
        if op == "bvnot":
            return plus(constant(-1), self.of(args[0]), -1)
        if op in ("sext", "to_int", "from_int") or (op == "extract" and not term.data):
            return self.of(args[0])
        if op == "concat":
            low = constant(args[1].data) if args[1].is_const else self.of(args[1])
            return plus(low, self.of(args[0]), 1 << args[1].sort)
        if op == "shl" and args[1] not in self.moving:
            return times(self.of(args[0]), unknown(t.shl(t.const(1, term.sort), args[1])))
        if op == "ite" and self._choices:
            then, otherwise = self.of(args[1]), self.of(args[2])
            return plus(otherwise, times(unknown(args[0]), plus(then, otherwise, -1)))
        if self._first_period and (parts := remainder_parts(term)):
            return self.of(parts[0])
        return {} if self._first_period and quotient_parts(term) else unknown(term)

    def _scaled(self, term: Term) -> Polynomial | None:
        """A word times a power of two, which the term layer writes as a `concat`."""
        if term.op != "concat" or term.args[1].hi != 0:
            return None
        top = term.args[0]
        is_cut = top.op == "extract" and not top.data and top.args[0].sort == term.sort
        return plus({}, self.of(top.args[0] if is_cut else top), 1 << term.args[1].sort)


def term_of(polynomial: Polynomial, sort: int) -> Term:
    """What is added comes before what is subtracted, which keeps the ranges of unsigned words useful."""
    total = t.const(0, sort)
    for monomial, n in sorted(polynomial.items(), key=lambda entry: entry[1] < 0):
        product = reduce(t.mul, [as_sort(factor, sort) for factor in monomial], t.const(1, sort))
        total = (t.add if n > 0 else t.sub)(total, scaled(product, abs(n)))
    return total


def scaled(term: Term, factor: int | Term) -> Term:
    """A product, written as a shift where the front ends would write one."""
    factor = t.const(factor, term.sort) if isinstance(factor, int) else factor
    if term.sort != INT and factor.is_const and factor.data.bit_count() == 1:
        return t.shl(term, t.const(factor.data.bit_length() - 1, term.sort))
    return t.mul(term, factor)


def is_negative(polynomial: Polynomial) -> bool:
    """Whether it is, if its unknowns are large."""
    return polynomial[max(polynomial, key=len)] < 0


def negated(polynomial: Polynomial) -> Polynomial:
    return plus({}, polynomial, -1)


def variants(terms: Sequence[Term], sources: Collection[Term]) -> Iterator[list[Term]]:
    """The terms with each choice of a number that depends on `sources` made one way or the other, the second first."""
    waiting, given = [list(terms)], 0
    while waiting and given < _MAX_VARIANTS:
        current = waiting.pop()
        moving = depending_on(sources, current)
        choices = [x for x in t.walk(current, closed="apply") if x.op == "ite" and x.sort != BOOL and x in moving]
        if choices:
            waiting += [t.substitute(current, {choices[-1].args[0]: way}) for way in (t.TRUE, t.FALSE)]
        else:
            given += 1
            yield current


def slope(term: Term, counter: Term) -> Polynomial | None:
    """By how much a term grows when the counter does, at first. None if that is zero, or not constant."""
    outline = Expansion({counter}, [term], first_period=True)
    found = outline.coefficients(outline.of(term))
    return found[counter] if found and list(found) == [counter] else None


def passes_while(test: Term, truth: bool, counter: Term, *, clamped: bool = True) -> Iterator[Term]:
    """Guesses at the first value of the counter for which a comparison no longer has this truth value.

    Unless `clamped`, it is taken to have it at first.
    """
    if test.op not in ("lt", "slt", "eq") or test.args[0].sort == BOOL or (test.op == "eq" and truth):
        return
    for sides in variants(test.args, {counter}):
        lower, upper = sides if truth or test.op == "eq" else sides[::-1]
        closing = slope(t.sub(lower, upper), counter)
        if closing is None or (is_negative(closing) and test.op != "eq"):
            continue
        if is_negative(closing):
            lower, upper, closing = upper, lower, negated(closing)
        lower, upper = t.substitute([lower, upper], {counter: zero_like(counter)})
        gap, step = t.sub(upper, lower), term_of(closing, lower.sort)
        if test.op == "eq":
            yield as_sort(t.div(gap, step), counter.sort)
            continue
        count = offset(t.div(offset(gap, -1 if truth else 0), step), 1)
        less = t.slt if test.op == "slt" else t.lt
        starts = less(lower, upper) if truth else t.not_(less(upper, lower))
        needs_clamp = clamped and not (count is gap and less(upper, lower) is t.FALSE)
        yield as_sort(t.ite(starts, count, zero_like(count)) if needs_clamp else count, counter.sort)
