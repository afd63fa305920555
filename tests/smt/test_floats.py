"""Exact arithmetic against NumPy and ml_dtypes; circuits, rewrites and abstractions against exact arithmetic."""

import itertools
import math
import os
import random
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.solver.edge_values import _edge_float
from laneproof.smt.solver.exhaustion import _column
from laneproof.smt.solver.float_abstraction import _uninterpreted
from laneproof.smt.solver.float_circuits import circuit
from laneproof.smt.terms import Model, floats
from laneproof.smt.terms.logic import node
from laneproof.support import softfloat as soft
from laneproof.support.softfloat import (
    BF16,
    E2M1,
    E4M3,
    E5M2,
    E8M0,
    F16,
    F32,
    F64,
    FORMATS,
    Format,
    Operation,
    Rounding,
)
from laneproof.verify.minimise import minimise

NEAREST = Rounding.NEAREST_EVEN
SEEDS = int(os.environ.get("LANEPROOF_SEEDS", 16))
DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "e5m2": ml_dtypes.float8_e5m2,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
    "e8m0": ml_dtypes.float8_e8m0fnu,
}
ARITY = {"add": 2, "mul": 2, "div": 2, "rem": 2, "fma": 3, "sqrt": 1, "integral": 1}
TINY = Format("tiny", 3, 1)
each_format = pytest.mark.parametrize("format", FORMATS.values(), ids=str)


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def inputs(format, arity, most):
    """Every input if there are at most `most`, else that many around the boundaries."""
    if 1 << format.bits * arity <= most:
        return list(itertools.product(range(1 << format.bits), repeat=arity))
    draw = random.Random(0)
    return [tuple(_edge_float(format, draw) for _ in range(arity)) for _ in range(most)]


def array(format, patterns):
    return np.array(patterns, f"u{max(format.bits // 8, 1)}").view(DTYPES[format.name])


def patterns(format, values):
    """With the canonical NaN."""
    found = values.view(f"u{max(format.bits // 8, 1)}").tolist()
    return [format.nan if format.is_nan(bits) else bits for bits in found]


@each_format
def test_arithmetic_agrees_with_numpy(format):
    functions = [("add", np.add), ("mul", np.multiply), ("div", np.divide), ("rem", np.fmod), ("sqrt", np.sqrt)]
    operations = [(name, NEAREST, function) for name, function in functions]
    wholes = {NEAREST: np.rint, Rounding.UP: np.ceil, Rounding.DOWN: np.floor, Rounding.TOWARD_ZERO: np.trunc}
    operations += [("integral", rounding, function) for rounding, function in wholes.items()]
    for name, rounding, function in operations:
        rows = inputs(format, ARITY[name], 1 << 16 if format.bits <= 8 else 3000)
        columns = [array(format, column) for column in zip(*rows, strict=True)]
        wanted = patterns(format, function(*columns))
        is_invalid = np.isnan(function(*[column.astype(np.float64) for column in columns]))
        wanted = [format.nan if invalid else bits for bits, invalid in zip(wanted, is_invalid, strict=True)]
        # ml_dtypes computes in f32, which shows only where a product of scales underflows to zero.
        wide = F32 if format.is_scale else format
        rows = [[soft.convert(format, wide, NEAREST, bits) for bits in row] for row in rows] if wide is F32 else rows
        got = [soft.arithmetic(name, wide, rounding, *row) for row in rows]
        assert [soft.convert(wide, format, NEAREST, bits) for bits in got] == wanted, name


@each_format
def test_conversions_agree_with_ml_dtypes(format):
    codes = [bits for (bits,) in inputs(format, 1, 2000) if not format.is_nan(bits)]
    exact = array(format, codes).astype(np.float64)
    assert [format.value(bits) for bits in codes] == exact.tolist()
    assert [format.nearest(float(format.text(bits))) for bits in codes] == codes
    for target in FORMATS.values():
        wanted = patterns(target, exact.astype(DTYPES[target.name]))
        assert [soft.convert(format, target, NEAREST, bits) for bits in codes] == wanted, target


