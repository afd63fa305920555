"""A patch is checked with the flags of each build of its files."""

import json

import pytest

from laneproof.support.errors import InputError


def verdicts(project, commands, old, new):
    entries = [{"directory": str(project.root), "file": "a.cpp", "command": command} for command in commands]
    (project.root / "compile_commands.json").write_text(json.dumps(entries))
    return {result["verdict"] for result in project.patch(old, new).results}


@pytest.mark.parametrize(
    ("commands", "parameter", "before", "after", "verdict"),
    [
        (["g++ -DGRF=32"], "unsigned n", "n * GRF", "n << 5", "proved"),
        (["g++ -DGRF=32", "g++ -DGRF=64"], "unsigned n", "n * GRF", "n << 5", "refuted"),
        (["g++ -funsigned-char"], "char n", "n & 255", "n + 0", "proved"),
        (["aarch64-linux-gnu-g++"], "char n", "n >> 7", "-(n < 0)", "refuted"),
        (["clang-cl"], "unsigned long n", "n + 1", "n + 1ull", "refuted"),
        (["g++ -fwrapv"], "int n", "n * 2 / 2", "n + 0", "refuted"),
        (["g++ -m32"], "unsigned n", "n * 2", "n << 1", "unknown"),
        (["g++ -fplugin=a.so"], "unsigned n", "n * 2", "n << 1", "unknown"),
    ],
)
def test_the_flags_decide(project, commands, parameter, before, after, verdict):
    old, new = (f"long long f({parameter}) {{\n  return {value};\n}}\n" for value in (before, after))
    assert verdicts(project, commands, old, new) == {verdict}


def test_an_edit_of_the_device_arm_is_no_equivalence(project):
    old = "unsigned f(unsigned n) {\n#ifdef __CUDA_ARCH__\n  n += 1;\n#endif\n  return n;\n}\n"
    assert verdicts(project, [], old, old.replace("+= 1", "+= 2")) == {"refuted"}


def test_a_database_that_is_named_must_exist(project):
    with pytest.raises(InputError, match="no compilation database"):
        project.patch("int a;", "int b;", "-p", "absent")


def test_a_default_holds_in_a_build_that_does_not_set_it(project):
    old = "#ifndef GRF\n#define GRF 32\n#endif\nunsigned f(unsigned n) {\n  return n * GRF;\n}\n"
    assert verdicts(project, ["g++"], old, old.replace("n * GRF", "n << 5")) == {"proved"}


@pytest.mark.parametrize("forced", ["prefix.h", "../generated/pch.h"])
def test_a_forced_include_is_in_view(project, forced):
    project.commit({"prefix.h": "#define GRF 64\n"})
    project.write({"../generated/pch.h": f'#include "{project.root}/prefix.h"\n'})
    old = "#ifndef GRF\n#define GRF 32\n#endif\nvoid Pass::run(unsigned n) {\n  emit(n * GRF);\n}\n"
    assert verdicts(project, [f"g++ -include {forced}"], old, old.replace("n * GRF", "n << 5")) == {"refuted"}
