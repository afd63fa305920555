"""Tells which known defect, if any, is behind a failure that has been cut down.

Each pattern is as narrow as its defect allows, and holds for its releases alone, so that another failure shows as new.
"""

import re
from typing import NamedTuple

from laneproof.extend import Symptom
from models.params.types import Element, Vector
from proofs.params.suites import defect_of

UNFIXED = 1000
_ODD = r"i(?!(?:1|8|16|32|64|128)\b)\d+\b"


class Defect(NamedTuple):
    name: str
    first: int
    last: int
    kinds: str
    ir: str
    ptx: str = ""

    def explains(self, symptom: Symptom, llvm: int) -> bool:
        matches = re.search(self.ir, symptom.sample.ir, re.DOTALL) and re.search(self.ptx, symptom.ptx)
        return self.first <= llvm <= self.last and symptom.kind in self.kinds.split() and bool(matches)


DEFECTS = (
    Defect("M1-kernel-parameter-of-no-type", 0, UNFIXED, "syntax", "ptx_kernel", r"\.param \.u(?!(8|16|32|64) )\d+ "),
    Defect("M2-odd-lanes-misloaded", 0, UNFIXED, "value", r"(load|load volatile|to) <(6|12) x i12>"),
    Defect(
        "M3-truncating-store-not-packed",
        0,
        UNFIXED,
        "value",
        r"trunc.* to <[24] x i1>.*store",
        r"and\.b32.*(65537|16843009);",
    ),
    Defect("M4-poison-lane-leaks", 20, UNFIXED, "value", r"trunc (nsw )?nuw .* to <\d+ x i[124]>.*store"),
    Defect("M5-narrow-argument-not-masked", 0, 21, "value", rf"@f\([^)]*(?<!x ){_ODD} %"),
    Defect("M7-bswap-of-word-pairs", 22, UNFIXED, "crash", r"@llvm\.bswap\.v\d+i32"),
    Defect(
        "F1-integer-to-bfloat-rounds-twice",
        0,
        UNFIXED,
        "value",
        r"itofp [^\n]*i(32|64)>? \S+ to (<\d+ x )?bfloat",
        r"cvt\.rn\.f32\.[su](32|64)",
    ),
    Defect(
        "F2-float-to-bit-inverted",
        0,
        22,
        "value",
        r"fpto[su]i [^\n]* to (<\d+ x )?i1\b|i1>? @llvm\.fpto",
        r"setp\.eq\.[bs]\d+",
    ),
    Defect("F3-signed-bit-to-bfloat", 0, 22, "value", r"sitofp (<\d+ x )?i1\b[^\n]* to (<\d+ x )?bfloat"),
    Defect("F4-inexact-remainder", 0, UNFIXED, "value", "= frem ", r"cvt\.rzi"),
    Defect(
        "F5-halves-flushed-as-float",
        0,
        UNFIXED,
        "value syntax",
        r"\A(?=.*denormal-fp-math-f32).*(half|bfloat)",
        r"\.ftz",
    ),
    Defect("F6-select-becomes-maximum", 0, UNFIXED, "value", r"fcmp [^\n]*0x[HR]?[08]0+\b.*select", r"\b(min|max)\."),
    Defect("wide-integer-parameter", 0, 21, "crash", r"\Adefine[^\n]*(?<!x )\bi(6[5-9]|[7-9]\d|1[01]\d|12[0-7]) "),
    Defect("parameter-name-as-operand", 19, 20, "syntax", "extractelement", r"add\.s64\s+%rd\d+, \w+_param_\d+,"),
    Defect("sixteen-bytes-loaded-at-once", 19, 19, "alignment", r"load (volatile )?<(16|32) x i8>", r"ld\S*\.v4\.u32"),
    Defect("signed-bytes-compared-zero-filled", 21, 21, "value", "<\\d+ x i8>", r"(?s)0x777\dU.*setp\.\w+\.s32"),
    Defect(
        "shift-becomes-negative-factor", 22, 22, "value", "shl (nuw )?nsw", r"mul\.wide\.s\d+.*, -(32768|2147483648);"
    ),
)


def known_defect(symptom: Symptom) -> str | None:
    llvm = symptom.llvm or UNFIXED
    passed = re.findall(r"<(\d+) x (\w+)>", symptom.sample.ir.partition("\n")[0])
    names = [defect.name for defect in DEFECTS if defect.explains(symptom, llvm)]
    of_parameters = (
        defect_of(Vector(int(count), Element[element]), llvm, in_caller=False) for count, element in passed
    )
    return next(filter(None, [*of_parameters, *names]), None)
