"""Rewrites, mostly of comparisons, that look too far down for the term layer to try on every term."""

from functools import reduce

from laneproof.smt import terms as t
from laneproof.smt.solver.polynomials import MAX_MONOMIALS, Polynomial, constant, is_constant, plus, times, unknown
from laneproof.smt.terms import Term

_DEEPEST = 130  # a loop over the bits of a word of 128
_FEW_BITS = 6
_COMPARE = ("eq", "lt", "slt")
_RING = ("add", "sub", "mul")


class Comparisons:
    """`simplified` gives a term with the same value. `allowance` is how many choices it may open up in all."""

    def __init__(self, allowance: int) -> None:
        self._allowance = allowance
        self._polynomials: dict[tuple[Term, int], Polynomial] = {}

    def simplified(self, term: Term) -> Term:
        if term.op == "extract" and term.data == 0 and term.sort <= _FEW_BITS and term.args[0].op in _RING:
            return self._in_few_bits(term)
        if term.op not in _COMPARE or term.args[0].sort <= 0:
            return term
        a, b = term.args
        if term.op == "eq" and not b.is_const and (a.op in _RING or b.op in _RING or a.op == b.op == "concat"):
            gap = _reduced(plus(self._polynomial(a, a.sort), self._polynomial(b, b.sort), -1), a.sort)
            if is_constant(gap):
                return t.boolean(not gap)
        if (a.is_const or b.is_const) and (by_arms := self._arm_by_arm(term)) is not None:
            return by_arms
        return _on_whole_words(term)

    def _arm_by_arm(self, test: Term, depth: int = 0) -> Term | None:
        """A test of a count that a loop has left is a test of the conditions on which the loop ended.

        None unless the subject is a choice, and the ranges of its innermost arms settle the test.
        """
        if test.is_const:
            return test
        if test.op not in _COMPARE or depth > _DEEPEST or self._allowance <= 0:
            return None
        choice = test.args[test.args[0].is_const]
        if choice.op != "ite" or not test.args[not test.args[0].is_const].is_const:
            return None
        self._allowance -= 1
        condition, *arms = choice.args
        results = []
        for arm in arms:
            result = self._arm_by_arm(t.rebuild(test, [arm if arg is choice else arg for arg in test.args]), depth + 1)
            if result is None:
                return None
            results.append(result)
        if condition.op == test.op != "eq" and set(condition.args) == set(arms):  # a minimum or a maximum
            needs_both = (arms[0] is condition.args[1]) == (choice is test.args[0])
            return (t.and_ if needs_both else t.or_)(*results)
        return t.ite(condition, *results)

    def _in_few_bits(self, low: Term) -> Term:
        """A bank or a lane needs no wide multiplier."""
        polynomial = self._polynomial(low, low.sort)
        if all(len(monomial) <= 1 for monomial in polynomial):
            return low
        products = [
            reduce(t.mul, [t.resize(word, low.sort) for word in monomial], t.const(n, low.sort))
            for monomial, n in polynomial.items()
        ]
        return reduce(t.add, products)

    def _polynomial(self, word: Term, bits: int, depth: int = 0) -> Polynomial:
        """Equal to `word` modulo `2 ** bits`. Its unknowns are words, read as unsigned."""
        if (word, bits) not in self._polynomials:
            expanded = self._expanded(word, bits, depth + 1) if depth < _DEEPEST else unknown(word)
            self._polynomials[word, bits] = (
                _reduced(expanded, bits) if len(expanded) <= MAX_MONOMIALS else unknown(word)
            )
        return self._polynomials[word, bits]

    def _expanded(self, word: Term, bits: int, depth: int) -> Polynomial:
        if word.is_const:
            return constant(word.data)
        if word.op in _RING:
            a, b = (self._polynomial(arg, bits, depth) for arg in word.args)
            return times(a, b) if word.op == "mul" else plus(a, b, 1 if word.op == "add" else -1)
        if word.op == "bvnot":
            return plus(constant(-1), self._polynomial(word.args[0], bits, depth), -1)
        if (word.op == "extract" and word.data == 0) or (word.op in ("sext", "concat") and bits <= word.args[-1].sort):
            return self._polynomial(word.args[-1], bits, depth)
        if word.op == "concat":
            top, bottom = word.args
            return plus(
                self._exactly(bottom, depth), self._polynomial(top, bits - bottom.sort, depth), 1 << bottom.sort
            )
        return unknown(word)

    def _exactly(self, word: Term, depth: int) -> Polynomial:
        """Equal to `word` as a number: sums and multiples are opened up where ranges show that they do not wrap."""
        if word.is_const:
            return constant(word.data)
        if word.op == "concat" and word.args[0].hi == 0:
            return self._exactly(word.args[1], depth)
        if word.op in ("add", "mul") and word.args[1].is_const and depth < _DEEPEST:
            inner, number = word.args[0], word.args[1].data
            if not ((inner.hi or 0) + number if word.op == "add" else (inner.hi or 0) * number) >> word.sort:
                return (plus if word.op == "add" else times)(self._exactly(inner, depth + 1), constant(number))
        return unknown(word)


def _reduced(polynomial: Polynomial, bits: int) -> Polynomial:
    return {monomial: rest for monomial, n in polynomial.items() if (rest := n % (1 << bits))}


def _on_whole_words(test: Term) -> Term:
    """Tests of a word's top bits become bounds on the word, which narrow its range and are linear in integers."""
    a, b = test.args
    if test.op == "eq" and a.op == "extract" and b.is_const and b.data == 0 and a.data + a.sort == a.args[0].sort:
        return t.lt(a.args[0], t.const(1 << a.data, a.args[0].sort))
    if test.op == "slt" and a.op == "bvxor" and b.is_const and b.data == 0:
        return t.ne(*[t.slt(arg, b) for arg in a.args])
    return test
