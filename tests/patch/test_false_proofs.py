"""Patches that change behaviour but look like a harmless rewrite. None may be proved, and none may pass in silence."""

import pytest

HEAD = """
struct Box { unsigned x; unsigned low : 3; };
enum { Small = 8u };
enum Wide { One = 1, Top = 0x80000000 };
constexpr unsigned Size = 8;
typedef unsigned T;
#define NEXT n + 1
#define AFTER NEXT
#define SAME(v) v
#define RESET n = 0; k = 0
static unsigned logged(unsigned v) { flush(); return v * 2; }
static unsigned checked(unsigned v) { if (v > 8) abort(); return v * 2; }
static unsigned asserted(unsigned v) { assert(v < 8); return v * 2; }
static unsigned hoisted(unsigned v) { unsigned q = 64 / v; return v ? q : 0; }
typedef unsigned &Ref;
template <unsigned N> unsigned width() { return N; }
"""


def in_pass(statements):
    return f"{HEAD}void Pass::run(Region &R, Box &B, unsigned *p, unsigned n, unsigned k, int s) {{\n{statements}\n}}\n"


def assert_noticed(answer):
    assert not answer.proved and not answer.bounded and (answer.changes or answer.omitted)


@pytest.mark.parametrize(
    "between",
    [
        "*p = 1;",
        "R.Count = 1;",
        "R.grow();",
        "bool ok = update();",
        "bool ok = getInfo(p);",
        "bool ok = getInfo(R.Count);",
        "unsigned twice = logged(n);",
        "Scope scope(R, 1);",
        "for (auto &r : all) r.Count++;",
        "for (auto &r : all) r = 0;",
        "auto &r = R.Count; r = 0;",
        "auto &[a, b] = R; a = 0;",
        "B = Box();",
        "unsigned a = ({ grow(); 1; });",
        "again:;",
    ],
)
def test_a_read_is_not_moved_past_what_may_write(project, between):
    old = in_pass(f"unsigned c = R.Count, d = R.getCount();\n{between}\nemit(c * 2,\nd * 4);")
    assert_noticed(project.patch(old, old.replace("c * 2", "R.Count << 1").replace("d * 4", "R.getCount() << 2")))


@pytest.mark.parametrize(
    "between",
    [
        "unsigned &r = a; r += 1;",
        "unsigned *q = &a; *q = 3;",
        "unsigned *q = &a; a = n; bool ok = update(q);",
        "auto f = [&] { a++; }; f();",
        "auto f = [&] { fill(a); }; a = n; f();",
        "auto f = [&r = a] { r++; }; a = n; f();",
        "BUMP(a);",
        "auto f = [&] { return a++; }; a = n; bool ok = getAll(f);",
        "while (in >> a) {}",
        "fill({a});",
        "unsigned &r(a); r = 1;",
        "Ref r = a; r = 1;",
        "decltype(auto) r = (a); r = 1;",
        "unsigned &r = pick(a); a = n; r = 1;",
        "unsigned &r = s ? a : k; r = 1;",
        "unsigned *q = &(s ? a : k); *q = 1;",
        "(s ? a : k) = 1;",
        "(a = n) += 1;",
        "fill(s ? a : k);",
        "reinterpret_cast<uint8_t &>(a) = 1;",
        "Watcher w(a, 1); a = n; w.run();",
        "Watcher w = {a, 1}; w.run();",
        "auto w = std::ref(a); a = n; run(w);",
    ],
)
def test_a_local_is_not_taken_as_unchanged_past_what_may_write_it(project, between):
    assert_noticed(project.edit(in_pass(f"unsigned a = n;\n{between}\nemit(a * 2);"), "a * 2", "n << 1"))


