"""What `--against` takes to be the same input, and the same behaviour, in two versions of a file."""

import json
from pathlib import Path

import pytest

from benchmarks import differential_against, respelling


@pytest.fixture
def against(check):
    """`@` in the code stands for one text in the old version and another in the new."""

    def compare(code, old, new, *args, **options):
        Path("old.cpp").write_text("#include <cstdio>\n#include <cstdlib>\n" + code.replace("@", old))
        return check(
            "#include <cstdio>\n#include <cstdlib>\n" + code.replace("@", new), "--against", "old.cpp", *args, **options
        )

    return compare


@pytest.mark.parametrize(
    ("code", "old", "new", "message"),
    [
        ("enum class Op { @ }; int f(Op o) { return int(o); }", "A, B", "B, A", "old gives 0, but new gives 1"),
        ("#define L @\ntypedef enum { L } E; int f(E e) { return e; }", "A, B", "B, A", "old gives 0, but new gives 1"),
        ("enum E { @ }; E f() { return E(0); }", "A, B", "B, A", "old gives A, but new gives B"),
        ('void f(unsigned n) { printf("r%u", @); }', "n", "n + 1", 'old prints "r0" to stdout, but new prints "r1"'),
        ('void f(bool b) { if (b) fputs("x", @); }', "stdout", "stderr", 'new prints "x" to stderr'),
        ("void f(int n) { if (n == 3) @; }", "abort()", "", "old fails: abort is called"),
        ("void f(int n) { if (n == 3) exit(@); }", "1", "2", "exits with 2"),
        ("int f(int n, int k = @) { return n ^ k; }", "4", "8", "old gives 4, but new gives 8"),
        ("const int K = @; int f(int k = K);\nint f(int k) { return k; }", "4", "8", "old gives 4, but new gives 8"),
    ],
)
def test_a_difference_is_found_and_replayed(against, code, old, new, message):
    found = against(code, old, new, replay="print" in message or "abort" in message).example
    assert message in found["message"] and found["replayed"]


@pytest.mark.parametrize(
    ("code", "old", "new", "verdict"),
    [
        ("enum class M { @ }; int f(M m) { return m == M::A ? 8 : 0; }", "A, B", "None, A, B", "bounded"),
        ("enum class M { @ }; bool f(M m) { return m == M::A; }", "B, A, C", "A, C", "bounded"),
        ("enum class M { @ }; M f(bool b) { return b ? M::A : M::B; }", "A, B", "B, None, A", "proved"),
        ("enum class M { @ }; int f(M m) { return int(m); }", "A, B", "A, Renamed", "proved"),
        ("enum class M { @ }; int f(M m) { return int(m); }", "A, B", "A, B, C", "proved"),
        ("struct S { bool @; }; void f(S &s) { s.@ = !s.@; }", "size", "bytes", "proved"),
        ("struct S { int a, b; }; int f(S *s) { return s->@; }", "a", "b", "refuted"),
        ('#include "gone.h"\nstruct S { int a;\nint b; }; int f(S *s) { return s->@; }', "a", "b", "refuted"),
        ("struct S { int a; @ }; void f(S &s) { s.a = 1; }", "", "int added;", "proved"),
        ("void f(int n) { @; }", 'printf("a%d\\n", n)', 'putchar(\'a\'); printf("%i", n); puts("")', "proved"),
        ("void f(bool b) { @; }", 'puts(b ? "x" : "yz")', 'if (b) puts("x"); else printf("y%s\\n", "z")', "proved"),
        ("void f(bool b) { @; }", 'printf("%d", b)', "putchar('0' + b)", "proved"),
        ("void f(bool b) { @; }", 'printf("%d", 10 + b)', 'printf("1%d", b)', "unknown"),
        ('void f(int n) { printf("%@", n); }', "d", "x", "refuted"),
        ("int t = @; int f() { return t ^= 1; }", "1", "2", "bounded"),
        (
            '#include "gone.h"\nstruct S {\nWord w;\nint a; };\nvoid f(S &x, S y) { @; }',
            "x = y",
            "x.a = y.a",
            "bounded",
        ),
        ('void f(int n) { printf("%p", &n); @ }', "", ";", "unknown"),
        ("void f(bool b) { @ }", "if (b) exit(0);", "", "refuted"),
        ("int f(int n @) { return n; }", "", ", bool unused = true", "proved"),
        ("using R = int &; R f(int (&a)[2]) { a[0] = a[1]; return a[@]; }", "0", "1", "bounded"),
    ],
)
def test_verdicts(against, code, old, new, verdict):
    assert against(code, old, new).verdict == verdict


