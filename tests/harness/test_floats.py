"""Floats from the command line: inputs, comparisons, replays, and the build's flags."""

import ctypes
import ctypes.util
import json
import random
from pathlib import Path

import pytest

from laneproof.execute.source import libm
from laneproof.ir.semantics import Variant
from laneproof.ir.types import FloatType
from laneproof.smt import terms as t
from laneproof.support.softfloat import F32, F64

ASSERT = '#include <assert.h>\nextern "C" float expf(float);\n'
CONTRACTIONS = """
void check_one_statement() { float a = 0.1f, b = 10; assert(a * b - 1 == 0); }
void check_two_statements(bool c) { float a = 0.1f, p = 1; if (c) p = a * 10; p = -p; assert(p + 1 == 0); }
void check_either_way(float a) { float p = a * 0.1f; assert(p + 1 != 1); }
void check_integers(int n) { assert(n == n); }
"""


def test_a_float_is_shown_saved_and_replayed(check, run):
    text = ASSERT + "struct S { double d; }; void check_a(float x, S s) { assert(x != 0.25f || s.d > -2); }"
    example = check(text, "--save", "found", replay=True).example
    assert example["inputs"]["x"] == {"type": "f32", "bits": 1048576000, "value": "0.25"}
    assert example["inputs"]["s"]["d"]["value"] == "-2.0" and example["replayed"]
    assert run("replay", *Path("found").rglob("*.json"), replay=True).status == 1


def test_only_a_native_run_refutes_through_an_unknown_function(check):
    text = ASSERT + "void check_true(float x) { assert(!(expf(x) < 0)); } void check_false() { assert(expf(0) != 1); }"
    assert [result["verdict"] for result in check(text, replay=True).results.values()] == ["unknown", "refuted"]
    assert {result["verdict"] for result in check(text).results.values()} == {"unknown"}


def test_a_signalling_nan_is_not_taken_for_a_quiet_one(check):
    text = 'extern "C" float powf(float, float); void check_a(float x, float y) { if (x != x && y != y) assert(%s); }'
    assert check(ASSERT + text % "(powf(x, 0) == 1) == (powf(y, 0) == 1)").verdict == "unknown"


def test_versions_differ_in_a_zeros_sign_and_not_in_a_nans_bits(check):
    text = "float nan(float x, float y) { return %s; } void zero(float *p) { p[1] = %s; }"
    Path("old.cpp").write_text(text % ("x + y", "p[0]"))
    answer = check(text % ("y - -x", "p[0] + 0"), "--against", "old.cpp", "--var", "p:f32[2]", replay=True)
    assert answer.results["nan"]["verdict"] == "proved"
    assert answer.results["zero"]["counterexample"]["inputs"]["p"][0]["value"] == "-0.0"


def test_expressions_of_different_types_are_compared_by_value(run):
    assert run("equiv", "n", "float(n)", "--var", "n:u8").verdict == "proved"
    assert run("equiv", "n", "float(n)", "--var", "n:u32").example["inputs"] == {"n": 2**24 + 1}
    assert run("equiv", "x", "double(x)", "--var", "x:bf16").verdict == "proved"


@pytest.mark.parametrize(
    ("command", "verdicts"),
    [
        ("clang++ -O2", "bounded proved refuted"),
        ("g++ -O2", "proved proved refuted"),
        ("clang++ -mfma", "refuted proved refuted"),
        ("g++ -mfma", "bounded bounded refuted"),
        ("g++ -mfma -ffp-contract=off", "proved proved refuted"),
        ("nvcc -x cu", "bounded bounded refuted"),
        ("nvcc -x cu -fmad=false", "proved proved refuted"),
        ("nvcc -x cu --ftz true", "unknown unknown unknown"),
        ("g++ -Ofast", "unknown unknown unknown"),
        ("clang++ -fdenormal-fp-math=preserve-sign", "unknown unknown unknown"),
    ],
)
def test_the_builds_flags_are_honoured(check, tmp_path, command, verdicts):
    entry = {"directory": str(tmp_path), "file": "code.cpp", "command": f"{command} code.cpp"}
    Path("compile_commands.json").write_text(json.dumps([entry]))
    is_cuda = command.startswith("nvcc")
    text = ASSERT + ("\n#pragma clang force_cuda_host_device begin\n" if is_cuda else "") + CONTRACTIONS
    results = check(text, replay="-mfma" in command).results
    found = [result["verdict"] for name, result in results.items() if name.endswith("(on the device)") == is_cuda]
    assert found == [*verdicts.split(), "proved"]


