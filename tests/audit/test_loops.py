"""Loops are unrolled until no input goes further, and one that is cut short is never proved."""

import pytest

from tests.audit.test_against_ptx import WORD, ir, ptx


def summing(bound, step="2", before=()):
    """Adds `step` to a sum in each of `bound` passes. The bound is an instruction over %a."""
    return "declare void @llvm.assume(i1)\n" + ir(
        "i32 @f(i32 noundef %a)",
        *("entry:", *before, f"%n = {bound}", "br label %head"),
        *("head:", "%i = phi i32 [0, %entry], [%j, %body]", "%s = phi i32 [0, %entry], [%t, %body]"),
        *("%c = icmp ult i32 %i, %n", "br i1 %c, label %body, label %out"),
        *("body:", "%j = add i32 %i, 1", "%late = icmp eq i32 %i, 40", "%odd = select i1 %late, i32 3, i32 2"),
        *(f"%t = add i32 %s, {step}", "br label %head", "out:", "ret i32 %s"),
    )


def doubled(bound):
    return ir("i32 @f(i32 noundef %a)", f"%n = {bound}", "%r = shl i32 %n, 1", "ret i32 %r")


ANY = "add i32 %a, 0"
ASSUMED = ("%small = icmp ult i32 %a, 50", "call void @llvm.assume(i1 %small)")


@pytest.mark.parametrize(
    ("bound", "before"), [("and i32 %a, 63", ()), ("urem i32 %a, 45", ()), (ANY, ASSUMED), ("add i32 300, 0", ())]
)
def test_a_loop_that_ends_is_followed_to_its_end(against_ir, bound, before):
    right, wrong = summing(bound, before=before), summing(bound, "%odd", before)
    assert against_ir(right, doubled(bound)).verdict == "proved"
    assert against_ir(right, summing(bound)).verdict == "proved"
    for result in (against_ir(wrong, doubled(bound)), against_ir(right, wrong)):
        assert result.verdict == "refuted" and result.counterexample.replayed


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (summing(ANY), summing(ANY)),
        (summing(ANY), summing(ANY, "%odd")),
        (doubled(ANY), summing(ANY, "%odd")),
        (summing("add i32 100000, 0"), doubled("add i32 100000, 0")),
    ],
    ids=["same", "late", "new", "counted"],
)
def test_a_loop_that_is_cut_short_is_unknown(against_ir, before, after):
    result = against_ir(before, after)
    assert result.verdict == "unknown" and "a loop may go on" in result.reason


def test_an_early_bug_in_an_endless_loop_is_found(against_ir):
    assert against_ir(summing(ANY), summing(ANY, "3")).verdict == "refuted"


def test_only_the_sources_assumptions_end_a_loop(against_ir):
    assert against_ir(summing("and i32 %a, 63"), summing("and i32 %a, 63", before=ASSUMED)).verdict == "refuted"


@pytest.mark.parametrize(("mask", "verdict"), [(63, "proved"), (31, "refuted")])
def test_ptx_that_returns_from_inside_a_loop(against_ptx, mask, verdict):
    body = f"""ld.param.b32 %r1, [a]; and.b32 %r1, %r1, {mask}; mov.b32 %r2, 0;
        L: st.param.b32 [out], %r2; setp.eq.b32 %p1, %r1, 0; @%p1 ret;
        add.s32 %r2, %r2, 2; sub.s32 %r1, %r1, 1; bra L;"""
    result = against_ptx(summing("and i32 %a, 63"), ptx(WORD, body))
    assert result.verdict == verdict
