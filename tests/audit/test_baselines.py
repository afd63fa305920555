"""What a baseline excuses. The outputs are given as files, so that no compiler is needed."""

import json
from dataclasses import replace

import pytest

from laneproof.commands.audit.baseline import Baseline
from laneproof.commands.audit.compilers import LlvmBuild
from laneproof.commands.audit.files import FileAudit, Given
from laneproof.ir.module import Module
from laneproof.support.settings import Settings

IDENTITY = "define i32 @f(i32 %x) {\n  ret i32 %x\n}\n"
LOAD = "define i32 @f(ptr %p) {\n  %x = load i32, ptr %p\n  ret i32 %x\n}\n"
HEADER = ".version 7.0\n.target sm_80\n.address_size 64\n"


def function(source, condition, wrong="-7"):
    """PTX that gives the right result but where `condition` holds."""
    bits, load = (64, "ld.param.b64 p, [a]; ld.b32 x, [p];") if source is LOAD else (32, "ld.param.b32 x, [a];")
    return f""".visible .func (.param .b32 r) f(.param .b{bits} a) {{
    .reg .b32 x, junk; .reg .b64 p; .reg .pred c;
    {load} setp.{condition}; selp.b32 x, {wrong}, x, c; st.param.b32 [r], x; ret;
    }}
"""


@pytest.fixture
def since(tmp_path):
    """The report on the last output, against that on the first."""

    def audit(source, *outputs, is_assembly=True):
        baseline = Baseline()
        for output in outputs:
            (path := tmp_path / "output").write_text(HEADER + output if is_assembly else output)
            report = FileAudit(Given(path, is_assembly), Settings(jobs=1), baseline).report(Module(source))
            assert report.results[0].verdict == "refuted"
            baseline = Baseline.of(report)
        return report

    return audit


@pytest.mark.parametrize("source", [IDENTITY, LOAD], ids=["argument", "memory"])
@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (("lt.u32 c, x, 9",), ("le.u32 c, x, 8", "-8"), 0),
        (("lt.u32 c, x, 9",), ("lt.u32 c, x, 5",), 0),
        (("lt.u32 c, x, 9",), ("lt.u32 c, x, 10",), 1),
        (("eq.u32 c, x, 1",), ("eq.u32 c, x, 2",), 1),
        (("lt.u32 c, x, 9", "junk"), ("lt.u32 c, x, 9",), 0),
        (("lt.u32 c, x, 9", "junk"), ("lt.u32 c, x, 10", "junk"), 1),
        (("eq.u32 c, junk, 5",), ("lt.u32 c, x, 10",), 0),
    ],
)
def test_a_failure_is_excused_only_where_the_old_output_fails_too(since, source, old, new, status):
    assert since(source, function(source, *old), function(source, *new)).exit_status == status


@pytest.mark.parametrize(("limit", "status"), [(8, 0), (10, 1)])
def test_a_fault_on_every_input_excuses_no_other_kind(since, limit, status):
    old, new = (function(IDENTITY, f"lt.u32 c, x, {n}").replace(".visible", ".weak") for n in (9, limit))
    assert since(IDENTITY, old, new).exit_status == status


def test_the_input_that_newly_fails_is_named(since):
    report = since(IDENTITY, function(IDENTITY, "lt.u32 c, x, 9"), function(IDENTITY, "lt.u32 c, x, 10"))
    assert report.results[0].notes[-1].endswith("but not here: %x = i32 9")


@pytest.mark.parametrize(("mask", "status"), [(2, 0), (7, 1)])
def test_ir_with_a_frozen_value_is_compared_too(since, mask, status):
    def masked(bits):
        body = f"%y = freeze i32 %x\n  %r = and i32 %y, {~bits}\n  ret i32 %r"
        return IDENTITY.replace("ret i32 %x", body)

    assert since(masked(0), masked(3), masked(mask), is_assembly=False).exit_status == status


@pytest.mark.parametrize(("now", "status"), [("1, 8, 3", 0), ("1, 9, 9", 1)])
def test_a_global_is_excused_only_for_the_same_bytes(since, now, status):
    outputs = [f".visible .global .align 1 .b8 g[3] = {{{data}}};\n" for data in ("1, 9, 3", now)]
    assert since('@g = addrspace(1) global [3 x i8] c"\\01\\02\\03"\n', *outputs).exit_status == status


def test_a_saved_baseline_excuses_an_unknown_and_names_it(laneproof, tmp_path):
    (source := tmp_path / "f.ll").write_text(IDENTITY)
    (output := tmp_path / "f.ptx").write_text(HEADER + function(IDENTITY, "unheard.u32 c, x, 9"))
    command = ("audit", source, "--ptx", output, "--jobs", 1, "--format", "json")
    (baseline := tmp_path / "baseline.json").write_text((first := laneproof(*command)).stdout)
    again = laneproof(*command, "--baseline", baseline)
    assert (first.status, again.status) == (3, 0) and again.json["notes"][-1].endswith("would not show: f")
    baseline.write_text(json.dumps(first.json | {"results": [first.results["f"] | {"verdict": "proved"}]}))
    assert laneproof(*command, "--baseline", baseline).status == 3


def test_a_run_line_that_was_never_followed_is_excused_only_by_a_saved_baseline():
    module = Module(f"; RUN: llc < %s -mtriple=x86_64\n{IDENTITY}")
    audit = FileAudit(LlvmBuild("llc", None), Settings(jobs=1))
    baseline = Baseline.of(audit.report(module))
    assert replace(audit, baseline=baseline).report(module).exit_status == 3
    assert replace(audit, baseline=replace(baseline, excuses_unknown=True)).report(module).exit_status == 0