FAST_MATH = """
#include <cstring>
static float relu(float x) { return x > 0 ? x * 0.5f : 0 * x; }
static void fill(float *out, int n, float x) { for (int i = 0; i < n; i++) out[i] = relu(x + i); }
static unsigned bits(float x) { unsigned u; memcpy(&u, &x, 4); return u; }
void check_bounds(float x) { float a[3]; fill(a, 3, x); assert(true); }
void check_one_too_many(float x) { float a[3]; fill(a, 4, x); assert(true); }
void check_index(float x) { int a[2] = {}; assert(a[2 * (x * 0 != 0)] == 0); }
void check_nan_bits(unsigned u) { float x; memcpy(&x, &u, 4); assert(bits(x) == u); }
"""


def test_fast_math_leaves_alone_what_no_float_decides(check, tmp_path):
    entry = {"directory": str(tmp_path), "file": "code.cpp", "command": "clang++ -ffast-math code.cpp"}
    Path("compile_commands.json").write_text(json.dumps([entry]))
    results = check(ASSERT + FAST_MATH, replay=True).results.values()
    assert [result["verdict"] for result in results] == ["proved", "refuted", "unknown", "unknown"]


@pytest.mark.parametrize("name", ["ldexp", "frexp", "modf", "ilogb", "logb", "nextafter", "fdim"])
@pytest.mark.parametrize(("format", "kind"), [(F32, ctypes.c_float), (F64, ctypes.c_double)])
def test_each_model_agrees_with_the_c_library(name, format, kind):
    result, *parameters = libm.SIGNATURES[name]
    real = getattr(ctypes.CDLL(ctypes.util.find_library("m")), name + ("f" if format is F32 else ""))
    real.restype, draw = kind if result == "f" else ctypes.c_int, random.Random(0)
    type_ = FloatType("float" if format is F32 else "double")
    variant = Variant(format.bits if result == "f" else 32, operand=type_, result=type_, choose=lambda _, usual: usual)

    def sample():
        sizes = (0, format.infinity, format.nan, format.largest, draw.getrandbits(draw.randint(1, format.bits - 1)))
        return draw.choice((*sizes, format.nearest(draw.uniform(0, 9)))) | draw.choice((0, format.sign_mask))

    def is_same(ours, theirs):
        return (
            t.signed(ours.data, 32) == theirs if type(theirs) is int else repr(format.value(ours.data)) == repr(theirs)
        )

    for _ in range(150):
        x, y, second = sample(), sample(), ctypes.c_int() if name == "frexp" else kind()
        power = draw.choice((-(2**31), 2**31 - 1, draw.randint(-9, 9), draw.randint(-3 * format.bias, 3 * format.bias)))
        theirs = {"f": kind(format.value(y)), "i": power, "p": ctypes.byref(second)}
        ours = {"f": [t.const(y, format.bits)], "i": [t.const(power, 32)], "p": []}
        wanted = real(kind(format.value(x)), *[theirs[letter] for letter in parameters[1:]])
        effect = libm.exact_row(name)(variant, t.const(x, format.bits), *ours["".join(parameters[1:]) or "p"])
        if not (name == "ilogb" and (format.is_nan(x) or not format.value(x))):  # each library has its own
            assert is_same(effect.value, wanted), (x, y, power)
        assert effect.second is None or is_same(effect.second, second.value), x
