"""`laneproof check FILE` as a user runs it."""

import json
import shlex
import subprocess

import pytest

SHAPES = """\
#include <cassert>
#include <stdint.h>
enum class Kind : uint8_t { Plain, Packed };
struct Base { int16_t bias; };
struct Tile : Base { Kind kind; unsigned rows : 3; int skew : 4; uint8_t order[2]; int64_t far; };
struct Small { int64_t a; bool b; };
struct Empty {};
static int scaled(int n, int by) {
  return n * by;
}
void check_shapes(Empty, Tile tile, Small small, const int8_t (&lanes)[3], unsigned __int128 wide) {
  assert(!(tile.bias < 0 && tile.kind == Kind::Packed && tile.rows > 4 && tile.skew < -2 && tile.order[1] && tile.far
           && small.a < -5 && small.b && lanes[2] < 0 && wide >> 64));
}
void check_stack(int n) {
  assert(scaled(n, 1 << 30) != 1);
}
int main() { return 0; }
"""
LIMIT = "#include <cassert>\n// caf\xe9\nvoid check_limit(unsigned char n) {\n  assert(n <= LIMIT);\n}\n"


@pytest.fixture
def check(laneproof, tool, tmp_path):
    def run(text, *options, name="a.cpp"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode("latin-1"))
        return laneproof("check", name, "--clang", tool("clang-22"), "--format", "json", *options, cwd=tmp_path)

    return run


def test_counterexamples_are_smallest_and_have_names_shapes_and_a_stack(check):
    done = check(SHAPES)
    shapes, stack = (result["counterexample"] for result in done.results.values())
    assert done.status == 1 and shapes["replayed"] and stack["replayed"]
    assert shapes["inputs"] == {
        "parameter 1": {},
        "tile": {"bias": -1, "kind": 1, "rows": 5, "skew": -3, "order": [0, 1], "far": 1},
        "small": {"a": -6, "b": True},
        "lanes": [0, 0, -1],
        "wide": 2**64,
    }
    assert "kind = Packed" in shapes["shown"]
    assert stack["inputs"] == {"n": 2} and "overflow" in stack["message"]
    assert [(place["function"], place["line"]) for place in (stack["location"], *stack["stack"])] == [
        ("scaled", 9),
        ("check_stack", 16),
    ]


def test_line_ends_marks_and_spaces_change_nothing(check):
    text = "\xef\xbb\xbf" + LIMIT.replace("\n", "\r\n")
    example = check(text, "-DLIMIT=9", "-DNDEBUG", name='my "files"/a b.cpp').results["check_limit"]["counterexample"]
    assert (example["inputs"], example["replayed"]) == ({"n": 10}, True)
    assert (example["location"]["file"], example["location"]["line"]) == ('my "files"/a b.cpp', 4)


def test_a_saved_reproducer_builds_and_replay_sees_the_repair(check, laneproof, tool, tmp_path):
    check(LIMIT, "-DLIMIT=9", "--save", "saved")
    reproducer = tmp_path / "saved" / "a" / "check_limit.cpp"
    _, _, *flags, _, _, _ = shlex.split(reproducer.read_text("latin-1").partition("\n")[0])
    subprocess.run([tool("clang++-22"), *flags, reproducer], cwd=tmp_path, check=True)
    assert b"n <= LIMIT" in subprocess.run(["./a.out"], cwd=tmp_path, capture_output=True).stderr
    assert laneproof("replay", "saved", "--format", "json", cwd=tmp_path).verdicts == {"check_limit": "refuted"}
    (tmp_path / "a.cpp").write_text(LIMIT.replace("<= LIMIT", "<= 255"))
    assert laneproof("replay", "saved", cwd=tmp_path).status == 0

    saved = json.loads(reproducer.with_suffix(".json").read_text())
    for damage in (
        {"origin": saved["origin"] | {"flags": ["-o", "elsewhere"]}},
        {"counterexample": saved["counterexample"] | {"inputs": {"n": 256}}},
    ):
        reproducer.with_suffix(".json").write_text(json.dumps(saved | damage))
        assert laneproof("replay", "saved", cwd=tmp_path).status == 2


def test_the_interpreter_replays_what_no_native_run_shows(check, laneproof, tmp_path):
    text = """#include <cassert>
    extern int elsewhere;
    int unrelated() { return elsewhere; }
    void check_freed() { int *p = new int(1); delete p; assert(*p || true); }
    void check_past(bool b) { int a[2], *p = a; assert(p + 2 + b); }
    void check_port() { volatile int port = 0; assert(port == 0); }
    """
    freed, past, port = (result["counterexample"] for result in check(text, "--save", "out").results.values())
    assert freed["replayed"] and past["replayed"] and not port["replayed"]
    assert "volatile" in port["not_replayed_because"]
    again = laneproof("replay", "out/a/check_past.json", "--format", "json", cwd=tmp_path)
    assert again.verdicts == {"check_past": "refuted"}


