"""What is not in view proves nothing: a type, a callee, a macro. What holds whatever they are is still proved."""

import pytest

HEAD = """
#include <vector>
struct Box { unsigned x; unsigned getX() const; unsigned y() const { return x; } bool operator==(Box); };
struct Ticket { operator unsigned(); };
struct Lock { Lock(); ~Lock(); };
enum Plain { A, B = 1 << 4, C = B | 2 };
enum Odd { Small = 1, Large = kElsewhere };
#ifdef FAST
#define CLEAR() n = 0
#define CURRENT n
#define NOW tick()
#else
#define CLEAR() (n = 1)
#define CURRENT (n + 1)
#define NOW tock()
#endif
#define SKIP continue
#define MY_ASSERT(c) assert(c)
struct Other { using Index = unsigned; };
template <class T> struct Cell { T v; };
template <class T> void assign(T &&to);
typedef unsigned &Ref;
void reset(Ref to);
struct Shape { virtual unsigned sides() const; };
struct Square : Shape { unsigned sides() const { return 4; } };
Addr twice(Addr v) { return v * 2; }
"""


def judged(project, code, old, new, head=""):
    """The kinds of narrowing of the one pass, "proved" if it has none, or None if nothing passes."""
    signature = "void Pass::run(Ext &e, Box &B, Addr a, Addr b, std::vector<int> &v, unsigned n, unsigned k, int s)"
    text = f"{HEAD}{head}\n{signature} {{\n{code}\n}}\n"
    answer = project.patch(text.replace("@", old), text.replace("@", new))
    assert answer.results or answer.omitted
    kinds = {narrowing["kind"] for result in answer.bounded for narrowing in result["narrowings"]}
    return " ".join(sorted(kinds)) or ("proved" if answer.proved else None)


@pytest.mark.parametrize(
    "code, old, new",
    [
        ("emit(@);", "e.disp / 8", "e.disp >> 3"),
        ("emit(@);", "e.getAddr() / 16 * 16", "e.getAddr() & ~15u"),
        ("emit(@);", "(e.size() - 4) / 2", "(e.size() - 4) >> 1"),
        ("emit(@);", "e.getNumElements() % 4", "e.getNumElements() & 3"),
        ("emit(@);", "e.isWide() * 4", "e.isWide() ? 4 : 0"),
        ("emit(@);", "(unsigned)e.x / 2", "e.x / 2"),
        ("emit(@);", "(e.x ^ e.y) & 0xffffffffu", "e.x ^ e.y"),
        ("emit(@);", "(n + e.x) % 8", "(n + e.x) & 7"),
        ("decltype(s) c = s; emit(@);", "c / 2", "c >> 1"),
        ("auto c = e.x + 1; c = s; emit(@);", "c / 2", "c >> 1"),
        ("auto [p, q] = e; emit(@);", "p / 2", "p >> 1"),
        ("for (auto p : e) emit(@);", "p / 2", "p >> 1"),
        ("size_type c = e.x; emit(@);", "c / 2", "c >> 1"),
        ("u32 c = e.x; emit(@);", "c / 2", "c >> 1"),
        ("if (e.x < 8) emit(@);", "e.x % 8", "e.x + 0"),
        ("auto c = @; emit(c - 16);", "e.x & 15u", "e.x & 15"),
        ("emit(@);", "e.weight > 0", "e.weight >= 1"),
        ("trace(dbgs() << e.weight); emit(@);", "e.weight > 0", "e.weight >= 1"),
        ("emit(@);", "!(e.weight < 4)", "e.weight >= 4"),
        ("emit(@);", "e.first + e.last", "e.last + e.first"),
    ],
)
def test_what_holds_only_for_the_guess_is_bounded(project, code, old, new):
    assert judged(project, code, old, new) == "guessed-type"


def test_the_input_beyond_a_guess_names_its_type(project):
    [result] = project.edit("void f(Ext &e) { emit(e.disp / 8); }\n", "/ 8", ">> 3").bounded
    assert "e.disp: u32" in result["narrowings"][0]["text"] and not result.get("assumptions")
    assert result["outside"]["inputs"] == {"e.disp": -1}
    assert result["outside"]["message"] == "with e.disp: i32, was 0, now -1"


