"""Rewrites integer terms as polynomials, along the one path through a goal that a model takes.

The model only steers: it picks the arm of each choice, the equations to substitute, and the row in which an index lies.
Each such step is recorded as a reason, and a term equals its form wherever the reasons hold, whatever the model.

A remainder is `a - b * (a // b)`, and multiples of the divisor are taken out of each quotient. So sums that are equal
modulo 2 ** 32 get one form, and `(row * width + column) // width` becomes `row` for the reason `0 <= column < width`.
"""

from collections.abc import Callable, Hashable, Iterable
from enum import IntEnum
from math import gcd, prod
from typing import NamedTuple

from laneproof.smt import terms as t
from laneproof.smt.solver.polynomials import (
    MAX_MONOMIALS,
    Polynomial,
    as_term,
    constant,
    divide,
    is_constant,
    plus,
    times,
    unknown,
)
from laneproof.smt.terms import INT, Term

_NO_REASONS: frozenset[Term] = frozenset()


class Zeros(IntEnum):
    """Which quotients are dropped if the model makes them zero. Each shortens the forms, but adds a reason."""

    NONE = 0
    BY_UNKNOWNS = 1
    ALL = 2


class Form(NamedTuple):
    polynomial: Polynomial
    reasons: frozenset[Term] = _NO_REASONS


class _Division(NamedTuple):
    """A quotient that stays an unknown, with its dividend as `whole * divisor + rest`."""

    term: Term
    whole: Polynomial
    rest: Polynomial
    reasons: frozenset[Term]


def key_of(polynomial: Polynomial) -> Hashable:
    return frozenset(polynomial.items())


