"""What LangRef says of attributes, metadata, globals and memory, as pairs of functions and the verdict on each."""

import pytest

NVPTX = 'target triple = "nvptx64"\n'


def f(header, body, top=""):
    return "\n".join([*top.split("; "), f"define {header} {{", *body.split("; "), "}", ""])


def is_null(parameter, tail="", space=0):
    header, pointer = f"i1 @f(ptr addrspace({space}) {parameter} %p) {tail}", f"ptr addrspace({space})"
    return f(header, f"%r = icmp eq {pointer} %p, null; ret i1 %r"), f(header, "ret i1 false")


def changed(text, old, new):
    assert old in text
    return text, text.replace(old, new)


def folded(header, body, result, top=""):
    return f(header, body, top), f(header, f"ret {result}", top)


def reordered(first, second, top=""):
    header = f"i8 @f(ptr addrspace({first}) %p, ptr addrspace({second}) %q)"
    store, load = f"store i8 1, ptr addrspace({first}) %p", f"%r = load i8, ptr addrspace({second}) %q"
    return f(header, f"{store}; {load}; ret i8 %r", top), f(header, f"{load}; {store}; ret i8 %r", top)


def hoisted(attributes):
    header, top = "i8 @f(i8 noundef %a, i8 noundef %b)", f"declare void @g() {attributes}"
    divide, call = "%r = udiv i8 %a, %b", "call void @g()"
    return f(header, f"{call}; {divide}; ret i8 %r", top), f(header, f"{divide}; {call}; ret i8 %r", top)


def low_byte(setup, top=""):
    """Byte 0 is 1, and some other byte is undef. The second function gets byte 0 wrong when %c holds."""
    body = f"%s = alloca i64; {setup}; %x = trunc i64 %w to i8; %r = select i1 %c, i8 %x, i8 0; ret i8 %r"
    return folded("i8 @f(i1 %c)", body, "i8 0", top)


STORE = f("void @f(ptr %p, i8 %a)", "store i8 %a, ptr %p; ret void")
LOAD = f("i8 @f(ptr %p)", "%r = load i8, ptr %p; ret i8 %r")
STACK = f(
    "i8 @f(i8 %a)",
    "%s = alloca [8 x i8], align 2; %e = getelementptr i8, ptr %s, i64 4; %m = getelementptr i8, ptr %e, i64 -4; "
    "store i8 %a, ptr %m, align 2; %r = load i8, ptr %s; ret i8 %r",
)
START, END = (f"call void @llvm.lifetime.{name}.p0(ptr %s)" for name in ("start", "end"))
LIVING = f("i8 @f(i8 %a)", f"%s = alloca i8; {START}; store i8 %a, ptr %s; %r = load i8, ptr %s; {END}; ret i8 %r")
CALL = f("i8 @f(i8 %a)", "%r = call i8 @g(i8 signext %a); ret i8 %r", "declare i8 @g(i8 signext)")
MOVE = f("void @f(ptr %p, ptr %q)", "call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 4, i1 false); ret void")
GLOBAL = f("i32 @f()", "%r = load i32, ptr @g, align 1; ret i32 %r", "@g = global [4 x i32] zeroinitializer, align 4")
TABLE = f("i8 @f()", "%r = load i8, ptr @g; ret i8 %r", "@g = constant i8 1")
TWO = "@g = global i32 0; @h = global i32 0"

