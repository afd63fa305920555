"""Overloaded comparisons, in every place that Python asks for one, against CPython."""

import dataclasses
import enum
import functools
import operator
from typing import NamedTuple

import pytest

from laneproof import U8
from laneproof.python.execute import execute
from laneproof.python.values import Symbolic
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver


class Mask:
    """Each method gives a value of its own, which is 0 on some operands."""

    def __init__(self, n):
        self.n = n

    def __lt__(self, other):
        return (self.n + 2 * size(other)) % 3 * 2

    def __gt__(self, other):
        return self.n % 2 * 16

    def __eq__(self, other):
        return (self.n + 3 * size(other)) % 4 // 2 * 64


class Narrow(Mask):
    def __ge__(self, other):
        return None if self.n else 7


class Shy(Mask):
    def __lt__(self, other):
        return NotImplemented if self.n == 1 else 5

    def __eq__(self, other):
        return NotImplemented


@functools.total_ordering
class Subset:
    def __init__(self, n):
        self.n = n

    def __lt__(self, other):
        return self.n != size(other) and self.n & size(other) == self.n

    def __eq__(self, other):
        return self.n == size(other)


@dataclasses.dataclass(order=True)
class Ordered:
    n: object


@dataclasses.dataclass
class Declining:
    n: int

    def __eq__(self, other):
        return NotImplemented


class Pair(NamedTuple):
    n: int

    def __gt__(self, other):
        return 9

    def __eq__(self, other):
        return 0


class Single(NamedTuple):
    n: int


class Level(enum.IntEnum):
    ONE = 1


class Odd(enum.IntEnum):
    ONE = 1

    def __gt__(self, other):
        return 11


class Name(enum.StrEnum):
    LOW = "low"

    def __lt__(self, other):
        return 13


def size(value):
    return value.n if isinstance(value, (Mask, Subset)) else 1


OVERLOADING = [Mask, Narrow, Shy, Subset, Ordered, Declining, Pair, lambda n: Odd.ONE, lambda n: Ordered(Mask(n))]
PLAIN = [Single, int, U8, lambda n: Level.ONE, lambda n: None, lambda n: (Mask(n), 1)]
OPERATORS = [operator.lt, operator.ge, operator.gt, operator.eq, operator.ne]
USES = {
    "chain": lambda a, b, c: a < b < c,
    "longer chain": lambda a, b, c: a == b > c != a,
    "lists": lambda a, b, c: [a, b] > [c, a],
    "in a list": lambda a, b, c: a in [b, c],
    "in a tuple": lambda a, b, c: a not in (b, c),
    "in an iterator": lambda a, b, c: a in iter([b, c]),
    "count": lambda a, b, c: ([b, c].count(a), (b, c).count(a)),
    "min and max": lambda a, b, c: (min(a, b, c).n, max([a, b, c]).n),
    "sorted": lambda a, b, c: [x.n for x in sorted([a, b, c, Mask(5)])],
    "sorted backwards": lambda a, b, c: [x.n for x in sorted([a, b, c], reverse=True)],
}


def assert_as_in_cpython(function):
    run = execute(function, {"n": Symbolic(U8, t.var("n", 8, 0, 3))}, Solver())
    for n in range(4):
        model = t.Model({"n": n})
        stop = next((obligation for obligation in run.obligations if model[obligation.violated]), None)
        got = repr(run.concrete(run.value, model)) if stop is None else "fails" if stop.conclusive else stop.message
        try:
            wanted = repr(function(U8(n)))
        except TypeError:
            wanted = "fails"
        assert got == wanted, (n, [cell.cell_contents for cell in function.__closure__])


@pytest.mark.parametrize("compare", OPERATORS)
def test_each_pair_of_operands(compare):
    def comparing(left, right):
        return lambda n: compare(left(int(n)), right(1))

    assert_as_in_cpython(comparing(lambda n: Name.LOW, lambda n: "low"))
    assert_as_in_cpython(comparing(lambda n: (Mask(n), 1), lambda n: (Mask(n), 1)))
    for left in [*OVERLOADING, *PLAIN]:
        for right in OVERLOADING if left in PLAIN else [*OVERLOADING, *PLAIN]:
            assert_as_in_cpython(comparing(left, right))


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("kind", [Mask, Subset])
def test_each_use_of_a_comparison(use, kind):
    assert_as_in_cpython(lambda n: use(kind(int(n)), kind(2), kind(3 - int(n))))
