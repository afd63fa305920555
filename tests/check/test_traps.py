"""C++ on which a careless checker gives a false proof or a false alarm.

Each check's name starts with its verdict. A comment `!TEXT` on its line, or `?TEXT` on another's, marks the line to
blame and gives a part of the message.
"""

import re
import sys
from pathlib import Path

import pytest

from laneproof.commands.check.checks import check_file
from laneproof.cxx.clang.driver import BY_CLANG, Options
from laneproof.support.settings import Settings

TRAPS = Path(__file__).parent / "traps"
SETTINGS = Settings(budget=10_000_000)


def surprises(path, results):
    lines = path.read_text().split("\n")
    for result in results:
        example = result.counterexample
        said = f"{example.message} at {example.location}" if example else result.reason
        if result.verdict != re.search("check_([a-z]+)", result.name)[1]:
            yield result.name, result.verdict, said
        elif result.verdict in ("refuted", "unknown"):
            line = int(said.rpartition(":")[2])
            mark = re.search(r"// ([!?])(.*)", lines[line - 1])
            if not mark or mark[2] not in said or (mark[1] == "!") != (line == result.location.line):
                yield result.name, "blames", said


@pytest.mark.parametrize("name", sorted(path.name for path in TRAPS.glob("*.c*")))
def test_each_trap_gets_its_verdict_at_its_line(tool, name):
    path = TRAPS / name
    flags = ("-xc",) if path.suffix == ".c" else (BY_CLANG,)
    results = check_file(str(path), Options(tool("clang-22"), flags, replay=False), SETTINGS)
    assert len(results) == len(re.findall(r"(?<!\")void check_", path.read_text()))
    assert list(surprises(path, results)) == []


@pytest.mark.parametrize("compiler", ["clang-14", "ziglang"])
def test_other_compilers_give_the_same_verdicts(tool, monkeypatch, compiler):
    if compiler == "ziglang":
        pytest.importorskip("ziglang")
        monkeypatch.setattr("laneproof.cxx.clang.driver.compiler", lambda _: (sys.executable, "-m", "ziglang", "c++"))
    options = Options(tool(compiler) if compiler != "ziglang" else None, replay=False)
    for path in (TRAPS / "aliasing.cpp", TRAPS / "memory.cpp", TRAPS / "declarations.cpp"):
        assert not list(surprises(path, check_file(str(path), options, SETTINGS)))


def test_a_clang_that_folds_every_address_gives_no_wrong_verdict_on_globals(tool):
    results = check_file(str(TRAPS / "globals.cpp"), Options(tool("clang-14"), replay=False), SETTINGS)
    assert all(result.verdict in ("unknown", result.name.split("_")[1]) for result in results)
    assert {result.verdict for result in results} == {"proved", "refuted", "unknown"}


def test_a_global_keeps_its_initialiser_beside_a_thread_local_of_the_users(tool, tmp_path):
    (path := tmp_path / "a.cpp").write_text(
        "#include <cassert>\nstatic int seed() { return 1; }\nthread_local int own = seed();\n"
        "struct Mask { unsigned bits; constexpr Mask(unsigned n) : bits{(1u << n) - 1} {} };\n"
        "static const Mask full(32);\nvoid check_a() { assert(full.bits || !full.bits); }\n"
    )
    (result,) = check_file(str(path), Options(tool("clang-14"), replay=False), SETTINGS)
    assert result.verdict == "refuted" and "shift" in result.counterexample.message


def test_zigs_library_checks_its_preconditions(monkeypatch, tmp_path):
    pytest.importorskip("ziglang")
    monkeypatch.setattr("laneproof.cxx.clang.driver.compiler", lambda _: (sys.executable, "-m", "ziglang", "c++"))
    (path := tmp_path / "a.cpp").write_text(
        "#include <algorithm>\n#include <cassert>\n#include <optional>\n#include <vector>\n"
        "void check_a() { std::optional<int> o = 1; o.reset(); assert(*o == 1); }\n"
        "void check_b() { std::vector<int> v{1, 2}; v.pop_back(); assert(v.data()[1] == 2); }\n"
        "void check_c() { int a[2] = {1, 0}; assert(std::lower_bound(a, a + 2, 0) == a); }\n"
        "void check_d() { int a[2] = {1, 0}; assert(*std::max_element(a, a + 2)); }\n"
    )
    empty, popped, searched, numbers = check_file(str(path), Options(replay=False), SETTINGS)
    assert "precondition" in empty.counterexample.message
    assert "past the vector's size" in popped.counterexample.message
    assert (searched.verdict, numbers.verdict) == ("bounded", "proved")


def test_a_case_that_uses_up_the_budget_hides_no_bug_in_another_and_proves_nothing(tool, tmp_path):
    body = (
        "(unsigned n) { if (n < 1 || n > 3) return; std::vector<int> v;"
        " for (unsigned i = 0; i < n; ++i) v.push_back(1); work(v.size());"
    )
    (path := tmp_path / "a.cpp").write_text(
        "#include <cassert>\n#include <vector>\n"
        "static void work(unsigned n) { for (unsigned x = 1; n == 3 && x; x = x * 5 + 1) {} }\n"
        f"void check_bug{body} assert(n != 2); }}\nvoid check_undecided{body} assert(n); }}\n"
    )
    bug, undecided = check_file(str(path), Options(tool("clang-22"), replay=False), Settings(cpu_limit=2))
    assert (bug.verdict, undecided.verdict) == ("refuted", "unknown")
    assert "--budget" in undecided.reason
