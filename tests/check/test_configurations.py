"""A verdict is about each way in which the file is built."""

import json
from pathlib import Path

import pytest

from laneproof.commands.check.checks import check_file
from laneproof.cxx.clang.driver import Options
from laneproof.support.settings import Settings

OFFSET = """#include <cassert>
void check_offset(unsigned char r) { if (r < 8) assert((unsigned char)(r * GRF) / GRF == r); }
"""
ARMS = """
__host__ __device__ unsigned bit(unsigned n) {
#if __CUDA_ARCH__ >= 900
  return 1u << n;
#else
  return 1u << (n & 31);
#endif
}
"""


@pytest.fixture
def built(laneproof, tool, tmp_path, monkeypatch):
    """Checks a file that each command compiles, and gives the results by name."""
    monkeypatch.chdir(tmp_path)

    def run(name, text, commands, *options):
        Path(name).write_text(text)
        entries = [{"directory": str(tmp_path), "file": name, "command": command} for command in commands]
        Path("compile_commands.json").write_text(json.dumps(entries))
        options = (*options, "--clang", tool("clang-22"), "--jobs", "1", "--format", "json")
        return laneproof("check", name, *options, cwd=tmp_path).results

    return run


def test_the_worst_target_decides_and_is_named(built):
    (result,) = built("a.cpp", OFFSET, ["g++ -DGRF=32", "g++ -DGRF=64"]).values()
    assert result["verdict"] == "refuted"
    assert result["builds"][0]["entry"] == "entry 2 of compile_commands.json (a.cpp)"
    assert result["builds"][0]["clang"].startswith("22.")


def test_targets_that_preprocess_alike_are_checked_once(built):
    (result,) = built("a.cpp", OFFSET, ["g++ -DGRF=32", "g++ -DGRF=32 -DOTHER -Iother", "g++ -DGRF=16"]).values()
    assert (result["verdict"], len(result["builds"])) == ("proved", 2)


def test_targets_that_find_another_header_are_both_checked(built):
    for size in (32, 64):
        Path(str(size)).mkdir()
        Path(f"{size}/size.h").write_text(f"constexpr unsigned Size = {size};")
    text = '#include "size.h"\nunsigned bit(unsigned n) { return 1u << n % Size; }'
    assert built("a.cpp", text, ["g++ -I32", "g++ -I64"], "--function", "bit")["bit"]["verdict"] == "refuted"


@pytest.mark.parametrize(
    ("flag", "named"),
    [("-fplugin=a.so", "-fplugin=a.so"), ("--target=s390x-linux-gnu", "s390x"), ("-march=absent", "-march=absent")],
)
def test_a_build_that_cannot_be_checked_is_named(built, flag, named):
    (result,) = built("a.cpp", OFFSET, ["g++ -DGRF=32", f"g++ -DGRF=32 {flag}"]).values()
    assert result["verdict"] == "unknown" and named in result["reason"]


@pytest.mark.parametrize(("command", "macro"), [("g++", "__clang__"), ("clang++ -fPIC", "__PIE__")])
def test_a_macro_that_the_build_may_set_otherwise_bounds_a_pass(built, command, macro):
    text = f"#ifdef {macro}\n#endif\n{OFFSET}"
    assert built("a.cpp", text, [f"{command} -DGRF=32"])["check_offset"]["verdict"] == "bounded"


def test_another_target_is_replayed_in_the_interpreter(built):
    text = "#include <cassert>\nvoid check_bit(unsigned char n) { if (n < 64) assert(1ul << n); }"
    example = built("a.cpp", text, ["clang-cl /c a.cpp"])["check_bit"]["counterexample"]
    assert (example["inputs"], example["replayed"]) == ({"n": 32}, True)


def test_code_that_only_a_release_build_has_is_checked(built):
    text = f"#if defined NDEBUG && __OPTIMIZE__\n#define GRF 64\n#else\n#define GRF 32\n#endif\n{OFFSET}"
    assert built("a.cpp", text, ["g++ -O2 -DNDEBUG"])["check_offset"]["verdict"] == "refuted"


