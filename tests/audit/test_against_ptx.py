"""Each obligation has PTX that meets it, and a twin that breaks it alone."""

import pytest

REGISTERS = ".reg .pred %p<4>; .reg .b16 %rs<9>; .reg .b32 %r<9>; .reg .b64 %rd<9>;\n"
WORD = "(.param .b32 out) f(.param .b32 a)"
POINTERS = "f(.param .b64 p, .param .b64 q)"
LOAD_POINTERS = "ld.param.b64 %rd1, [p]; ld.param.b64 %rd2, [q];\n"


def ptx(header, body):
    return f".visible .func {header} {{\n{REGISTERS}{body}\nret;\n}}\n"


def ir(header, *lines):
    return "\n".join([f"define {header} {{", *lines, "}", ""])


def copy(type_, align):
    return ir(
        "void @f(ptr %p, ptr %q)",
        f"%v = load {type_}, ptr %p, align {align}",
        f"store {type_} %v, ptr %q, align {align}",
        "ret void",
    )


TWINS = {
    "a kernel promises ptxas no more alignment than the IR does": (
        ir("ptx_kernel void @f(ptr align 4 %p)", "ret void"),
        ".visible .entry f(.param .u64 .ptr .align @ p) { ret; }",
        ("4", "8", "a multiple of 8"),
    ),
    "a narrow argument has arbitrary bits above it": (
        ir("i32 @f(i8 %a)", "%r = zext i8 %a to i32", "ret i32 %r"),
        ptx(WORD, "ld.param.@ %r1, [a]; st.param.b32 [out], %r1;"),
        ("u8", "b32", "the result is wrong"),
    ),
    "a signext result fills its word": (
        ir("signext i8 @f(i8 %a)", "ret i8 %a"),
        ptx(WORD, "ld.param.@ %r1, [a]; st.param.b32 [out], %r1;"),
        ("s8", "u8", "the result is wrong"),
    ),
    "an unwritten register is not zero": (
        ir("i32 @f(i32 %a)", "ret i32 %a"),
        ptx(WORD, "ld.param.b32 %r1, [a]; or.b32 %r3, %r1, @; st.param.b32 [out], %r3;"),
        ("0", "%r2", "the result is wrong"),
    ),
    "an unwritten result is not zero": (
        ir("i32 @f(i32 %a)", "ret i32 0"),
        ptx(WORD, "st.param.@ [out], 0;"),
        ("b32", "b16", "the result is wrong"),
    ),
    "only a poison lane is free": (
        ir("<2 x i16> @f(i16 %a)", "%r = insertelement <2 x i16> poison, i16 %a, i32 1", "ret <2 x i16> %r"),
        ptx(WORD, "ld.param.b16 %rs1, [a]; mov.b32 %r1, {@}; st.param.b32 [out], %r1;"),
        ("%rs2, %rs1", "%rs1, %rs2", "lane 1 of the result is wrong"),
    ),
    "undef is some value, not any result": (
        ir("i32 @f(i32 %a)", "%r = and i32 undef, 15", "ret i32 %r"),
        ptx(WORD, "st.param.b32 [out], @;"),
        ("9", "16", "the result is wrong"),
    ),
    "a parameter has bounds": (
        ir("i8 @f(<2 x i8> alignstack(4) %a)", "%r = extractelement <2 x i8> %a, i32 0", "ret i8 %r"),
        ptx("(.param .b32 out) f(.param .align 4 .b8 a[2])", "ld.param.@ %r1, [a]; st.param.b32 [out], %r1;"),
        ("b16", "b32", "reads bytes 0 to 3 of a, which has 2 bytes"),
    ),
    "a variable index stays in the depot": (
        ir("i8 @f(i32 %a)", "%r = extractelement <4 x i8> <i8 1, i8 2, i8 3, i8 4>, i32 %a", "ret i8 %r"),
        ptx(
            WORD,
            ".local .align 4 .b8 depot[4]; mov.b64 %rd1, depot; cvta.local.u64 %rd2, %rd1; st.b32 [%rd2], 0x04030201;"
            "ld.param.u32 %rd3, [a]; and.b64 %rd4, %rd3, @; add.s64 %rd5, %rd2, %rd4; ld.b8 %r1, [%rd5];"
            "st.param.b32 [out], %r1;",
        ),
        ("3", "7", "reads outside depot"),
    ),
    "an access is aligned to its whole size": (
        copy("<2 x i32>", 4),
        ptx(POINTERS, LOAD_POINTERS + "@ st.b32 [%rd2], %r1; st.b32 [%rd2+4], %r2;"),
        ("ld.b32 %r1, [%rd1]; ld.b32 %r2, [%rd1+4];", "ld.v2.b32 {%r1, %r2}, [%rd1];", "need not be a multiple of 8"),
    ),
    "pointers may alias": (
        copy("<2 x i32>", 4),
        ptx(POINTERS, LOAD_POINTERS + "ld.b32 %r1, [%rd1]; @ st.b32 [%rd2+4], %r2;"),
        (
            "ld.b32 %r2, [%rd1+4]; st.b32 [%rd2], %r1;",
            "st.b32 [%rd2], %r1; ld.b32 %r2, [%rd1+4];",
            "memory is wrong at %q+7",
        ),
    ),
    "a read may fill its aligned block, but a write may not": (
        copy("<3 x i8>", 4),
        ptx(
            POINTERS,
            LOAD_POINTERS + "ld.b32 %r1, [%rd1]; shr.u32 %r2, %r1, 16; st.b16 [%rd2], %r1; st.@ [%rd2+2], %r2;",
        ),
        ("b8", "b16", "writes memory that the source does not write"),
    ),
    "a read may not stray": (
        copy("i32", 4),
        ptx(POINTERS, LOAD_POINTERS + "ld.b32 %r1, [%rd1]; ld.b32 %r2, [%rd1+@]; st.b32 [%rd2], %r1;"),
        ("0", "4", "reads memory that the source does not access"),
    ),
    "the byte of an i1 in memory is 0 or 1": (
        ir("i32 @f(ptr %p)", "%v = load i1, ptr %p", "%r = zext i1 %v to i32", "ret i32 %r"),
        ptx(
            "(.param .b32 out) f(.param .b64 p)",
            "ld.param.b64 %rd1, [p]; ld.u8 %r1, [%rd1]; @ st.param.b32 [out], %r1;",
        ),
        ("", "shr.u32 %r1, %r1, 1;", "the result is wrong"),
    ),
    "an address belongs to its space": (
        ir("void @f(ptr addrspace(3) %p, ptr %q)", "store i8 1, ptr addrspace(3) %p", "ret void"),
        ptx(POINTERS, LOAD_POINTERS + "st.@.b8 [%rd1], 1;"),
        ("shared", "global", "writes"),
    ),
    "a parameter's name is no operand of add": (
        ir("i8 @f(i32 %a)", "%r = trunc i32 %a to i8", "ret i8 %r"),
        ptx(WORD, "mov.b64 %rd1, a; add.s64 %rd2, @, 0; ld.param.b8 %r1, [%rd2]; st.param.b32 [out], %r1;"),
        ("%rd1", "a", "which ptxas rejects"),
    ),
    "a literal suits its type": (
        ir("i32 @f(i32 %a)", "ret i32 0"),
        ptx(WORD, "st.param.@ [out], 0;"),
        ("b32", "f32", "a literal of another kind"),
    ),
    "so does one in an initializer": (
        "@g = addrspace(1) global i32 1",
        ".visible .global .align 4 .@ g = 1;",
        ("u32", "f32", "a literal of another kind"),
    ),
    "an input parameter is not written": (
        ir("i32 @f(i32 %a)", "ret i32 0"),
        ptx(WORD, "st.param.b32 [@], 1; st.param.b32 [out], 0;"),
        ("out", "a", "writes an input parameter"),
    ),
    "a kernel is an entry": (
        ir("ptx_kernel void @f()", "ret void"),
        ".visible .@ f() { ret; }",
        ("entry", "func", ".entry"),
    ),
    "an argument is aligned as its callee declares": (
        "declare void @g(<2 x i8>)\n" + ir("void @f()", "call void @g(<2 x i8> poison)", "ret void"),
        ".extern .func g(.param .align 2 .b8 x[2]);\n" + ptx("f()", "{ .param .align @ .b8 x[2]; call.uni g, (x); }"),
        ("2", "4", "aligns x to 4"),
    ),
    "a type must exist": (
        ir("void @f(i48 %a)", "ret void"),
        ptx("f(.param .@ a)", ""),
        ("u64", "u48", "there is no type .u48"),
    ),
    "both arms of a branch count": (
        ir("i32 @f(i32 %a)", "%c = icmp ult i32 %a, 7", "%r = select i1 %c, i32 %a, i32 7", "ret i32 %r"),
        ptx(
            WORD,
            "ld.param.b32 %r1, [a]; setp.lt.@ %p1, %r1, 7; ?%p1 bra L; mov.b32 %r1, 7; L: st.param.b32 [out], %r1;",
        ),
        ("u32", "s32", "the result is wrong"),
    ),
    "a callee sees its arguments": (
        "declare void @g(<2 x i8>)\n" + ir("void @f()", "call void @g(<2 x i8> <i8 1, i8 2>)", "ret void"),
        ".extern .func g(.param .align 2 .b8 x[2]);\n"
        + ptx("f()", "{ .param .align 2 .b8 x[2]; st.param.v2.b8 [x], {@}; call.uni g, (x); }"),
        ("1, 2", "2, 1", "lane 0 of argument 1 of @g is wrong"),
    ),
    **{
        f"{linkage or 'external'} linkage of a {kind}": (
            source.format(linkage),
            template,
            (right, wrong, "declares it"),
        )
        for linkage, right, wrong in [
            ("", ".visible", ""),
            ("internal", "", ".visible"),
            ("linkonce_odr", ".weak", ".visible"),
        ]
        for kind, source, template in [
            ("global", "@g = {} addrspace(1) global i8 1", "@ .global .u8 g = 1;"),
            ("function", "define {} void @f() {{ ret void }}", "@ .func f() { ret; }"),
        ]
    },
    "only a kernel is an entry": (
        ir("void @f()", "ret void"),
        ".visible @ f() { ret; }",
        (".func", ".entry", ".entry"),
    ),
    "an annotation makes a kernel and bounds its launch": (
        ir("void @f()", "ret void") + '!nvvm.annotations = !{!0}\n!0 = !{ptr @f, !"kernel", i32 1, !"maxntidy", i32 4}',
        ".visible .entry f() .maxntid @ .maxnreg 32 { ret; }",
        ("1, 4", "4", ".maxntid 4"),
    ),
    "a function that returns is not noreturn": (
        ir("void @f()", "ret void"),
        ".visible .func f() @ { ret; }",
        ("", ".noreturn", ".noreturn"),
    ),
    "a pointer parameter keeps its space": (
        ir("ptx_kernel void @f(ptr addrspace(1) %p)", "ret void"),
        ".visible .entry f(.param .u64 .ptr @ .align 1 p) { ret; }",
        (".global", ".shared", "points to .shared"),
    ),
    "a variable of another file is extern": (
        "@g = external addrspace(1) global i32\n" + ir("void @f()", "store i32 1, ptr addrspace(1) @g", "ret void"),
        "@ .global .align 4 .u32 g;\n" + ptx("f()", "st.global.b32 [g], 1;"),
        (".extern", "", "g .extern"),
    ),
    "a function of another file is extern": (
        "declare void @g()\n" + ir("void @f()", "call void @g()", "ret void"),
        "@ .func g();\n" + ptx("f()", "call.uni g, ();"),
        (".extern", "", "g .extern"),
    ),
    "a name is defined once": (
        "@g = addrspace(1) global i8 1",
        ".visible .global .u8 @ = 2;\n.visible .global .u8 g = 1;",
        ("h", "g", "twice"),
    ),
    "a 64-bit field's position is not masked": (
        ir("i64 @f(i64 %a)", "ret i64 %a"),
        ptx(
            "(.param .b64 out) f(.param .b64 a)",
            "ld.param.b64 %rd1, [a]; bfe.u64 %rd1, %rd1, @, 64; st.param.b64 [out], %rd1;",
        ),
        ("0", "256", "the result is wrong"),
    ),
    "an opcode is no newer than the target": (
        ir("i32 @f(i32 %a)", "ret i32 %a"),
        ptx(WORD, "ld.param.b32 %r1, [a]; add.@ %r1, %r1, 0; st.param.b32 [out], %r1;"),
        ("s32", "s16x2", "sm_80 does not have"),
    ),
    "an integer opcode takes no float register": (
        ir("i32 @f(i32 %a)", "ret i32 %a"),
        ptx(WORD, ".reg .f32 %f; ld.param.@ %f, [a]; st.param.b32 [out], %f;"),
        ("b32", "u32", "float register"),
    ),
    "a load need not fetch the bytes that a pragma calls unused": (
        ir("i32 @f(i32 %a)", "%r = and i32 %a, 65535", "ret i32 %r"),
        ptx(
            WORD,
            '.pragma "used_bytes_mask @"; ld.param.b32 %r1, [a]; and.b32 %r1, %r1, 65535; st.param.b32 [out], %r1;',
        ),
        ("0x3", "0xd", "the result is wrong"),
    ),
    "a global has its bytes": (
        "@g = addrspace(1) constant <4 x i4> <i4 1, i4 2, i4 undef, i4 4>",
        ".visible .global .align 2 .b8 g[2] = {33, @};",
        ("79", "50", "byte 1 is wrong"),
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_right_ptx_is_proved_and_its_twin_refuted(against_ptx, name):
    source, template, (right, wrong, message) = TWINS[name]
    good, bad = (against_ptx(source, template.replace("@", part).replace("?", "@")) for part in (right, wrong))
    assert (good.verdict, bad.verdict) == ("proved", "refuted"), (good.reason, bad.reason)
    assert message in bad.counterexample.message
    assert bad.counterexample.replayed


def test_a_counterexample_shows_the_lanes_and_only_the_lines_that_made_the_wrong_bits(against_ptx):
    source = ir("<2 x i32> @f(i32 %a, i32 %b)", "%x = insertelement <2 x i32> poison, i32 %a, i32 0",
                "%r = insertelement <2 x i32> %x, i32 %b, i32 1", "ret <2 x i32> %r")  # fmt: skip
    body = "ld.param.b32 %r1, [a];\nld.param.u8 %r2, [b];\nst.param.b32 [out], %r1;\nst.param.b32 [out+4], %r2;"
    header = "(.param .align 8 .b8 out[8]) f(.param .b32 a, .param .b32 b)"
    example = against_ptx(source, ptx(header, body)).counterexample
    assert example.inputs == {"a": 0, "b": 256}
    assert example.diagrams[0].rows == [["wanted", "0", "0x100"], ["got", "0", "0"]]
    assert [note.split(maxsplit=1)[1] for note in example.notes[1:]] == body.split("\n")[1::2]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("ld.param.b32 %r1, [a]; vshl.u32 %r1, %r1, 0; st.param.b32 [out], %r1;", "vshl.u32"),
        ("ld.param.b32 %r1, [a]; st.param.b32 [out], %clock;", "%clock"),
        ("L: bra L;", "a loop"),
        ("ld.param.b32 %r1, [a]; setp.eq.b32 %p1, %r1, 0; @%p1 bra.uni L; L: st.param.b32 [out], %r1;", "bra.uni"),
        ("ld.param.b32 %r1, [a]; add.cc.u32 %r1, %r1, 0; subc.u32 %r1, %r1, 0; st.param.b32 [out], %r1;", "carry flag"),
        ('.pragma "new"; ld.param.b32 %r1, [a]; st.param.b32 [out], %r1;', ".pragma"),
        ("ld.param.nc.b32 %r1, [a]; st.param.b32 [out], %r1;", "ld.param.nc"),
        ("mov.u32 %r1, {%rs1, %rs2};", "mov.u32"),
    ],
)
def test_what_is_not_modelled_is_named(against_ptx, body, named):
    result = against_ptx(ir("i32 @f(i32 %a)", "ret i32 %a"), ptx(WORD, body))
    assert result.verdict == "unknown" and named in result.reason


