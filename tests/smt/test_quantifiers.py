"""Quantifiers in each polarity, nested, and over more indices than can be tried."""

import pytest

from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.results import Verdict
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.verdict import decide

n, m = (t.var(name, t.INT, 0, 2**32 - 1) for name in "nm")
number = t.integer


def lanes(name):
    return lambda index: t.apply(t.FunctionSymbol(name, (t.INT,), 8), index)


v, w = lanes("v"), lanes("w")


def every(stop, body, name="i"):
    return t.forall(t.index(name), number(0), stop, body(t.index(name)))


def byte(value):
    return t.const(value, 8)


def plus(a, value):
    return t.add(a, number(value))


def doubled(index):
    return t.to_int(t.mul(t.from_int(index, 32), t.const(2, 32)))


ones = every(n, lambda i: t.eq(v(i), byte(1)))
rising = every(plus(n, -1), lambda i: t.lt(v(i), v(plus(i, 1))))
in_order = every(n, lambda i: every(i, lambda j: t.lt(v(j), v(i)), "j"))

IMPOSSIBLE = {
    "a weaker body": [ones, t.not_(every(n, lambda i: t.lt(v(i), byte(2))))],
    "one lane": [ones, t.lt(m, n), t.eq(v(m), byte(0))],
    "a shifted index": [ones, t.not_(every(plus(n, -3), lambda i: t.eq(v(plus(i, 3)), byte(1))))],
    "a scaled index": [
        every(n, lambda i: t.eq(v(plus(t.mul(i, number(2)), 1)), w(i))),
        t.lt(m, t.mul(n, number(2))),
        t.eq(t.mod(m, number(2)), number(1)),
        t.ne(v(m), w(t.div(m, number(2)))),
    ],
    "an index in words": [
        t.lt(n, number(2**31)),
        every(n, lambda i: t.eq(v(doubled(i)), byte(1))),
        t.lt(m, n),
        t.eq(v(t.mul(m, number(2))), byte(0)),
    ],
    "two steps": [rising, t.lt(plus(m, 2), n), t.le(v(plus(m, 2)), v(m))],
    "nested": [in_order, t.not_(rising)],
    "as a condition": [t.eq(t.ite(ones, byte(1), byte(2)), byte(2)), t.eq(n, number(1)), t.eq(v(number(0)), byte(1))],
    "no function": [every(n, lambda i: t.lt(i, number(7))), t.lt(number(7), n)],
    "all of any": [
        every(n, lambda i: t.not_(every(m, lambda j: t.ne(v(i), w(j)), "j"))),
        every(m, lambda j: t.lt(w(j), byte(9)), "j"),
        t.not_(every(n, lambda i: t.lt(v(i), byte(9)))),
    ],
}
POSSIBLE = {
    "a stronger body": [every(n, lambda i: t.lt(v(i), byte(2))), t.not_(ones)],
    "hundreds of lanes": [ones, t.lt(number(513), n)],
    "a chain": [rising, t.lt(number(5), n)],
    "nested": [in_order, t.lt(number(3), n)],
    "a far witness": [t.not_(every(n, lambda i: t.ne(doubled(i), number(2**32 - 2))))],
    "a long run of zeros": [every(n, lambda i: t.lt(v(i), byte(9))), t.lt(number(2**31), n), t.eq(v(m), byte(3))],
    "a reused name": [every(n, lambda i: t.and_(t.eq(w(i), byte(2)), t.not_(ones))), t.lt(number(1), n)],
}


@pytest.mark.parametrize("name", IMPOSSIBLE)
def test_impossible(name):
    assert Solver().check(IMPOSSIBLE[name]).unsat


@pytest.mark.parametrize("name", POSSIBLE)
def test_possible(name):
    answer = Solver().check(POSSIBLE[name])
    assert answer.sat and all(answer.model[fact] for fact in POSSIBLE[name])


def test_a_model_too_long_to_check_is_only_a_candidate():
    answer = Solver().check([ones, t.lt(number(2**31), n)])
    assert not answer.sat and not answer.unsat and answer.model[n] > 2**31


def test_the_least_length_is_found_far_beyond_what_can_be_tried():
    claim = every(n, lambda i: t.eq(doubled(i), t.mul(i, number(2))))
    outcome = decide(Problem([Obligation(t.not_(claim), "wraps")], t.TRUE, order=lambda best: [[n]]), Solver())
    assert outcome.verdict is Verdict.REFUTED and outcome.model[n] == 2**31 + 1
