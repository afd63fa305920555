"""A lit test is compiled as its RUN lines say, and a line that is not followed is named."""

import subprocess
from pathlib import Path

import pytest

from laneproof.commands.audit.configurations import Cost, Overrides, read_configurations
from laneproof.ir.module import Module

JSON = ("--format", "json", "--jobs", "1")
LLC = "llc < %s -mtriple=nvptx64"
ADD = "define i32 @add(i32 %a) {\n  %r = add i32 %a, 5\n  ret i32 %r\n}\n"
SAME = "define i32 @same(i32 %a) {\n  ret i32 %a\n}\n"


def lit_test(*runs, body=ADD):
    return "".join(f"; RUN: {run}\n" for run in runs) + body


def read(*runs, triple="", overrides=None):
    body = f'target triple = "{triple}"\n' if triple else ""
    found, unused = read_configurations(Module(lit_test(*runs, body=body)), overrides or Overrides())
    return [str(each).replace("-mtriple=", "") for each in found], unused


@pytest.mark.parametrize(
    ("runs", "wanted"),
    [
        ([f"{LLC} -O0 -mcpu=sm_30 | FileCheck %s"], ["llc nvptx64 -mcpu=sm_30 -O0"]),
        (["llc --mtriple nvptx -mcpu sm_70 -mattr +ptx60 %s -o - 2>&1|FileCheck %s"],
         ["llc nvptx -mcpu=sm_70 -mattr=+ptx60"]),
        ([f"{LLC} \\", "  -O=1 -nvptx-fma-level 1"], ["llc nvptx64 -O1 -nvptx-fma-level=1"]),
        ([f"{LLC} -o %t.ptx && FileCheck %s < %t.ptx", f"%if ptxas %{{ {LLC} | %ptxas-verify %}}"], ["llc nvptx64"]),
        ([f"{LLC} %if fast %{{ -O3 %}} %else %{{ -O0 %}}"], ["llc nvptx64 -O3", "llc nvptx64 -O0"]),
        ([f"%if a %{{ %if b %{{ {LLC} -O1 %}} %}} %else %{{ {LLC} -O2 %}}"], ["llc nvptx64 -O1", "llc nvptx64 -O2"]),
        (["llvm-as %s -o %t.bc", "env A=1 /bin/llc-19 -march=nvptx %t.bc -filetype=null"], ["llc nvptx"]),
        (["cp %s %t.ll", "llc -march=nvptx %t.ll"], ["llc nvptx"]),
        (["cat %s | llc '-march=nvptx64' -mattr=+a -mattr=+b,-c"], ["llc nvptx64 -mattr=+a,+b,-c"]),
        ([f"{LLC} -disable-nvptx-load-store-vectorizer"], ["llc nvptx64 -disable-nvptx-load-store-vectorizer"]),
        (["opt -S -passes='default<O2>' %s -mtriple=nvptx | llc"],
         ["opt -passes=default<O2> nvptx", "opt -passes=default<O2> nvptx | llc nvptx"]),
    ],
)  # fmt: skip
def test_what_a_line_asks_for(runs, wanted):
    assert read(*runs) == (wanted, [])


def test_the_module_gives_the_triple_and_the_command_line_has_the_last_word():
    assert read("llc < %s", triple="nvptx-nvidia-nvcl")[0] == ["llc nvptx-nvidia-nvcl"]
    assert read("llc < %s -march=nvptx64", triple="nvptx-nvidia-cuda")[0] == ["llc nvptx64-nvidia-cuda"]
    overrides = Overrides("sm_90", ["-O1", "-fast-isel=0"])
    found, _ = read(f"{LLC} -O0 -mcpu=sm_30 -fast-isel", f"{LLC} -O3", overrides=overrides)
    assert found == ["llc nvptx64 -mcpu=sm_90 -mattr=+ptx80 -O1 -fast-isel=0"]


@pytest.mark.parametrize(
    ("run", "gap"),
    [
        ("llc < %s", Cost.LOSES),
        ("llc < %s -mtriple=amdgcn", Cost.LOSES),
        (f"{LLC} -march=x86-64", Cost.LOSES),
        (f"{LLC} -load plugin", Cost.LOSES),
        (f"{LLC} --load-pass-plugin=x", Cost.LOSES),
        (f"{LLC} -info-output-file=x", Cost.LOSES),
        (f"{LLC} -new-option=../x", Cost.LOSES),
        (f"{LLC} -exec-on-ir-change=true", Cost.LOSES),
        (f"{LLC} @options", Cost.LOSES),
        (f"{LLC} %{{undefined}}", Cost.LOSES),
        (f"{LLC} 'open", Cost.LOSES),
        (f"{LLC} \\", Cost.LOSES),
        ("opt -passes=dot-cfg %s", Cost.LOSES),
        ("sed s/a/b/ %s | llc -mtriple=nvptx64", Cost.LOSES),
        ("llc -mtriple=nvptx64 %S/Inputs/other.ll", Cost.LOSES),
        (f"{LLC} -stop-after=finalize-isel", Cost.BOUNDS),
        ("lli %s", Cost.BOUNDS),
        (f"timeout 5 {LLC}", Cost.LOSES),
        (f"diff <({LLC}) %t", Cost.LOSES),
        (f"({LLC}) | FileCheck %s", Cost.LOSES),
        (f"sed -i s/a/b/ %s; {LLC}", Cost.LOSES),
        (f"not --crash {LLC} 2>&1 | FileCheck %s", Cost.NOTHING),
    ],
)
def test_a_line_that_is_not_followed_is_named(run, gap):
    found, [unused] = read("rm -f %t", run)
    assert (found, unused.line, unused.gap) == ([], 2, gap)