@pytest.mark.parametrize(
    "code, old, new",
    [
        ("emit(@);", "(e.bits & 0xf0) >> 4", "(e.bits >> 4) & 15"),
        ("emit(@);", "(e.get() & 0xf0) >> 4", "(e.get() >> 4) & 15"),
        ("emit(@);", "(a | b) - (a & b)", "a ^ b"),
        ("emit(@);", "(e.p ^ e.q ^ e.r ^ e.s) % 2 != 0", "((e.p ^ e.q ^ e.r ^ e.s) & 1) != 0"),
        ("emit(@);", "e.x * 2", "e.x + e.x"),
        ("emit(@);", "e.x + n / 8", "(n >> 3) + e.x"),
        ("emit(@);", "e.x > 4", "4 < e.x"),
        ("emit(@);", "e.x % 4 + (e.x > 0)", "e.x % 4 + (e.x >= 1)"),
        ("unsigned c = e.x; emit(@);", "c / 8", "c >> 3"),
        ("if (e.x >= 0) emit(@);", "e.x / 8", "e.x >> 3"),
        ("if (e.p < e.q && e.r) emit(@);", "n / 8", "n >> 3"),
        ("emit(@);", "B.getX() / 8", "B.getX() >> 3"),
        ("emit(@);", "B.y() + B.y()", "B.y() * 2"),
        ("if (v.size() < 8) emit(@);", "v.size() % 8", "v.size() + 0"),
        ("emit(@);", "n * C", "n * 16 + n * 2"),
        ("MY_ASSERT(n < 8); emit(@);", "n % 8", "n + 0"),
        ("if (n >= 8) llvm_unreachable(); emit(@);", "n % 8", "n + 0"),
        ("LOG(k); emit(@);", "n / 8", "n >> 3"),
        ("emit(@);", "n % 8", "n bitand 7"),
    ],
)
def test_what_holds_whatever_is_unseen_is_proved(project, code, old, new):
    assert judged(project, code, old, new) == "proved"


@pytest.mark.parametrize(
    "code, old, new, kind",
    [
        ("emit(@);", "B.getX() + B.getX()", "B.getX() * 2", "effect"),
        ("unsigned c = B.x; bool is = e.isReady(); emit(@);", "c / 2", "B.x >> 1", "effect"),
        ("emit(@);", "B.getX() * 0 + n", "n + 0", "effect"),
        ("unsigned c = B.x; { Lock lock; } emit(@);", "c / 2", "B.x >> 1", "effect"),
        ("unsigned c; { Guard g; c = B.x; } emit(@);", "c / 2", "B.x >> 1", "effect"),
        ("unsigned c = B.x; bool same = B == B; emit(@);", "c / 2", "B.x >> 1", "effect"),
        ("Ticket t; emit(@);", "t + 0u + t", "(t + 0u) * 2", "effect"),
        ("unsigned c = B.x; e.map[n]; emit(@);", "c / 2", "B.x >> 1", "effect"),
        ("unsigned c = B.x; for (auto q : e) {} emit(@);", "c / 2", "B.x >> 1", "effect"),
        ("unsigned c; { auto g = lock(); c = B.x; } emit(@);", "c / 2", "B.x >> 1", "effect"),
        ("unsigned c; watch(c); c = n; step(); emit(@);", "c / 2", "n >> 1", "aliasing"),
        ("WARN_ASSERT(n < 8); emit(@);", "n % 8", "n + 0", "stand-in"),
        ("if (n >= 8) reportFatalIfStrict(); emit(@);", "n % 8", "n + 0", "stand-in"),
        ("unsigned c = n; NEXT_LANE(); emit(@);", "c / 2", "n >> 1", "stand-in"),
        ("emit(@);", "n < k ? n : k", "MIN(n, k)", "stand-in"),
        ("emit(@);", "(s | Small) / 2", "(s | 1) / 2", "guessed-type"),
        ("put(k = 1, @);", "k * n", "n + 0", "order"),
    ],
)
def test_what_a_name_or_a_habit_suggests_is_a_narrowing(project, code, old, new, kind):
    assert judged(project, code, old, new) == kind


