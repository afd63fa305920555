"""Refinement between IR functions that compute with floats: NaNs, fast-math flags and denormal modes."""

import re

import pytest

FLUSHING = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'
PRODUCT = "%m = fmul {0} F %a, %b; %r = {1} {0} F {2}"


def function(body, attributes=""):
    body = re.sub(r"= (\w+)\(", r"= call F @llvm.\1.f32(", body)
    lines = "\n".join(body.split("; "))
    text = f"define F @f(F %a, F %b, F %c, ptr %p, ptr %q) {attributes} {{\n{lines}\nret F %r\n}}\n"
    return re.sub(r"\bF\b", "float", "declare void @g(F)\ndeclare F @h(F)\n" + text)


SPREAD = (
    "%x = fadd F {}; %y = fmul F %x, %c; store F %x, ptr %p; store F %y, ptr %q; call void @g(F %y); "
    "%i = bitcast F %y to i32; %j = mul i32 %i, 3; %r = bitcast i32 %j to F"
)
TWICE = "%m = fmul contract F %a, %b; %x = fadd {} F %m, %c; store F %x, ptr %p; %r = fadd contract F %m, %c"
NARROWED = "%x = fptrunc {0} F %a to half; %r = fpext {0} half %x to F"
CASES = [
    ("proved", SPREAD.format("%a, %b"), SPREAD.format("%b, %a")),
    ("proved", "%r = fsub F -0.0, %a", "%r = fneg F %a"),
    ("refuted", "%r = fneg F %a", "%r = fsub F -0.0, %a"),
    ("refuted", "%r = fdiv F 0.0, 0.0", "%r = fdiv F 1.0, 0.0"),
    ("refuted", "%r = fsub F 0.0, %a", "%r = fneg F %a"),
    ("proved", "%r = fsub nsz F 0.0, %a", "%r = fneg nsz F %a"),
    ("refuted", "%r = fadd F %a, %b", "%r = fadd nsz F %a, %b"),
    ("refuted", "%r = fadd F %a, %b", "%r = fadd nnan F %a, %b"),
    ("refuted", "%r = select i1 true, F %a, F %b", "%r = select ninf i1 true, F %a, F %b"),
    ("refuted", PRODUCT.format("", "fadd", "%m, %c"), "%r = fma(F %a, F %b, F %c)"),
    ("proved", PRODUCT.format("contract", "fadd", "%m, %c"), "%r = fma(F %a, F %b, F %c)"),
    ("proved", PRODUCT.format("fast", "fsub", "%c, %m"), "%n = fneg F %b; %r = fma(F %a, F %n, F %c)"),
    ("refuted", PRODUCT.format("contract", "fsub", "%c, %m"), "%r = fma(F %a, F %b, F %c)"),
    ("refuted", PRODUCT.format("fast", "fadd", "%c, %m"), "%r = fma(F %a, F %c, F %b)"),
    ("proved", PRODUCT.format("fast", "fadd", "%c, %m"), PRODUCT.format("fast", "fadd", "%m, %c")),
    ("unknown", PRODUCT.format("", "fadd", "%c, %m"), PRODUCT.format("contract", "fadd", "%c, %m")),
    ("proved", "%r = fmuladd(F %a, F %b, F %c)", "%r = fmuladd(F %b, F %a, F %c)"),
    ("refuted", "%r = fma(F %a, F %b, F %c)", "%r = fmuladd(F %a, F %b, F %c)"),
    ("proved", "%r = fdiv arcp F %a, %b", "%i = fdiv F 1.0, %b; %r = fmul F %i, %a"),
    ("refuted", "%r = fdiv F %a, %b", "%i = fdiv F 1.0, %b; %r = fmul F %i, %a"),
    ("refuted", "%r = fdiv fast F %a, %b", "%r = fdiv fast F %b, %a"),
    ("unknown", "%s = fadd fast F %a, %b; %r = fadd fast F %s, %c", "%s = fadd F %c, %b; %r = fadd F %s, %a"),
    ("proved", "%s = fadd F %a, %b; %r = sin(F %s)", "%s = fadd F %b, %a; %r = sin(F %s)"),
    ("refuted", "%m = fmul contract F %a, %b; %r = fadd F %m, %c", "%r = fma(F %a, F %b, F %c)"),
    ("unknown", TWICE.format(""), TWICE.format("contract")),
    ("unknown", NARROWED.format(""), NARROWED.format("contract")),
    ("proved", "%r = call fast F @h(F %a)", "%r = call nnan F @h(F %a)"),
    ("refuted", "%r = call F @h(F %a)", "%r = call nnan F @h(F %a)"),
    ("unknown", "%r = sin(F %a)", "%r = cos(F %a)"),
]


@pytest.mark.parametrize(("verdict", "old", "new"), CASES)
def test_flags_widen_what_is_right(against_ir, verdict, old, new):
    result = against_ir(function(old), function(new))
    assert result.verdict == verdict
    assert verdict != "refuted" or result.counterexample.replayed


IS_ZERO = "%z = fcmp oeq F %a, 0.0; %r = select i1 %z, F %b, F %c"
IS_TINY = "%z = call i1 @llvm.is.fpclass.f32(F %a, i32 240); %r = select i1 %z, F %b, F %c"


@pytest.mark.parametrize(
    ("verdict", "attributes", "old", "new"),
    [
        ("proved", FLUSHING, IS_ZERO, IS_TINY),
        ("proved", FLUSHING, IS_TINY, IS_ZERO),
        ("proved", "denormal_fpenv(float: preservesign)", IS_ZERO, IS_TINY),
        ("refuted", "denormal_fpenv(preservesign, float: ieee)", IS_ZERO, IS_TINY),
        ("refuted", '"denormal-fp-math"="preserve-sign,ieee"', IS_ZERO, IS_TINY),
        ("refuted", '"denormal-fp-math"="dynamic"', IS_TINY, IS_ZERO),
        ("bounded", FLUSHING, IS_ZERO, IS_TINY.replace("240", "96")),
        ("bounded", '"denormal-fp-math"="dynamic"', IS_ZERO, IS_TINY),
        ("proved", '"denormal-fp-math"="dynamic"', IS_ZERO, IS_ZERO),
        ("refuted", FLUSHING, "%r = fneg F %a", "%r = fmul F %a, -1.0"),
        ("proved", FLUSHING, SPREAD.format("%a, %b"), SPREAD.format("%b, %a")),
        ("unknown", '"denormal-fp-math"="other"', IS_ZERO, IS_ZERO),
        ("unknown", "strictfp", IS_ZERO, IS_ZERO),
        ("proved", '"unsafe-fp-math"="true"', PRODUCT.format("", "fadd", "%m, %c"), "%r = fma(F %a, F %b, F %c)"),
        ("proved", '"no-nans-fp-math"="true"', "%r = fsub F %a, %a", "%r = bitcast i32 0 to F"),
        ("refuted", '"no-nans-fp-math"="false"', "%r = fsub F %a, %a", "%r = bitcast i32 0 to F"),
    ],
)
def test_function_attributes(against_ir, verdict, attributes, old, new):
    assert against_ir(function(old, attributes), function(new, attributes)).verdict == verdict


@pytest.mark.parametrize(("classes", "verdict"), [("ninf nnorm nsub nzero nan", "proved"), ("nan inf", "refuted")])
def test_nofpclass_makes_poison(against_ir, classes, verdict):
    old = function("%r = fabs(F %a)").replace("float %a,", f"float nofpclass({classes}) %a,")
    assert against_ir(old, function("%r = bitcast F %a to F")).verdict == verdict
