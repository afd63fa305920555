"""Buffers and sequences of any length, with no harness."""

import json
from pathlib import Path

import pytest

LAST = "int f(const uint16_t *p, int n) { return n > 70000 && p[n - 1] == 3 ? p[LAST] : 0; }"


def test_a_long_counterexample_is_sparse_and_replays_until_it_is_repaired(check, run):
    options = "--function", "f", "--var", "p:u16[n]"
    example = check(LAST.replace("LAST", "n"), *options, "--save", "found").example
    assert example["inputs"] == {"n": 70001, "p": {"size()": 70001, "[70000]": 3, "others()": 0}}
    assert example["replayed"] and Path("found/f.json").stat().st_size < 4000
    assert run("replay", "found/f.json", replay=True).status == 1
    assert check(LAST.replace("LAST", "0"), *options).verdict == "proved"
    assert run("replay", "found/f.json", replay=True).status == 0


def test_a_checks_sequence_is_replayed_natively_and_a_damaged_one_is_refused(check, run):
    code = "#include <cassert>\n#include <vector>\n"
    code += "void check_a(std::vector<char> v) { assert(v.size() < 99 || !v[50]); }"
    example = check(code, "--save", "found", replay=True).example
    assert example["inputs"] == {"v": {"size()": 99, "[50]": 1, "others()": 0}} and example["replayed"]
    (path,) = Path("found").rglob("*.json")
    path.write_text(json.dumps(json.loads(path.read_text())).replace('"[50]"', '"[99]"'))
    assert "not an index" in run("replay", path, replay=True).error


@pytest.mark.parametrize(
    ("code", "options", "verdict"),
    [
        ("void f(int *p, int r, int c) { if (r > 0 && c > 0) p[r * c - 1] = 0; }", ["--var", "p:i32[r * c]"], "proved"),
        ("struct B { char *p; int n; int f() { return n ? p[n - 1] : 0; } };", ["--var", "p:char[n]"], "proved"),
        ("void f(MutableArrayRef<int> a, ArrayRef<int> b) { if (a.size() && b.size()) a[0] = b[0]; }", [], "bounded"),
        ("void f(ArrayRef<int> a) { SmallVector<int> v; for (int x : a) v.push_back(x); }", [], "proved"),
        ("enum E { A, B }; int f(ArrayRef<E> v) { int n = 0; for (E e : v) n |= e; return n; }", [], "bounded"),
    ],
)
def test_verdicts(check, code, options, verdict):
    assert check(code, "--function", "f", *options).verdict == verdict


def test_two_versions_are_compared_at_every_element(check):
    loop = "void {}(char *p, size_t n) {{ for (size_t i = 0; i < n; ++i) p[i] = {}; }}\n"
    code = loop.format("f", "1") + loop.format("g", "i != 5000")
    example = check(code, "--function", "g", "--against", "code.cpp:f", "--var", "p:char[n]").example
    assert example["inputs"]["n"] == 5001 and "[5000] = 0" in example["message"] and example["replayed"]


UNSIZED = """
void bounded_copy(char *d, const char *s, size_t n) { for (size_t i = 0; i < n; ++i) d[i] = s[i]; }
int refuted_negative(const int *p, int i) { return p[i]; }
int refuted_wide(const int *p, long i) { return p[i]; }
int refuted_empty(const int *p, size_t n) { return p[n - 1]; }
int bounded_last(const int *p, size_t n) { return n ? p[n - 1] : 0; }
int refuted_divisor(const int *p) { return 8 / p[3]; }
int unknown_back(const int *p) { return p[-1]; }
int unknown_range(const int *b, const int *e) { int s = 0; for (; b != e; ++b) s |= *b; return s; }
int proved_one(int *p) { return p[0]; }
struct B { char *data; unsigned at; char bounded_member() { return data[at++]; } };
"""
STALE = """
int refuted_erase() { SmallVector<int, 4> v{1, 2, 3}; int *p = &v[1]; v.erase(v.begin()); return *p; }
int refuted_insert() { SmallVector<int, 4> v{1, 2}; int &r = v[1]; v.insert(v.begin(), 0); return r; }
int proved_before() { SmallVector<int, 4> v{1, 2, 3}; int &r = v[0]; return *v.erase(v.begin() + 1) + r; }
"""


@pytest.mark.parametrize("code", [UNSIZED, STALE], ids=["unsized", "stale"])
def test_each_function_has_the_verdict_that_it_is_named_for(check, code):
    lines = code.count("\n")
    results = check(code, "--lines", f"2:{lines}", "--jobs", "1").results
    assert len(results) == lines - 1
    assert [name for name, result in results.items() if not name.startswith(result["verdict"])] == []