def test_no_replay_runs_nothing(check, tmp_path):
    text = f'#include <cstdio>\nstatic auto *made = fopen("{tmp_path}/ran", "w");\n{LIMIT}'
    example = check(text, "-DLIMIT=9", "--no-replay").results["check_limit"]["counterexample"]
    assert example["replayed"] and not (tmp_path / "ran").exists()


def test_flags_come_from_the_compilation_database(check, tmp_path):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc" / "limit.h").write_text("#define LIMIT (BASE + 1)\n")
    entry = {"directory": str(tmp_path), "file": "a.cpp", "command": "c++ -O3 -Iinc -D BASE=254 -Werror -c a.cpp"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
    assert check(f'#include "limit.h"\n{LIMIT}').verdicts == {"check_limit": "proved"}


def test_a_constant_that_clang_folds_wrongly_prevents_a_proof(check):
    result = check(f'const unsigned LIMIT = 255 | 1u << 32;\n#line 1 "b.h"\nvoid other() {{}}\n{LIMIT}').results[
        "check_limit"
    ]
    assert result["verdict"] == "unknown" and result["reason"].endswith("a.cpp:1")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LIMIT, [], "a.cpp:4: error: use of undeclared identifier 'LIMIT'"),
        ("#include <utility>\n\nvoid check_a(const int a) { std::exchange(a, 1); }", [], "a.cpp:3: error:"),
        ("int helper() { return 1; }", [], "has nothing to check: write a `void check_NAME"),
        ('#include "absent.h"', [], "file not found; also, a.cpp has nothing to check"),
        ("", ["--clang", "absent-clang"], "cannot run absent-clang"),
        ("", ["--clang", "true"], "--clang takes a clang"),
    ],
)
def test_bad_input_gets_one_line(check, text, options, message):
    done = check(text, *options)
    assert (done.status, done.stdout, done.stderr.count("\n")) == (2, "", 1) and message in done.stderr


def test_with_no_compiler_one_line_says_how_to_get_one(monkeypatch, tmp_path):
    from laneproof.cxx.clang.driver import compiler
    from laneproof.support.errors import InputError

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"needs clang 14 or later.*pip install ziglang"):
        compiler.__wrapped__(None)


def test_an_undefined_call_that_clang_would_fold_is_found_in_a_header(check, tmp_path):
    (tmp_path / "twice.h").write_text("#pragma once\nconstexpr int twice(int n) {\n  return 2 * n;\n}\n")
    done = check('#include <cassert>\n#include "twice.h"\nvoid check_a() { const int n = twice(1 << 30); assert(n); }')
    example = json.loads(done.stdout)["results"][0]["counterexample"]
    assert "overflow" in example["message"] and example["location"]["line"] == 3 and example["replayed"]


def test_no_check_is_dropped_however_it_is_declared(check):
    done = check(
        "#include <cassert>\n#define CHECK(name) static void check_##name(int n)\n"
        "static auto check_a(int n) -> void { assert(n); }\n"
        "inline void /* lanes */ check_b(int n) { assert(n); }\n"
        "CHECK(c) { assert(n); }\n"
        "namespace { void check_d(int n) { assert(n); } }\n"
        "namespace { [[maybe_unused]] void check_e(int n) { assert(n); } }\n"
        "inline __attribute__((always_inline)) void check_f(int n) { assert(n); }\n"
        "template <class T> struct Field { static bool check_width(T v) { return v.width(); } };\nField<int> field;\n"
        'template <int N> struct Wave { void check_wide() { static_assert(N == 64, ""); } };\nWave<32> wave;\n',
        "--std=c++11",
        "--no-replay",
    )
    assert done.verdicts == {f"check_{name}": "refuted" for name in "abcdef"} | dict.fromkeys(
        ["check_width", "check_wide"], "unknown"
    )


def test_llvms_own_containers_need_no_library(check, tool):
    headers = subprocess.check_output([tool("llvm-config-22"), "--includedir"], text=True).strip()
    done = check(
        '#include "llvm/ADT/SmallVector.h"\n'
        "void check_a(int n) { llvm::SmallVector<int, 1> v{n}; v.push_back(1); assert(v[0] == n); }\n"
        "void check_b() { llvm::SmallVector<int, 0> v{1}; int *p = &v[0]; v.push_back(1); assert(*p); }\n",
        f"-I{headers}",
    )
    grown, dangling = json.loads(done.stdout)["results"]
    assert grown["verdict"] == "proved"
    assert "freed" in dangling["counterexample"]["message"] and dangling["counterexample"]["replayed"]
