"""The float classes agree with ml_dtypes and NumPy, and the interpreter agrees with the classes."""

import copy
import itertools
import linecache
import math
import operator
import pickle
import random

import ml_dtypes
import numpy as np
import pytest

import laneproof
from laneproof import BF16, E2M1, E2M3, E3M2, E4M3, E5M2, E8M0, F16, F32, F64, I8, I64, U8, U16, U32, U64
from laneproof.python.execute import execute
from laneproof.python.scalars import encoding
from laneproof.python.values import Symbolic
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver

DTYPES = {
    F16: np.float16,
    BF16: ml_dtypes.bfloat16,
    F32: np.float32,
    F64: np.float64,
    E4M3: ml_dtypes.float8_e4m3fn,
    E5M2: ml_dtypes.float8_e5m2,
    E3M2: ml_dtypes.float6_e3m2fn,
    E2M3: ml_dtypes.float6_e2m3fn,
    E2M1: ml_dtypes.float4_e2m1fn,
    E8M0: ml_dtypes.float8_e8m0fnu,
}
each_type = pytest.mark.parametrize("kind", DTYPES)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def edges(kind):
    format = kind.format
    ends = [0, 1, format.largest, format.infinity, format.nan, -1]
    codes = ends + [format.nearest(n) for n in (0.5, 1, 2.5, 128, 2**31)]
    return [kind.from_bits(code ^ sign) for code in codes for sign in (0, format.sign_mask)]


def samples(kind):
    """Every value of a small format."""
    if kind.format.bits <= 8:
        return list(map(kind.from_bits, range(1 << kind.format.bits)))
    draw = random.Random(0)
    ties = [kind(draw.randrange(-2048, 2048) * 2.0 ** draw.randrange(-24, 4)) for _ in range(100)]
    return edges(kind) + ties + [kind.from_bits(draw.getrandbits(64)) for _ in range(100)]


def array(values):
    kind = type(values[0])
    return np.array([int(x.bits) for x in values], f"u{kind.word.bits // 8}").view(DTYPES[kind])


def codes(values):
    return values.view(f"u{values.itemsize}").tolist()


@each_type
def test_conversions_are_those_of_ml_dtypes(kind):
    values = samples(kind)
    theirs = array(values) if kind.format.bits > 8 else array(values).astype(np.float32)
    for target, dtype in DTYPES.items():
        for x, wanted in zip(values, map(target.from_bits, codes(theirs.astype(dtype))), strict=True):
            got = target(x)
            if x.is_nan and got.is_nan:  # whether a payload is made quiet depends on the processor
                assert wanted.is_nan and math.copysign(1, got) == math.copysign(1, wanted)
            else:
                assert got.bits == wanted.bits, (x, target)


@each_type
def test_operators_are_those_of_ml_dtypes(kind):
    values, draw = samples(kind), random.Random(1)
    pairs = [*itertools.product(edges(kind), repeat=2), *[draw.choices(values, k=2) for _ in range(300)]]
    left, right = (array(side) for side in zip(*pairs, strict=True))
    for op in (operator.add, operator.sub, operator.mul, operator.truediv):
        for (a, b), wanted in zip(pairs, map(kind.from_bits, codes(op(left, right))), strict=True):
            got = op(a, b)
            if op(F64(a), F64(b)).is_nan:  # its sign depends on the processor
                assert got.is_nan == wanted.is_nan and (got.is_nan or got == wanted)
            else:
                assert got.bits == wanted.bits, (a, op, b)
    for op in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
        assert [op(a, b) for a, b in pairs] == op(left, right).tolist()
    for op in (operator.neg, abs):
        assert [op(x).bits for x in values] == codes(op(array(values)))


def test_what_ml_dtypes_does_not_say():
    assert BF16(16842753) == 16908288  # through f32 it would round twice
    assert [E4M3(x, saturate=True) for x in (1000, -math.inf, F32(465))] == [448, -448, 448]
    assert E4M3(math.nan, saturate=True).is_nan and E4M3(-(10**400)).bits == 0xFF
    assert F32(0.1) != 0.1 and E2M1(6) < 7 and F64(2**53) < 2**53 + 1 and F32(1) * 0.1 == F32(0.1)
    assert [type(kind().bits) for kind in (E2M1, E4M3, BF16, F32, F64)] == [U8, U8, U16, U32, U64]
    assert U8(F32(255.9)) == 255 and U8(F32(-0.9)) == 0 and {F16(1): "one"}[1] == "one"
    nan = F32.from_bits(0xFF800001)
    assert nan != nan and copy.deepcopy(nan) is pickle.loads(pickle.dumps(nan)) is eval(repr(nan)) is nan
    for wrong in ("F32(1) + F16(1)", "F32(1) == F16(1)", "F32(1) * U8(1)", "U8(1) == F32(1)", "F32('1')"):
        with pytest.raises(TypeError):
            eval(wrong)
    with pytest.raises(OverflowError):
        U8(F32(256))