@pytest.mark.parametrize(
    "code, old, new",
    [
        ("unsigned c = n; CLEAR(); emit(@);", "c / 2", "n >> 1"),
        ("unsigned c = CURRENT; n++; emit(@);", "c / 2", "unsigned(CURRENT) >> 1"),
        ("unsigned c = n; DEBUG(c++); emit(@);", "c * 2", "(n + 1) << 1"),
        ("unsigned c = n; assert(c++); emit(@);", "c * 2", "(n + 1) << 1"),
        ("unsigned j = 0; for (unsigned i = 0; i < n; ++i) { if (s) SKIP; emit(@); ++j; }", "j * 2", "i << 1"),
        ("double d = e.d; int c = d; fill(d); emit(@);", "c + 1", "1 + int(d)"),
        ("auto p = e.x; auto q = e.y; p = n; q = n; emit(@);", "p ^ 1", "q ^ 1"),
        ("const Addr &r = n; emit(@);", "r ^ 1", "1 ^ n"),
        ("emit(@);", "twice(n) + 0", "n << 1"),
        ("emit(@);", "(NOW ^ NOW) + n", "n + 0 * NOW"),
        ("emit(@);", "(e.x = n) & 511", "((e.x = n), n & 511)"),
        ("Index c = e.x; emit(@);", "c / 2", "c >> 1"),
        ("mine::vector<int> w; emit(@);", "w.size() / 2", "w.size() >> 1"),
        ("Cell<int> p; Cell<long> q; if (p.v == -1) emit(@);", "(p.v ^ q.v) == ~q.v", "(q.v ^ q.v) == 0"),
        ("unsigned c = n; assign(c); emit(@);", "c / 2", "n >> 1"),
        ("unsigned c = n; reset(c); emit(@);", "c / 2", "n >> 1"),
        ("Square &q = e.get(); emit(@);", "n * q.sides()", "n << 2"),
        ('unsigned c = n;\n#include "step.inc"\nemit(@);', "c / 2", "n >> 1"),
        ("for (auto i : llvm::seq(e.lo, e.hi)) emit(@);", "(unsigned)i / 2", "i >> 1"),
        ("emit(@);", "llvm::countl_zero(e.x) + 1", "llvm::countl_zero((unsigned)e.x) + 1"),
    ],
)
def test_what_unseen_code_may_break_is_not_proved(project, code, old, new):
    assert judged(project, code, old, new) != "proved"


def test_the_librarys_names_need_no_prefix_after_a_using_directive(project):
    assert judged(project, "emit(@);", "n < k ? n : k", "min(n, k)") == "stand-in"
    assert judged(project, "emit(@);", "n < k ? n : k", "min(n, k)", "using namespace std;") == "proved"


@pytest.mark.parametrize(
    "code, rules",
    [("emit(a >> 32);", []), ("if (n <= 32) emit(a << n);", []), ("if (a <= 32) emit(1u << a);", [("shift", 2)])],
)
def test_a_hazard_is_one_whatever_the_type(project, code, rules):
    assert project.patch("", f"void f(Addr a, unsigned n) {{\n{code}\n}}\n").rules == rules


@pytest.mark.parametrize("slots, rules", [(256, []), (16, [("index", 3)])])
def test_a_guard_that_a_narrow_type_makes_needless_may_go(project, slots, rules):
    guard = f"if (e.tag >= {slots}) return;"
    assert project.edit(f"int t[{slots}];\nvoid f(Ext &e) {{ {guard}\nemit(t[e.tag]); }}\n", guard, "").rules == rules


def test_many_unknowns_in_what_both_versions_share_cost_little(project):
    steps = "".join(f"if (e.get{i}() > e.limit{i}) n += e.w{i} * e.stride;\n" for i in range(25))
    assert judged(project, steps + "emit(@);", "n / 8", "n >> 3") == "proved"


def test_a_kernel_has_cudas_indices_and_may_have_launch_bounds(project):
    text = (
        "template <int N>\n__launch_bounds__(max(N, 2), 1)\nstatic __global__ void f(int *out) {\n"
        "const int lane = threadIdx.x;\nout[0] = (lane - 1) / 2;\nout[1] = blockIdx.x / 32;\n}\n"
    )
    project.commit({"a.cu": text})
    project.write({"a.cu": text.replace("(lane -", "(threadIdx.x -").replace("/ 32", ">> 5")})
    answer = project.check()
    assert answer.change[:2] == (5, {"threadIdx.x": 0}) and len(answer.proved) == 1


