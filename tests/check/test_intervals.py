"""Intervals decide branches with no solver, so they are compared with plain evaluation."""

import random

from laneproof.smt import intervals
from laneproof.smt import terms as t

X = t.var("x", 4)


def comparison(draw):
    subject = X
    for _ in range(draw.randrange(3)):
        width = subject.sort
        wider = t.resize(subject, width + 2, signed=draw.random() < 0.5)
        subject = draw.choice(
            [wider, t.add(subject, t.const(draw.randrange(64), width)), t.extract(subject, 1, width - 1)]
        )
    sides = draw.sample([subject, t.const(draw.randrange(256), subject.sort)], 2)
    return draw.choice([t.eq, t.ne, t.lt, t.le, t.slt, t.sle])(*sides)


def test_ranges_hold_exactly_the_values_that_meet_a_condition():
    draw, exact = random.Random(0), 0
    for _ in range(3000):
        condition = draw.choice([t.and_, t.or_])(*[comparison(draw) for _ in range(draw.randint(1, 3))])
        wanted = [x for x in range(16) if t.Model({"x": x})[condition]]
        allowed = list(intervals.members(intervals.narrowed({}, condition).get(X, intervals.whole(X))))
        assert set(wanted) <= set(allowed)
        if (found := intervals.solutions(condition)) and found[0] is X:
            exact += 1
            assert allowed == wanted
            assert intervals.decided({}, condition) == {0: False, 16: True}.get(len(wanted))
    assert exact > 1000