# Code, its old and new parts, and the results. All are compared at once, so they also share their programs.
EDITS = [
    ("struct A { unsigned w = @; }; unsigned a(A x) { return x.w; }", "8", "16", {"a": "bounded", "A{}": "refuted"}),
    ("struct B { int w{@}; }; int b(B x) { return x.w; }", "8", "2 * 4", {"b": "proved", "B{}": "proved"}),
    (
        "const int K = @; namespace n { class C { int v[2] = {1, K}; }; } struct D { n::C m; }; void c(D *) {}",
        *("1", "2"),
        {"c": "bounded", "n::C{}": "refuted"},
    ),
    ("struct H { @ h; }; struct I { H i; }; int size() { return sizeof(I); }", "int", "long", {"size": "refuted"}),
    ("struct E { int w = 1; @ }; int e(E x) { return x.w; }", "", "int added = 2;", {"e": "proved"}),
    ("int id(int n) { return n; } int g1 = id(@); int dynamic() { return g1 ^= 1; }", "1", "2", {"dynamic": "bounded"}),
    ("thread_local int g3 = id(@); int own() { return g3 ^= 1; }", "1", "2", {"own": "bounded"}),
    ("void halt(bool b) { if (b) __builtin_@(); }", "trap", "debugtrap", {"halt": "refuted"}),
    ("int g2 = id(3); int kept() { return g2 ^= @; }", "1", "2 - 1", {"kept": "proved"}),
    ("int @; int renamed(int n) { return @ ^= n; }", "count", "total", {"renamed": "proved"}),
    ("static long @ = id(1); long both() { return @ ^= 1; }", "was", "now", {"both": "proved"}),
    ("short x@ = @; short restarted() { return x@ ^= 1; }", "1", "2", {"restarted": "bounded"}),
    ("extern char @; char outer() { return @; }", "width", "height", {"outer": "refuted"}),
    ("unsigned wide(unsigned @ n) { return n / 2; }", "char", "int", {"wide": "bounded"}),
    ("unsigned masked(unsigned @ n) { return n & 7; }", "char", "int", {"masked": "proved"}),
    ("int truth(@ n) { return n; }", "bool", "int", {"truth": "bounded"}),
    ("unsigned sign(@ n) { return n; }", "int", "unsigned", {"sign": "proved"}),
    ("struct F { unsigned n : @; }; int bits(F f) { return f.n; }", "2", "3", {"bits": "bounded"}),
    ("void stop(bool b) { if (b) @(); }", "abort", "__builtin_trap", {"stop": "refuted"}),
    (
        "void warn(int n) { @ }",
        'puts("!"); if (n == 3) abort();',
        'if (n == 3) abort(); puts("!");',
        {"warn": "refuted"},
    ),
    (
        "void first(int n) { @ }",
        "if (n == 3) abort(); if (n == 3) __builtin_trap();",
        "if (n > 2 && n < 4) __builtin_trap(); if (n == 3) abort();",
        {"first": "refuted"},
    ),
    ("void quiet(int n) { if (n == 3) abort(); @ }", 'puts("!");', 'if (n != 3) puts("!");', {"quiet": "proved"}),
    ("void trap(bool b) { if (@) __builtin_trap(); }", "b", "!!b", {"trap": "proved"}),
    ("int freed(int *p, bool b) { if (b) delete p; return @; }", "b", "0", {"freed": "unknown"}),
    ("int bump(int &n) { return n ^= 1; } int order(int n) { return bump(n) & @; }", "n", "(n)", {"order": "bounded"}),
    ("struct G { bool @; }; bool field(G g) { return g.@; }", "left", "right", {"field": "proved"}),
]