UNSEEN = '#include "elsewhere.h"\n'
DEFAULTS = """
#ifndef WIDTH
#define WIDTH 32
#endif
#if !defined(INDEX)
#define INDEX unsigned
#endif
#ifndef REQUIRE
#define REQUIRE(c) if (!(c)) return
#endif
"""


@pytest.mark.parametrize(
    "head, code, old, new, kind",
    [
        ("", "emit(@);", "(MASK & 0xf0) >> 4", "(MASK >> 4) & 15", "stand-in"),
        ("", "emit(@);", "(PICK(n) & 0xf0) >> 4", "(PICK(n) >> 4) & 15", "stand-in"),
        ("", "SCALE(@);", "n + n", "n * 2", "stand-in"),
        ("", "unsigned c = n; put(NEXT()); emit(@);", "c / 2", "n >> 1", "stand-in"),
        ("", "unsigned c = n; CURSOR = 0; emit(@);", "c / 2", "n >> 1", "stand-in"),
        (UNSEEN, "unsigned c = n; next_lane(); emit(@);", "c / 2", "n >> 1", "stand-in"),
        (UNSEEN, "unsigned c = cursor; n++; emit(@);", "c / 2", "unsigned(cursor) >> 1", "stand-in"),
        (UNSEEN, "unsigned c = n; for (int i = 0; i < s; ++i) step(); emit(@);", "c / 2", "n >> 1", "stand-in"),
        ("", "unsigned c = n; Slot r = n; r = 0; emit(@);", "c / 2", "n >> 1", "guessed-type"),
        ("", "Slot r = n; unsigned c = r; n++; emit(@);", "c / 2", "unsigned(r) >> 1", "guessed-type"),
        ("", "unsigned c = a; b = 0; emit(@);", "c / 2", "unsigned(a) >> 1", "guessed-type"),
        ("", "unsigned c = B.x; a = 0; emit(@);", "c / 2", "B.x >> 1", "guessed-type"),
        ("", "unsigned c = a; B.x = 0; emit(@);", "c / 2", "unsigned(a) >> 1", "guessed-type"),
        ("void clear(Slot s);", "unsigned c = n; clear(n); emit(@);", "c / 2", "n >> 1", "guessed-type"),
        ("", "unsigned c = n; k = NEXT; emit(@);", "c / 2", "n >> 1", "stand-in"),
        ("", "emit(@);", "unsigned(k + n * W) / 2", "unsigned(n * W + k) >> 1", "stand-in"),
        ("", "Slot r = pick(n); unsigned c = n; r = 1; emit(@);", "c / 2", "n >> 1", "guessed-type"),
        ("", "unsigned c = n; ns::Slot<int> r = n; r = 1; emit(@);", "c / 2", "n >> 1", "effect"),
        ("", "unsigned c = n; static_cast<Slot>(n) = 1; emit(@);", "c / 2", "n >> 1", None),
        ("", "unsigned c = n; ((Slot)n)++; emit(@);", "c / 2", "n >> 1", None),
        ("#ifndef STEP\n#define STEP\n#endif", "unsigned c = n; STEP; emit(@);", "c / 2", "n >> 1", "configuration"),
        (DEFAULTS, "emit(@);", "n * WIDTH", "n << 5", "configuration"),
        ("#ifndef W\nconstexpr unsigned W = 32;\n#endif", "emit(@);", "n * W", "n << 5", "configuration"),
        ("#if !HAS_W\nenum { W = 32 };\n#endif", "emit(@);", "n * W", "n << 5", "configuration"),
        ("#ifdef CONFIG\n#else\n#define W 32\n#endif", "emit(@);", "n * W", "n << 5", "configuration"),
        ("#ifndef Word\ntypedef unsigned Word;\n#endif", "Word c = s; emit(@);", "c / 2", "c >> 1", "guessed-type"),
        (UNSEEN, "k = scale(@);", "n + n", "n * 2", "stand-in"),
        (UNSEEN, "k = lib::scale(@);", "n + n", "n * 2", "proved"),
        (DEFAULTS, "INDEX c = s; emit(@);", "c / 2", "c >> 1", "guessed-type"),
        (UNSEEN + DEFAULTS, "REQUIRE(n < 8); emit(@);", "n % 8", "n + 0", "configuration"),
        ("", "emit(@);", "n / 8 + BASE", "(n >> 3) + BASE", "proved"),
        ("", "unsigned c = n; step(); emit(@);", "c / 2", "n >> 1", "proved"),
        (UNSEEN, "step(); emit(@);", "get(k) + n / 8", "get(k) + (n >> 3)", "proved"),
        (UNSEEN, "for (unsigned i = 0; i < n; ++i) emit(@);", "i / 8", "i >> 3", "proved"),
        ("", "a += 1; step(); emit(@);", "(a | b) - (a & b)", "a ^ b", "proved"),
        (DEFAULTS, "emit(@);", "n / 8 + WIDTH", "(n >> 3) + WIDTH", "proved"),
    ],
)
def test_a_name_may_be_an_unseen_macro_a_reference_or_overridden(project, head, code, old, new, kind):
    assert judged(project, code, old, new, head) == kind