def test_an_effect_in_an_assertion_is_lost_with_ndebug(built):
    Path("old.cpp").write_text("unsigned next(unsigned k) { return ++k; }")
    new = "#include <cassert>\nunsigned next(unsigned k) { assert(++k || true); return k; }"
    result = built("a.cpp", new, [], "--against", "old.cpp", "-DNDEBUG")["next"]
    assert result["verdict"] == "bounded" and result["outside"]


@pytest.mark.parametrize(
    ("name", "command", "verdict"),
    [
        ("a.cu", "nvcc -arch=sm_80", "proved"),
        ("a.cu", "nvcc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90", "refuted"),
        ("a.cu", "nvcc -arch=native", "bounded"),
    ],
)
def test_each_device_of_the_build_is_checked(built, name, command, verdict):
    assert built(name, ARMS, [command], "--function", "bit")["bit"]["verdict"] == verdict


@pytest.mark.parametrize(("specifiers", "verdict"), [("__device__", "proved"), ("HOST __device__", "refuted")])
def test_the_hosts_arm_counts_only_if_the_host_runs_the_function(built, specifiers, verdict):
    arms = ARMS.replace("__host__ __device__", specifiers).replace(">= 900", "< 800")
    text = f"#include <absent.h>\n#define HOST __host__\n{arms}"
    assert built("a.cu", text, [], "--function", "bit")["bit"]["verdict"] == verdict


def test_a_device_arm_in_a_file_for_the_host_is_outside_the_pass(built):
    result = built("a.cpp", ARMS.replace("900", "800"), ["g++"], "--function", "bit")["bit"]
    assert (result["verdict"], result["outside"]["inputs"]) == ("bounded", {"n": 32})


def test_a_c_file_is_c(built, laneproof, tmp_path):
    text = """
    #include <assert.h>
    #include <stdlib.h>
    struct pair { unsigned char a, b; };
    void check_literal(int class) { assert(sizeof 'a' == sizeof class); }
    void check_heap(int n) { int *restrict p = malloc(sizeof *p); *p = n; assert(*p == n); free(p); }
    void check_sign_bit(unsigned char n) { if (n < 32) assert(1 << n); }
    void check_index(struct pair p) { char row[4] = {0}, *q = row; if (p.b <= 4) assert(!q[p.b]); }
    """
    results = built("a.c", text, ["cc -std=c11"], "--save", "found")
    assert [result["verdict"] for result in results.values()] == ["proved", "proved", "refuted", "refuted"]
    assert results["check_sign_bit"]["counterexample"]["inputs"] == {"n": 31}
    assert "refuted" in laneproof("replay", "found/a/check_sign_bit.json", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("return *p < 8 ? 1 << *p : !*p;", "proved"),
        ("return 1 << *p;", "refuted"),
        ("return 1 << (*p & 31);", "bounded"),
        ("return *p / (sizeof 'a' - 4);", "bounded"),
        ("return *p / (sizeof 'a' - 1);", "unknown"),
    ],
)
def test_c_in_a_harness_keeps_its_verdict_only_where_it_means_the_same(built, body, verdict):
    text = f"static int f(const unsigned char *restrict p) {{ {body} }}"
    assert built("a.c", text, [], "--function", "f")["f"]["verdict"] == verdict


@pytest.mark.parametrize(("mask", "verdict"), [(3, "proved"), (7, "refuted")])
def test_what_only_c_allows_gets_an_answer_in_a_harness(built, mask, verdict):
    text = f"""#include <stdlib.h>
    #define SAME(x) x
    typedef enum {{ LOW, MID, HIGH, TOP }} level;
    struct pair {{ unsigned char a, b; }};
    static const unsigned char sizes[4] = {{[2] = 5, [0] = 1}};
    static unsigned first(const struct pair *p) {{ return p->a; }}
    unsigned f(unsigned n) {{
      struct pair p = {{.b = 2, .a = n}};
      void *any = &p;
      struct pair *q = any, *heap = malloc(
          sizeof p);
      level l = n & 3;
      *heap = *q;
      n = first(SAME(any)) + heap->b + l;
      free(heap);
      return sizes[n & {mask}];
    }}"""
    assert built("a.c", text, [], "--function", "f")["f"]["verdict"] == verdict


