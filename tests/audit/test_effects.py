"""Atomics, fences, barriers, shuffles and calls: PTX that keeps each, and twins that do not."""

import pytest

REGISTERS = ".reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<20>; .reg .b64 %d<9>; .local .align 8 .b8 depot[16];"
CALLEES = ".extern .func g(.param .b64 x);\n.extern .func h(.param .align 4 .b8 x[4]);\n"
DECLARED = "declare void @g(ptr)\ndeclare void @h(ptr byval(i32) align 4)\n"
SHUFFLE = "call i32 @llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %a, i32 %b, i32 0)"
BARRIER = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)"
MASK = "call i32 @llvm.nvvm.activemask()"
NAND = (
    "ld.b32 %r3, [%d1]; L: and.b32 %r4, %r3, %r1; not.b32 %r4, %r4; atom.sys.cas.b32 %r0, [%d1], %r3, %r4;"
    "setp.ne.b32 %p1, %r0, %r3; mov.b32 %r3, %r0; @%p1 bra L;"
)
CALL_G = "{ .param .b64 x; st.param.b64 [x], %d2; call.uni g, (x); }"

# ruff: noqa: E501
# The IR, right PTX, and then edits of that PTX, each with the verdict that it must get.
CASES = {
    "an update": (
        "%r = atomicrmw sub ptr %p, i32 %a monotonic",
        "neg.s32 %r3, %r1; atom.sys.add.u32 %r0, [%d1], %r3;",
        [
            (".sys", "", "refuted"),
            (".sys", ".acq_rel.sys", "proved"),
            (".sys", ".sys.const", "refuted"),
            ("neg.s32", "not.b32", "refuted"),
            ("[%d1]", "[%d1+4]", "refuted"),
            ("atom.sys.add.u32 %r0, [%d1], %r3", "ld.b32 %r0, [%d1]; add.s32 %r3, %r0, %r3; st.b32 [%d1], %r3", "refuted"),
            ("neg", "red.sys.or.b32 [%d1], 0; neg", "refuted"),
        ],
    ),
    "orderings come from modifiers or from fences": (
        '%r = atomicrmw xchg ptr %p, i32 %a syncscope("device") seq_cst',
        "fence.sc.gpu; atom.exch.b32 %r0, [%d1], %r1; fence.acq_rel.gpu;",
        [
            ("atom.exch.b32 %r0, [%d1], %r1; fence.acq_rel.gpu", "atom.acquire.exch.b32 %r0, [%d1], %r1", "proved"),
            ("fence.sc.gpu", "membar.gl", "proved"),
            ("fence.sc", "fence.acq_rel", "refuted"),
            ("sc.gpu", "sc.cta", "refuted"),
            ("acq_rel.gpu", "release.gpu", "refuted"),
            ("fence.acq_rel.gpu;", "", "refuted"),
        ],
    ),
    "a load stays after an acquire": (
        "%f = load atomic i32, ptr %p acquire, align 4 | %q = getelementptr i8, ptr %p, i64 4 | %r = load i32, ptr %q",
        "ld.volatile.b32 %r3, [%d1]; membar.sys; ld.b32 %r0, [%d1+4];",
        [
            ("membar.sys; ld.b32 %r0, [%d1+4]", "ld.b32 %r0, [%d1+4]; membar.sys", "refuted"),
            ("ld.volatile.b32 %r3, [%d1]; membar.sys", "ld.acquire.sys.b32 %r3, [%d1]", "proved"),
            (".volatile", "", "refuted"),
        ],
    ),
    "accesses stay before a release": (
        "%q = getelementptr i8, ptr %p, i64 4 | %r = load i32, ptr %q | %s = getelementptr i8, ptr %p, i64 8 |"
        "store i32 %b, ptr %s | store atomic i32 %a, ptr %p release, align 4",
        "ld.b32 %r0, [%d1+4]; st.b32 [%d1+8], %r2; st.release.sys.b32 [%d1], %r1;",
        [
            ("st.b32 [%d1+8], %r2; st.release", "fence.sys; st.b32 [%d1+8], %r2; st.relaxed", "refuted"),
            ("st.release", "fence.sys; st.relaxed", "proved"),
            ("st.b32 [%d1+8], %r2; st.release.sys.b32 [%d1], %r1", "st.release.sys.b32 [%d1], %r1; st.b32 [%d1+8], %r2", "refuted"),
            ("[%d1], %r1;", "[%d1], %r1; ld.b32 %r0, [%d1+4];", "refuted"),
        ],
    ),
    "a fence": (
        "fence acq_rel | %r = add i32 0, 0",
        "fence.acq_rel.sys; mov.b32 %r0, 0;",
        [("acq_rel", "sc", "proved"), ("acq_rel", "acquire", "refuted"), (".sys", ".gpu", "refuted"),
         ("mov", "fence.sc.cluster; mov", "refuted")],
    ),
    "a loop of compare-and-swap": (
        "%r = atomicrmw nand ptr %p, i32 %a monotonic",
        NAND,
        [
            ("@%p1 bra L;", "", "refuted"),
            ("atom", "fence.sc.sys; atom", "proved"),
            ("not.b32 %r4, %r4;", "", "refuted"),
            ("L: and.b32 %r4, %r3, %r1; not.b32 %r4, %r4;", "and.b32 %r4, %r3, %r1; not.b32 %r4, %r4; L:", "refuted"),
            ("setp.ne", "setp.eq", "refuted"),
            ("mov.b32 %r3, %r0;", "", "unknown"),
            ("@%p1 bra L", "add.s32 %r5, %r5, 1; @%p1 bra L", "unknown"),
        ],
    ),
    "a reduction is no read that a fence orders": (
        "%o = atomicrmw add ptr %p, i32 %a monotonic | fence acquire | %r = add i32 0, 0",
        "atom.sys.add.u32 %r3, [%d1], %r1; fence.sys; mov.b32 %r0, 0;",
        [("atom.sys.add.u32 %r3,", "red.sys.add.u32", "refuted")],
    ),
    "an unordered load is not torn": (
        "%r = load atomic i32, ptr %p unordered, align 4",
        "ld.b32 %r0, [%d1];",
        [("ld.b32 %r0, [%d1]", "ld.b16 %h0, [%d1]; ld.b16 %h1, [%d1+2]; mov.b32 %r0, {%h0, %h1}", "unknown")],
    ),
    "a barrier is not copied into the arms of a branch": (
        f"{BARRIER} | %r = add i32 0, 0",
        "mov.b32 %r0, 0; setp.eq.b32 %p1, %r1, 0; bar.sync 0;",
        [("bar.sync 0;", "@%p1 bra X; bar.sync 0; bra Y; X: bar.sync 0; Y:", "unknown")],
    ),
    "the masks of two arms are not merged": (
        f"%c = icmp eq i32 %a, 0 | br i1 %c, label %x, label %y | x: | %m = {MASK} | ret i32 %m | y: | %r = {MASK}",
        "setp.eq.b32 %p1, %r1, 0; @%p1 activemask.b32 %r0; @!%p1 activemask.b32 %r0;",
        [("@%p1 activemask.b32 %r0; @!%p1", "", "unknown")],
    ),
    "a byte within a word": (
        "%o = atomicrmw or ptr %p, i8 1 monotonic, align 4 | %r = zext i8 %o to i32",
        "atom.sys.or.b32 %r3, [%d1], 1; and.b32 %r0, %r3, 255;",
        [("[%d1], 1", "[%d1], 257", "refuted")],
    ),
    "a shuffle": (
        f"%r = {SHUFFLE}",
        "shfl.sync.up.b32 %r0, %r1, %r2, 0, -1;",
        [
            ("%r0,", "%r0|%p1,", "proved"),
            ("%r1, %r2", "%r2, %r1", "refuted"),
            ("-1", "1", "refuted"),
            (".up", ".down", "refuted"),
            ("shfl.sync.up.b32 %r0, %r1, %r2, 0, -1", "mov.b32 %r0, %r1", "refuted"),
        ],
    ),
    "a barrier": (
        f"store i32 %a, ptr %p | {BARRIER} | %r = load i32, ptr %p",
        "st.b32 [%d1], %r1; bar.sync 0; ld.b32 %r0, [%d1];",
        [
            ("bar.sync", "barrier.sync", "proved"),
            ("sync 0", "sync 1", "refuted"),
            ("bar.sync 0;", "", "refuted"),
            ("bar.sync 0;", "bar.sync 0; bar.sync 0;", "refuted"),
            ("bar.sync 0;", "setp.ne.b32 %p1, %r2, 77; @%p1 bar.sync 0;", "refuted"),
            ("ld.b32 %r0, [%d1]", "mov.b32 %r0, %r1", "refuted"),
        ],
    ),
    "arms may be laid out in either order": (
        f"%c = icmp eq i32 %a, 0 | br i1 %c, label %x, label %y | x: | %u = {SHUFFLE} | br label %z | y: | {BARRIER} |"
        "br label %z | z: | %r = phi i32 [%u, %x], [0, %y] | store i32 %r, ptr %p | call void @g(ptr %p)",
        "setp.ne.b32 %p1, %r1, 0; @!%p1 bra X; bar.sync 0; mov.b32 %r0, 0; bra Z;"
        f"X: shfl.sync.up.b32 %r0, %r1, %r2, 0, -1; Z: st.b32 [%d1], %r0; mov.b64 %d2, %d1; {CALL_G}",
        [
            ("@!%p1 bra X; bar.sync 0; mov.b32 %r0, 0; bra Z;X: shfl.sync.up.b32 %r0, %r1, %r2, 0, -1;",
             "@%p1 bra X; shfl.sync.up.b32 %r0, %r1, %r2, 0, -1; bra Z; X: bar.sync 0; mov.b32 %r0, 0;", "proved"),
            ("@!%p1", "@%p1", "refuted"),
        ],
    ),
    "a trap": (
        "%c = icmp eq i32 %a, 0 | br i1 %c, label %x, label %y | x: | call void @llvm.trap() | unreachable | y: |"
        "%r = add i32 0, 0",
        "setp.eq.b32 %p1, %r1, 0; @%p1 trap; mov.b32 %r0, 0;",
        [("@%p1 trap;", "", "refuted"), ("@%p1", "", "refuted")],
    ),
    "what comes before a trap": (
        f"%r = {SHUFFLE} | call void @llvm.trap()",
        "shfl.sync.up.b32 %r0, %r1, %r2, 0, -1; trap;",
        [("%r1, %r2", "%r2, %r1", "refuted"), ("trap", f"{CALL_G} trap", "unknown")],
    ),
    "a stack object that a callee is given": (
        "%s = alloca i32, align 8 | store i32 %a, ptr %s | call void @g(ptr %s) | %r = load i32, ptr %s",
        f"st.local.b32 [depot+8], %r1; cvta.local.u64 %d2, depot; add.u64 %d2, %d2, 8; {CALL_G} ld.local.b32 %r0, [depot+8];",
        [
            ("ld.local.b32 %r0, [depot+8]", "mov.b32 %r0, %r1", "refuted"),
            ("[depot+8], %r1", "[depot+8], %r2", "refuted"),
            ("cvta.local", "mov", "refuted"),
            ("8", "4", "refuted"),
            ("8", "16", "refuted"),
        ],
    ),
    "a byval argument": (
        "call void @h(ptr byval(i32) align 4 %p) | %r = add i32 0, 0",
        "{ .param .align 4 .b8 x[4]; ld.b32 %r3, [%d1]; st.param.b32 [x], %r3; call.uni h, (x); } mov.b32 %r0, 0;",
        [("st.param.b32 [x]", "st.param.b16 [x]", "refuted")],
    ),
    "a loaded pointer that is cast": (
        "%q = load ptr, ptr %p | %g = addrspacecast ptr %q to ptr addrspace(1) | %r = load i32, ptr addrspace(1) %g",
        "ld.b64 %d2, [%d1]; cvta.to.global.u64 %d2, %d2; ld.global.b32 %r0, [%d2];",
        [("global", "shared", "refuted")],
    ),
    "a table of branches": (
        "switch i32 %a, label %y [i32 0, label %x i32 2, label %x] | x: | br label %y | y: | %r = phi i32 [1, %x], [0, %0]",
        "mov.b32 %r0, 0; setp.gt.u32 %p1, %r1, 2; @%p1 bra Y; T: .branchtargets X, Y, X; brx.idx %r1, T; X: mov.b32 %r0, 1; Y:",
        [("X, Y, X", "X, X, Y", "refuted"), ("%r1, 2", "%r1, 3", "refuted")],
    ),
    "inline PTX": (
        '%r = call i32 asm sideeffect "{ .reg .b32 t; ld.b32 t, [$1]; shfl.sync.idx.b32 $0, t, $2, 31, -1; }",'
        ' "=r,l,r,~{memory}"(ptr %p, i32 %a)',
        "ld.b32 %r3, [%d1]; shfl.sync.idx.b32 %r0, %r3, %r1, 31, -1;",
        [("%r1, 31", "%r2, 31", "refuted")],
    ),
}  # fmt: skip