PROVED = {
    "dereferenceable is not null": is_null("dereferenceable(1)"),
    "nor is what a load says is dereferenceable": folded(
        "i1 @f(ptr %p)",
        "%q = load ptr, ptr %p, !dereferenceable !0; %r = icmp eq ptr %q, null; ret i1 %r",
        "i1 false",
        "!0 = !{i64 4}",
    ),
    "nor a global": folded("i1 @f()", "%r = icmp eq ptr @g, null; ret i1 %r", "i1 false", TWO),
    "nor a function": folded("i1 @f()", "%r = icmp eq ptr @f, null; ret i1 %r", "i1 false"),
    "two globals lie apart": folded("i1 @f()", "%r = icmp eq ptr @g, @h; ret i1 %r", "i1 false", TWO),
    "inbounds does not reach null": changed(
        f(
            "i1 @f(ptr %p, i64 %i)",
            "%q = getelementptr inbounds i8, ptr %p, i64 %i; %r = icmp eq ptr %q, null; ret i1 %r",
        ),
        "eq ptr %q",
        "eq ptr %p",
    ),
    "inbounds stays in its global": folded(
        "i1 @f(i64 %i)",
        "%q = getelementptr inbounds i8, ptr @g, i64 %i; %r = icmp uge ptr %q, @g; ret i1 %r",
        "i1 true",
        TWO,
    ),
    "a global may be read ahead of need": changed(
        f("i8 @f()", "%x = add i8 0, 0; ret i8 1", TWO), "add i8 0, 0", "load i8, ptr @g"
    ),
    "a global's alignment may be raised": (
        GLOBAL,
        GLOBAL.replace("align 4", "align 16").replace("align 1\n", "align 16\n"),
    ),
    "a large global prefers 16 bytes": changed(
        GLOBAL.replace(", align 4", "").replace("4 x", "5 x"), "align 1", "align 16"
    ),
    "a dead object holds poison": folded(
        "i8 @f(i8 %a)",
        f"%s = alloca i8; {START}; store i8 %a, ptr %s; {END}; %x = load i8, ptr %s; "
        "%c = icmp eq i8 %a, 1; %r = select i1 %c, i8 7, i8 %x; ret i8 %r",
        "i8 7",
    ),
    "a new lifetime forgets": folded(
        "i8 @f(i8 %a)",
        f"%s = alloca i8; {START}; store i8 %a, ptr %s; {START}; %r = load i8, ptr %s; ret i8 %r",
        "i8 7",
    ),
    "noalias operands do not overlap": changed(
        MOVE.replace("(ptr %p, ptr %q)", "(ptr noalias %p, ptr %q)"), "memmove", "memcpy"
    ),
    "a callee returns its returned argument": changed(
        CALL.replace("(i8 signext)", "(i8 signext returned)"), "ret i8 %r", "ret i8 %a"
    ),
    "a division may pass a call that returns": hoisted("willreturn nounwind"),
    "NVPTX's spaces are apart": reordered(1, 3, NVPTX),
    "a true memory attribute": changed(LOAD, "(ptr %p)", "(ptr readonly %p) memory(argmem: read)"),
    "each byte that memset leaves undef is its own": folded(
        "i16 @f(ptr %p)",
        "%s = alloca i16; call void @llvm.memset.p0.i64(ptr %s, i8 undef, i64 2, i1 false); "
        "%r = load i16, ptr %s; ret i16 %r",
        "i16 1",
    ),
    "padding need not be written": changed(
        f("void @f(ptr %p)", "store {i16, i8} {i16 1, i8 0}, ptr %p, align 1; ret void"),
        "{i16, i8} {i16 1, i8 0}",
        "i24 1",
    ),
    "an object does not wrap around memory": (
        f("i8 @f(ptr %p)", "%v = load [2 x i8], ptr %p; %r = extractvalue [2 x i8] %v, 1; ret i8 %r"),
        f("i8 @f(ptr %p)", "%q = getelementptr inbounds nuw i8, ptr %p, i64 1; %r = load i8, ptr %q; ret i8 %r"),
    ),
}
REFUTED = {
    "null is dereferenceable in another space": is_null("dereferenceable(1)", space=3),
    "and where it is said to be valid": is_null("dereferenceable(1)", "null_pointer_is_valid"),
    "a global may be at 0 in another space": folded(
        "i1 @f()", "%r = icmp eq ptr addrspace(3) @g, null; ret i1 %r", "i1 false", "@g = addrspace(3) global i8 undef"
    ),
    "padding is undef, not poison": low_byte("store {i8, i32} {i8 1, i32 2}, ptr %s; %w = load i64, ptr %s"),
    "so are the bits beside an i60": low_byte("store i60 1, ptr %s; %w = load i64, ptr %s"),
    "so is a constant's undef": low_byte(
        "%w = load i64, ptr @g, align 1", "@g = constant [2 x i32] [i32 1, i32 undef]"
    ),
    "a division may not pass a call that might not return": hoisted(""),
    "nuw does not step back in a stack object": changed(STACK, "%m = getelementptr", "%m = getelementptr nuw"),
    "inbounds does not leave one": changed(
        STACK.replace("4", "9"), "%e = getelementptr", "%e = getelementptr inbounds"
    ),
    "a stack object has only its own alignment": changed(STACK, "%m, align 2", "%m, align 4"),
    "a lifetime may not end early": changed(LIVING, "%r = load", f"{END}\n%r = load"),
    "nor start late": changed(LIVING, f"{START}\nstore i8 %a, ptr %s", f"store i8 %a, ptr %s\n{START}"),
    "readonly is not written through": changed(STORE, "(ptr %p", "(ptr readonly %p"),
    "readnone is not read through": changed(LOAD, "(ptr %p", "(ptr readnone %p"),
    "memory(read) does not write": changed(STORE, "%a) {", "%a) memory(read) {"),
    "memory(argmem: write) writes no global": changed(
        f("void @f()", "store i8 1, ptr @g; ret void", TWO), "() {", "() memory(argmem: write) {"
    ),
    "noalias is not added to a pointer that may alias": changed(reordered(0, 0)[0], " %p, ptr", " noalias %p, ptr"),
    "a global that others may write stays writable": changed("@g = global i8 1", "global", "constant"),
    "returned is returned": changed(f("i8 @f(i8 %a)", "ret i8 1"), "i8 %a", "i8 returned %a"),
    "an empty memcpy keeps its attributes": changed(MOVE.replace("i64 4", "i64 0"), "i64(ptr %p", "i64(ptr noundef %p"),
}
UNKNOWN = {
    "spaces may overlap on other targets": reordered(1, 4),
    "and shared memory lies in a cluster's": reordered(3, 7, NVPTX),
    "a call's fast-math flags": changed(
        f("float @f()", "%r = call float @g(); ret float %r", "declare float @g()"), "call", "call nnan"
    ),
    "a call's convention": changed(CALL, "call i8", "call fastcc i8"),
    "an argument's ABI": changed(CALL, " signext", ""),
    "a function whose constant has changed": changed(TABLE, "i8 1", "i8 2"),
    "an internal global that shrinks": changed("@g = internal global i8 0", "i8 0", "i1 false"),
    "undef that becomes poison": changed("@g = global <2 x i8> <i8 1, i8 undef>", "undef", "poison"),
    "a global that moves": changed("@g = addrspace(1) global i8 1", "(1)", "(3)"),
    "a volatile store that is split": changed(
        f("void @f(ptr %p)", "%q = getelementptr i8, ptr %p, i64 1; store volatile i16 0, ptr %p; ret void"),
        "i16 0, ptr %p",
        "i8 0, ptr %p\nstore volatile i8 0, ptr %q",
    ),
    "a kernel's convention": changed(f("ptx_kernel void @f()", "ret void"), "ptx_kernel ", ""),
    "a store that nobody may see": changed(
        STORE.replace("(ptr %p", "(ptr dead_on_return %p"), "store i8 %a, ptr %p", ""
    ),
    "a volatile access of a stack object": changed(STACK.replace("store", "store volatile"), " volatile", ""),
    "a volatile access in any space": changed(
        f("void @f(ptr addrspace(4) %p)", "%x = load volatile i8, ptr addrspace(4) %p; ret void"), " volatile", ""
    ),
    "a function whose callers are all known": changed(
        f("internal i8 @f(i8 %a)", "ret i8 %a", "define i8 @g() {; %r = call i8 @f(i8 3); ret i8 %r; }"),
        "ret i8 %a",
        "ret i8 3",
    ),
    "a global whose stores are all known": (GLOBAL.replace("global", "internal global"), f("i32 @f()", "ret i32 0")),
    "a kernel's launch bounds": changed(
        f('i32 @f() "nvvm.maxntid"="64"', "%r = call i32 @llvm.nvvm.read.ptx.sreg.tid.x(); ret i32 %r"),
        "call i32",
        "call range(i32 0, 64) i32",
    ),
}
CASES = {
    name: (*pair, verdict)
    for verdict, pairs in (("proved", PROVED), ("refuted", REFUTED), ("unknown", UNKNOWN))
    for name, pair in pairs.items()
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict(against_ir, name):
    before, after, verdict = CASES[name]
    result = against_ir(before, after)
    assert result.verdict == verdict, result.reason
    assert "internal error" not in result.reason and "cannot read" not in result.reason


@pytest.mark.parametrize("name", CASES)
def test_each_function_refines_itself(against_ir, name):
    before = CASES[name][0]
    assert against_ir(before, before).verdict == "proved"


def test_a_call_has_its_callees_convention(against_ir):
    assert against_ir(*changed(CALL.replace("i8 @g", "fastcc i8 @g"), "declare fastcc", "declare")).verdict == "refuted"


@pytest.mark.parametrize(
    ("pair", "promise"),
    [
        (changed(CALL, "%a)\nret", "%a) nounwind\nret"), "nounwind"),
        (changed(CALL, "(i8 signext)", "(i8 signext) willreturn"), "willreturn"),
        (changed(GLOBAL, "= global", "= constant"), "constant"),
        (changed(LOAD.replace("%p\n", "%p, !tbaa !0\n"), "!0", "!1"), "!tbaa"),
    ],
)
def test_a_promise_that_is_not_checked_is_listed(against_ir, pair, promise):
    assert f"what the new IR promises with {promise} is true" in against_ir(*pair).assumptions
