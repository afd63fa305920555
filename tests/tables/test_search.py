"""The search and its proof, on terms, against brute force."""

import random
from itertools import product

import pytest

from laneproof import terms as t
from laneproof.settings import Settings
from laneproof.solver import Solver
from laneproof.tables import guess
from laneproof.tables.points import among, model_at, predicate
from laneproof.tables.search import TooMany, find_all

X, Y, FLAG = t.var("x", 5), t.var("y", 4), t.var("flag", t.BOOL)
GRID = list(product(range(32), range(16), range(2)))


def word(value, width=32):
    return t.const(value, width)


def random_condition(rng):
    def number(depth):
        if depth == 0:
            return rng.choice([X, t.resize(Y, 5), word(rng.randrange(32), 5)])
        return rng.choice([t.add, t.sub, t.mul, t.bvxor, t.bvand, t.mod, t.lshr])(number(depth - 1), number(depth - 1))

    tests = [rng.choice([t.lt, t.eq, t.slt])(number(2), number(1)) for _ in range(3)]
    return t.and_(tests[0], t.ite(FLAG, tests[1], tests[2]))


@pytest.mark.parametrize("seed", range(12))
def test_the_search_finds_what_brute_force_finds(seed):
    condition = random_condition(random.Random(seed))
    found = find_all([X, Y, FLAG], condition, Solver(), 10_000)
    assert not found.gap
    assert found.points == [point for point in GRID if model_at([X, Y, FLAG], point)[condition]]


def test_the_solver_alone_finds_every_row(monkeypatch):
    monkeypatch.setattr(guess.Guesser, "spread", lambda self, seed, box: iter([seed]))
    condition = t.lt(t.mul(X, t.resize(Y, 5)), word(2, 5))
    condition = t.and_(condition, t.ne(Y, word(0, 4)), t.or_(FLAG, t.eq(X, word(0, 5))))
    expected = [point for point in GRID if model_at([X, Y, FLAG], point)[condition]]
    assert len(expected) > 48
    assert find_all([X, Y, FLAG], condition, Solver(), 10_000).points == expected


@pytest.mark.parametrize("seed", range(20))
def test_among_holds_on_just_the_points_given(seed):
    rng = random.Random(seed)
    runs = [range(rng.randrange(32), rng.randrange(33), rng.randrange(1, 6)) for _ in range(4)]
    points = {(x, y, flag) for run in runs for y, flag in [(rng.randrange(3), rng.randrange(2))] for x in run}
    points |= {(7, y, 1) for y in range(seed % 3, 16, 3)} | set(rng.sample(GRID, 5))
    holds = predicate(among([X, Y, FLAG], list(points)), [X, Y, FLAG])
    assert set(filter(holds, GRID)) == points


def test_rows_that_need_a_wrap_are_found():
    x = t.var("x", 32)
    found = find_all([x], t.eq(t.mul(x, word(12)), word(24)), Solver(), 100)
    assert found.points == [(2 + n * 2**30,) for n in range(4)]


def test_negative_integers_in_even_steps():
    n = t.var("n", t.INT)
    within = t.and_(t.lt(t.integer(-40), n), t.lt(n, t.integer(40)))
    found = find_all([n], t.and_(within, t.eq(t.mod(n, t.integer(7)), t.integer(3))), Solver(), 100)
    assert found.points == [(value,) for value in range(-39, 40, 7)]


def test_the_limit_is_exact():
    x = t.var("x", 32)
    assert len(find_all([x], t.lt(x, word(50)), Solver(), 50).points) == 50
    with pytest.raises(TooMany):
        find_all([x], t.lt(x, word(51)), Solver(), 50)


def test_a_spent_budget_is_not_a_proof():
    x, y = t.var("x", 32), t.var("y", 32)
    factors = t.eq(t.mul(t.resize(x, 64), t.resize(y, 64)), word(2147483647 * 2147483629, 64))
    assert "no row is missing" in find_all([x, y], factors, Solver(Settings(budget=2000)), 100).gap