def audit(against_ptx, ir, ptx):
    source = f"{DECLARED}define i32 @f(ptr %p, i32 %a, i32 %b) {{\n{ir.replace('|', chr(10))}\nret i32 %r\n}}\n"
    return against_ptx(
        source,
        f"{CALLEES}.visible .func (.param .b32 out) f(.param .b64 p, .param .b32 a, .param .b32 b) {{\n{REGISTERS}\n"
        f"ld.param.b64 %d1, [p]; ld.param.b32 %r1, [a]; ld.param.b32 %r2, [b];\n{ptx}\nst.param.b32 [out], %r0; ret;\n}}",
    )


@pytest.mark.parametrize("name", CASES)
def test_an_effect_must_be_kept(against_ptx, name):
    ir, ptx, edits = CASES[name]
    for old, new, verdict in [("", "", "proved"), *edits]:
        assert old in ptx
        result = audit(against_ptx, ir, ptx.replace(old, new))
        assert result.verdict == verdict, (old, new, result.reason, result.counterexample)


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [("add i32 %a, 0", "or i32 %a, 0", "proved"), ("acquire", "monotonic", "unknown"), ("%a, 0", "%a, 1", "unknown")],
)
def test_an_optimiser_keeps_an_atomic(against_ir, old, new, verdict):
    text = (
        "define i32 @f(ptr %p, i32 %a) {\n%v = add i32 %a, 0\n%r = atomicrmw add ptr %p, i32 %v acquire\nret i32 %r\n}"
    )
    assert against_ir(text, text.replace(old, new)).verdict == verdict


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("", "", "proved"),
        ("acquire monotonic", "monotonic acquire", "unknown"),
        ("extractvalue {i32, i1} %v, 1", "icmp eq i32 %o, 0", "unknown"),
    ],
)
def test_an_optimiser_keeps_how_an_exchange_fails(against_ir, old, new, verdict):
    text = (
        "define i1 @f(ptr %p) {\n%v = cmpxchg weak ptr %p, i32 0, i32 1 acquire monotonic\n"
        "%o = extractvalue {i32, i1} %v, 0\n%r = extractvalue {i32, i1} %v, 1\nret i1 %r\n}"
    )
    assert against_ir(text, text.replace(old, new)).verdict == verdict


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [("", "", "proved"), (".u8", ".u32", "unknown"), ("align 16", "align 4", "unknown"), ("16", "32", "unknown")],
)
def test_a_kernel_keeps_its_parameters_where_the_host_puts_them(against_ptx, old, new, verdict):
    source = "define ptx_kernel void @k(i8 %a, ptr byval(i64) align 16 %s) {\nret void\n}"
    ptx = ".visible .entry k(.param .u8 a, .param .align 16 .b8 s[8]) { ret; }"
    assert against_ptx(source, ptx.replace(old, new)).verdict == verdict