def test_noalias_allows_what_aliasing_forbids(against_ptx):
    source, template, (_, reordered, _) = TWINS["pointers may alias"]
    assert (
        against_ptx(source.replace("ptr %p,", "ptr noalias %p,", 1), template.replace("@", reordered)).verdict
        == "proved"
    )


def test_noalias_does_not_make_two_pointers_unequal(against_ptx):
    source = ir(
        "i32 @f(ptr noalias %p, ptr noalias %q)",
        "%a = load i8, ptr %p",
        "%b = load i8, ptr %q",
        "%c = icmp eq ptr %p, %q",
        "%r = zext i1 %c to i32",
        "ret i32 %r",
    )
    assert against_ptx(source, ptx(f"(.param .b32 out) {POINTERS}", "st.param.b32 [out], 0;")).verdict != "proved"


def test_a_result_that_is_always_poison_is_vacuous(against_ptx):
    source = ir(
        "i32 @f(i8 %a)",
        "%v = insertelement <4 x i8> poison, i8 %a, i32 0",
        "%r = bitcast <4 x i8> %v to i32",
        "ret i32 %r",
    )
    assert against_ptx(source, ptx(WORD, "")).verdict == "vacuous"


def test_a_kernels_argument_is_the_same_for_all_its_threads(against_ptx):
    body = "ld.param.b32 %r1, [a]; setp.eq.b32 %p1, %r1, 0; @%p1 bra.uni L; L:"
    kernel = ptx("f(.param .b32 a)", body).replace(".func", ".entry")
    assert against_ptx(ir("ptx_kernel void @f(i32 %a)", "ret void"), kernel).verdict == "proved"