@pytest.mark.parametrize("format", [E5M2, F16, F32], ids=str)
def test_each_rounding_gives_the_neighbour_that_it_names(format):
    for row in inputs(format, 3, 3000):
        if not all(math.isfinite(format.value(bits)) for bits in row):
            continue
        a, b, c = (Fraction(format.value(bits)) for bits in row)
        exact = a * b + c
        got = {rounding: soft.arithmetic("fma", format, rounding, *row) for rounding in Rounding}
        down, up = format.value(got[Rounding.DOWN]), format.value(got[Rounding.UP])
        assert down <= exact <= up
        if exact == 0 or down == up:
            assert {format.value(bits) for bits in got.values()} == {exact}
            continue
        inner, outer = sorted((got[Rounding.DOWN], got[Rounding.UP]))
        assert outer == inner + 1 and got[Rounding.TOWARD_ZERO] == inner
        if math.isfinite(up - down):
            excess = abs(exact) - abs(Fraction(up) + Fraction(down)) / 2
            assert got[Rounding.NEAREST_AWAY] == (outer if excess >= 0 else inner)
            assert got[NEAREST] == (outer if excess > 0 or (excess == 0 and inner % 2) else inner)


def operations(format):
    for rounding in Rounding:
        yield from ((Operation(name, format, rounding), arity) for name, arity in ARITY.items())
        for target, saturate in itertools.product((F16, F64, E4M3, E2M1, E8M0), (False, True)):
            yield Operation("convert", format, rounding, target, saturate), 1
        for signed in (False, True):
            yield Operation("from_integer", format, rounding, integer_bits=format.bits, signed=signed), 1
            for bits in (1, 4, 32):
                yield Operation("to_integer", format, rounding, integer_bits=bits, signed=signed), 1


def values(term, variables, rows):
    """The term on all rows at once, which is much quicker than a model for each."""
    columns = dict(zip(variables, zip(*rows, strict=True), strict=True))
    for part in t.walk([term], skip=variables):
        columns[part] = _column(part, [columns[arg] for arg in part.args]) or [part.data] * len(rows)
    return list(columns[term])


def variables(format, count):
    return [t.var(name, format.bits) for name in "abc"[:count]]


@pytest.mark.parametrize("format", [TINY, *FORMATS.values()], ids=str)
def test_circuits_agree_with_exact_arithmetic(format):
    for operation, arity in operations(format):
        rows, names = inputs(format, arity, 1024 if format is TINY else 4 * SEEDS), variables(format, arity)
        assert values(circuit(operation, names), names, rows) == [operation(*row) for row in rows], operation


@pytest.mark.parametrize("name", ["mul", "fma"])
def test_the_short_path_for_a_power_of_two_is_exact(name):
    names, operation = variables(TINY, ARITY[name] - 1), Operation(name, TINY)
    rows = list(itertools.product(range(1 << TINY.bits), repeat=len(names)))
    for factor in range(0, 1 << TINY.bits, 2):
        term = circuit(operation, [names[0], t.const(factor, TINY.bits), *names[1:]])
        assert values(term, names, rows) == [operation(row[0], factor, *row[1:]) for row in rows], factor


@pytest.mark.parametrize(
    ("format", "knows_signs"), [(TINY, True), *[(each, False) for each in (TINY, E2M1, E4M3, E8M0)]], ids=str
)
def test_an_uninterpreted_function_can_be_the_real_one(format, knows_signs):
    for operation, arity in operations(format):
        rows, names = inputs(format, arity, 1024), variables(format, arity)
        abstract = _uninterpreted(operation, names, knows_signs=knows_signs)
        calls = [term for term in t.walk([abstract]) if term.op == "apply"]
        [real] = t.substitute(
            [abstract], {call: node("float", call.sort, *call.args, data=operation) for call in calls}
        )
        assert values(real, names, rows) == [operation(*row) for row in rows], operation