@pytest.fixture
def faulty(script, tool):
    """Adds 6 for 5 when it is given `flag`."""
    llc = tool("llc-22")
    body = 'case "$*" in *{}*) edit="s/, 5;/, 6;/";; esac; {} "$@" | sed "$edit"'
    return lambda flag: script(f"llc{flag}", body.format(flag, llc))


def test_the_worst_configuration_is_the_result_and_a_regression_in_another_counts(laneproof, faulty, tmp_path):
    (path := tmp_path / "t.ll").write_text(lit_test(f"{LLC} -O3", f"{LLC} -O0", body=ADD + SAME))
    done = laneproof("audit", path, "--llc", faulty("-O0"), "--llc", faulty("-O0"), *JSON)
    assert (done.status, done.verdicts) == (0, {"add": "refuted", "same": "proved"})
    assert "RUN line 2" in done.results["add"]["notes"][0]
    done = laneproof("audit", path, "--llc", faulty("-O3"), "--llc", faulty("-O"), *JSON)
    assert done.status == 1 and "RUN line 2" in done.results["add"]["notes"][0]


def test_an_unknown_under_both_compilers_is_not_excused(laneproof, script, tmp_path):
    (path := tmp_path / "t.ll").write_text(ADD)
    empty = script("llc", r"printf '.version 7.0\n.address_size 64\n'")
    assert laneproof("audit", path, "--llc", empty, "--llc", empty, *JSON).status == 3


def test_a_folder_with_every_kind_of_file(laneproof, tool, tmp_path):
    tool("opt-22")
    files = {
        "amd.ll": lit_test(LLC, "llc < %s -mtriple=amdgcn"),
        "broken.ll": "define",
        "mir.ll": lit_test(LLC, f"{LLC} -stop-after=finalize-isel"),
        "opt.ll": lit_test("opt -S -passes=instcombine -mtriple=nvptx64 < %s | llc"),
        "writes.ll": lit_test(f"{LLC} -o {tmp_path}/written", f"{LLC} > {tmp_path}/written; rm %s"),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = laneproof("audit", ".", "--llc", tool("llc-22"), *JSON, cwd=tmp_path)
    verdicts = [(result["group"], result["verdict"]) for result in done.json["results"]]
    assert verdicts == list(zip(files, ["unknown", "unknown", "bounded", "proved", "proved"], strict=True))
    assert done.status == 3 and {path.name for path in tmp_path.iterdir()} == set(files)
    done = laneproof("audit", ".", "--shard", "4/5", "-k", "add", "--llc", tool("llc-22"), *JSON, cwd=tmp_path)
    assert (done.status, [result["group"] for result in done.json["results"]]) == (0, ["opt.ll"])


def test_bitcode_and_ptx_that_is_already_there(laneproof, tool, tmp_path):
    tool("llvm-dis-22")
    (tmp_path / "t.ll").write_text(ADD + SAME)
    subprocess.run([tool("llvm-as-22"), "t.ll"], cwd=tmp_path, check=True)
    ptx = subprocess.check_output([tool("llc-22"), "-mtriple=nvptx64", "t.ll", "-o", "-"], cwd=tmp_path, text=True)
    (tmp_path / "t.ptx").write_text(ptx.replace(", 5;", ", 6;"))
    done = laneproof("audit", "t.bc", "--ptx", "t.ptx", "--save", "saved", *JSON, cwd=tmp_path)
    assert done.verdicts == {"add": "refuted", "same": "proved"}
    assert laneproof("replay", tmp_path / "saved", "--format", "json").verdicts == {"add": "refuted"}


def test_casts_of_32_bit_pointers_are_decided(laneproof, script, tool):
    llc, path = tool("llc-22"), Path(__file__).with_name("narrow_casts.ll")
    verdicts = laneproof("audit", path, "--llc", llc, *JSON).verdicts
    assert set(verdicts.values()) == {"proved"}
    edits = r"s/cvta(.to)?.(shared|local|global)/mov/; s/ld.(shared|const)/ld.local/"
    verdicts = laneproof("audit", path, "--llc", script("llc", f"{llc} \"$@\" | sed -E '{edits}'"), *JSON).verdicts
    assert {name for name, verdict in verdicts.items() if verdict != "refuted"} == {"table"}


def test_pointers_of_32_bits_are_decided(laneproof, script, tool):
    llc, path = tool("llc-22"), Path(__file__).with_name("narrow_pointers.ll")
    verdicts = laneproof("audit", path, "--llc", llc, *JSON).verdicts
    assert {name: verdict for name, verdict in verdicts.items() if verdict != "proved"} == {"tile": "vacuous"}
    edits = r"s/(shl.b32.*), 2;/\1, 3;/; s/(\[%r[0-9]+)\+[34]\]/\1+8]/; /cvta.to.global.u32/s/cvta.to.global/mov/"
    verdicts = laneproof("audit", path, "--llc", script("llc", f"{llc} \"$@\" | sed -E '{edits}'"), *JSON).verdicts
    refuted = {name for name, verdict in verdicts.items() if verdict == "refuted"}
    assert refuted == {"second", "unaligned", "kernel", "in_tile", "in_table", "in_plain", "on_stack"}