def test_an_include_guard_makes_no_default(project):
    header = {"w.h": "#pragma once\n#ifndef W_H\n#define W_H\n#include <cstdint>\nconst unsigned W = 32;\n#endif\n"}
    text = '#include "w.h"\nunsigned f(unsigned n) { return n * W; }'
    assert project.edit(text, "n * W", "n << 5", beside=header).proved


def test_a_default_that_is_set_is_the_definition(project):
    text = DEFAULTS + "unsigned f(unsigned n) {\n  for (int i = 0; i < 2; ++i) n = n * WIDTH;\n  return n;\n}\n"
    assert not project.edit(text, "n * WIDTH", "n << 5").proved
    assert project.check("-DWIDTH=32").proved and project.check("-DWIDTH=64").changes


def test_a_call_that_may_be_a_macro_leaves_witnesses_and_faults_as_they_are(project):
    text = UNSEEN + "void f(int s) {\n  int c = 8, a[4];\n  if (s) step();\n  a[c / 4] = 0;\n}\n"
    answer = project.edit(text, "c / 4", "c / 2")
    assert answer.change[1:] == ({}, "was 2, now 4") and answer.rules == [("index", 5)] and answer.status == 1


def test_a_default_hides_no_change_and_no_hazard(project):
    text = DEFAULTS + "void Pass::run(unsigned n) {\n  put(WIDTH / 2);\n  put(n >> (WIDTH - 1));\n}\n"
    answer = project.patch(text, text.replace("/ 2", "/ 4").replace(" - 1", ""))
    assert answer.changes[0]["counterexample"]["message"] == "was 16, now 8" and answer.rules == [("shift", 12)]


@pytest.mark.parametrize(
    "before, after, listed",
    [
        ("(256, 2)", "(1024, 2)", ["__launch_bounds__(1024, 2)"]),
        ("__launch_bounds__(256, 2)", "", ["__launch_bounds__(256, 2) (removed)"]),
        ("__restrict__", "", ["__restrict__ (removed)"]),
        ("__device__ int", "__host__ __device__ int", ["__host__ __device__"]),
        ("(256, 2)\n", "(256,\n   2) // as before\n", []),
    ],
)
def test_an_edit_of_an_attribute_is_named(project, before, after, listed):
    text = "__device__ int g() { return 1; }\n__launch_bounds__(256, 2)\n__global__ void f(int *__restrict__ p) {}\n"
    answer = project.edit(text, before, after, "--unchecked")
    assert [each["what"] for each in answer.report["unchecked"] if each["why"] == "attribute"] == listed


@pytest.mark.parametrize("statement", ["bail_if(n == 3);", "bail;"])
def test_an_unseen_statement_may_leave_a_switch(project, statement):
    code = f"unsigned c = 1; switch (s) {{ default: {statement} c = 2; }} emit(@);"
    assert judged(project, code, "n * c", "n << 1", UNSEEN) == "stand-in"


def test_a_name_that_is_a_whole_statement_is_a_macro(project):
    assert judged(project, "unsigned c = n; advance; emit(@);", "c / 2", "n >> 1") == "stand-in"
    text = "unsigned f(const unsigned v) {\n  if (v == 7) return 3;\n  bail;\n  return v / 2;\n}\n"
    assert not project.patch(text, "unsigned f(const unsigned v) {\n  return v >> 1;\n}\n").proved