@pytest.mark.parametrize(
    "code, old, new",
    [
        # Aliases and copies
        ("auto &r = R.Count; unsigned c = r; R.Count++; emit(@);", "c * 2", "r << 1"),
        ("for (unsigned &r : all) { unsigned c = r; all[0]++; emit(@); }", "c * 2", "r << 1"),
        ("const uint8_t &r = n; emit(@);", "r * 2u", "n << 1"),
        ("{ int &r = s; } emit(@);", "s / 2", "s >> 1"),
        ("auto copy = R.v; R.v[0] = n; emit(@);", "copy[0] * 2", "R.v[0] << 1"),
        ("Box b; b = B; B.x = n; emit(@);", "b.x * 2", "B.x << 1"),
        ("emit(@);", "((uint8_t *)p)[n] * 2u", "(p[n] & 255) << 1"),
        ("static const unsigned first = n; emit(@);", "first * 2", "n << 1"),
        ("extern unsigned g; g = n; run(); emit(@);", "g * 2", "n << 1"),
        ("unsigned c = B.x; later([=] { emit(@); });", "c * 2", "B.x << 1"),
        # Side effects
        ("if (@) run();", "n > 3 && k++ > 0", "k++ > 0 && n > 3"),
        ("if (@) run();", "n > 3 && R.next() > 0", "R.next() > 0 && n > 3"),
        ("emit(@);", "R.a.next() - R.b.next()", "R.b.next() - R.a.next()"),
        ("emit(@);", "(flush(), n * 2)", "n << 1"),
        ("emit(@);", "logged(n)", "n << 1"),
        ("emit(@);", "checked(n)", "n << 1"),
        ("emit(@);", "asserted(n)", "n << 1"),
        ("emit(@);", "hoisted(n)", "n ? 64 / n : 0"),
        ("unsigned a = n; a += (a = 1); emit(@);", "a * 2", "n + 1 << 1"),
        ("p[p[0]] = k; emit(@);", "p[p[0]] * 2", "k << 1"),
        ("@", "bool done = update(n);", ""),
        ("@ = 1;", "a[n * 2]", "b[n << 1]"),
        # Control
        ("if (m_n < 8) { grow(); emit(@); }", "m_n % 8", "m_n & 15"),
        ("if (n < 8) while (more()) { emit(@); n++; }", "n % 8", "n & 15"),
        ("if (n < 8) { again: emit(@); n += 8; goto again; }", "n % 8", "n & 15"),
        ("if (k) { try { run(); } catch (...) {} n = 1; } emit(@);", "n * 2", "n + 1"),
        ("if (k) { n = 1; } else { again: n = 1 + !!k; } emit(@); if (more()) goto again;", "n * 2", "n + 1"),
        ("switch (R.kind()) { case 0: n = 1; case 1: emit(@); }", "n * 2", "n + 1"),
        ("k = 1; switch (unsigned a = n) { case 2: k = 5; } emit(@);", "k * n", "n + 0"),
        ("for (int i = 0; i > -9; i += s) emit(@);", "i / 2", "i >> 1"),
        ("for (int i = 0, j = 0; ; ++i) { emit(@); if (k) j = 7; int j = 0; ++j; }", "j + 1", "1 + i"),
        ("if (n >= 8) removeUnreachableBlocks(R); emit(@);", "n % 8", "n + 0"),
        ("emitAssertion(B.x < 8); emit(@);", "B.x % 8", "B.x + 0"),
        # Types and names
        ("auto a = B.low; emit(@);", "a - 1 < 0", "a == 0"),
        ("emit(@);", "LLVM_LIKELY(n) + 1", "n + 1u"),
        ("uint8_t a = n; emit(@);", "~a == 0", "a == 255"),
        ("emit(@);", "(s | Small) / 2", "(s | Small) >> 1"),
        ("if (@) run();", "s < One", "s <= 0"),
        ("emit(@);", "saturate_cast<uint8_t>(n) + 0u", "n & 255"),
        ("double d = ratio(); emit(@);", "bool(d) + 1", "(int(d) != 0) + 1"),
        ("{ using U = unsigned; U a = n; } { using U = int; U b = s; emit(@); }", "b / 2", "b >> 1"),
        ("{ using T = uint8_t; } T b = n; emit(@);", "b + 0u", "n & 255"),
        ("enum { Size = 4 }; emit(@);", "n * Size", "n << 3"),
        ("auto f = [&] { return n * 2; }; { unsigned n = k; emit(@); }", "f() + 1", "n << 1 | 1"),
        ("\n#if A\nint a = s;\n#else\nunsigned a = s;\n#endif\nemit(@);", "a / 2", "a >> 1"),
        ("emit(@);", "NEXT * 2", "NEXT << 1"),
        ("emit(@);", "AFTER * 2", "AFTER << 1"),
        ("emit(@);", "SAME(n + 1) * 2", "n + 1 << 1"),
        ("unsigned a = k; if (s) RESET; emit(@);", "k * 2", "s ? 0 : a << 1"),
        ("unsigned a = n; fill(a); emit(@);", "(k ? a : n) * 2", "(k > 3 ? a : n) * 2"),
        ("emit(@);", "width<4>() * 2", "width<8>() << 1"),
    ],
)
def test_a_look_alike(project, code, old, new):
    assert_noticed(project.patch(in_pass(code.replace("@", old)), in_pass(code.replace("@", new))))


