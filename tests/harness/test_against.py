"""`check --against`, `equiv` and `table`."""

from pathlib import Path

import pytest

HOLDER = "struct S { int *p; unsigned b : 2; }; void f(const S &s)"
PAIR = "typedef unsigned V __attribute__((vector_size(8)));\nV f(V a)"
TRIPLE = "typedef short V __attribute__((ext_vector_type(3)));\nvoid f(V &a)"


@pytest.fixture
def against(check):
    def compare(new, old, *args, **options):
        Path("old.cpp").write_text(old)
        return check(new, "--against", "old.cpp", *args, **options)

    return compare


def test_only_the_functions_that_a_change_reaches_are_compared(against, example, run):
    old = example("tiles.cpp")
    same = against(old.replace("Rows > 8", "Rows > 15"), old).result
    assert (same["name"], same["verdict"]) == ("tileFootprint", "proved")
    found = against(old.replace("Rows > 8", "Rows > 16"), old, "--save", "saved", replay=True).example
    assert (found["inputs"], found["replayed"]) == ({"Rows": 16, "Bits": 4}, True)
    assert found["message"] == "old gives nullopt, but new gives {Registers = 2, Spare = 0}"


@pytest.mark.parametrize(
    ("new", "old", "inputs"),
    [
        ("int f(int a) { return a * 2 / 2; }", "int f(int n) { return n; }", {"a": 2**30}),
        ("int f(int n) { return n; }", "int f(int n) { return n * 2 / 2; }", None),
        ("int f(int n) { return n; }", 'int f(int n) { if (n == 3) report_fatal_error("no"); return n; }', {"n": 3}),
        ("void f(int &r) { r |= 2; }", "void f(int &r) { r |= 3; }", {"r": 0}),
        ("void f(int *p) { *p &= 2; }", "void f(int *q) { *q &= 3; }", {"p": 1}),
        (f"{HOLDER} {{ *s.p = s.b; }}", f"{HOLDER} {{ *s.p = 0; }}", {"s": {"p": 0, "b": 1}}),
        ("int c; void f() { c = 1; }", "int c; void f() {}", {"c": 0}),
        ("int c; void f() { c |= 0; }", "int c; void f() {}", None),
        ("struct S { int a, b; void f() { b = 1; } };", "struct S { int a, b; void f() {} };", {"this": {"b": 0}}),
        ("int f(unsigned n) { return n; }", "unsigned f(unsigned n) { return n; }", {"n": 2**31}),
        (f"{PAIR} {{ return a & 1; }}", f"{PAIR} {{ return V{{a[0] & 1, 0}}; }}", {"a": [0, 1]}),
        (f"{TRIPLE} {{ a = a.zyx; }}", f"{TRIPLE} {{ a = V{{a.z, a.y, a.x}}; }}", None),
        (f"{TRIPLE} {{ a.z = 0; }}", f"{TRIPLE} {{}}", {"a": [0, 0, 1]}),
        ("long f(long n) { return int(n) / 2; }", "int f(int n) { return n / 2; }", None),
    ],
)
def test_results_side_effects_and_failures_are_compared(against, new, old, inputs):
    answer = against(new, old, "--function", "f")
    assert answer.example["inputs"] == inputs if inputs else answer.verdict == "proved", answer.result


def test_a_function_may_be_compared_with_another(check):
    code = "namespace a { int g(int n) { return n >> 1; } }\nint f(int n) { return n / 2; }"
    assert check(code, "--function", "f", "--against", "code.cpp:a::g").example["inputs"] == {"n": -1}


def test_equiv_prints_both_values_and_replays_them(run):
    found = run("equiv", "(n + 7) / 8", "divideCeil(n, 8)", "--var", "n:u32", "--save", "saved", replay=True).example
    assert (found["inputs"], found["replayed"]) == ({"n": 4294967289}, True)
    assert "gives 0, but `divideCeil(n, 8)` gives 536870912" in found["message"]
    assert run("replay", "saved", replay=True).verdict == "refuted"


@pytest.mark.parametrize(
    ("arguments", "inputs"),
    [
        (["(n + 7) / 8", "divideCeil(n, 8)", "--var", "n:u8"], None),
        (["-n", "~n + 1", "--var", "n:i16"], None),
        (["true", "n + 1 > n", "--var", "n:i32"], {"n": 2**31 - 1}),
        (["n + 1 > n", "true", "--var", "n:i32"], {"n": 2**31 - 1}),
        (["n - 1", "n - 1u", "--var", "n:u8"], {"n": 0}),
        (["n % 4", "n & 3", "--var", "n:i64", "--assume", "n >= 0"], None),
        (["count ? 1 : 0", "count", "--var", "count:bool"], None),
    ],
)
def test_equiv_follows_the_rules_of_the_language(run, arguments, inputs):
    answer = run("equiv", *arguments)
    assert answer.example["inputs"] == inputs if inputs else answer.verdict == "proved"


def test_equiv_says_where_neither_side_is_defined(run):
    assert "both fail at n = 32" in run("equiv", "1u << n", "(1u << n) | 0", "--var", "n:u32", form="text").stdout
    assert run("equiv", "n / 0", "n % 0", "--var", "n:u32").verdict == "vacuous"
    assert "add --var m:u32" in run("equiv", "1", "m").error


def test_a_table_has_the_parameters_and_then_the_results(run, example):
    Path("code.cpp").write_text(example("tiles.cpp"))
    lines = run("table", "code.cpp", "--function", "tileFootprint", form="csv", replay=True).stdout.split()
    sizes = [(rows, bits, -(-rows * bits // 32)) for rows in (1, 2, 4, 8) for bits in (4, 16)]
    assert lines == ["Rows,Bits,Registers,Spare", *[f"{r},{b},{n},{32 * n - r * b}" for r, b, n in sizes]]


def test_a_predicate_s_table_names_enumerators_and_finds_failures(run):
    Path("code.cpp").write_text("enum class K { B = 9, A = 3 };\nbool f(K k, int n) { return n * n == int(k); }")
    assert run("table", "code.cpp", "--function", "f").example["inputs"] == {"k": "A", "n": 46341}
    assert run("table", "code.cpp", "--function", "f", "--var", "n:i8", form="csv").stdout == "k,n\nB,-3\nB,3\n"
