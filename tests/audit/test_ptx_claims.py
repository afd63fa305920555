"""What PTX takes for granted about pointers, callees and variables must follow from the IR."""

import pytest

CASES = {
    "a kernel's loaded pointer need not be global": (
        "define ptx_kernel void @f(ptr %p) {\n%q = load ptr, ptr %p\nstore i8 1, ptr %q\nret void\n}",
        ".visible .entry f(.param .b64 p) { START cvta.to.global.u64 a, a; ld.global.b64 a, [a]; st.b8 [a], 1; ret; }",
        [("st.b8", "cvta.to.global.u64 a, a; st.global.b8", "refuted")],
    ),
    "a cast says nothing of another path": (
        "define void @f(ptr %p, i1 zeroext %c) {\nbr i1 %c, label %y, label %n\ny:\n"
        "%s = addrspacecast ptr %p to ptr addrspace(3)\nstore i8 2, ptr addrspace(3) %s\nret void\n"
        "n:\nstore i8 1, ptr %p\nret void\n}",
        ".visible .func f(.param .b64 p, .param .b32 c) { START ld.param.b32 r, [c]; setp.ne.b32 q, r, 0;"
        "cvta.to.shared.u64 b, a; @q st.shared.b8 [b], 2; @!q st.b8 [a], 1; ret; }",
        [("st.b8 [a]", "st.shared.b8 [b]", "refuted")],
    ),
    "a caller may have written what is cached": (
        "define void @f(ptr addrspace(1) noalias readonly %p) {\n%v = load i32, ptr addrspace(1) %p\nret void\n}",
        ".visible .func f(.param .b64 p) { START ld.global.b32 r, [a]; ret; }",
        [("global", "global.nc", "unknown")],
    ),
    "only a read-only pointer stays cached over a barrier": (
        "define ptx_kernel void @f(ptr addrspace(1) noalias readonly %p) {\ncall void @llvm.nvvm.barrier0()\n"
        "%v = load i32, ptr addrspace(1) %p\nret void\n}",
        ".visible .entry f(.param .b64 p) { START bar.sync 0; ld.global.nc.b32 r, [a]; ret; }",
        [("readonly", "", "unknown")],
    ),
    "an indirect call has a prototype": (
        "define void @f(ptr %p) {\ncall void %p(i64 1)\nret void\n}",
        ".visible .func f(.param .b64 p) { START .param .b64 x; st.param.b64 [x], 1;"
        "P: .callprototype ()_ (.param .b64 _); call a, (x), P; ret; }",
        [
            ("_);", "_) .noreturn;", "refuted"),
            ("b64 _", "b32 _", "refuted"),
            ("_);", "_, .param .b32 _);", "refuted"),
            ("st.param", "setp.eq.b64 q, a, a; @q st.param", "refuted"),
        ],
    ),
    "a function whose address is taken keeps the ABI": (
        "@t = global ptr null\ndefine internal void @f([2 x i32] %p) {\nret void\n}",
        ".func f(.param .align 16 .b8 p[8]) { ret; }",
        [("ptr null", "ptr @f", "unknown")],
    ),
    "an alias names its function": (
        "@also = alias void (), ptr @f\ndefine void @f() {\nret void\n}",
        ".visible .func f() { ret; }\n.alias also, f;",
        [("also, f", "also, g", "unknown")],
    ),
    "a shared variable is declared once, where it is seen": (
        "@s = internal addrspace(3) global i32 undef\n"
        "define void @f() {\nstore i32 1, ptr addrspace(3) @s\nret void\n}",
        ".func g() {\nret; }\n.visible .func f() {\n.shared .align 4 .u32 s;\nst.shared.b32 [s], 1; ret; }",
        [
            ("g() {", "g() {\n.shared .align 4 .u32 s;", "unknown"),
            ("ret; }\n.visible .func f() {\n.shared .align 4 .u32 s;",
             ".shared .u32 s;\n}\n.visible .func f() {", "unknown"),
            (".u32 s", ".u16 s", "unknown"),
        ],
    ),
}  # fmt: skip
START = ".reg .b64 a, b; .reg .b32 r; .reg .pred q; ld.param.b64 a, [p];"


@pytest.mark.parametrize("name", CASES)
def test_right_code_is_proved_and_each_edit_is_not(against_ptx, name):
    source, ptx, edits = CASES[name]
    ptx = ptx.replace("START", START)
    assert against_ptx(source, ptx).verdict == "proved"
    for old, new, verdict in edits:
        assert against_ptx(source.replace(old, new), ptx.replace(old, new)).verdict == verdict, new