@pytest.mark.parametrize(("promise", "verdict"), [("", "unknown"), ('"nvvm.grid_constant"', "proved")])
def test_a_callee_gets_a_kernels_own_parameter_only_if_that_is_constant(against_ptx, promise, verdict):
    source = f"{DECLARED}define ptx_kernel void @k(ptr byval(i32) {promise} %s) {{\ncall void @g(ptr %s)\nret void\n}}"
    body = f"{REGISTERS} mov.b64 %d1, s; cvta.param.u64 %d2, %d1; {CALL_G} ret;"
    assert against_ptx(source, f"{CALLEES}.visible .entry k(.param .align 4 .b8 s[4]) {{ {body} }}").verdict == verdict


@pytest.mark.parametrize(
    ("step", "verdict"), [("xor.b32 %r3, %r3, 0x80000000", "proved"), ("not.b32 %r3, %r3", "refuted")]
)
def test_roundings_are_matched_across_integer_code_that_differs(against_ptx, step, verdict):
    ir = (
        "%x = bitcast i32 %a to float | %m = fmul float %x, %x | %i = bitcast float %m to i32 |"
        "%j = add i32 %i, -2147483648 | %y = bitcast i32 %j to float | %s = fadd float %y, %x | %r = bitcast float %s to i32"
    )
    assert audit(against_ptx, ir, f"mul.rn.f32 %r3, %r1, %r1; {step}; add.rn.f32 %r0, %r1, %r3;").verdict == verdict


@pytest.mark.parametrize(("bits", "verdict"), [(32, "proved"), (33, "refuted")])
def test_a_wide_division_may_have_a_narrow_bypass(against_ptx, bits, verdict):
    ir = "%x = load i64, ptr %p | %y = zext i32 %a to i64 | %q = udiv i64 %x, %y | %r = trunc i64 %q to i32"
    ptx = (
        "ld.b64 %d2, [%d1]; cvt.u64.u32 %d3, %r1; div.u64 %d4, %d2, %d3; cvt.u32.u64 %r0, %d4;"
        f"shr.u64 %d5, %d2, {bits}; setp.eq.b64 %p1, %d5, 0; cvt.u32.u64 %r3, %d2; @%p1 div.u32 %r0, %r3, %r1;"
    )
    assert audit(against_ptx, ir, ptx).verdict == verdict
