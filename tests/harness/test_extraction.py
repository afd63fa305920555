"""What is checked is the user's program, and not one that extraction made of it."""

import subprocess
from pathlib import Path

import pytest

GONE = '#include "gone.h"\n'
"""With a header missing, only what the code needs is compiled."""


@pytest.mark.parametrize("start", ["", GONE], ids=["complete", "partial"])
@pytest.mark.parametrize(
    "code",
    [
        "enum E { A = 1 }; template <class T> int operator+(T, T) { return 0; }\nint f() { return 1 / (A + A); }",
        "enum E { A = 1 }; using F = E; int operator+(F, F) { return 0; }\nint f() { return 1 / (A + A); }",
        "#include <functional>\nenum K { A }; template <class T> int g(T a) { return std::less<>()(a, a) + 1; }\n"
        "namespace std { template <> struct hash<K> { int operator()(K) const { return 0; } }; }\n"
        "int f() { return 1 / std::hash<K>()(A); }",
        "void g() {\n#pragma unroll\nfor (;;) {}\n}\nint f(int n) { return 1 / n; }",
        "int report_fatal_error(int n) { return n; }\n"
        'int f(int n) { if (n != n) llvm_unreachable(""); return 1 / (report_fatal_error(n) - 7); }',
    ],
)
def test_what_the_code_does_not_name_is_kept(check, start, code):
    assert "division" in check(start + code, "--function", "f").example["message"]


@pytest.mark.parametrize(
    "code",
    [
        '_Pragma("pack(1)")\nstruct S { char a; int b; };\nint f() { return 1 / (sizeof(S) - 5); }',
        "#define D(x) int g##x(int) { return 0; }\nD(et)\nint get(long) { return 1; }\nint f() { return 1 / get(1); }",
        "int g1() { return 0; }\n#define G(n) g##n()\nint f() { return 1 / G(1); }",
        "#define D(T) int popcount(T) { return 0; }\nD(long)\nint f() { return 1 / popcount(1u); }",
        "struct R { R(); }; R r; int main(int, char **) { return gone; }\nint f(int n) { return 1 / n; }",
    ],
)
def test_a_file_whose_declarations_compile_keeps_them_all(check, code):
    assert check(code, "--function", "f", replay="main" in code).example


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("int g(Word) { return 0; } int g(long) { return 1; }\nint f() { return 1 / g(1); }", ": g"),
        ("struct S { Word a; int b; };\nint f() { return 1 / (sizeof(S) - 8); }", ": a"),
        ("struct S : Base { int b; };\nint f() { return 1 / (sizeof(S) - 8); }", ": S"),
        ("#define D(x) int g##x(int);\nD(et);\nint get(long) { return 1; }\nint f() { return 1 / get(1); }", ": D"),
        ("void f() {\n#ifdef WIDE\nassert(0);\n#endif\n}", "WIDE"),
        ("#if WIDE\n#define N 0\n#else\n#define N 1\n#endif\nint f(int n) { return n / N; }", "WIDE"),
        ("int f(unsigned n) { return countPopulation(n); }", "countPopulation"),
    ],
)
def test_what_extraction_gives_up_bounds_a_pass(check, code, named):
    result = check(GONE + code, "--function", "f").result
    assert result["verdict"] == "bounded" and named in result["narrowings"][0]["text"]


def test_what_the_code_cannot_use_is_given_up_freely(check):
    code = "struct S : Base {\nWord a;\nint b; int f();\nvoid g(Word);\nint h() override;\n};"
    code += "\nint f(Word);\nint S::f() { return b / 2; }"
    assert check(GONE + code, "--function", "S::f").verdict == "proved"


def test_a_stand_in_never_replaces_the_projects_own_function(check):
    use = "int f(unsigned n) { return 1 / (popcount(n) + 1); }"
    assert check(f"{GONE}Word popcount(unsigned) {{ return -1; }}\n{use}", "--function", "f").error
    subprocess.run(["git", "init", "-q"], check=True)
    Path("include").mkdir()
    Path("include/bits.h").write_text("inline int popcount(unsigned) { return -1; }")
    assert check(f'#include "bits.h"\n{use}', "--function", "f").verdict == "refuted"


