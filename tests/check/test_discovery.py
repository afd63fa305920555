"""Whatever looks like a check is run or named."""

import pytest

from laneproof.commands.check.checks import check_file
from laneproof.cxx.clang.driver import Options
from laneproof.support.settings import Settings

SOURCE = """#include <cassert>
bool check_bool(unsigned n) { assert(n < 3); return true; }
static bool check_predicate(unsigned n) { return n < 3; }
template <class T> void check_template(T n) { assert(n < 3); }
template <class T> void check_instance(T n) { assert(n < 3); }
template void check_instance(int);
struct Suite {
  static void check_static(unsigned n) { assert(n < 3); }
  void check_member() { assert(false); }
  void check_invariant() const { assert(true); }
};
template <class T> struct Typed { static void check_in_template(T n) { assert(n < 3); } };
auto check_lambda = [](int n) { assert(n); };
void check_twice(int n) { assert(n == n); }
void check_twice(long n) { assert(n); }
namespace { inline void check_hidden(int n) { assert(n); } }
#define MAKE(name) inline bool check_##name(int n) { assert(n); return true; }
MAKE(pasted)
#if 0
bool check_disabled() { return false; }
#endif
void check_declared(int);
bool check_range(int n) { return n > 0; }
int checksum(int n) { int check_count = check_range(n); return check_count; }
static bool check_called(int n) { assert(n == n); return true; }
void check_caller(int n) { Suite().check_invariant(); assert(check_called(n)); }
int main() { check_bool(1); }
"""
NAMED = ["bool", "predicate", "template", "member", "in_template", "lambda", "pasted"]


@pytest.mark.parametrize("compiler", ["clang-14", "clang-22"])
def test_each_check_is_run_or_named_and_helpers_are_not(tool, tmp_path, compiler):
    (path := tmp_path / "a.cpp").write_text(SOURCE)
    results = check_file(str(path), Options(tool(compiler), replay=False), Settings(jobs=1))
    assert {result.name: result.verdict for result in results} == {
        **dict.fromkeys(["check_instance<int>", "Suite::check_static", "check_twice#2", "check_hidden"], "refuted"),
        **dict.fromkeys(["check_twice", "check_caller"], "proved"),
        **{f"check_{name}": "unknown" for name in NAMED},
    }
    assert [result.location.line for result in results if result.verdict == "unknown"] == [2, 3, 4, 9, 12, 13, 18]
