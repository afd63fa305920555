"""`check --function` and `--lines`."""

import json
import subprocess
from pathlib import Path

import pytest


def test_a_failure_is_found_saved_and_replayed_until_it_is_repaired(check, run, example, tool):
    found = check(example("tiles.cpp"), "--function", "lowMask", "--save", "saved", replay=True).example
    assert (found["inputs"], found["location"]["line"], found["replayed"]) == ({"Bits": 32}, 12, True)
    build = Path("saved/lowMask.cpp").read_text().partition("\n")[0].removeprefix("// ")
    build = build.replace("THIS_FILE", "saved/lowMask.cpp").replace("clang++", tool("clang++-22", "clang++"), 1)
    assert subprocess.run(build, shell=True, capture_output=True, text=True).stdout == "laneproof: begun\n"
    assert run("replay", "saved", replay=True).verdict == "refuted"
    Path("code.cpp").write_text(example("tiles.cpp").replace("1u <<", "1ull <<"))
    assert run("replay", "saved", replay=True).verdict == "bounded"


@pytest.mark.parametrize(
    ("code", "options", "inputs"),
    [
        ("int f(signed char a, bool b) { return 9 / (a + 3 * b + 2); }", [], {"a": -2, "b": False}),
        (
            "enum K { A = 2, B = 7 }; struct S { K k; int v[2]; unsigned b : 3; };\n"
            "int f(const S &s) { return s.k == B ? 1 / (s.v[1] + s.b - 9) : 0; }",
            [],
            {"s": {"k": "B", "v": [0, 2], "b": 7}},
        ),
        ("int f(ArrayRef<short> v) { return v.size() > 1 ? v[v[1]] : 0; }", [], {"v": [0, -1]}),
        ("int f(ArrayRef<bool> v) { return 1 / (v.size() != 99); }", [], {"v": {"size()": 99, "others()": 0}}),
        ("static int used;\nint f(int n) { return 1 / (used++ - 5); }", [], {"used": 5, "n": 0}),
        (
            "class P : Gone {\n Thing t;\n unsigned size;\n int f() const;\n};\n"
            "int P::f() const { return 8 % (size - 1); }",
            [],
            {"this": {"size": 1}},
        ),
        ("int a::Gone::f(int i) { return Width / i; }", ["--var", "Width:u32"], {"Width": 0, "i": 0}),
        (
            "struct S { int *p; int f(bool i) { return 1 / p[i]; } };",
            ["--var", "p:i32[2]"],
            {"this": {"p": [0, 0]}, "i": False},
        ),
        ("int f(const uint8_t *p, unsigned i) { return p[i]; }", ["--var", "p:u8[2]"], {"p": [0, 0], "i": 2}),
        (
            "void f(int n, int &r) { r += n; }",
            ["--assume", "n < 5 && r < 5 && r > -5", "--ensure", "r >= old(r)"],
            {"n": -1, "r": 0},
        ),
    ],
)
def test_inputs_are_shown_by_name_and_shape(check, code, options, inputs):
    assert check(code, "--function", "f", *options).example["inputs"] == inputs


@pytest.mark.parametrize(
    ("code", "options", "verdict"),
    [
        ("unsigned f(unsigned n, unsigned d) { return n / d; }", ["--assume", "n % d == 0"], "proved"),
        ("int f(int n) { return n; }", ["--assume", "n > 1", "--assume", "n < 1"], "vacuous"),
        ("int f(ArrayRef<char> v) { return v.empty() ? 0 : v.back(); }", [], "proved"),
        ("int f(const int *p, int i) { return p[i]; }", [], "refuted"),
        ("int g(int); int f(int n) { return g(n); }", [], "unknown"),
        ("int g(int); int f(int n) { return n ? g(n) : 0; }", ["--assume", "n == 0"], "proved"),
        (
            "unsigned alignTo(unsigned, unsigned) { return 1; }\nint f(unsigned n) { return 1 / alignTo(n, 0u); }",
            [],
            "proved",
        ),
        (
            "#ifdef ON\nint calls;\nstruct S { int a; };\n#endif\nvoid f() {\n#ifdef ON\nS s{calls++};\n#endif\n}",
            [],
            "proved",
        ),
        ("#define ALL A, B, C\nenum E { ALL };\nint f(E e) { return 1 << e; }", [], "proved"),
        ("extern int sizes[];\nint f() { return 1 / sizes[0]; }", [], "unknown"),
        ("int f() { static int n = 2; return 1 / n--; }", [], "bounded"),
        ("static int most = 3;\nint f() { return 1 / most; }", [], "proved"),
        ('static cl::opt<int> most("n", cl::init(3), cl::desc("n=3"));\nint f() { return most + 1; }', [], "refuted"),
        ("using namespace llvm::Gone;\nusing namespace lost;\nint lost::f(int n) { return n; }", [], "proved"),
    ],
)
def test_verdicts(check, code, options, verdict):
    assert check(code, "--function", "f", *options).verdict == verdict


