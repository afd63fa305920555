"""Each limit on a generated harness's inputs is tried away, and gives `bounded` only where it matters."""

from pathlib import Path

import pytest

from benchmarks.differential_function import outcomes
from laneproof.support.tools import find_tool

CLOBBER = "{ a = 1; b = 0; return 1 / a; }"


@pytest.mark.parametrize(
    ("code", "kind", "outside"),
    [
        ("enum E { A = 1, B = 2 }; int f(E e) { return 1 / (e - 3); }", "enumerators", {"e": 3}),
        ("#define ALL A = 1, B = 2\nenum E { ALL }; int f(E e) { return 1 / e; }", "enumerators", {"e": 0}),
        (f"typedef int &R; int f(R a, unsigned &b) {CLOBBER}", "aliasing", {"a": 0, "b": "&a"}),
        (
            "struct S { int m, n; }; int f(int &a, S &s) { s.n = 1; a = 0; return 1 / s.n; }",
            "aliasing",
            {"a": "&s.n", "s": {"m": 0, "n": 0}},
        ),
        (f"struct S {{ int a; int f(int &b) {CLOBBER} }};", "aliasing", {"this": {"a": 0}, "b": "&this.a"}),
        ("int f(uint8_t *p, int &b) { b = 256; *p = 0; return 1 / b; }", "aliasing", {"p": "&b + 1 bytes", "b": 0}),
        ("int f(const int *a, const int *b) { return 1 / (a != b); }", "aliasing", {"a": 0, "b": "&a"}),
        ("int f(int *a, int *b) { delete a; return *b; }", "aliasing", {"a": 0, "b": "&a"}),
        ("int f(int a[2], int b[2]) { a[1] = 1; b[0] = 0; return 1 / a[1]; }", "aliasing", None),
        (f"static int a; int *g() {{ return &a; }} int f(int &b) {CLOBBER}", "aliasing", {"a": 0, "b": "&a"}),
        ("int n = 4; int f() { return 1 / n; }", "state", {"n": 0}),
        ('#include "gone.h"\nstatic int n = 3; void g() { gone(n); } int f() { return 1 / n; }', "state", {"n": 0}),
        ("int f() { static int n = 2; return 1 / n--; }", "state", {"static n": 0}),
        ("int f(int a) { static const int k = a; return 1 / (k == a); }", "state", None),
        ("struct M { mutable int n; }; const M m{1}; void g() { m.n = 0; } int f() { return 1 / m.n; }", "state", None),
        ("int *const p = new int(3); int f() { return 1 / *p; }", "state", None),
        ("struct B { virtual int n() { return 1; } int f() { return 1 / n(); } };", "dynamic-type", None),
    ],
)
def test_a_failure_beyond_a_narrowing_gives_bounded(check, code, kind, outside):
    result = check(code, "--function", "f").result
    assert (result["verdict"], [narrowing["kind"] for narrowing in result["narrowings"]]) == ("bounded", [kind])
    assert result.get("outside", {}).get("inputs") == outside


@pytest.mark.parametrize(
    ("code", "options"),
    [
        ("enum class E { A, B }; int f(E e) { return e == E::A ? 1 : 2; }", []),
        ("void f(int &lo, int &hi) { if (lo > hi) { int t = lo; lo = hi; hi = t; } }", ["--ensure", "lo <= hi"]),
        (f"int f(int &a, int &b) {CLOBBER}", ["--assume", "&a != &b"]),
        ("int f(int n) { return n; }", ["--ensure", "(result < 0 || result >= 0)"]),
        ("struct [[gnu::packed]] S { char c; int n; unsigned a : 3, : 2; }; int f(S &s) { return s.n; }", []),
        (f"int f(short &a, int &b) {CLOBBER}", []),
        ("int f(int *__restrict a, int *b) { *a = 1; *b = 0; return 1 / *a; }", []),
        (f"static int a; int f(int &b) {CLOBBER}", []),
        ("const int sizes[2] = {1, 2}; void f(int &out, bool i) { out = 0; out = 8 / sizes[i]; }", []),
        ("unsigned n = 3; unsigned f(unsigned a) { return a / (n | 1); }", []),
        ("unsigned n = 32; unsigned f(unsigned a) { return a / n; }", ["--assume", "n == 64"]),
        ("static int n = 3; const int &id(const int &a) { return a; } int f() { return 1 / id(n); }", []),
        ("unsigned f() { static unsigned n = 2; return n++; }", []),
        ("struct B { int k; virtual int n() { return 1; } }; int f(B &b) { return b.k; }", []),
        ("int f(ArrayRef<int> v) { int s = 0; for (int x : v) s ^= x; return s; }", ["--assume", "v.size() <= 3"]),
        ("struct C { SmallVector<int, 2> v; float x; int n; }; int f(const C &c) { return c.n; }", []),
        ('#include "gone.h"\nstruct T { int n, m; }; Gone g(); int f(const T *t) { return t->n; }', []),
        ('int f(int *p, int *q) { assert(p && q && "given"); return *p ^ *q; }', []),
        ("struct A { int a; }; struct B { int b; }; struct C : A, B {}; int f(C *c) { B *b = c; return b->b; }", []),
        ("int f(const int *p, const int *q) { if (!q) return 0; return p == q ? 0 : *p; }", []),
    ],
)
def test_a_narrowing_that_does_not_matter_is_dropped(check, code, options):
    assert check(code, "--function", "f", *options).verdict == "proved"


