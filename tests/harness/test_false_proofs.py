"""Code on which a careless harness would say `proved`."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("code", "inputs"),
    [
        ("static int n = 3; void set(int &); void g() { set(n); }\nint f() { return 1 / n; }", {"n": 0}),
        ("static int t[1] = {3}; void g() { memset(t, 0, 4); }\nint f() { return 1 / t[0]; }", {"t": [0]}),
        ("static int n = 3;\n#define DROP() (n--)\nvoid g() { DROP(); }\nint f() { return 1 / n; }", {"n": 0}),
        ("static int n = 3; struct R { int &r; }; R r{n};\nint f() { return 1 / n; }", {"n": 0}),
        ("static int n = 3; int &get() { return n; }\nint f() { return 1 / n; }", {"n": 0}),
        ("static int n = 3; void g(int m) { (m ? n : m) = 0; }\nint f() { return 1 / n; }", {"n": 0}),
        ("#define assert(x) ((void)0)\nvoid f(int n) { assert(n); }", {"n": 0}),
        ("int n; struct S { int n = 1; };\nint f() { return 1 / (S().n - n); }", {"n": 1}),
        ("int n; struct S { int a = n; };\nint f() { return 1 / (S().a - 1); }", {"n": 1}),
        ("namespace a { unsigned n; } unsigned n;\nint f() { return 1 / (a::n == n); }", {"a::n": 0, "n": 1}),
        ("unsigned n;\nint f(unsigned n) { return 1 / (::n == n); }", {"::n": 0, "n": 1}),
        ("int f(int *p) { if (!p) return *p; return 0; }", {"p": None}),
        ("struct M { int k; }; struct S { const M &m; int f() { return 1 / m.k; } };", {"this": {"m": {"k": 0}}}),
        ("union U { int i; uint8_t b[4]; };\nint f(U u) { return 1 / (u.b[1] - 1); }", {"u": 256}),
        ("struct S { union { int n; float x; }; int f() { return 1 / n; } };", {"this": {"n": 0}}),
        ("struct S { struct { int a; } in; };\nint f(S s) { return 1 / s.in.a; }", {"s": {"in": {"a": 0}}}),
        ("int f(std::tuple<int, bool> t) { return 1 / !std::get<1>(t); }", {"t": [0, True]}),
        ("int f(std::bitset<8> b) { return 1 / !b[7]; }", {"b": 128}),
        ("int f(ArrayRef<bool> v) { return 1 / (v.size() != 2); }", {"v": [False, False]}),
        (
            "struct S { int b; int f(); }; int g(S *p) { return 1 / p->b; } int S::f() { return g(this); }",
            {"this": {"b": 0}},
        ),
        (
            "const int one = 1; const int *p = &one; void g(const int *q) { p = q; }\nint f() { return 1 / *p; }",
            {"p": 0},
        ),
        (
            "enum F { A = 1, B = 2 }; F operator|(F a, F b) { return F(+a | b); }\nint f(F k) { return 1 / (k - 3); }",
            {"k": 3},
        ),
    ],
)
def test_every_input_of_a_function_varies(check, code, inputs):
    assert check(code, "--function", "f").example["inputs"] == inputs


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("#define COUNT() static int n = 2\nint f() { COUNT(); return 1 / n--; }", "bounded"),
        ("template <int> struct C { static inline int n = 2; };\nint f() { return 1 / C<0>::n--; }", "bounded"),
        ("struct B { bool n; }; struct D : B { bool n; };\nint f(D d) { return 1 / (d.n == d.B::n); }", "unknown"),
        ("static int n = 3; int g(int a); int h() { return g(n) + g(n + 1); }\nint f() { return 1 / n; }", "proved"),
        ("int f(int *p) { assert(p != nullptr); return *p; }", "proved"),
        ("int f(int *p) { return p ? *p : 0; }", "proved"),
        ("enum E { A }; struct S { union { int n; E e; }; int f() { return 1 / (n - 5) + e; } };", "refuted"),
        (
            "struct B { B() { assert(0); } virtual int n() { return 1; } };\n"
            "int f(std::optional<B> b) { return b && b->n(); }",
            "unknown",
        ),
    ],
)
def test_what_does_not_vary_is_not_called_proved(check, code, verdict):
    assert check(code, "--function", "f").verdict == verdict


@pytest.mark.parametrize(
    ("code", "assumption"),
    [
        ("int g;\nint f(int &r) { g = 1; r = 0; return 1 / g; }", "`g` and `r` do not overlap in memory"),
        ("struct B { virtual int n() { return 1; } };\nint f(B &b) { return 1 / b.n(); }", "no override"),
    ],
)
def test_a_pass_says_what_it_took_for_granted(check, code, assumption):
    result = check(code, "--function", "f").result
    assert result["verdict"] == "bounded" and assumption in result["narrowings"][0]["text"]


@pytest.mark.parametrize(
    ("lines", "assumption"),
    [("k = 0; if (n) continue; k = 1;", "skipped by `continue`")],
)
def test_a_pass_on_some_lines_says_what_it_took_for_granted(check, lines, assumption):
    code = f"void f(int n, int k) {{ auto get = [=] {{ return n; }}; for (;;) {{\n{lines}\n}} }}"
    assert assumption in "".join(check(code, "--lines", "2", "--ensure", "k == 1").result["assumptions"])


@pytest.mark.parametrize("condition", [("--assume", "n = 1"), ("--ensure", "result++ || true")])
def test_a_condition_may_not_change_what_it_is_about(check, condition):
    assert "changes a variable" in check("int f(int n) { return 1 / n; }", "--function", "f", *condition).error


def test_old_keeps_values_and_not_addresses(check):
    options = ["void f(uint8_t *p) { p[0] = 7; }", "--function", "f", "--var", "p:u8[1]", "--ensure"]
    assert "old(p[0])" in check(*options, "old(p)[0] == p[0]").error
    assert check(*options, "old (p[0]) == p[0]").verdict == "refuted"


def test_the_definition_that_was_chosen_is_the_one_that_runs(check):
    code = "#ifdef OLD\nint f(int n) { return 1 / n; }\n#else\nint f(int n) { return n; }\n#endif"
    assert "-D" in check(code, "--function", "f@2").error
    code = "int f(int n) { return 1 / n; }\nint f(uint8_t n) { return n; }"
    assert check(code, "--function", "f@1", "--var", "n:u8").example["inputs"] == {"n": 0}


@pytest.mark.parametrize(
    ("before", "line", "verdict"),
    [
        ("std::bitset<8> b = read();", "assert(b.none());", "refuted"),
        ("const int was = g; ++g;", "assert(was == g);", "refuted"),
        ("const int was[] = {K, g}; ++g;", "assert(was[1] == g);", "unknown"),
        ("const int sizes[] = {K, 1};", "assert(sizes[0] == 4);", "proved"),
        ("const int size = K * 2;", "int a[size] = {}; assert(a[7] == 0 && size == 8);", "proved"),
        ("const int *p = &K; p = find();", "assert(*p == 4);", "refuted"),
        ("int a = 0; int &r = a;", "r = 0; a = 1; assert(r == 0);", "refuted"),
        ("int a[2] = {}; int &r = a[0];", "r = 0; a[0] = 1; assert(r == 0);", "refuted"),
        ("", "static int n = 2; assert(n--);", "bounded"),
        ("", "assert(N == 8);", "unknown"),
        ("unsigned m;", "if (g < 8) m = 1; g = m;", "refuted"),
        ("int n, a[2];", "a[0] = 1; n = a[g & 1];", "refuted"),
        ("int a = 1, c = a;", "g = a;", "proved"),
        ("static int m;", "g = m;", "proved"),
        ("unsigned m;", "m = g; g = m;", "proved"),
        ("unsigned m; if (g) m = 1;", "g = m;", "bounded"),
        ("unsigned m; if (g) m = 1;", "m = 2; g = m;", "proved"),
        ("unsigned m; if (g) m = 1; else { g = m = 2; }", "g = m;", "proved"),
        ("int m; switch (g) { case 0: case 1: m = 1; break; default: return; }", "g = m;", "proved"),
        ("int m; switch (g) { case 0: break; default: m = 1; }", "g = m;", "bounded"),
        ("struct P { int a, b; }; P p; p.a = 1;", "g = p.b;", "bounded"),
        ("struct P { int a = 0; }; P p;", "g = p.a;", "proved"),
        ("int n = 0, m;", "g = m;", "refuted"),
        ("__shared__ int s[4];", "int n = s[1];", "proved"),
        ("unsigned m; for (int i = 0; i < 2; ++i)", "{ if (i) g = m; m = 1; }", "bounded"),
    ],
)
def test_lines_see_what_came_before_them(check, before, line, verdict):
    code = f"int g; const int K = 4;\n#define N 4\nvoid f() {{\n{before}\n{line}\n}}\n#undef N\n#define N 8\n"
    assert check(code, "--lines", "5:5").verdict == verdict


@pytest.mark.parametrize(
    ("code", "old", "new", "inputs"),
    [
        ("int f(int &result) { return @; }", "1", "2", {"result": 0}),
        ("struct S { mutable int c; void f() const { c = @; } };", "1", "2", {"this": {"c": 0}}),
        ("struct S { int *p; void f() const { *p = @; } };", "1", "2", {"this": {"p": 0}}),
        ("struct S { mutable int c; }; void f(const S &s) { s.c = @; }", "1", "2", {"s": {"c": 0}}),
        ("int f(int *p) { if (p == nullptr) return @; return *p; }", "1", "2", {"p": None}),
        ("struct S { int &r; void f() const { r = @; } };", "1", "2", {"this": {"r": 0}}),
        (
            "struct T { int n; }; struct S { T *a, *b; }; void f(S s) { @; }",
            "*s.a = *s.b",
            "",
            {"s": {"a": {"n": 0}, "b": {"n": 1}}},
        ),
        ("struct S { float x; }; void f(S &a) { a = S{@}; }", "1", "2", {}),
        ("std::tuple<int, int> f() { return {0, @}; }", "1", "2", {}),
        ("uint64_t f(@ n) { return n / 2; }", "uint64_t", "uint32_t", {"n": 2**32}),
        ("struct S { @ n; }; long f(S s) { return s.n; }", "int", "unsigned", {"s": {"n": -1}}),
        ('void f(bool b) { if (b) @("no"); }', "report_fatal_error", "llvm_unreachable", {"b": True}),
    ],
)
def test_against_sees_every_difference(check, code, old, new, inputs):
    Path("old.cpp").write_text(code.replace("@", old))
    assert check(code.replace("@", new), "--against", "old.cpp").example["inputs"] == inputs


@pytest.mark.parametrize(
    "code",
    [
        "struct S { int n; S(); }; S::S() : n(@) {}\nint f() { return S().n; }",
        "enum E { A }; int operator+(E, E) { return @; }\nint f() { return A + A; }",
        "#define N @\nconst int k = N; int g() { return k; }\nint f() { return g(); }",
        "#define N @\n#if N == 1\nint g() { return 3; }\n#else\nint g() { return 4; }\n#endif\nint f() { return g(); }",
        "struct S { int n = @; };\nint f() { return S().n; }",
    ],
)
def test_against_compares_each_function_that_a_difference_reaches(check, code):
    code += "\nint edited() { return @ * 0; }\nint apart() { return 0; }"
    Path("old.cpp").write_text(code.replace("@", "1"))
    results = check(code.replace("@", "2"), "--against", "old.cpp", "-k", "f").results
    assert results["f"]["verdict"] == "refuted"
    assert "apart" in check(code.replace("@", "2"), "--against", "old.cpp", "-k", "apart").error


def test_against_pairs_each_function_with_its_own_old_version(check):
    code = "namespace a { int f(int n) { return 2; } }\nint f(int n) { return @; }"
    Path("old.cpp").write_text(code.replace("@", "1"))
    assert check(code.replace("@", "2"), "--against", "old.cpp", "--function", "::f").verdict == "refuted"


def test_the_address_of_a_local_may_not_outlive_it(check):
    code = """const int &referred(int a) { const int &r = a; return r; }
        int *pointed(int a) { int t[2] = {a}, *p = t; return p; }
        struct S { int *p; void kept(int v) { p = &v; } };
        const int &passed(const int &a) { return a; }
        int *fixed() { static int n; return &n; }"""
    verdicts = [result["verdict"] for result in check(code, "--lines", "1:5", "--jobs", "1").results.values()]
    assert verdicts == ["unknown"] * 3 + ["proved"] * 2


@pytest.mark.parametrize(("left", "right", "verdict"), [("a++", "a", "refuted"), ("a += 2", "(++a, ++a)", "proved")])
def test_two_expressions_must_have_the_same_effects(run, left, right, verdict):
    assert run("equiv", left, right, "--var", "a:u32").verdict == verdict


@pytest.mark.parametrize(
    ("earlier", "verdict"),
    [
        ("delete p;", "bounded"),
        ("int *q = p; drop(q);", "bounded"),
        ("p = &v[0]; v.push_back(1);", "bounded"),
        ("p = &v[0]; v = {};", "bounded"),
        ("{ int local; p = &local; }", "bounded"),
        ("delete p; p = new int(); if (n) { delete p; return 0; }", "proved"),
    ],
)
def test_earlier_lines_may_have_freed_an_input(check, earlier, verdict):
    code = f"void drop(int *x) {{ delete x; }}\nint f(int *p, Ints &v, int n) {{\n{earlier}\nreturn *p;\n}}"
    assert check(code, "--lines", "4:4").verdict == verdict


@pytest.mark.parametrize(("later", "verdict"), [("delete p;", "bounded"), ("delete p; p = next();", "proved")])
def test_an_earlier_pass_may_have_freed_an_input(check, later, verdict):
    code = f"void f(int *p, int n) {{ while (n) {{\nn = *p;\n{later} }} }}"
    assert check(code, "--lines", "2:2").verdict == verdict