def test_many_edits_of_one_file(against, run):
    old, new = ("\n".join(edit[0].replace("@", edit[side]) for edit in EDITS) for side in (1, 2))
    results = against("@", old, new, "--jobs", "1", "--save", "saved").results
    expected = {name: verdict for edit in EDITS for name, verdict in edit[3].items()}
    assert {name: results[name]["verdict"] for name in expected} == expected
    assert results["wide"]["outside"]["inputs"] == {"n": 256}
    assert results["renamed"]["assumptions"] == ["`total` is the old `count`"]
    assert results["field"]["assumptions"] == ["the field `right` of G is the old `left`"]
    assert "old gives w = 8, but new gives w = 16" in results["A{}"]["counterexample"]["message"]
    assert "int kept() ;" in Path("saved/stop.cpp").read_text()  # a reproducer has no other function's body
    for name in ("A", "stop"):
        assert run("replay", *Path("saved").glob(f"{name}*.json"), replay=True).verdict == "refuted"


def test_a_saved_difference_replays_until_it_is_repaired(against, run):
    code = "enum class Op { @ }; int f(Op o, int k = int(Op::A)) { return o == Op::A ? k : 0; }"
    assert against(code, "A, B", "B, A", "--save", "saved").example["inputs"] == {"o": "A"}
    assert run("replay", "saved", replay=True).verdict == "refuted"
    Path("code.cpp").write_text(code.replace("@", "B, A").replace("int(Op::A)", "0"))
    assert run("replay", "saved", replay=True).verdict == "bounded"


def test_what_is_not_compared_is_named(against):
    old = "int numRegs(int n) { return n / 2; }\nchar gone() { return 0; }\nconst int table[] = {1};"
    new = "int getNumRegs(int m) { return m >> 1; }\nlong added() { return 0; }\nconst int table[] = {2};"
    answer = against("@", old, new)
    assert answer.results["getNumRegs"]["verdict"] == "refuted"
    assert all(name in " ".join(json.loads(answer.stdout)["notes"]) for name in ("gone", "added", "table"))


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        (
            "int g(long) { return 1; }\n@",
            "int g(int);\nint f() { return g(1); }\n",
            "int f() { return g(1); }\nint g(int);\n",
        ),
        (
            "#if 1\n@\n#endif\nint f() { return N; }",
            "#define N 1\n#else\n#define N 2",
            "#define N 2\n#else\n#define N 1",
        ),
        ('_Pragma("pack(@)")\nstruct S { char a; int b; };\nint f() { return sizeof(S); }', "1", "2"),
    ],
)
def test_a_change_of_order_or_outside_any_declaration_reaches_every_function(against, code, old, new):
    old, new = (code.replace("@", text) + f"\nint edited() {{ return {n} * 0; }}" for n, text in enumerate((old, new)))
    assert against("@", old, new, "-k", "f").results["f"]["verdict"] != "proved"


def test_a_function_that_does_not_parse_is_not_skipped(against):
    code = "int e() { return 0; }\n#define END }\nint g() { if (1) { return 0; END }\nint f() { return @; }"
    assert against(code, "1", "2").results["f"]["verdict"] != "proved"
    assert against("int f() <% int t<:1:> = {@}; return t[0:>; }", "1", "2").verdict == "refuted"


def test_random_versions_agree_with_native_runs(run):
    assert {outcome for _, outcome, _ in differential_against.outcomes(range(4))} == {"right"}


def test_random_programs_get_one_verdict_however_they_are_spelt(run):
    assert {outcome for _, outcome, _ in respelling.outcomes(range(2))} == {"right"}