def test_overloads_and_templates_are_chosen(check):
    code = "int f(int n) { return -n; }\nint f(char n) { return -n; }\ntemplate <class T> T g(T n) { return n + 1; }"
    assert "f@1, f@2" in check(code, "--function", "f").error
    assert [check(code, "--function", name).verdict for name in ("f@2", "g<long>")] == ["proved", "refuted"]


def test_headers_macros_and_the_compilation_database_are_honoured(check):
    Path("a b").mkdir()
    Path("a b/limits_of.h").write_text('#include "gone.h"\nconstexpr int most = WIDTH;\nGone unrelated();\n')
    entry = {"directory": ".", "file": "code.cpp", "arguments": ["c++", "-Ia b", "-DWIDTH=32"]}
    Path("compile_commands.json").write_text(json.dumps([entry]))
    code = '\ufeff#include "limits_of.h"\r\n\r\nunsigned f(unsigned n) {\r\n  return n > most ? 0 : 1u << n;\r\n}\r\n'
    assert check(code, "--function", "f").example["location"]["line"] == 4
    assert check(code, "--function", "f", "-DWIDTH=31").verdict == "proved"


def test_lines_take_earlier_variables_as_inputs(check, example):
    found = check(example("tiles.cpp"), "--lines", "23:24").example
    assert (found["inputs"], found["stack"][0]["line"]) == ({"Bits": 32, "Lane": 0}, 24)
    narrow = ["--lines", "23:24", "--assume", "Bits == 4 || Bits == 12", "--ensure", "popcount(Mask) == Bits"]
    assert check(example("tiles.cpp"), *narrow).example["inputs"] == {"Bits": 12, "Lane": 2}


def test_lines_that_return_have_a_result(check):
    code = "uint8_t f(int n) {\n  gone();\n  if (n > 0)\n    return n;\n  return 1;\n}"
    assert check(code, "--lines", "3:5", "--ensure", "result > 0").example["inputs"] == {"n": 256}


@pytest.mark.parametrize(
    ("code", "options", "message"),
    [
        (
            "int g() { return gone; }\nint f() { return g(); }",
            ["--function", "f"],
            "code.cpp:1: error: use of undeclared",
        ),
        ("int f(int n) {\n  n++;\n", ["--function", "f"], "the file ends inside f"),
        ("int first() { return 0; }", ["--function", "frist"], "did you mean first?"),
        ("namespace a {" * 300, ["--function", "f"], "more than 256 deep"),
        ("n += 1;\n", ["--lines", "1:1"], "give the whole file"),
        ("int f(int n) {\n  return n +\n    1;\n}", ["--lines", "3:3"], "try --lines 2:3"),
        ("int f() { return 0; }", ["--function", "f", "--ensure", "1) || (1"], "is not a C++ expression"),
        ("int f() { return 0; }", ["--function", "f", "--var", "n"], "NAME:TYPE"),
        ("int f(int n) { return n; }", ["--function", "f", "--var", "m:u8"], "which f does not use"),
        ("int f() { return 0; }", ["--assume", "true"], "need --function"),
    ],
)
def test_bad_input_gets_one_line(check, code, options, message):
    assert message in check(code, *options).error