@pytest.mark.parametrize(
    ("header", "verdict"),
    [
        ("#ifdef __clang__\n#define GRF 32\n#else\n#define GRF 64\n#endif", "bounded"),
        ("#define IS(c) __##c##__\n#if IS(clang)\n#define GRF 32\n#else\n#define GRF 64\n#endif", "bounded"),
        ("#define HAS(c) HAS_##c\n#if !HAS(WIDE)\n#define GRF 32\n#endif", "proved"),
        ("#if __GNUC__ < 5\n#define OLD\n#endif\n#ifdef OLD\nconst int GRF = 32;\n#endif", "bounded"),
        (
            "constexpr int g() {\n#ifndef __PIC__\nreturn 64;\n#endif\nreturn 32; }\n#define GRF (g() & 32 | 1)",
            "bounded",
        ),
        ("namespace k { const int GRF = 32; }\n#ifdef __clang__\nusing namespace k;\n#endif", "bounded"),
        ("#ifdef __clang__\n#define OTHER 1\nint other();\n#endif\n#define GRF 32", "proved"),
        ("#if defined(__GNUC__) || defined(__clang__)\n#define GRF 32\n#endif", "proved"),
        (
            "#ifdef __clang__\n#define U __attribute__((unused))\n#else\n#define U\n#endif\nU const int GRF = 8;",
            "proved",
        ),
    ],
)
def test_a_header_that_tests_the_compiler_bounds_a_pass_that_uses_the_outcome(built, header, verdict):
    Path("config.h").write_text(header)
    assert built("a.cpp", f'#include "config.h"\n{OFFSET}', ["g++ -fPIC"])["check_offset"]["verdict"] == verdict


def test_a_header_that_the_files_folder_shadows_bounds_a_pass(built):
    files = {"lib/lib.h": '#include "size.h"', "generated/size.h": "#define GRF 64", "size.h": "#define GRF 32"}
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    result = built("a.cpp", f'#include "lib.h"\n{OFFSET}', ["g++ -Ilib -Igenerated"])["check_offset"]
    assert result["verdict"] == "bounded"


@pytest.mark.parametrize(
    ("test", "command", "verdict"),
    [
        ("__has_builtin(__builtin_bitreverse8)", "g++", "bounded"),
        ("__has_builtin(__builtin_bitreverse8)", "clang++", "proved"),
        ("__has_builtin(__builtin_popcountll)", "g++", "proved"),
        ("__cplusplus >= 201703L", "g++-9", "bounded"),
        ("201402L < __cplusplus", "g++-9", "bounded"),
        ("__cplusplus >= 201703L", "g++-9 -std=c++17", "proved"),
        ("defined(__cplusplus) && __cplusplus >= 201103L", "g++-9", "proved"),
    ],
)
def test_a_feature_that_the_builds_compiler_may_lack_bounds_a_pass(built, test, command, verdict):
    Path("config.h").write_text(f"#if {test}\n#define GRF 32\n#else\n#define GRF 64\n#endif")
    assert built("a.cpp", f'#include "config.h"\n{OFFSET}', [command])["check_offset"]["verdict"] == verdict


@pytest.mark.parametrize(("command", "verdict"), [("g++", "bounded"), ("g++ -fwrapv", "proved"), ("clang++", "proved")])
def test_only_clang_defines_overflow_in_a_signed_vector(built, command, verdict):
    text = """#include <cassert>
    typedef int Ints __attribute__((vector_size(16)));
    typedef unsigned short Halves __attribute__((vector_size(16)));
    void check_signed(int k) { Ints v = {k}; assert((v + 1)[1] == 1); }
    void check_small(short k) { Ints v = {k}; assert((v * 3)[1] == 0); }
    void check_unsigned(unsigned short k) { Halves v = {k}; assert((v + 1)[1] == 1); }"""
    assert [each["verdict"] for each in built("a.cpp", text, [command]).values()] == [verdict, "proved", "proved"]


def test_with_no_build_the_compiler_may_be_gcc(tool, tmp_path):
    (path := tmp_path / "a.cpp").write_text("""#include <cassert>
    typedef int Ints __attribute__((vector_size(16)));
    typedef unsigned Words __attribute__((vector_size(16)));
    void check_signed(Ints v) { assert((v + 1)[0] != v[0]); }
    void check_unsigned(Words v) { assert((v + 1)[0] != v[0]); }""")
    results = check_file(str(path), Options(tool("clang-22"), replay=False), Settings())
    assert [each.verdict for each in results] == ["bounded", "proved"]