@each_format
def test_comparisons_and_classes_agree_with_python(format):
    a, b = names = variables(format, 2)
    rows = inputs(format, 2, 4096)
    numbers = [(format.value(x), format.value(y)) for x, y in rows]
    tests = [
        (floats.less(format, a, b), lambda x, y: x < y),
        (floats.less_or_equal(format, a, b), lambda x, y: x <= y),
        (floats.equal(format, a, b), lambda x, y: x == y),
        (floats.is_nan(format, a), lambda x, _: math.isnan(x)),
        (floats.is_infinite(format, a), lambda x, _: math.isinf(x)),
        (floats.is_subnormal(format, a), lambda x, _: not format.is_scale and 0 < abs(x) < 2.0 ** (1 - format.bias)),
        (floats.fits_integer(format, a, 8, signed=True), lambda x, _: -129 < x < 128),
        (floats.fits_integer(format, a, 32, signed=True), lambda x, _: -(2**31) - 1 < x < 2**31),
        (floats.fits_integer(format, a, 64, signed=False), lambda x, _: -1 < x < 2**64),
    ]
    for number, (term, meaning) in enumerate(tests):
        assert values(term, names, rows) == [meaning(*pair) for pair in numbers], number
    for ours, propagate, theirs in [(floats.minimum, True, np.minimum), (floats.maximum, False, np.fmax)]:
        got = [format.value(bits) for bits in values(ours(format, a, b, propagate_nan=propagate), names, rows)]
        np.testing.assert_array_equal(got, theirs(*zip(*numbers, strict=True)))


def random_term(draw, format, depth, names):
    """A term, and what it computes with no rewriting. Conversions abound, since most rewrites are about them."""
    narrow = names[0].sort == format.bits
    if depth <= 0 or draw.random() < 0.15:
        if draw.random() < 0.3:
            bits = format.nearest(draw.choice((1, -1, -0.0, 0, 2, 0.5, 3, 1.125, math.inf, math.nan)))
            return t.const(bits, format.bits), lambda _: bits
        if narrow:
            position = draw.randrange(2)
            return names[position], lambda row: row[position]
    kind = (
        "convert"
        if depth <= 0
        else draw.choice([*ARITY, "add", "mul", "neg", "nan", "flush", "integer", *["convert"] * 6])
    )
    rounding = draw.choice([*Rounding, *[NEAREST] * 10])
    if kind == "integer":
        signed, extends_sign = draw.random() < 0.5, draw.random() < 0.5
        word = t.resize(names[0], 9, signed=extends_sign)
        operation = Operation("from_integer", format, rounding, None, False, 9, signed)
        return floats.operate(operation, word), lambda row: operation(Model({"a": row[0]})[word])
    source = format if kind != "convert" else TINY if depth <= 0 else draw.choice([TINY, TINY, *WIDER])
    terms, runs = zip(*[random_term(draw, source, depth - 1, names) for _ in range(ARITY.get(kind, 1))], strict=True)
    if kind == "neg":
        return floats.neg(format, *terms), lambda row: runs[0](row) ^ format.sign_mask
    if kind == "flush":
        term, least = (
            floats.flushed(format, floats.neg(format, floats.flushed(format, *terms))),
            1 << format.fraction_bits,
        )
        kept = [
            bits if bits & ~format.sign_mask >= least else bits & format.sign_mask for bits in range(1 << format.bits)
        ]
        return term, lambda row: kept[runs[0](row)] ^ format.sign_mask
    if kind == "nan":
        nan = (1 << format.bits) - 1
        term = floats.with_nan(format, *terms, t.const(nan, format.bits))
        return term, lambda row: nan if format.is_nan(runs[0](row)) else runs[0](row)
    operation = Operation(kind, source, rounding, format if kind == "convert" else None)
    return floats.operate(operation, *terms), lambda row: operation(*[run(row) for run in runs])


WIDER = [Format("just wide enough", 3, 5), Format("too short", 3, 3), Format("long", 4, 5), E4M3]


def test_rewrites_keep_the_value():
    names, draw = variables(TINY, 2), random.Random(0)
    for _ in range(15 * SEEDS):
        format = draw.choice([TINY, TINY, *WIDER])
        (a, run_a), (b, run_b) = (random_term(draw, format, depth, names) for depth in (3, 0))
        rows = draw.sample(inputs(TINY, 2, 1024), 40)
        assert values(a, names, rows) == [run_a(row) for row in rows], a
        wanted = [format.value(run_a(row)) < format.value(run_b(row)) for row in rows]
        assert values(floats.less(format, a, b), names, rows) == wanted, (a, b)


