"""What is cut out with a function: all that it can run, and little else."""

from pathlib import Path

import pytest

from laneproof.cxx.extract.extraction import Extraction
from laneproof.cxx.harness.harness import Harness
from laneproof.cxx.harness.subject import Conditions, whole_function
from laneproof.cxx.syntax.source import SourceFile


@pytest.mark.parametrize(
    "code",
    [
        "struct S { int k; S(int); ~S() { assert(k); } }; S::S(int n) : k(n) {}\nvoid f(int n) { S s(n); }",
        "struct I { I() { assert(0); } }; struct O { I i; int n = 1; };\nint f() { return O().n; }",
        "struct T { int d; }; struct P { T t; T *operator->() { return &t; } };\nint f(P p) { return 1 / p->d; }",
        "struct R { int a[2]; int *begin() { return a; } int *end() { return a + 3; } };\n"
        "void f(R r) { for (int &x : r) x = 0; }",
        "struct B { virtual ~B(); }; B::~B() {} struct D : B { ~D() { assert(0); } };\nvoid f() { delete (B *)new D; }",
        "struct B { virtual int g() { return 1; } virtual void h() {} }; struct D : B { int g() { return 0; } };\n"
        "int f() { D d; B &b = d; return 1 / b.g(); }",
        "struct T { int a, b; }; struct H { T *t; };\nvoid f(H h) { assert(sizeof(*h.t) != 8); }",
        "struct T { void operator=(const T &) { assert(0); } }; struct H { T &a, &b; };\nvoid f(H h) { h.a = h.b; }",
        "struct B { int operator()() { return 0; } }; struct T : B {}; struct H { T *t; };\n"
        "int f(H h) { return 1 / (*h.t)(); }",
        "enum E { A }; int operator+(E, E) { return 0; }\nint f() { return 1 / (A + A); }",
        "const int n = 0;\nint f(int k) { { int n = 1; k &= n; } int d = n; return k / d; }",
    ],
)
def test_what_runs_without_being_named_is_kept(check, code):
    assert check(code, "--function", "f").verdict == "refuted"


def test_a_failure_replays_beside_a_method_that_does_not_compile(check):
    code = "struct S { int f(int n) { return n ? g() : 1 / n; } int g(); };\nint S::g() { return gone; }"
    assert check(code, "--function", "f", replay=True).example["replayed"]


def test_a_class_does_not_bring_its_whole_project():
    code = """
    struct Far { int size() { return far(); } };
    struct Near { Far *unused; int width; Near() { setUp(); } virtual void dump() { print(); } int size(); };
    int Near::size() { return width; }
    int far(); int setUp(); int print(); int count;
    int f(Near &near) { int count = near.size(); return count; }
    """
    cut = Extraction(Harness(whole_function(SourceFile("", code).find("f"), Conditions())).request)
    cut.choose()
    kept = {f"{piece.owner}::{name}".strip(":") for piece in cut.kept for name in piece.names}
    assert kept == {"f", "Far", "Near", *[f"Near::{name}" for name in ("unused", "width", "Near", "dump", "size")]}


@pytest.mark.parametrize(
    ("code", "name"),
    [
        (
            "template <int N, class T> struct A { T k; T f() const; };\n"
            "template <int N, class T> T A<N, T>::f() const { return 1 / (k ^ N); }",
            "A<4, int>::f",
        ),
        ("enum class F { A }; int operator&(F a, F b) { return 1 / int(a); }", "operator&"),
        ("struct S { MY_API std::pair<int, int> g(); MY_API int f(int n) { return 1 / n; } };", "f"),
        (
            '#ifdef __cplusplus\nextern "C" {\n#endif\nint g();\n#ifdef __cplusplus\n}\n#endif\n'
            "int f(int n) { return 1 / n; }",
            "f",
        ),
        ('const int K = 0; enum E {\n#include "list.def"\n};\nint f(E e) { return 1 / e; }', "f"),
        ('struct S {\nint n;\n#include "members.inc"\n};\nint f(S s) { return 1 / s.get(); }', "f"),
        ("#define ALL(X) X(A) X(B)\n#define ONE(x) x,\nenum E { ALL(ONE) };\nint f(E e) { return 1 / !e; }", "f"),
        (
            'void g() {\n#define ITEM(n) n;\n#include "items.def"\n}\n'
            "int f() {\n#ifndef ITEM\nassert(0);\n#endif\nreturn 0; }",
            "f",
        ),
        ("namespace w { int Lo_32(int n) { return llvm::Lo_32(n); } }\nint f() { return 1 / w::Lo_32(0); }", "f"),
        ("union U { uint8_t raw; bool f() const; };\nbool U::f() const { return 1 / raw; }", "U::f"),
        ("int f(std::map<int, int> &unused, int n) { return 1 / n; }", "f"),
    ],
)
def test_definitions_as_real_projects_write_them(check, code, name):
    Path("members.inc").write_text("int k;\nint get() const { return n ^ k; }\nGone unrelated();\n")
    Path("items.def").write_text("ITEM(1)\n#undef ITEM\n")
    Path("list.def").write_text("First = K,")
    assert check(code, "--function", name).verdict == "refuted"


@pytest.mark.parametrize(("read", "verdict"), [("c->n0", "proved"), ("c->n0 + NEXT(c)", "refuted")])
def test_a_large_class_is_laid_out_whole_without_values_for_all_its_fields(check, read, verdict):
    fields = "".join(f"unsigned n{n};\n" for n in range(30))
    code = f'#include "gone.h"\n#define NEXT(c) (sizeof *c > 4 ? 8 / (&c->n0)[1] : 0)\nstruct C {{\n{fields}}};\n'
    assert check(f"{code}unsigned f(C *c) {{ return {read}; }}", "--function", "f").verdict == verdict