@pytest.mark.parametrize(
    ("code", "inputs"),
    [
        ("#define NONE(x) (not (x))\nint f(int *p) { int *q = p; return NONE(q) ? *p : 0; }", {"p": None}),
        (
            "#define CAT(a, b) a##b\nstatic int n2 = 3; void g() { CAT(n, 2) = 0; } int f() { return 1 / n2; }",
            {"n2": 0},
        ),
        (
            "struct S { int t[3]; bool b; int f() { auto &[x, y] = *this; return 1 / (x[2] - 1); } };",
            {"this": {"t": [0, 0, 1]}},
        ),
        ("struct N { N *next; int v; }; int f(N *n) { return 1 / n->next->v; }", {"n": {"next": {"v": 0}, "v": 0}}),
    ],
)
def test_no_spelling_hides_an_input_and_the_interpreter_replays_it(check, code, inputs):
    example = check(code, "--function", "f").example
    assert (example["inputs"], example["replayed"]) == (inputs, True)


def test_an_assumption_may_not_change_an_input_through_a_call(check):
    code = "bool fix(int &n) { return n = 1; } int f(int n) { return 1 / n; }"
    assert check(code, "--function", "f", "--assume", "fix(n)").verdict == "unknown"


@pytest.mark.parametrize("body", ["return p[-1];", "return e - p;"])
def test_how_much_a_pointer_points_to_is_not_guessed(check, body):
    result = check(f"long f(const int *p, const int *e) {{ {body} }}", "--function", "f").result
    assert result["verdict"] == "unknown" and "--var" in result["reason"]


@pytest.mark.parametrize(("before", "verdict"), [("p = &k;", "bounded"), ("", "proved")])
def test_a_pointer_in_some_lines_may_lead_to_a_local_whose_address_is_taken(check, before, verdict):
    code = f"void f(int n, int *p) {{ int k; {before}\nk = 1; *p = 0; n /= k;\n}}"
    assert check(code, "--lines", "2:2").verdict == verdict


@pytest.mark.parametrize(
    ("code", "old", "new", "verdict"),
    [
        ("struct S { int a, b; }; void f(S &x, S &y) { @ }", "x = S{y.b, y.a};", "x.a = y.b; x.b = y.a;", "bounded"),
        ("unsigned f() { static unsigned n; return n@; }", "++", "--", "bounded"),
        ("struct T; struct S { T *p; }; void f(S &a, S &b) { @ }", "a = b;", "", "unknown"),
        ("#define FIELD(x) int x##_;\nstruct S { int m; FIELD(n) }; S f() { return {0, @}; }", "1", "2", "unknown"),
        ("struct S { int *p, n; void f() { *p = @; } };", "n", "n * 1", "proved"),
    ],
)
def test_two_versions_share_the_narrowings(check, code, old, new, verdict):
    Path("old.cpp").write_text(code.replace("@", old))
    assert check(code.replace("@", new), "--against", "old.cpp").verdict == verdict


@pytest.mark.parametrize(("test", "verdict"), [("m & A", "bounded"), ("m == A", "proved"), ("m == wanted", "bounded")])
def test_a_table_is_complete_only_if_no_other_input_is_accepted(run, test, verdict):
    Path("code.cpp").write_text(f"enum M {{ N, A, B }}; int wanted = 1; bool f(M m) {{ return {test}; }}")
    assert run("table", "code.cpp", "--function", "f").verdict == verdict


def test_a_failure_that_no_sanitizer_shows_is_replayed_until_it_is_repaired(check, run):
    code = "int f(bool b) { int a[2] = {}; int *p = a + (b ? 3 : 0); return p == a; }"
    assert check(code, "--function", "f", "--save", "saved", replay=True).example["replayed"]
    assert run("replay", "saved", replay=True).verdict == "refuted"
    Path("code.cpp").write_text(code.replace("3", "2"))
    assert run("replay", "saved", replay=True).verdict == "bounded"


def test_random_functions_agree_with_native_runs(tool):
    found = list(outcomes(range(12), tool(find_tool("clang") or "clang")))
    assert [each for each in found if each[1] != "right"] == []


def test_functions_that_share_a_program_keep_their_own_inputs_and_verdicts(check):
    code = """#include <cassert>
        int g;
        int bump(int &n) { return n ^= 1; }
        int tested(int *p) { if (!p) assert(0); return *p; } int asserted(int *p) { assert(p && "given"); return *p; }
        int ordered(int n) { return 1 / (bump(n) == n); }
        int global(bool b) { g = b; return 1 / g; }
        struct S { int n; int method() const { return 1 / n; } };
    """
    results = check(code, "--lines", "1:7", "--jobs", "1").results
    assert {name: (r["counterexample"] or {}).get("inputs", r["verdict"]) for name, r in results.items()} == {
        "bump": "proved",
        "tested": {"p": None},
        "asserted": "proved",
        "ordered": "bounded",
        "global": {"g": 0, "b": False},
        "method": {"this": {"n": 0}},
    }


def test_a_final_class_has_no_override(check):
    code = "struct B { virtual int n() { return 0; } }; struct D final : B { int n() override { return 1; } };"
    assert check(code + "int f(D &d) { return 1 / d.n(); }", "--function", "f").verdict == "proved"


def test_a_check_may_rely_on_a_static_array_that_is_only_read(check):
    code = """#include <array>
        #include <cassert>
        static std::array<int, 2> read = {1, 2}, written = {1, 2};
        int get(bool i) { return read[i] + written.size(); }
        void set(bool i) { written[i] = 0; }
        void check_read(bool i) { assert(read[i]); }
        void check_written(bool i) { assert(written[i]); }
        void check_types(int &a, short &b) { a = 1; b = 0; assert(a); }
        void check_bytes(int &a, char &b) { a = 256; b = 0; assert(a); }
    """
    assert [r["verdict"] for r in check(code).results.values()] == ["proved", "bounded", "proved", "bounded"]
