"""From obligations to a verdict, and the smallest counterexample."""

import random

import pytest

from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.errors import Unsupported
from laneproof.support.results import Counterexample, Narrowing, NarrowingKind, Result, Verdict
from laneproof.support.settings import Settings
from laneproof.verify.minimise import minimise
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.replay import confirm
from laneproof.verify.verdict import decide

x, y = t.var("x", 32), t.var("y", 32)
n = t.var("n", t.INT, 0, 2**32 - 1)
LANES = t.FunctionSymbol("v", (t.INT,), 8)


def word(value):
    return t.const(value, 32)


def lane(index):
    return t.apply(LANES, t.integer(index))


def least(facts, order):
    solver = Solver()
    model, minimal = minimise(solver, facts, solver.check(facts).model, order)
    assert minimal and all(model[fact] for fact in facts)
    return model


def test_each_verdict():
    holds, fails = Obligation(t.lt(x, t.bvand(x, y)), "holds"), Obligation(t.lt(x, y), "fails")
    beyond = Obligation(t.lt(y, x), "not modelled", conclusive=False)
    assert decide(Problem([holds], t.TRUE), Solver()).verdict is Verdict.PROVED
    assert decide(Problem([holds], t.lt(x, y), [t.lt(y, x)]), Solver()).verdict is Verdict.VACUOUS
    assert decide(Problem([holds, beyond], t.TRUE), Solver()).verdict is Verdict.UNKNOWN
    assert decide(Problem([holds, beyond, fails], t.TRUE), Solver()).obligation is fails


SMALL = Narrowing(NarrowingKind.SIZE, "x is below 8")


def below(limit, **fields):
    """The claim that x is below `limit`."""

    def example(failure, model):
        return Counterexample({"x": model[x]}, failure.message)

    too_large = Obligation(t.le(word(limit), x), "too large")
    return Problem([too_large], t.TRUE, order=lambda _: [[x]], example=example, **fields)


def test_a_narrowing_that_does_not_matter_is_dropped():
    outcome = decide(below(100, assumptions=[t.lt(x, word(50))], narrowings={SMALL: t.lt(x, word(8))}), Solver())
    assert (outcome.verdict, outcome.narrowings) == (Verdict.PROVED, ())


def test_a_failure_beyond_a_narrowing_is_bounded_and_shown():
    outcome = decide(below(100, narrowings={SMALL: t.lt(x, word(8))}), Solver())
    assert (outcome.verdict, outcome.narrowings, outcome.outside.inputs) == (Verdict.BOUNDED, (SMALL,), {"x": 100})


def test_a_failure_within_a_narrowing_is_refuted():
    assert decide(below(5, narrowings={SMALL: t.lt(x, word(8))}), Solver()).model[x] == 5


def refuse():
    raise Unsupported("it cannot be built")


@pytest.mark.parametrize(
    ("widened", "verdict", "outside"),
    [
        (None, Verdict.BOUNDED, None),
        (refuse, Verdict.BOUNDED, None),
        (lambda: below(100), Verdict.BOUNDED, {"x": 100}),
        (lambda: below(100, assumptions=[t.lt(x, word(50))]), Verdict.PROVED, None),
    ],
)
def test_a_narrowing_with_no_term_needs_a_wider_problem(widened, verdict, outside):
    outcome = decide(below(100, assumptions=[t.lt(x, word(8))], narrowings={SMALL: None}, widened=widened), Solver())
    assert (outcome.verdict, outcome.outside and outcome.outside.inputs) == (verdict, outside)


@pytest.mark.parametrize(
    ("replays", "verdict", "replayed"),
    [
        ([lambda: True], Verdict.REFUTED, True),
        ([lambda: False, lambda: True], Verdict.UNKNOWN, None),
        ([refuse, lambda: True], Verdict.REFUTED, True),
        ([refuse, lambda: False], Verdict.UNKNOWN, None),
        ([refuse], Verdict.REFUTED, False),
    ],
)
def test_the_first_replay_that_can_tell_decides(replays, verdict, replayed):
    result = confirm(Result("r", Verdict.REFUTED, counterexample=Counterexample({}, "fails")), *replays)
    assert (result.verdict, result.counterexample and result.counterexample.replayed) == (verdict, replayed)


@pytest.mark.parametrize(
    ("settings", "reason"), [(Settings(budget=200_000), "budget"), (Settings(timeout=1e-9), "time")]
)
def test_what_is_not_decided_is_unknown(settings, reason):
    a, b, c = (t.var(name, t.INT, 1) for name in "abc")
    cubes = t.eq(t.add(t.mul(a, t.mul(a, a)), t.mul(b, t.mul(b, b))), t.mul(c, t.mul(c, c)))
    outcome = decide(Problem([Obligation(cubes, "Fermat")], t.TRUE), Solver(settings))
    assert outcome.verdict is Verdict.UNKNOWN and f"the {reason} " in outcome.reason


@pytest.mark.parametrize("smallest", [0, 1, 5, 1000, 2**31, 0x9E3779B9, 2**32 - 7, 2**32 - 1])
def test_the_least_value_is_found_wherever_it_lies(smallest):
    model = least([t.le(word(smallest), t.bvand(x, y))], lambda best: [[x, y]])
    assert (model[x], model[y]) == (smallest, smallest)


def test_the_order_is_lexicographic_with_positive_numbers_first():
    draw = random.Random(1)
    a, b, c = (t.var(name, 4) for name in "abc")
    for _ in range(15):
        points = [[draw.randint(-8, 7) for _ in "abc"] for _ in range(12)]
        among = t.or_(*[t.and_(*map(t.eq, (a, b, c), [t.const(v, 4) for v in point])) for point in points])
        model = least([among], lambda best: [[t.distance_from_zero(v) for v in (a, b, c)]])
        assert [model.signed(v) for v in (a, b, c)] == min(points, key=lambda p: [(abs(v), v < 0) for v in p])


def test_hundreds_of_lanes_take_few_queries(monkeypatch):
    def order(best):
        yield [n]
        yield [lane(i) for i in range(best()[n])]

    total = t.const(0, 8)
    for i in range(0, 600, 7):
        total = t.bvxor(total, t.ite(t.lt(t.integer(i), n), lane(i), t.const(0, 8)))
    queries, check = [], Solver.check
    monkeypatch.setattr(Solver, "check", lambda *args, **kwargs: queries.append(1) or check(*args, **kwargs))
    model = least([t.lt(t.integer(513), n), t.lt(t.const(40, 8), total), t.ne(lane(100), lane(101))], order)
    assert model[n] == 514 and {i: model[lane(i)] for i in range(514) if model[lane(i)]} == {101: 1, 511: 41}
    assert len(queries) < 60


def test_a_session_keeps_its_facts_and_no_others():
    solver = Solver()
    below, above = solver.session([t.lt(x, y)]), solver.session([t.lt(y, x)])
    for value in (7, 9):
        assert below.check([t.eq(x, word(value))]).model[y] > value
        assert above.check([t.eq(x, word(value))]).model[y] < value
    below.add(t.lt(y, word(9)))
    assert below.check([t.eq(x, word(8))]).unsat and solver.check([t.eq(x, word(8))]).sat
    assert below.check([t.eq(x, word(7))]).model[y] == 8