class NormalForms:
    def __init__(self, value: Callable[[Term], int], equations: Iterable[Term], zeros: Zeros) -> None:
        self._value, self._zeros = value, zeros
        self._rules: dict[Term, Form] = {}
        self._forget()
        for equation in dict.fromkeys(equations):
            if equation.op == "eq":
                self._solve(equation)

    def _forget(self) -> None:
        self._forms: dict[Term, Form] = {}
        self._divisions: dict[Hashable, list[_Division]] = {}
        self._calls: dict[Hashable, Form] = {}
        self._inside: dict[Term, set[Term]] = {}  # the unknowns on which a quotient or a call depends

    def of(self, term: Term) -> Form:
        if term not in self._forms:
            self._forms[term] = itself = Form(unknown(term))  # which also ends any cycle among the rules
            form = self._substituted(self._rules[term]) if term in self._rules else self._rewritten(term)
            self._forms[term] = form if form and len(form.polynomial) <= MAX_MONOMIALS else itself
        return self._forms[term]

    def _rewritten(self, term: Term) -> Form | None:
        op, args = term.op, term.args
        if op == "const":
            return Form(constant(term.data))
        if op == "ite":
            taken = self._value(args[0])
            arm = self.of(args[1 if taken else 2])
            return Form(arm.polynomial, arm.reasons | {args[0] if taken else t.not_(args[0])})
        if op == "apply":
            return self._call(term)
        if op not in ("add", "sub", "mul", "div", "mod"):
            return None
        (a, a_reasons), (b, b_reasons) = self.of(args[0]), self.of(args[1])
        reasons = a_reasons | b_reasons
        if op == "div":
            return self._quotient(term, a, b, reasons)
        if op == "mod":
            quotient = self.of(t.div(*args))
            return Form(plus(a, times(b, quotient.polynomial), -1), reasons | quotient.reasons)
        return Form(times(a, b) if op == "mul" else plus(a, b, 1 if op == "add" else -1), reasons)

    def _call(self, term: Term) -> Form:
        """The first call with such arguments stands for all."""
        forms = [self.of(arg) if arg.sort == INT else Form(unknown(arg)) for arg in term.args]
        reasons = _NO_REASONS.union(*[form.reasons for form in forms])
        self._inside[term] = self._unknowns(*[form.polynomial for form in forms])
        key = (term.data, *[key_of(form.polynomial) for form in forms])
        first = self._calls.setdefault(key, Form(unknown(term), reasons))
        return Form(first.polynomial, _NO_REASONS if (term,) in first.polynomial else first.reasons | reasons)

    def _quotient(self, term: Term, a: Polynomial, b: Polynomial, reasons: frozenset[Term]) -> Form | None:
        divisor = term.args[1]
        whole, rest = divide(a, b)
        by_constant = bool(b) and is_constant(b)
        if by_constant and is_constant(rest):
            return Form(plus(whole, constant(t.div(as_term(rest), as_term(b)).data)), reasons)
        is_offset = bool(whole) and not by_constant
        may_vanish = self._zeros >= (Zeros.ALL if by_constant else Zeros.BY_UNKNOWNS)
        if (is_offset or may_vanish) and (row := self._row(rest, divisor, is_offset)):
            return Form(plus(whole, row.polynomial), reasons | row.reasons)
        earlier = self._divisions.setdefault(key_of(b), [])
        for other in earlier:
            gap = plus(rest, other.rest, -1)
            if not gap:
                row = Form({}, frozenset([t.ne(divisor, t.integer(0))]))
            elif is_constant(gap) and not by_constant:
                row = self._row(plus(unknown(t.mod(*other.term.args)), gap), divisor, True)
            else:
                continue
            if row:
                shift = plus(plus(whole, other.whole, -1), row.polynomial)
                return Form(plus(unknown(other.term), shift), reasons | other.reasons | row.reasons)
        earlier.append(_Division(term, whole, rest, reasons))
        self._inside[term] = self._unknowns(a, b)
        return None

    def _row(self, rest: Polynomial, divisor: Term, or_beside: bool) -> Form | None:
        """`rest // divisor`, if the model makes it zero, or else one or minus one where `or_beside` allows."""
        width = self._value(divisor)
        if width <= 0:
            return None
        row = sum(n * prod(map(self._value, monomial)) for monomial, n in rest.items()) // width
        if abs(row) > or_beside:
            return None
        column = t.sub(as_term(rest), t.mul(divisor, t.integer(row)))
        return Form(constant(row), frozenset([t.le(t.integer(0), column), t.lt(column, divisor)]))

    def _substituted(self, rule: Form) -> Form | None:
        total: Polynomial = {}
        reasons = rule.reasons
        for monomial, coefficient in rule.polynomial.items():
            product = constant(coefficient)
            for form in map(self.of, monomial):
                product, reasons = times(product, form.polynomial), reasons | form.reasons
                if len(product) > MAX_MONOMIALS:
                    return None
            total = plus(total, product)
        return Form(total, reasons)

    def _unknowns(self, *polynomials: Polynomial) -> set[Term]:
        outer = {factor for polynomial in polynomials for monomial in polynomial for factor in monomial}
        return outer.union(*[self._inside.get(factor, ()) for factor in outer])

    def _solve(self, equation: Term) -> None:
        """Makes an equation a rule for one of its unknowns, if one occurs only once, and by itself."""
        left, right = map(self.of, equation.args)
        difference = plus(left.polynomial, right.polynomial, -1)
        common = gcd(*difference.values())
        lone = [monomial for monomial, n in difference.items() if len(monomial) == 1 and abs(n) == common]
        sides = (left.polynomial, right.polynomial)
        for monomial in sorted(lone, key=lambda m: (m[0].op == "div", {m: 1} not in sides, m[0].rank)):
            others = {m: -n // difference[monomial] for m, n in difference.items() if m != monomial}
            is_multiple = [factor.op for other in others for factor in other] == ["div"]  # x == 4 * (x // 4)
            if monomial[0] not in self._rules and (is_multiple or monomial[0] not in self._unknowns(others)):
                self._rules[monomial[0]] = Form(others, left.reasons | right.reasons | {equation})
                self._forget()
                return
