"""Claims on floats."""

import pytest

from laneproof.reports.wording import input_text

PROVED = [
    ("x: F32", "x.is_nan or U16((x.bits + 0x7FFF + (x.bits >> 16 & 1)) >> 16) == BF16(x).bits"),
    ("x: BF16", "F32(x).bits == U32(x.bits) << 16"),
    ("x: F32, y: F32", "(x * y).bits == (y * x).bits"),
    ("x: F16, y: F16", "refines(F16(F32(x) + F32(y)), x + y)"),
    ("x: F16", "refines(F16(float(x) * 0.5), x / 2)"),
    ("x: F32", "x.is_nan or abs(E4M3(x, saturate=True)) <= 448"),
    ("n: U8", "F16.from_bits(U16(n) | 0x6400) - 1024 == F16(n)"),
    ("n: I16", "int(F32(n)) == n and F32(n) == int(n)"),
    ("n: int", "not F32(n).is_nan and (n < 500 or E4M3(n).is_nan)"),
    ("n: I64", "math.isfinite(float(int(n)))"),
    ("x: E8M0", "x.is_nan or x == 2.0 ** (int(x.bits) - 127)"),
    ("x: E2M3", "not 8 <= x.bits < 32 or x == (1 + int(x.bits & 7) / 8) * 2.0 ** (int(x.bits >> 3) - 1)"),
    ("v: Lanes[E2M1]", "v.bits == 4 and all(abs(x) <= 6 for x in v)"),
    ("v: Lanes[F32 | Undefined]", "refines(Lanes(v), v) and Lanes(v) == v"),
    ("x: Annotated[F16, OneOf(0.5, 2)]", "x * (1 / x) == 1"),
]
REFUTED = [
    ("x: F32", "x == x", "nan"),
    ("x: F32", "x.is_nan or (x + 0).bits == x.bits", "-0.0"),
    ("x: F32", "refines(x + 0, x)", "-0.0"),
    ("x: F32", "x < 1", "1.0"),
    ("x: F16", "int(x) < 70000", "inf"),
    ("x: F32", "U8(x) >= 0", "-1.0"),
    ("x: F32", "x != F16(1)", "0.0"),
    ("x: E5M2", "max(x, E5M2(1)).bits == max(E5M2(1), x).bits", "nan"),
    ("x: E5M2", "sorted([x, E5M2(1)]) == sorted([E5M2(1), x])", "nan"),
    ("x: E5M2", "not math.sqrt(x) < 0", "-1.0"),
    ("x: Annotated[F16, OneOf(0.0, -0.0)]", "1 / x > 0", "-0.0"),
]


def claim(parameters, condition):
    return f"@claim\ndef c({parameters}):\n    assert {condition}\n"


@pytest.mark.parametrize(("parameters", "condition"), PROVED)
def test_proved(verify, parameters, condition):
    result = verify(claim(parameters, condition))
    assert result.verdict == "proved", result


@pytest.mark.parametrize(("parameters", "condition", "simplest"), REFUTED)
def test_refuted_by_the_simplest_value(verify, parameters, condition, simplest):
    example = verify(claim(parameters, condition)).counterexample
    assert example.replayed and example.inputs["x"]["value"] == simplest


def test_lanes_in_json(verify):
    example = verify(claim("v: Lanes[F32]", "all(x != 0.25 for x in v)")).counterexample
    quarter = {"type": "f32", "bits": 1048576000, "value": "0.25"}
    assert example.inputs == {"v": {"length": 1, "bits": 32, "lanes": [quarter]}}
    assert input_text(example) == "v = <1 x f32> <0.25 (0x3e800000)>"


@pytest.mark.parametrize(
    ("prelude", "condition"),
    [
        ("@functools.cache\ndef f(x):\n    return x.bits\n", "f(x) != f(-x)"),
        ("class Mine(float): pass\nONE = Mine(1)\n", "x != ONE"),
        ("", "F32(x) is x"),
        ("", "x.is_nan or math.copysign(1, float(x) - float(x)) > 0"),
        ("", "[float(x)] == [float(x)]"),
    ],
)
def test_what_python_leaves_open_is_not_proved(verify, prelude, condition):
    assert not verify(prelude + claim("x: F32", condition)).verdict.passed


@pytest.mark.parametrize(("update", "verdict"), [("max(best, abs(v[i]))", "proved"), ("best + v[i]", "refuted")])
def test_a_loop_with_an_invariant(verify, update, verdict):
    result = verify(f"""
        @dataclasses.dataclass
        class Block:
            largest: F16
        def scan(v):
            block = Block(F16(0))
            for i in range(len(v)):
                best = block.largest
                block.largest = {update}
            return block
        @invariant(scan)
        def is_not_negative(block):
            return block.largest >= 0
        @claim(using=[is_not_negative])
        def c(v: Lanes[F16]):
            assert scan(v).largest >= 0
    """)
    assert result.verdict == verdict


def test_a_python_float_that_a_loop_changes_is_not_kept(verify):
    result = verify("""
        def total(x, n):
            result = float(x)
            for i in range(n):
                result = -result
            return result
        @invariant(total)
        def nothing():
            return True
        @claim(using=[nothing])
        def c(x: E2M1, n: int):
            assert total(x, n) == x
    """)
    assert result.verdict == "refuted"
