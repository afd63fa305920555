"""CHECK lines that spell out a function's body are audited as its PTX."""

import pytest

from laneproof.commands.review.command import review
from laneproof.ir.module import Module
from laneproof.support.errors import InputError
from laneproof.support.settings import Settings

RUN = "; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_80 | FileCheck %s\n"
CODE = [
    ".reg .b32 %r<3>;",
    "ld.param.b32 %r1, [f_param_0+4];",
    "shr.s32 %r2, %r1, 3;",
    "st.param.b32 [func_retval0], %r2;",
    "ret;",
]


def checked(code, prefix="CHECK"):
    return f"; {prefix}-LABEL: f(\n; {prefix}: {{\n" + "".join(f"; {prefix}-NEXT: {line}\n" for line in code)


def verdicts(checks, runs=RUN, rest=""):
    body = "  %e = extractelement <2 x i32> %v, i32 1\n  %r = ashr i32 %e, 3\n  ret i32 %r\n"
    module = Module(f"{runs}define i32 @f(<2 x i32> %v) {{\n{checks}{body}}}\n{rest}")
    return {result.name: result.verdict for result in review(module, Settings(), None).results}


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("", "", "proved"),
        ("ret;", "ret; }", "proved"),
        ("ret;", "ret; } ret;", "unknown"),
        ("shr.s32", "shr.u32", "refuted"),
        ("+4]", "+8]", "refuted"),
        ("; CHECK-NEXT: shr", "; CHECK: shr", "unknown"),
        ("; CHECK-NEXT: ret;\n", "", "unknown"),
        ("%r1, 3;", "%r1, {{[0-9]+}};", "unknown"),
        ("%r1, 3;", "%r1, 3", "unknown"),
        ("shr.s32", "wobble.s32", "unknown"),
    ],
)
def test_lines_are_judged_only_if_they_are_the_whole_body(old, new, verdict):
    assert verdicts(checked(CODE).replace(old, new)) == {"f": verdict}


def test_each_prefix_in_use_counts():
    wrong = checked([line.replace(", 3;", ", 4;") for line in CODE], "OLD")
    assert verdicts(checked(CODE) + wrong) == {"f": "proved"}
    assert verdicts(checked(CODE) + wrong, RUN + RUN.replace("FileCheck", "FileCheck --check-prefix=OLD")) == {
        "f": "refuted"
    }


def test_what_the_lines_do_not_cover_passes_nothing():
    rest = "@g = global i32 1\ndefine void @other() {\n  ret void\n}\n"
    assert verdicts(checked(CODE), rest=rest) == {"f": "proved", "other": "vacuous"}
    assert verdicts(checked(CODE), RUN.replace("llc < %s", "opt -O2 < %s | llc")) == {"f": "unknown"}
    with pytest.raises(InputError, match="update_llc_test_checks"):
        verdicts("; CHECK-LABEL: f(\n; CHECK: shr.s32\n")
