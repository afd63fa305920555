"""What a build adds to `--since`, and which changes are shown."""

import json

LIBRARY = """struct Info { int offset; unsigned narrow : 3; unsigned char lanes() const; };
using Count = unsigned short;
namespace lib {
enum Width : unsigned char { Narrow = 8, Wide = 16 };
enum Flags : unsigned { First = 1 };
int operator+(Flags, int);
struct Unit {
  enum class Bias : signed char { None };
  enum Mask : unsigned { All };
  Bias bias;
  Width width;
  Mask mask : 3;
  Flags flags;
  volatile Width port;
};
}
"""


def with_build(project, tmp_path_factory):
    """The library lies outside the tree, so only clang sees it."""
    (folder := tmp_path_factory.mktemp("library")).joinpath("info.h").write_text(LIBRARY)
    entry = {"directory": str(project.root), "file": "a.cpp", "command": f"clang++ -std=c++17 -I{folder} -c a.cpp"}
    return {"compile_commands.json": json.dumps([entry])}


def verdicts(answer):
    return {result["name"].partition(",")[0]: result["verdict"] for result in answer.results}


def test_types_come_from_clang(project, tmp_path_factory):
    edits = {
        "sign": ("I.offset / 8", "I.offset >> 3"),
        "range": ("I.lanes() / 8", "I.lanes() % 256 >> 3"),
        "alias": ("n / 4", "n >> 2"),
        "promoted": ("(I.narrow - 1) / 2", "(I.narrow - 1u) / 2"),
    }
    old, new = (
        "#include <info.h>\nvoid emit(int);\n"
        + "".join(f"void {name}(Info &I, Count n) {{ emit({pair[side]}); }}\n" for name, pair in edits.items())
        for side in (0, 1)
    )
    found = verdicts(project.patch(old, new, beside=with_build(project, tmp_path_factory)))
    assert found.pop("promoted", "") != "proved"
    assert found.pop("range") in ("proved", "bounded")  # the getter is not followed
    assert found == {"sign": "refuted", "alias": "proved"}


def test_enumerations_come_from_clang(project, tmp_path_factory):
    edits = {
        "narrow": ("U.width / 4", "U.width >> 2"),
        "parameter": ("w * 2 / 2", "w + 0"),
        "value": ("n * lib::Wide", "n << 4"),
        "other": ("n * lib::Wide", "n * lib::Narrow"),
        "scoped": ("int(U.bias) / 2", "int(U.bias) >> 1"),
        "field": ("(U.mask - 1) / 2", "(U.mask - 1u) / 2"),
        "changing": ("U.port ^ U.port", "n ^ n"),
        "overloaded": ("U.flags + 2", "2 + U.flags"),
    }
    old, new = (
        "#include <info.h>\nvoid emit(int);\n"
        + "".join(f"void {f}(lib::Unit &U, lib::Width w, Count n) {{ emit({x[side]}); }}\n" for f, x in edits.items())
        for side in (0, 1)
    )
    found = verdicts(project.patch(old, new, "--changes", "9", beside=with_build(project, tmp_path_factory)))
    assert found.pop("changing", "") not in ("proved", "bounded")
    assert "proved" not in (found.pop("field", ""), found.pop("overloaded", ""))
    assert found == dict.fromkeys(("narrow", "parameter", "value"), "proved") | {
        "other": "refuted",
        "scoped": "refuted",
    }


def test_a_function_of_llvms_value_types_runs_whole(project):
    old = "using namespace llvm;\nbool isPacked(MVT VT) { return VT.is32BitVector() && VT != MVT::v1i32; }\n"
    (result,) = project.patch(old, old.replace("v1i32", "v1f32")).results
    assert result["counterexample"]["inputs"] == {"VT": "v1i32"}


def test_the_most_telling_changes_are_shown(project):
    bodies = ["a + b + c + @", "a + @", "a + b + @"]
    text = "".join(
        f"unsigned f{n}(unsigned a, unsigned b, unsigned c) {{ return {x}; }}\n" for n, x in enumerate(bodies)
    )
    answer = project.patch(text.replace("@", "1"), text.replace("@", "2"), "--changes", "2")
    assert (list(verdicts(answer)), answer.omitted["further"]) == (["f1", "f2"], 1)


def test_tables_are_named(project):
    project.commit({"a.td": "def A;", "b.def": "X(1)"})
    project.write({"a.td": "def B;", "b.def": "X(2)"})
    assert {"    a.td", "    b.def"} <= set(project.check().report["notes"])