def exactly(value):
    if isinstance(value, tuple):
        return tuple(map(exactly, value))
    return "nan" if type(value) is float and math.isnan(value) else repr(value)


def assert_agree(expression, **domains):
    """Interprets an expression once, and evaluates the terms at each point."""
    source, file = f"def f({', '.join(domains)}):\n    return {expression}\n", f"<{expression} of {list(domains)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    module = {"__name__": "floats", "math": math, **{name: getattr(laneproof, name) for name in laneproof.__all__}}
    module["T"] = type(next(iter(domains.values()))[0])
    exec(compile(source, file, "exec"), module)
    scalars = {name: encoding(type(values[0])) for name, values in domains.items()}
    arguments = {name: Symbolic(scalar.kind, t.var(name, scalar.sort)) for name, scalar in scalars.items()}
    run = execute(module["f"], arguments, NoSolver())
    for point in itertools.product(*domains.values()):
        model = t.Model({name: scalars[name].constant(x).data for name, x in zip(domains, point, strict=True)})
        violated = [o.conclusive for o in run.obligations if model[o.violated]][:1]
        try:
            wanted = module["f"](*point)
        except (ArithmeticError, TypeError, ValueError):
            assert violated == [True], (expression, point)
        else:
            assert not violated and exactly(run.concrete(run.value, model)) == exactly(wanted), (expression, point)


class NoSolver(Solver):
    """Answers "possible" to the questions that only steer a run."""

    def check(self, facts, effort=1):
        return super().check([t.TRUE])


@each_type
def test_the_interpreter_agrees_on_one_operand(kind):
    conversions = ", ".join(f"{each.__name__}(x), {each.__name__}(x, saturate=True)" for each in DTYPES)
    assert_agree(conversions, x=edges(kind) + samples(kind)[::7])
    for expression in (
        "-x, +x, abs(x), not x, x.is_nan, x.bits, T.from_bits(x.bits + 1), math.isinf(x), math.isfinite(x)",
        "x + 1, 0.1 - x, x * 1000, 3 / x, x / 2, x < 0.1, x >= 7, x == -1, 2**64 + 1 > x, x != math.nan, x in (0, 1.5)",
        "float(x), math.fabs(x), math.copysign(2, x), F32(float(x)), E2M1(-float(x)), float(x) * 3 - 1 < 2",
        "int(x), round(x), math.floor(x), math.ceil(x), math.trunc(x)",
        *("U8(x)", "I8(x)", "U64(x)", "I32(x)", "math.sqrt(x)", "1 / float(x)", "math.ldexp(x, 1000)", "U8(float(x))"),
        *(
            "x // 1",
            "~x",
            "x + U8(1)",
            "U8(1) < x",
            "U8(1) == x",
            "(1, 2)[x]",
            "range(x)",
            "x + None",
            "T.from_bits(x)",
        ),
    ):
        assert_agree(expression, x=edges(kind))


@each_type
def test_the_interpreter_agrees_on_two_operands(kind):
    arithmetic = "x + y, x - y, x * y, x / y, min(x, y), max(x, y), x or y"
    tests = "x == y, x != y, x < y, x >= y, [x] == [y], (x, 1) < (y, 2), refines(x, y), len({x, y}), x <= float(y)"
    assert_agree(f"{arithmetic}, {tests}", x=edges(kind), y=edges(kind)[::3])
    numbers = [0, 1, -1, 3, -465, 16842753, 2**53 + 1, 2**63 - 1, -(2**63), 2**128, -(2**1024), 2**2000]
    assert_agree("T(n), T(n, saturate=True), x * n, x < n, x <= n, n < x, x == n", x=edges(kind)[::3], n=numbers)
    for word in (I8, I64, U64):
        assert_agree("T(n), T.from_bits(n), T(int(n))", x=[kind(1)], n=list(map(word, numbers)))