@pytest.mark.parametrize("name", ["add", "mul", "div", "sqrt"])
@pytest.mark.parametrize(("narrow", "wide"), [(TINY, WIDER[0]), (Format("n", 3, 2), Format("w", 3, 8)), (BF16, F32)])
def test_a_narrow_operation_through_a_wide_format_is_the_narrow_one(name, narrow, wide):
    names = variables(narrow, ARITY[name])
    through = floats.operate(Operation(name, wide), *[floats.convert(narrow, wide, x) for x in names])
    assert floats.convert(wide, narrow, through) is floats.operate(Operation(name, narrow), *names)
    for row in inputs(narrow, len(names), 4096):
        result = soft.arithmetic(name, wide, NEAREST, *[soft.convert(narrow, wide, NEAREST, x) for x in row])
        assert soft.convert(wide, narrow, NEAREST, result) == soft.arithmetic(name, narrow, NEAREST, *row)


@pytest.mark.parametrize(
    ("narrow", "wide", "is_same"),
    [
        (TINY, Format("w", 5, 9), True),
        (Format("n", 3, 2), Format("w", 5, 12), True),
        (F16, F64, True),
        (F16, F32, False),
        (BF16, F64, False),
    ],
)
def test_a_narrow_fma_through_a_format_that_spans_it_is_the_narrow_one(narrow, wide, is_same):
    names = variables(narrow, 3)
    through = floats.fma(wide, *[floats.convert(narrow, wide, x) for x in names])
    assert (floats.convert(wide, narrow, through) is floats.fma(narrow, *names)) == is_same
    for row in inputs(narrow, 3, 8192) if is_same else ():
        result = soft.arithmetic("fma", wide, NEAREST, *[soft.convert(narrow, wide, NEAREST, x) for x in row])
        assert soft.convert(wide, narrow, NEAREST, result) == soft.arithmetic("fma", narrow, NEAREST, *row)


def test_operand_order_is_settled_without_a_multiplier():
    a, b, c = variables(F64, 3)
    swaps = t.var("swaps", t.BOOL)
    crossed = floats.mul(F64, floats.neg(F64, t.ite(swaps, a, b)), floats.neg(F64, t.ite(swaps, b, a)))
    solver = Solver()
    assert solver.check([t.ne(floats.div(F64, crossed, c), floats.div(F64, floats.mul(F64, a, b), c))]).unsat
    assert solver.check([t.ne(floats.fma(F64, a, b, c), floats.add(F64, floats.mul(F64, a, b), c))]).sat
    assert solver.work_done < 2_000_000


def test_circuits_decide_what_abstraction_cannot():
    n = t.var("n", 32)
    twice = floats.convert(F32, BF16, floats.from_integer(F32, n, signed=True))
    differs = t.ne(twice, floats.from_integer(BF16, n, signed=True))
    solver = Solver()
    model, _ = minimise(solver, [differs], solver.check([differs]).model, lambda _: [[n]])
    assert model[n] == 16842753
    [x] = variables(F32, 1)
    assert solver.check([t.ne(floats.add(F32, x, x), floats.mul(F32, x, floats.number(F32, 2)))]).unsat


@pytest.mark.parametrize(
    ("condition", "simplest"),
    [
        (lambda x: floats.less(F32, floats.mul(F32, x, x), x), 0.5),
        (lambda x: floats.equal(F32, floats.add(F32, x, floats.number(F32, 1)), x), 2.0**24),
        (lambda x: floats.less(F32, floats.convert(BF16, F32, floats.convert(F32, BF16, x)), x), 1 + 2.0**-8),
    ],
)
def test_the_simplest_float_is_chosen(condition, simplest):
    [x], solver = variables(F32, 1), Solver()
    start = solver.check([condition(x)]).model
    model, _ = minimise(solver, [condition(x)], start, lambda _: [floats.simplicity(F32, x)])
    assert F32.value(model[x]) == simplest
