"""Callees in other files of the build, and objects that a harness cannot build."""

import json
from pathlib import Path

import pytest

HEADER = """struct Shape { unsigned unused, lanes; };
unsigned width(const Shape &), scaled(unsigned), twice(unsigned);
extern const unsigned sizes[2];
unsigned hook(), spare(), bits();
struct Unit { unsigned slots() const, own() const, viaOwn() const; };
"""
OTHER = """#include "shape.h"
unsigned factor = 2;
const unsigned sizes[2] = {4, 0};
static unsigned helper(unsigned n) { return n % BITS; }
unsigned width(const Shape &s) { return helper(s.lanes); }
unsigned scaled(unsigned n) { return n % 4 * factor; }
unsigned twice(unsigned n) { return n; }
unsigned hook() { return 0; }
#if __has_include("local.h")
#define BITS 33
#endif
unsigned bits() { return BITS; }
#define GETTER(name, value) unsigned Unit::name() const { return value; }
GETTER(slots, 2)
unsigned Unit::viaOwn() const { return own(); }
"""
CODE = """#include "shape.h"
static unsigned helper(unsigned n) { return 1u << n; }
unsigned mask(const Shape *s) { return helper(width(*s)); }
unsigned global(unsigned n) { return 1u << scaled(n); }
unsigned table(bool second) { return 8 / sizes[second]; }
unsigned ambiguous(unsigned n) { return twice(n); }
__attribute__((weak)) unsigned hook() { return 1; }
__attribute__((weak)) unsigned spare() { return 1; }
extern __attribute__((weak)) const unsigned limit = 1;
unsigned limited() { return 8 / limit; }
unsigned top() { return 1u << (bits() - 1); }
unsigned hooked() { return 8 / hook(); }
unsigned unhooked() { return 8 / spare(); }
unsigned Unit::own() const { return 1; }
unsigned byMacro(const Unit &U) { return 8 / U.slots(); }
unsigned calledBack(const Unit &U) { return 8 / U.viaOwn(); }
unsigned withStandIn(const Unit &U, llvm::ArrayRef<int>) { return 8 / U.slots(); }
"""
SUBTARGET = """enum Generation { Old = 1, New };
struct Subtarget { bool has(unsigned) const; unsigned wave() const; Generation generation() const; unsigned next(); };
struct Lanes { virtual int count() const = 0; };
unsigned waves(const Subtarget &ST, unsigned F) { return ST.has(F) && ST.generation() == New ? 64 / ST.wave() : 0; }
unsigned same(const Subtarget &ST, unsigned F) { return F == 3 ? 1 / (ST.has(3) == ST.has(F)) : 0; }
unsigned changing(Subtarget &ST) { return 64 / ST.next(); }
int fewer(const Lanes &L) { return L.count() - 1; }
struct Banks { virtual unsigned banks() const; };
unsigned perBank(const Banks &B) { return 128 / B.banks(); }
"""


@pytest.fixture
def built(check, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    third = "unsigned twice(unsigned n) { return 2 * n; }"
    for name, text in {"shape.h": HEADER, "other.cpp": OTHER, "third.cpp": third}.items():
        Path(name).write_text(text)

    def call(function, bits=32):
        flags = {"code.cpp": "", "other.cpp": f"-DBITS={bits}", "third.cpp": ""}
        entries = [{"directory": ".", "file": f, "command": f"clang++ -std=c++17 {x} -c {f}"} for f, x in flags.items()]
        Path("compile_commands.json").write_text(json.dumps(entries))
        return check(CODE, "--function", function, replay=True)

    return call


def test_a_callee_is_compiled_with_its_own_flags_whatever_the_cache_holds(built):
    assert built("mask").verdict == "proved"
    entries = list(Path("cache/laneproof/modules").iterdir())
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-9])
    assert built("mask").verdict == "proved"
    example = built("mask", bits=33).example
    assert (example["inputs"]["s"]["lanes"], example["replayed"]) == (32, True)


def test_a_header_that_is_only_tested_for_renews_the_cache(built):
    assert built("top").verdict == "proved"
    Path("local.h").touch()
    assert built("top").verdict == "refuted"


def test_another_files_variables(built):
    assert built("global").verdict == "bounded"
    assert built("table").example["inputs"] == {"second": True}


def test_two_definitions_decide_nothing(built):
    assert "both other.cpp and third.cpp define it" in built("ambiguous").result["reason"]


def test_a_weak_body_yields_to_another_files(built):
    assert [built(name).verdict for name in ("hooked", "unhooked", "limited")] == ["refuted", "bounded", "bounded"]


def test_a_getter_that_has_a_body_in_the_build_is_no_unknown_function(built):
    verdicts = [built(name).verdict for name in ("byMacro", "calledBack", "withStandIn")]
    assert verdicts == ["proved", "unknown", "unknown"]