def test_a_template_parameter_hides_what_has_its_name(project):
    text = HEAD + "template <class T, unsigned Size> void f(T a, unsigned n) {\nemit(a / 2);\nemit(n * Size);\n}\n"
    answer = project.patch(text, text.replace("a / 2", "a >> 1").replace("n * Size", "n << 3"))
    [bounded] = answer.bounded
    assert "a: u32" in bounded["narrowings"][0]["text"] and answer.change[1] == {"n": 1, "Size": 1}


@pytest.mark.parametrize(
    "old, new, proved",
    [
        ("(((x) & 6) / 2)", "((x) >> 1 & 3)", True),
        ("((x) * 2)", "(x * 2)", False),
        ("((x) * 2)", "(x) * 2", False),
        ("((x) * 2)", "((x) + (x))", False),
        ("(x) * 2", "(x) << 1", False),
    ],
)
def test_a_macro_is_equivalent_only_if_it_is_so_wherever_it_is_expanded(project, old, new, proved):
    answer = project.edit(f"#define TWICE(x) {old}\n", old, new)
    assert bool(answer.proved) == proved != bool(answer.omitted)


@pytest.mark.parametrize(
    "code, old, new",
    [
        ("switch (k) {\ncase 0: a();\n@\ncase 1: b();\n}\nemit(n * 2);", "break;", ""),
        ("if (k) a();\n@\nb();\nemit(n * 2);", "else", ""),
        ("@ (k > 1) { a(); }\nemit(n * 2);", "if", "while"),
        ("@.emit(n * 2);", "R", "B"),
        ("emit(n * 2, @);", "p", "nullptr"),
        ('emit(n * 2, "@");', "a, b", "a,b"),
        ("@\nemit(n * 2);", "a(k);\nb(s);", "b(s);\na(k);"),
        ("for (unsigned e : @) put(e);\nemit(n * 2);", "R.a", "R.b"),
        ("@\nemit(n * 2);", "flush();", ""),
    ],
)
def test_an_edit_beside_an_equivalent_one_is_counted(project, code, old, new):
    before, after = code.replace("@", old), code.replace("@", new)
    assert not project.edit(in_pass(before), "n * 2", "n << 1").omitted
    assert project.patch(in_pass(before), in_pass(after.replace("n * 2", "n << 1"))).omitted


@pytest.mark.parametrize(
    "old, new",
    [
        ("unsigned f(unsigned n = 4) { return n * 2; }", "unsigned f(unsigned n = 8) { n <<= 1; return n; }"),
        ("enum Kind {\n  A,\n  B,\n  C\n};", "enum Kind {\n  B,\n  A,\n  C\n};"),
        ("#if 1\nvoid f() { run(); }\n#endif", "#if 0\nvoid f() { run(); }\n#endif"),
        ("#define FAST\nint a;", "int a;"),
        ("#define LOG(x) \\\n  log(x)\nint a;", "int a;"),
        ("struct S {\n  int a;\n  int b;\n};", "struct S {\n  int b;\n};"),
    ],
)
def test_an_edit_outside_the_bodies_of_functions_is_counted(project, old, new):
    assert project.patch(old + "\n", new + "\n").omitted


@pytest.mark.parametrize("old, new", [("const unsigned &m", "const unsigned m"), ("auto m", "auto &m")])
def test_a_reference_and_a_copy_are_not_equivalent(project, old, new):
    code = in_pass(f"{old} = std::min(n, k);\nn = 0;\nemit(m + 1);")
    assert_noticed(project.edit(code, f"{old} =", f"{new} ="))
