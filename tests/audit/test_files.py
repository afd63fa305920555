"""`laneproof audit FILE.ll` with real compilers, and with scripts that fail as compilers do."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from laneproof.commands.audit.compilers import Llc
from laneproof.commands.audit.configurations import Overrides
from laneproof.commands.audit.files import FileAudit
from laneproof.ir.module import Module
from laneproof.support.settings import Settings

HERE = Path(__file__).parent
CASES = json.loads((HERE / "cases" / "index.json").read_text())
COMPILERS = {19: "llc-19", 22: "llc-22", 23: "clang-23"}
JSON = ("--format", "json", "--jobs", "1")
SHIFT = HERE / "cases" / "lane-shift-then-widen.ll"
CRASHES_19 = "define <6 x half> @six(<6 x half> %a) {\n  ret <6 x half> %a\n}\n"
FINE = "define i32 @fine(i32 %a) {\n  ret i32 %a\n}\n"


@pytest.mark.parametrize("version", COMPILERS)
@pytest.mark.parametrize("cpu", ["sm_80", "sm_90"])
def test_each_case_is_refuted_on_just_the_versions_that_get_it_wrong(tool, version, cpu):
    cases = [case for case in CASES if case["mcpu"] == cpu and version in case["wrong_on"] + case["right_on"]]
    text = "".join(
        (HERE / "cases" / case["file"]).read_text().replace("@f(", f"@f{n}(") for n, case in enumerate(cases)
    )
    report = FileAudit(Llc(tool(COMPILERS[version]), Overrides(cpu).plain()), Settings()).report(Module(text))
    wanted = {case["file"]: "refuted" if version in case["wrong_on"] else "proved" for case in cases}
    assert dict(zip(wanted, [result.verdict for result in report.results], strict=True)) == wanted
    assert all(result.counterexample.replayed for result in report.results if result.counterexample)


@pytest.mark.parametrize(("compiler", "passed"), [("llc-19", "bounded"), ("clang-23", "proved")])
def test_a_lit_file_works_as_it_is(laneproof, tool, tmp_path, compiler, passed):
    """LLVM 19 is older than a RUN line's target."""
    path = tmp_path / "windows.ll"
    path.write_bytes(b"\xef\xbb\xbf" + (HERE / "lit_style.ll").read_bytes().replace(b"\n", b"\r\n"))
    done = laneproof("audit", path, "--llc", tool(compiler), *JSON)
    others = {"scratch": "unknown", "unset": "vacuous", "always_poison": "vacuous"}
    assert {name: verdict for name, verdict in done.verdicts.items() if verdict != passed} == others
    assert (done.status, len(done.results)) == (3, 13)


def test_a_crash_takes_no_other_result_with_it(laneproof, tool, tmp_path):
    (path := tmp_path / "mixed.ll").write_text(FINE + CRASHES_19 + FINE.replace("@fine", "@last"))
    done = laneproof("audit", path, "--llc", tool("llc-19"), *JSON)
    assert (done.status, done.verdicts) == (1, {"fine": "proved", "six": "refuted", "last": "proved"})
    assert "crashes" in done.results["six"]["counterexample"]["message"]


def test_a_saved_lit_test_fails_until_the_compiler_is_repaired(laneproof, tool, tmp_path):
    wrong, right, file_check = tool("llc-22"), tool("llc-19"), tool("FileCheck-22")
    done = laneproof("audit", SHIFT, "--llc", wrong, "--save", tmp_path / "saved", *JSON)
    assert done.results["f"]["counterexample"]["inputs"] == {"x": [0, 0xFFFF]}
    [test] = (tmp_path / "saved").rglob("*.ll")

    def passes(llc):
        runs = [line.removeprefix("; RUN: ") for line in test.read_text().splitlines() if line.startswith("; RUN:")]
        words = {"%s": str(test), "%t": str(tmp_path / "out"), "llc": llc, "FileCheck": file_check, "not": "!"}
        commands = [" ".join(words.get(word, word) for word in run.split()) for run in runs]
        return all(subprocess.run(command, shell=True, capture_output=True).returncode == 0 for command in commands)

    assert (passes(wrong), passes(right)) == (False, True)
    assert laneproof("replay", tmp_path / "saved", "--format", "json").verdicts == {"f": "refuted"}


def test_two_builds_and_a_baseline_count_only_new_failures(laneproof, tool, tmp_path):
    old, new = tool("llc-19"), tool("llc-22")
    worse = laneproof("audit", SHIFT, "--llc", old, "--llc", new, *JSON)
    assert (worse.status, worse.json["changes"]) == (1, [{"name": "f", "before": "proved", "after": "refuted"}])
    (baseline := tmp_path / "baseline.json").write_text(worse.stdout)
    same = laneproof("audit", SHIFT, "--llc", new, "--baseline", baseline, *JSON)
    assert (same.status, same.verdicts, same.json["changes"]) == (0, {"f": "refuted"}, [])


def test_an_optimiser_is_audited_through_its_command(laneproof, tool):
    command = f"{tool('opt-22')} -S -passes=instcombine"
    assert laneproof("audit", SHIFT, "--opt", command, *JSON).verdicts == {"f": "proved"}
    assert laneproof("audit", SHIFT, "--opt", f"{command} | sed s/sext/zext/", *JSON).verdicts == {"f": "refuted"}


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (None, "cannot run"),
        ("exit 0", "prints no PTX"),
        ("echo .text", "prints no PTX"),
        ("echo \"llc: error: unable to get target for 'nvptx64'\" >&2; exit 1", "unable to get target"),
    ],
)
def test_a_compiler_that_does_not_work_gets_one_line(laneproof, script, tmp_path, body, complaint):
    done = laneproof("audit", SHIFT, "--llc", script("llc", body) if body else tmp_path / "missing")
    assert (done.status, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert complaint in done.stderr


def test_a_compiler_that_hangs_is_stopped(script):
    compiled = Llc(str(script("llc", f"exec {shutil.which('sleep')} 600"))).compile(FINE, seconds=0.2)
    assert (compiled.status, compiled.output) == ("hang", "llc did not finish in 0.2 seconds")


def test_a_compiler_that_leaves_a_function_out_gets_no_pass(laneproof, script):
    done = laneproof("audit", SHIFT, "--llc", script("llc", r"printf '.version 7.0\n.address_size 64\n'"), *JSON)
    assert (done.status, done.results["f"]["reason"]) == (3, "the PTX has no function named f")