def test_overloads_are_not_one_unknown_function(check):
    code = """enum A { a }; enum B { b }; struct S { bool has(A) const; bool has(B) const; };
    int f(const S &s) { return 1 / (s.has(a) == s.has(b)); }"""
    assert check(code, "--function", "f").verdict == "unknown"


def test_a_pointer_from_a_getter_may_be_null_or_another(check):
    code = """struct R { int n() const; }; struct S { const R *first() const, *second() const; };
    int null(const S &s) { return 1 / (s.first() != nullptr); }
    int tested(const S &s) { return s.first() ? s.first()->n() / 2 : 0; }
    int untested(const S &s) { return s.first() ? 0 : s.first()->n(); }
    int same(const S &s) { return 1 / (s.first() != s.second()); }"""
    example = check(code, "--function", "null", replay=True).example
    assert (example["inputs"], example["replayed"]) == ({"s": {"first()": None}}, True)
    assert [check(code, "--function", name).verdict for name in ("tested", "untested")] == ["bounded", "refuted"]
    assert "pointee" in [each["kind"] for each in check(code, "--function", "same").result["narrowings"]]


def test_a_const_getter_with_no_body_is_an_unknown_function(check):
    example = check(SUBTARGET, "--function", "waves", replay=True).example
    assert example["inputs"] == {"F": 0, "ST.has(0)": True, "ST.generation()": "New", "ST.wave()": 0}
    assert example["replayed"]
    assert check(SUBTARGET, "--function", "same").verdict == "bounded"
    assert check(SUBTARGET, "--function", "changing").verdict == "unknown"
    assert check(SUBTARGET, "--function", "fewer").example["inputs"] == {"L.count()": -(2**31)}


def test_a_librarys_getters_run_and_its_plain_structs_have_fields(check):
    Path("include/llvm").mkdir(parents=True)
    Path("include/llvm/Target.h").write_text("""namespace llvm {
        struct Version { unsigned major; bool beta : 1; };
        class Target { unsigned long bits; void *table; bool wide; public:
          bool has(unsigned n) const { return bits >> n & 1; } bool isWide() const { return wide; } };
        enum Step { Down = -1, Up = 1 };
        class Operand { void *next; unsigned log2; Step way; union { unsigned reg; long imm; bool flag; }; public:
          unsigned size() const { return 1u << log2; } Step step() const { return way; }
          bool on() const { return flag; }
          unsigned id() const { return reg; } long value() const { return imm; } };
        class APInt { unsigned bits; void *words; public: unsigned width() const { return bits; } };
        class Constant { APInt value; void *type; public: unsigned width() const { return value.width(); } }; }""")
    Path("include/llvm/Support").mkdir()
    Path("include/llvm/Support/ErrorHandling.h").write_text(
        "namespace llvm { void llvm_unreachable_internal(const char *, const char *, unsigned);"
        "void report_fatal_error(const char *, bool); }"
    )
    code = """#include "llvm/Target.h"
    int f(const llvm::Target &T, llvm::Version V) { return T.has(3) && T.isWide() && V.beta ? 8 / V.major : 0; }"""
    inputs = check(code, "-Iinclude", "--function", "f").example["inputs"]
    assert inputs == {"V": {"major": 0, "beta": True}, "T.has(3)": True, "T.isWide()": True}
    assert check(code, "-Iinclude", "--function", "f", "--assume", "V.major || !T.has(3)").verdict == "proved"
    code += "int g(const llvm::Constant &C) { return 64 / C.width(); }"  # an APInt's fields have an invariant
    assert check(code, "-Iinclude", "--function", "g").verdict == "unknown"
    code += """unsigned shift(const llvm::Operand &O) { return O.size(); }
    int step(const llvm::Operand &O) { return O.step() * 4; }
    long wide(const llvm::Operand &O, bool r) { return r ? O.id() : O.value() + 1; }
    long flag(const llvm::Operand &O, bool f) { return f ? O.on() : 8 / (O.id() - 2); }"""
    verdicts = [check(code, "-Iinclude", "--function", name).verdict for name in ("shift", "step", "wide", "flag")]
    assert verdicts == ["refuted", "proved", "refuted", "unknown"]


@pytest.mark.parametrize(
    "head",
    ["unsigned f(const Map &M, unsigned n)", "struct S { Map M; unsigned f(unsigned); };\nunsigned S::f(unsigned n)"],
)
def test_the_printed_harness_works(check, head):
    code = f"#include <map>\nusing Map = std::map<int, int>;\n{head} {{ return n / M.size(); }}\n"
    harness = check(code, "--function", "f").result["notes"][1:]
    assert check(code + "\n".join(harness), "--function", "check_f").verdict == "refuted"


def test_a_virtual_getter_whose_table_is_in_another_file(check):
    assert check(SUBTARGET, "--function", "perBank", replay=True).example["inputs"] == {"B.banks()": 0}
