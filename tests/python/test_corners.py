"""Corners of Python in which an interpreter could go wrong. Each must give CPython's outcome, or else be refused."""

import collections
import dataclasses
import enum
import functools
import itertools
from fractions import Fraction
from typing import NamedTuple

import pytest

from laneproof import U8, U32, Lanes, rule, table
from laneproof.lang.words import Word
from laneproof.python.execute import execute
from laneproof.python.values import Symbolic
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver

MODELLED, REFUSED = [], []
THREE, ONE_TWO, BUFFER = Fraction(3), collections.UserList([1, 2]), bytearray()


@dataclasses.dataclass
class Box:
    value: object

    def __index__(self):
        return 7

    def __radd__(self, other):
        return 1

    def __gt__(self, other):
        return True


class Base:
    def __init__(self, n):
        super().__init__()
        self.__own = n

    def own(self):
        return self.__own

    @property
    def size(self):
        return 1

    @classmethod
    def make(cls, n):
        return cls(n)


class Derived(Base):
    def __init__(self, n):
        super().__init__(n + 1)
        self.__own = n * 3

    @property
    def size(self):
        return super().size + self.__own

    @classmethod
    def make(cls, n):
        return super().make(n + 1)


class Backwards(NamedTuple):
    low: object
    high: object

    def __iter__(self):
        return iter((self.high, self.low))


class Unequal:
    def __eq__(self, other):
        return False


class Amount:
    def __add__(self, other):
        return NotImplemented if type(other) is Amount else "left"

    def __radd__(self, other):
        return "right"

    def __lt__(self, other):
        return True


class Kept(Amount):
    pass


class Scaled(Amount):
    def __radd__(self, other):
        return "subclass"

    def __gt__(self, other):
        return False


class Loose(NamedTuple):
    value: object

    def __eq__(self, other):
        return True


class Even(Word, bits=8, signed=False):
    def __init__(self, value):
        super().__init__(int(value) & ~1)


Mode = enum.Enum("Mode", "READ WRITE")
MEMBER = Kept()
MEMBERS = frozenset([MEMBER])


@functools.cache
def first_of(items):
    return items[0]


@table
def below_all(n: U8):
    return {"holds": all(rule("apart", i != n) is None for i in range(1 << 20))}


def nibbles(items):
    for item in items:
        if item == 2:
            return
        yield item & 15
        yield from (item >> 4,)


def reading(items):
    yield items[0]
    yield items[1]
    raise AssertionError("the consumer stops before this")


@MODELLED.append
def a_list_times_a_word(n):
    return [0] * U32(2), (n & 1) * (1,)


@MODELLED.append
def a_word_from_an_index(n):
    return U8(Box(0)) + n


@MODELLED.append
def a_word_does_not_defer_to_a_reflected_operator(n):
    return n + Box(0) if n & 1 else n < Box(0)


@MODELLED.append
def a_pattern_that_fails_binds_nothing(n):
    low = U8(9)
    match n, n & 1:
        case (low, 0):
            return low
    return low


@MODELLED.append
def private_names_and_super(n):
    made = Derived.make(n)
    return made.own(), made.size


@REFUSED.append
def a_named_tuple_with_its_own_order(n):
    return list(Backwards(n, 1))


@MODELLED.append
def containers_try_identity_first(n):
    item = Unequal()
    return [item] == [item], item in (item,), item == item, [item].count(item)


@MODELLED.append
def generator_functions(n):
    return list(nibbles([n, U8(0x21)])), all(x < 2 for x in nibbles([n])), sum(nibbles([n, n]))


@MODELLED.append
def a_generator_function_runs_in_step_with_its_loop(n):
    items, seen = [n, n], []
    for item in reading(items):
        items[1] = item + 1
        seen.append(item)
        if len(seen) == 2:
            break
    return seen


@MODELLED.append
def local_imports(n):
    import os.path
    from functools import reduce as fold

    return fold(max, (n, U8(2))), os.path.sep


@MODELLED.append
def a_lambda_used_within_its_pass(n):
    return [max((n, U8(2)), key=lambda x: x ^ i) for i in range(3)]


