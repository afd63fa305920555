"""Slicing and sweeping are trusted in a proof, so they must keep the value of any term."""

from random import Random

import pytest

from laneproof.execute.core.guards import Guard
from laneproof.smt import intervals
from laneproof.smt import terms as t
from laneproof.smt.bit_slices import BitSlicer
from laneproof.smt.sat_sweeping import GoalSimplifier, sweep
from laneproof.smt.solver import Solver
from laneproof.support.settings import Settings

VARIABLES = [t.var("a", 3), t.var("b", 4), t.var("c", 8), t.var("d", 1)]
BINARY = [t.bvand, t.bvor, t.bvxor, t.add, t.sub, t.mul, t.shl, t.lshr, t.ashr]


def random_terms(random, count):
    pool = list(VARIABLES)

    def some(width):
        if random.random() < 0.2:
            return t.const(random.choice((0, 1, -1, 1 << width - 1, 12, random.getrandbits(width))), width)
        return t.resize(random.choice(pool[-6:] + VARIABLES), width, signed=random.random() < 0.5)

    for _ in range(count):
        width = random.choice((1, 2, 4, 6, 8, 12))
        a, b, low = some(width), some(width), random.randrange(width)
        test = random.choice((t.lt, t.slt, t.eq))(a, b)
        choices = [
            random.choice(BINARY)(a, b),
            random.choice(BINARY)(a, b),
            t.bvnot(a),
            t.extract(a, low, random.randint(1, width - low)),
            t.concat(some(random.randint(1, 4)), a),
            t.ite(test, *random.sample((a, b), 2)),
            t.ite(test, some(width), some(width)),
        ]
        pool.append(random.choice(choices))
    return pool


def assert_same(random, before, after):
    assert [term.sort for term in before] == [term.sort for term in after]
    for _ in range(12):
        model = t.Model(
            {v.data: random.choice((0, -1, *range(2, 99, 9), random.getrandbits(8))) % (1 << v.sort) for v in VARIABLES}
        )
        assert [model[term] for term in before] == [model[term] for term in after]


def test_slicing_keeps_values():
    for seed in range(250):
        random = Random(seed)
        terms = random_terms(random, 25)
        assert_same(random, terms, BitSlicer().rewrite(terms))


def test_sweeping_keeps_values():
    for seed in range(15):
        random = Random(seed)
        terms = random_terms(random, 25)
        assert_same(random, terms, sweep(terms, BitSlicer(), Solver()))


def test_a_lane_taken_by_shifts_and_masks_becomes_the_lane():
    lanes = [t.var(f"lane {n}", 8) for n in range(4)]
    word = t.concat(*reversed(lanes))
    moved = t.bvor(t.bvand(t.lshr(word, t.const(8, 32)), t.const(0xFF00, 32)), t.resize(lanes[0], 32))
    assert BitSlicer().rewrite([t.extract(moved, 8, 8)]) == [lanes[2]]


def test_a_sweep_merges_what_is_equal_and_not_what_trials_only_suggest():
    a, b = t.var("a", 32), t.var("b", 32)
    same = t.sub(t.bvor(a, b), t.bvand(a, b))
    nearly = t.bvxor(t.bvxor(a, b), t.ite(t.eq(a, t.const(0x12345678, 32)), t.const(1, 32), t.const(0, 32)))
    first, second, third = sweep([t.bvxor(a, b), same, nearly], BitSlicer(), Solver())
    assert first is second and third is not first


@pytest.fixture
def checked(tmp_path):
    pytest.importorskip("bitwuzla")
    pytest.importorskip("cvc5")
    return Solver(Settings(cross_check=True, smtlib=tmp_path))


def test_a_cross_check_catches_a_wrong_rewrite(checked, monkeypatch):
    goals = [t.ne(*[t.var(name, 8) for name in "ab"])]
    monkeypatch.setattr(BitSlicer, "rewrite", lambda self, terms: [t.FALSE] * len(terms))
    assert GoalSimplifier(Solver()).simplify(goals, []) == [t.FALSE]
    assert GoalSimplifier(checked).simplify(goals, []) == goals
    assert "disagree" in checked.remarks()[-1]


def test_a_cross_check_catches_a_wrong_range(checked, monkeypatch):
    def below(limit):
        return t.lt(t.var("n", 8), t.const(limit, 8))

    guard = Guard(Guard(None, t.TRUE, checked.confirm), below(9))
    assert guard.settle(below(20)) is t.TRUE and "confirmed 1 of 1" in checked.remarks()[0]
    monkeypatch.setattr(intervals, "decided", lambda *_: True)
    assert guard.settle(below(5)) is below(5) and "disagree" in checked.remarks()[-1]
