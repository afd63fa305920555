"""The symbolic path against the concrete one."""

import itertools
import operator

import pytest
from hypothesis import given, settings, strategies

from benchmarks.differential_python import I4, U4, trial
from laneproof import I8, I32, POISON, U8, U32, UNDEF, Lanes, refines
from laneproof.python.execute import execute
from laneproof.python.values import Symbolic
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver

BINARY = ["add", "sub", "mul", "floordiv", "mod", "and_", "or_", "xor", "lshift", "rshift"]
BINARY += ["eq", "ne", "lt", "le", "gt", "ge"]
VALUES = {U4: range(16), I4: range(-8, 8), int: range(-18, 19), bool: range(2)}


def symbol(name, kind):
    return Symbolic(kind, t.var(name, t.INT, -18, 18) if kind is int else t.var(name, t.BOOL if kind is bool else 4))


def agree(function, **operands):
    """Each operand is a type, which stands for all of its values, or one value."""
    free = {name: kind for name, kind in operands.items() if isinstance(kind, type)}
    run = execute(function, operands | {name: symbol(name, kind) for name, kind in free.items()}, Solver())
    assert all(obligation.conclusive for obligation in run.obligations)
    for point in itertools.product(*[VALUES[kind] for kind in free.values()]):
        values = {name: free[name](n) for name, n in zip(free, point, strict=True)}
        model = t.Model({name: int(v) % 16 if isinstance(v, I4) else int(v) for name, v in values.items()})
        fails = any(model[obligation.violated] for obligation in run.obligations)
        try:
            wanted = function(**operands | values)
        except (ArithmeticError, TypeError, ValueError):
            assert fails, values
        else:
            assert not fails, values
            assert repr(run.concrete(run.value, model)) == repr(wanted), values


@pytest.mark.parametrize("name", BINARY)
def test_binary_operators_agree_on_every_pair_at_four_bits(name):
    op = getattr(operator, name)
    for a, b in itertools.product(VALUES, repeat=2):
        agree(lambda a, b: op(a, b), a=a, b=b)
    for kind, constant in itertools.product((U4, I4, int), (-17, -9, -8, -1, 0, 1, 3, 4, 7, 8, 15, 16)):
        agree(lambda a, b: op(a, b), a=kind, b=constant)
        agree(lambda a, b: op(a, b), a=constant, b=kind)


@pytest.mark.parametrize("kind", VALUES)
def test_unary_operators_and_conversions_agree(kind):
    for function in (lambda a: -a, lambda a: +a, lambda a: abs(a), lambda a: not a, lambda a: int(a).bit_length()):
        agree(function, a=kind)
    agree(lambda a: (~(a + 0), U4(a), I4(a), U8(a), I8(a), int(a), bool(a), int(a).bit_count(), int(a) ** 3), a=kind)


@given(strategies.integers(0, 1 << 32))
@settings(max_examples=40, derandomize=True, database=None, deadline=None)
def test_generated_claims_get_the_verdict_of_an_exhaustive_run(seed):
    assert trial(seed) != "unknown"


def test_generated_claims_on_floats_do_too():
    assert {trial(seed, floats=True) for seed in range(12)} == {"proved", "refuted"}


def test_words_follow_c():
    assert (U8(250) + 7, -U8(1), U8(3) - 4, U8(0xF7) & ~15) == (1, 255, 255, 0xF0)
    assert (I8(-7) // 2, I8(-7) % 2, I8(7) // -2, I8(7) % -2, I8(-7) >> 1) == (-3, -1, -3, 1, -4)
    assert U8(255) < 256 and U8(255) != -1 and type(1 << U32(3)) is U32


@pytest.mark.parametrize(
    "operation",
    [
        lambda: I8(127) + 1,
        lambda: I8(-128) // -1,
        lambda: I8(-128) % -1,
        lambda: I32(1) << 31,
        lambda: U8(1) << 8,
        lambda: U8(1) // 0,
        lambda: U8(1) + 256,
        lambda: U8(1) + -1,
        lambda: U8(1) + U32(1),
        lambda: U8(1) == U32(1),
        lambda: U8(1) + UNDEF,
        lambda: Lanes([U8(1)])[-1],
    ],
)
def test_what_c_leaves_undefined_fails(operation):
    with pytest.raises((ArithmeticError, TypeError, IndexError)):
        operation()


def test_refinement():
    values = (U8(1), U8(2), UNDEF, POISON)
    allowed = [(got, wanted) for got in range(4) for wanted in range(4) if refines(values[got], values[wanted])]
    assert allowed == [(0, 0), (0, 2), (0, 3), (1, 1), (1, 2), (1, 3), (2, 2), (2, 3), (3, 3)]
    assert not refines(Lanes([U8(1)]), Lanes([POISON, POISON]))


def test_a_symbol_has_no_truth_value():
    with pytest.raises(TypeError):
        bool(symbol("a", bool))