def lines_of(check, body, lines, *options):
    """`body` starts on line 2."""
    return check(f"unsigned f(unsigned n) {{\n{body}\nreturn n;\n}}", "--lines", lines, *options)


@pytest.mark.parametrize(
    ("body", "lines", "verdict"),
    [
        ("n &= 7;\n#ifndef S\nn = 9 / n;\n#endif", "2:5", "refuted"),
        ("n &= 7;\n#ifndef S\nn = 9 / n;\n#endif", "2:4", "refuted"),
        ("n &= 7;\n#ifdef S\nn = 9 / n;\n#endif", "2:5", "proved"),
        ("#ifdef S\nn = 1;\n#else\nn = 0;\n#endif\nn = 9 / n;", "3:7", "refuted"),
        ("#ifndef S\nn = 1;\n#else\nn = 0;\n#endif\nn = 9 / n;", "3:7", "proved"),
        ("#ifdef S\nconst int k = 1;\n#else\nconst int k = 0;\n#endif\nn /= k;", "7", "refuted"),
        ("#ifndef S\nuint8_t k = 1;\n#else\nint k = 0;\n#endif\nn = 1ull << k / 8;", "7", "proved"),
        ("#define K 0\nn /= K + n;", "2:3", "refuted"),
        ("switch (n) {\ncase 1:\nint k;\ndefault:\nn /= k;\n}", "6", "refuted"),
        ("if (n)\n  n = 1;\nelse\n  n = 1 / n;", "5", "refuted"),
        ("auto g = [](unsigned w) { return 1u << w; };", "2", "unknown"),
        ("auto g = [](unsigned w) { return 1u << w; }; n = g(1);\nn = g(99);", "2", "bounded"),
        ("auto g = [](unsigned w) { return 1u << w; }; n = g(1);", "2", "proved"),
        ("n = [](unsigned w) { return 1u << w; }(1);", "2", "proved"),
        ("struct L { int g(int w) { return 1 / w; } };", "2", "bounded"),
        ("auto get = [=] { return n; };\nassert(get() == n);", "3", "bounded"),
        ("auto get = [&] { return n; };\nassert(get() == n);", "3", "proved"),
    ],
)
def test_lines_are_those_that_the_preprocessor_leaves(check, body, lines, verdict):
    assert lines_of(check, body, lines).verdict == verdict


@pytest.mark.parametrize(
    ("before", "line", "verdict"),
    [
        ("l: int k = 0;", "n /= k;", "refuted"),
        ("int k = 0;", "n /= USE;", "refuted"),
        ("DECLARE(k);", "n /= k;", "unknown"),
        ("[k = n] {", "return 1 / k;\n}();", "refuted"),
        ("const int k = 0; { const int j = k; { const int k = 1;", "n /= j * k;\n}}", "unknown"),
    ],
)
def test_a_local_is_not_mistaken_for_a_global(check, before, line, verdict):
    code = "const int k = 1;\n#define USE k\n#define DECLARE(x) int x = 0\nvoid f(int n) {\n"
    assert check(f"{code}{before}\n{line}\n}}", "--lines", "6").verdict == verdict


def test_a_return_in_a_macro_does_not_escape_ensure(check):
    body = "#define BAIL return 99\nif (n > 7) BAIL;"
    assert lines_of(check, body, "3:4", "--ensure", "result < 8").verdict == "unknown"