@MODELLED.append
def a_generator_inside_zip(n):
    total = 0
    for i, (a, b) in enumerate(zip((n + k for k in range(3)), map(int, (n, n)), strict=False)):
        total += int(a) * b + i
    return total


@REFUSED.append
def a_lambda_kept_past_its_pass(n):
    return [Box(lambda: n + i) for i in range(2)][0].value()  # noqa: B023, RUF015


@REFUSED.append
def a_generator_inside_enumerate_sees_later_stores(n):
    lanes = Lanes([n, U8(0), U8(0)])
    for i, lane in enumerate(lanes[k] for k in range(2)):
        lanes[i + 1] = lane
    return lanes[2]


@REFUSED.append
def a_generator_inside_zip_sees_later_values(n):
    step = 1
    pairs = zip((n + step for _ in range(2)), "ab", strict=True)
    step = 2
    return list(pairs)


@MODELLED.append
def chain_sees_later_stores(n):
    items = [n]
    chained = itertools.chain(items)
    items[0] = n + 1
    return list(chained), all(x > 1 for x in itertools.chain(items, (n,))), list(itertools.pairwise([n, 1, 2]))


@MODELLED.append
def only_reading_containers_of_several_sizes(n):
    items, pairs = [n], {0: n}
    if n & 1:
        items.append(n + 1)
        pairs[1] = n
    return list(enumerate(x for x in items)), list(enumerate(x for x in pairs.items()))


@REFUSED.append
def a_number_of_another_library(n):
    return int(n) == THREE


@REFUSED.append
def a_list_of_another_library(n):
    return [int(n), 2] == ONE_TWO


@REFUSED.append
def an_update_in_place_of_another_library(n):
    alias = BUFFER
    alias += b"x"
    return alias is BUFFER


@MODELLED.append
def a_subclass_on_the_right_goes_first(n):
    return Amount() + Scaled(), Amount() + Kept(), Amount() < Scaled()


@MODELLED.append
def one_class_gets_no_reflected_turn(n):
    return Amount() + Amount()


@MODELLED.append
def an_object_in_a_frozenset(n):
    return MEMBER in MEMBERS, Kept() in MEMBERS


@MODELLED.append
def a_cache_needs_hashable_arguments(n):
    return first_of([n] if n & 1 else (n,))


@MODELLED.append
def a_tuple_keeps_its_own_inequality(n):
    return Loose(n) != Loose(1)


@REFUSED.append
def a_word_with_its_own_constructor(n):
    return Even(n)


@REFUSED.append
def a_value_in_an_enum(n):
    return int(n) in Mode


@REFUSED.append
def a_union_of_dicts_shares_their_values(n):
    shared = []
    ({1: shared} | {})[1].append(n)
    return shared


@REFUSED.append
def a_set_gives_back_the_same_objects(n):
    return next(iter({MEMBER})) is MEMBER


def test_a_rule_cannot_leave_from_inside_a_quantifier():
    run = execute(lambda n: below_all(n), {"n": Symbolic(U8, t.var("n", 8))}, Solver())
    assert [obligation.message[:13] for obligation in run.obligations] == ["rule() inside"]


def outcomes(function):
    run = execute(function, {"n": Symbolic(U8, t.var("n", 8))}, Solver())
    for n in (0, 1, 2, 3, 0x21, 255):
        model = t.Model({"n": n})
        stop = next((obligation for obligation in run.obligations if model[obligation.violated]), None)
        yield n, repr(run.concrete(run.value, model)) if stop is None else "fails" if stop.conclusive else stop.message


@pytest.mark.parametrize("function", MODELLED, ids=lambda function: function.__name__)
def test_the_outcome_is_that_of_cpython(function):
    for n, outcome in outcomes(function):
        try:
            wanted = repr(function(U8(n)))
        except TypeError:
            wanted = "fails"
        assert outcome == wanted, n


@pytest.mark.parametrize("function", REFUSED, ids=lambda function: function.__name__)
def test_what_would_differ_is_refused(function):
    assert all(outcome.endswith("is not supported") for _, outcome in outcomes(function))
