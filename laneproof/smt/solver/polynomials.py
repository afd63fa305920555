"""Polynomials with integer coefficients, whose unknowns are terms."""

from functools import reduce

from laneproof.smt import terms as t
from laneproof.smt.terms import Term

Monomial = tuple[Term, ...]
Polynomial = dict[Monomial, int]
"""No coefficient is zero, and a monomial's factors are in order of rank. So equal polynomials are equal dicts."""

MAX_MONOMIALS = 96  # beyond which a term is better left as an unknown


def constant(value: int) -> Polynomial:
    return {(): value} if value else {}


def unknown(term: Term) -> Polynomial:
    return {(term,): 1}


def is_constant(a: Polynomial) -> bool:
    return not any(a)


def plus(a: Polynomial, b: Polynomial, scale: int = 1) -> Polynomial:
    """`a + scale * b`."""
    total = dict(a)
    for monomial, coefficient in b.items():
        _accumulate(total, monomial, scale * coefficient)
    return total


def times(a: Polynomial, b: Polynomial) -> Polynomial:
    product: Polynomial = {}
    for left, m in a.items():
        for right, n in b.items():
            _accumulate(product, tuple(sorted(left + right, key=_rank)) if left and right else left + right, m * n)
    return product


def divide(a: Polynomial, b: Polynomial) -> tuple[Polynomial, Polynomial]:
    """A quotient and a rest with `a == quotient * b + rest`. By a constant, the rest has the least coefficients."""
    if not b:
        return {}, a
    if is_constant(b):
        divisor = b[()]
        quotient = {monomial: whole for monomial, n in a.items() if (whole := (n + divisor // 2) // divisor)}
        return quotient, plus(a, quotient, -divisor)
    lead, quotient = max(b, key=_order), {}
    while multiples := [m for m, n in a.items() if n % b[lead] == 0 and without(m, lead) is not None]:
        monomial = max(multiples, key=_order)
        part = {without(monomial, lead) or (): a[monomial] // b[lead]}
        quotient, a = plus(quotient, part), plus(a, times(part, b), -1)
    return quotient, a


def without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    """What is left of a monomial once `factors` are taken out; None if it lacks one."""
    left = list(monomial)
    for factor in factors:
        if factor not in left:
            return None
        left.remove(factor)
    return tuple(left)


def product_of(monomial: Monomial) -> Term:
    return reduce(t.mul, monomial, t.integer(1))


def as_term(a: Polynomial) -> Term:
    parts = [t.mul(product_of(monomial), t.integer(a[monomial])) for monomial in sorted(a, key=_order, reverse=True)]
    return reduce(t.add, parts, t.integer(0))


def _accumulate(total: Polynomial, monomial: Monomial, coefficient: int) -> None:
    if coefficient := total.get(monomial, 0) + coefficient:
        total[monomial] = coefficient
    else:
        total.pop(monomial, None)


def _rank(term: Term) -> int:
    return term.rank


def _order(monomial: Monomial) -> tuple[int, list[int]]:
    return len(monomial), [factor.rank for factor in monomial]
