"""The search and its proof, on terms, against brute force."""

import random
from itertools import product

import pytest

from laneproof.commands.table import guess, sweep
from laneproof.commands.table.points import among, model_at, predicate, relaxed
from laneproof.commands.table.search import TooMany, find_all
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.settings import Settings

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
    condition = t.and_(t.lt(t.add(X, t.resize(Y, 5)), word(2, 5)), t.or_(FLAG, t.eq(X, word(0, 5))))
    expected = [point for point in GRID if model_at([X, Y, FLAG], point)[condition]]
    assert len(expected) > 24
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


@pytest.mark.parametrize("seed", range(30))
def test_dropping_products_loses_no_point(seed):
    condition = random_condition(random.Random(seed))
    wider = relaxed(t.not_(condition) if seed % 2 else condition, [X, Y, FLAG][: 1 + seed % 3])
    assert not any(map(t.is_nonlinear, t.walk([wider])))
    holds, widened = predicate(condition, [X, Y, FLAG]), predicate(wider, [X, Y, FLAG])
    assert all(widened(point) for point in GRID if holds(point) != seed % 2)


@pytest.mark.parametrize("seed", range(30))
def test_the_sweep_finds_what_evaluation_finds(seed, monkeypatch):
    monkeypatch.setattr(sweep, "_SMALL_BOX", 8)
    condition = random_condition(random.Random(seed))
    assert sorted(sweep.sweep([X, Y, FLAG], condition, 10_000)) == list(
        filter(predicate(condition, [X, Y, FLAG]), GRID)
    )


def test_the_sweep_crosses_zero_and_gives_up_on_what_never_ends():
    m, n = t.var("m", t.INT), t.var("n", t.INT)
    twelve = t.eq(t.mul(m, n), t.integer(12))
    near = t.and_(*[t.and_(t.lt(t.integer(-999), v), t.lt(v, t.integer(999))) for v in (m, n)])
    assert sorted(sweep.sweep([m, n], t.and_(near, twelve), 99)) == [
        (a, 12 // a) for a in range(-12, 13) if a and 12 % a == 0
    ]
    assert sweep.sweep([m, n], t.lt(t.integer(0), t.mul(m, n)), 99) is None


def test_a_product_that_wraps_is_solved_for_each_value_of_its_small_factor():
    x, y = t.var("x", 32), t.var("y", 32)
    condition = t.and_(t.lt(y, word(5)), t.eq(t.mul(x, y), word(12)))
    wanted = [(x, y) for y in (1, 2, 3, 4) for x in range(12 // y, 2**32, 2**32 // (y & -y))]
    assert find_all([x, y], condition, Solver(), 100).points == sorted(wanted)
    with pytest.raises(TooMany) as excess:
        find_all([x, y], condition, Solver(), 5)
    assert excess.value.example in wanted


def test_scattered_rows_do_not_cost_a_query_each(monkeypatch):
    solver, queries = Solver(), []
    monkeypatch.setattr(solver, "check", lambda *a, check=solver.check, **k: queries.append(a) or check(*a, **k))
    x, listed = t.var("x", 32), sorted(random.Random(0).sample(range(2**32), 100))
    assert find_all([x], t.or_(*[t.eq(x, word(n)) for n in listed]), solver, 100).points == [(n,) for n in listed]
    bucket = t.and_(t.lt(x, word(2**14)), t.lt(t.mul(x, word(2654435761)), word(2**25)))
    wanted = [(n,) for n in range(2**14) if n * 2654435761 % 2**32 < 2**25]
    assert find_all([x], bucket, solver, 1000).points == wanted
    assert len(queries) < 30