@pytest.mark.parametrize(
    ("body", "lines", "message"),
    [
        ("#ifdef S\nn = 1;\n#endif", "2:4", "give the -D"),
        ("if (n)\n  n = 1;\nelse\n  n = 1 / n;", "3:5", "try --lines 2:5"),
        ("if (1 / n) {\n  n = 1;\n}", "2:3", "try --lines 2:4"),
    ],
)
def test_no_code_on_the_lines_goes_unchecked(check, body, lines, message):
    assert message in lines_of(check, body, lines).error


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("struct S : Base { int f() { return 8 / N; } };", "bounded"),
        ("struct M : Base {};\nstruct S : M { int f(); };\n#define K N\nint S::f() { return K; }", "bounded"),
        ("struct S : Base {\nint g() { return one(); } };\nint f() { S *s = 0; return s ? s->g() : 0; }", "bounded"),
        ("int S::f() { return 8 / N; }", "bounded"),
        ("namespace c { const int K = 1; }\nstruct S : Base { int f() { return 8 / c::K; } };", "bounded"),
        ("namespace c { struct S : Base { int f(); }; }\nint c::S::f() { return std::min(1, 2); }", "proved"),
        ("struct S : Base { int f(int n) { return n / ::N; } };", "proved"),
        ("struct S : Base {\nstatic const int N = 2;\nint f() { return 8 / N; } };", "proved"),
    ],
)
def test_a_missing_class_may_hide_a_global(check, code, verdict):
    assert check(f"{GONE}const int N = 1;\nint one() {{ return 1; }}\n{code}", "--function", "f").verdict == verdict


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [
        ('LLVM_DEBUG(llvm::dbgs() << "n = " << n << "\\n");', "proved"),
        ("LLVM_DEBUG(--n);", "bounded"),
        ('DEBUG_WITH_TYPE("x", { dbgs() << 1 / (n - 1); });', "bounded"),
    ],
)
def test_debug_code_is_tried_too(check, statement, verdict):
    result = check(f"unsigned f(unsigned n) {{ n |= 1; {statement} return 8 / n; }}", "--function", "f").result
    assert (result["verdict"], bool(result.get("outside"))) == (verdict, verdict == "bounded")


@pytest.mark.parametrize(
    ("macro", "use"),
    [
        ("template <> struct L<T> { static const int n = 0; };", "L<long>::n"),
        ("int g(T) { return 0; }", "g(1L)"),
        ("int operator+(E, T) { return 0; }", "(A + 1L)"),
    ],
)
def test_a_macro_call_may_add_an_overload_and_needs_no_semicolon(check, macro, use):
    code = "enum E { A };\nint g(int) { return 1; }\ntemplate <class T> struct L { static const int n = 1; };\n"
    code += f"#define ADD(T, unused) {macro}\nADD(long, 32)\nint f() {{ return 1 / {use}; }}"
    assert check(GONE + code, "--function", "f").verdict == "refuted"


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("struct S final { int n; };\nint f() { return 1 / !__is_final(S); }", "refuted"),
        ("struct S final { int n; int f() { return n / !__is_final(S); } };", "bounded"),
        ("struct S final { int n; int f() { return n / 2; } };", "proved"),
    ],
)
def test_a_class_stays_final(check, code, verdict):
    assert check(code, "--function", "f").verdict == verdict


@pytest.mark.parametrize("start", ["", GONE], ids=["complete", "partial"])
def test_a_header_in_angle_brackets_is_not_sought_beside_the_file(check, start):
    Path("include").mkdir()
    Path("include/n.h").write_text("const int N = 0;")
    Path("n.h").write_text("const int N = 1;")
    code = f"{start}#include <n.h>\nint f() {{ return 1 / N; }}"
    assert check(code, "--function", "f", "-I", "include").verdict == "refuted"


def test_a_cast_that_opens_a_condition_declares_nothing(check):
    code = "bool on;\nint f(int n) { if (unsigned(on) == 1) return 1 / n; return 0; }"
    assert check(code, "--function", "f").example["inputs"] == {"on": True, "n": 0}


@pytest.mark.parametrize(
    ("use", "verdict"), [("assert(present(p));", "proved"), ("if (!present(p)) return 1 / n;", "refuted")]
)
def test_a_null_test_in_a_predicate_counts_where_it_is_used(check, use, verdict):
    predicates = "bool is_set(int *p) { return p != nullptr; }\nbool present(int *p) { return is_set(p); }\n"
    code = f"#include <cassert>\n{predicates}int f(int *p, int n) {{ {use} return *p; }}"
    assert check(code, "--function", "f").verdict == verdict
