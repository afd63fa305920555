"""What llc makes of float code is proved, and each twin with one edit to its PTX is not."""

import re
import subprocess

import pytest


def swap(word):
    return rf"({word}\S*\s+%\w+, )(%\w+), (%\w+)", r"\1\3, \2"


# The type of the result and of %a, %b and %c; the steps, of which the last is returned; and the edit.
TWINS = {
    "order": ("float", "float", "fsub float %a, %b", *swap("sub")),
    "fusable": ("float", "float", "fmul float %a, %b; fadd float %v0, %c", r"\.rn", ""),
    "fusable_pair": ("<2 x half>", "<2 x half>", "fmul T %a, %b; fsub T %c, %v0", r"\.rn", ""),
    "fusable_arm": (
        "half",
        "half",
        "fmul T %a, %b; fcmp olt T %a, %c; select i1 %v1, T %v0, T %b; fadd T %v2, %c",
        r"\.rn",
        "",
    ),
    "flushed": ("<2 x float>", "<2 x float>", "fmul T %a, %b", r"mul\.rn", "mul.rn.ftz"),
    "predicates": (
        "<2 x half>",
        "<2 x half>",
        "fcmp olt T %a, %b; select <2 x i1> %v0, T %a, T %c",
        r"(%p\d)\|(%p\d)",
        r"\2|\1",
    ),
    "nan": ("float", "float", "call T @llvm.maximum.f32(T %a, T %b)", r"\.NaN", ""),
    "sign": ("double", "double", "call T @llvm.copysign.f64(T %a, T %b)", *swap("sign")),
    "literal": ("float", "float", "fadd T %a, 1.5", "0f3FC00000", "1.25"),
    "rounding": ("i32", "double", "call i32 @llvm.nvvm.d2i.rm(T %a)", "rmi", "rzi"),
    "pair": ("<2 x bfloat>", "float", "call <2 x bfloat> @llvm.nvvm.ff2bf16x2.rn(T %a, T %b)", *swap("f32")),
    "fp4": ("i16", "float", "call i16 @llvm.nvvm.ff.to.e2m1x2.rn.relu.satfinite(T %a, T %b)", r"\.relu", ""),
    "fp8": ("<2 x half>", "i16", "call <2 x half> @llvm.nvvm.e4m3x2.to.f16x2.rn(T %a)", r"\.e4m3", ".e5m2"),
    "rejected": ("i1", "bfloat", "fcmp ogt T %a, %b", r"setp\.gt", "setp.gt.ftz"),
}


def function(name, result, type_, steps, attributes=""):
    lines = [f"%v{n} = {step}" for n, step in enumerate(re.sub(r"\bT\b", type_, steps).split("; "))]
    header = f"define {result} @{name}({type_} %a, {type_} %b, {type_} %c) {attributes} {{"
    return "\n".join([header, *lines, f"ret {result} %v{len(lines) - 1}", "}", ""])


@pytest.fixture
def verdicts(laneproof, tool, tmp_path):
    def audit(source, *flags, edit=lambda ptx: ptx):
        (ir := tmp_path / "f.ll").write_text(source)
        command = [tool("llc-22"), "-mtriple=nvptx64", "-mcpu=sm_100a", "-mattr=+ptx86", *flags, ir, "-o", "-"]
        (ptx := tmp_path / "f.ptx").write_text(edit(subprocess.run(command, capture_output=True, text=True).stdout))
        options = [f"--llc-flag={flag}" for flag in flags]
        report = laneproof(
            "audit", ir, "--ptx", ptx, *options, "--jobs", 1, "--budget", 1_000_000, "--format", "json"
        ).json
        return {result["name"]: result["verdict"] for result in report["results"]}

    return audit


def test_right_code_is_proved_and_its_twin_is_refuted(verdicts):
    def break_twins(ptx):
        parts = re.split(r"(?=\.visible)", ptx)
        for n, part in enumerate(parts):
            if twin := re.search(r" (\w+)_twin\(", part):
                parts[n], count = re.subn(*TWINS[twin[1]][3:], part)
                assert count, twin[1]
        return "".join(parts)

    wanted = {name + end: verdict for name in TWINS for end, verdict in (("", "proved"), ("_twin", "refuted"))}
    source = "".join(function(name, *TWINS[name.removesuffix("_twin")][:3]) for name in wanted)
    assert verdicts(source, edit=break_twins) == wanted


def test_what_ptx_leaves_open(verdicts):
    functions = {
        "negated": ("fneg T %a", "bounded"),
        "negated_factor": ("fneg T %a; fmul T %v0, %b", "proved"),
        "approximate": ("call T @llvm.nvvm.sin.approx.f(T %a)", "proved"),
        "allowed": ("fdiv afn T %a, %b; call afn T @llvm.sin(T %v0)", "proved"),
        "not_allowed": ("fdiv T %a, %b", "unknown"),
    }
    source = "".join(function(name, "float", "float", steps) for name, (steps, _) in functions.items())
    found = verdicts(source, edit=lambda ptx: ptx.replace("div.rn", "div.approx"))
    assert found == {name: verdict for name, (_, verdict) in functions.items()}


def test_options_of_llc_count_as_attributes(verdicts):
    source = function("f", "float", "float", "fmul T %a, %b; fadd T %v0, %c")
    assert verdicts(source, "-fp-contract=fast", "-denormal-fp-math-f32=preserve-sign") == {"f": "proved"}


def test_one_wrong_lane_among_alike_ones_is_found(verdicts):
    source = function("f", "<6 x i8>", "<6 x float>", "call <6 x i8> @llvm.fptosi.sat.v6i8.v6f32(T %a)")
    assert verdicts(source) == {"f": "proved"}
    assert verdicts(source, edit=lambda ptx: "cvt.rmi".join(ptx.rsplit("cvt.rzi", 1))) == {"f": "refuted"}


def test_halves_that_are_computed_in_wider_formats(verdicts):
    source = function("size", "half", "half", "call T @llvm.fabs.f16(T %a)")
    source += function("fused", "half", "half", "call T @llvm.fma.f16(T %a, T %b, T %c)")
    assert verdicts(source, "-nvptx-no-f16-math") == {"size": "bounded", "fused": "proved"}