def test_a_statement_that_cannot_be_read_bounds_a_pass(against_ptx):
    assert against_ptx(ir("void @f()", "ret void"), "what now;\n" + ptx("f()", "")).verdict == "bounded"


@pytest.mark.parametrize(("attributes", "verdict"), [("", "bounded"), ("nofree nosync", "proved")])
def test_a_load_that_sinks_past_a_call_needs_its_memory_to_last(against_ptx, attributes, verdict):
    header = "void @f(ptr dereferenceable(4) align 4 %p, ptr %q)"
    source = f"declare void @g() {attributes}\n" + ir(header, "call void @g()", "ret void")
    body = LOAD_POINTERS + "call.uni g, (); ld.b32 %r1, [%rd1];"
    assert against_ptx(source, ".extern .func g();\n" + ptx(POINTERS, body)).verdict == verdict


def test_an_offset_wraps_inside_an_access(against_ptx):
    source = """define i8 @f(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 9223372036854775807
  %v = load <2 x i8>, ptr %q, align 1
  %r = extractelement <2 x i8> %v, i32 1
  ret i8 %r
}"""
    ptx = """.visible .func (.param .b32 func_retval0) f(.param .b64 f_param_0) {
.reg .b32 %r<2>; .reg .b64 %rd<3>;
ld.param.b64 %rd1, [f_param_0]; add.s64 %rd2, %rd1, -9223372036854775808;
ld.u8 %r1, [%rd2]; st.param.b32 [func_retval0], %r1; ret;
}"""
    assert against_ptx(source, ptx).verdict == "proved"
