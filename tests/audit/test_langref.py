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
SHORT = 'target datalayout = "e-p:32:32-p3:32:32"'
SHARED = f"{SHORT}; @a = addrspace(3) global [4 x i8] poison; @b = addrspace(3) global [4 x i8] poison"
KEEP = f("void @f(ptr %p, ptr %q)", "store ptr %p, ptr %q; ret void")
PASS = f("void @f(ptr %p)", "call void @g(ptr %p); ret void", "declare void @g(ptr)")
STEP = f("ptr @f(ptr %p)", "%r = getelementptr i8, ptr %p, i64 4; ret ptr %r")
TYPES = '!0 = !{!"root"}; !1 = !{!"char", !0, i64 0}; !2 = !{!"int", !1, i64 0}; '
TYPES += "!3 = !{!1, !1, i64 0}; !4 = !{!2, !2, i64 0}"
TYPED = f("i8 @f(ptr %p)", "%r = load i8, ptr %p, !tbaa !4; ret i8 %r", TYPES)
MIX = "; ".join(f"%s{n} = lshr i8 %h{n}, 3; %h{n + 1} = xor i8 %h{n}, %s{n}" for n in range(16))


def where_equal(use, result="void", top=""):
    """%p is used where it equals %q, and then %q in its place."""
    other = "ret void" if result == "void" else f"ret {result} zeroinitializer"
    body = f"%c = icmp eq ptr %p, %q; br i1 %c, label %yes, label %no; yes:; {use}; no:; {other}"
    return tuple(f(f"{result} @f(ptr %p, ptr %q, ptr %m)", body.replace("PTR", name), top) for name in ("%p", "%q"))


def speculated(attributes="", callee="", before=""):
    """A load after a call is made unconditional."""
    header, top = f"i8 @f(ptr noundef {attributes} %p, i1 noundef %c)", f"declare void @g() {callee}"
    start, load = f"{before}; call void @g()", "%v = load i8, ptr %p"
    branch = f"{start}; br i1 %c, label %yes, label %no; yes:; {load}; ret i8 %v; no:; ret i8 0"
    return f(header, branch, top), f(header, f"{start}; {load}; %r = select i1 %c, i8 %v, i8 0; ret i8 %r", top)


def doubled(value, header="i8 @f(ptr %p)", top=""):
    return changed(f(header, f"%v = {value}; %r = mul i8 %v, 2; ret i8 %r", top), "mul i8 %v, 2", "add i8 %v, %v")


BOUNDED = {
    "memory may be undef": (doubled("load i8, ptr %p"), "undef"),
    "so may a callee's result": (doubled("call i8 @g()", top="declare i8 @g()"), "undef"),
    "and an argument that is passed by value": (doubled("load i8, ptr %p", "i8 @f(ptr byval(i8) %p)"), "undef"),
    "a freeze of what is not poison": (
        changed(f("i8 @f(i8 %a)", "%u = udiv i8 1, %a; %r = freeze i8 %a; ret i8 %r"), "ret i8 %r", "ret i8 %a"),
        "undef",
    ),
    "noundef on what is not poison": (
        changed(f("i8 @f(i8 %a)", "%u = udiv i8 1, %a; ret i8 %a"), "define", "define noundef"),
        "undef",
    ),
    "a store through an equal pointer": (where_equal("store i8 1, ptr PTR; ret void"), "one address"),
    "a load through one": (where_equal("%v = load i8, ptr PTR; ret i8 %v", "i8"), "one address"),
    "an equal pointer is returned": (where_equal("ret ptr PTR", "ptr"), "one address"),
    "or stored": (where_equal("store ptr PTR, ptr %m; ret void"), "one address"),
    "or passed": (where_equal("call void @g(ptr PTR); ret void", top="declare void @g(ptr)"), "one address"),
    "a pointer is copied as an integer": (
        changed(KEEP, "store ptr %p", "%n = ptrtoint ptr %p to i64\nstore i64 %n"),
        "one address",
    ),
    "a callee may free a dereferenceable argument": (speculated("dereferenceable(1)"), "frees"),
    "inbounds is added": (
        changed(
            STEP.replace("(ptr %p", "(ptr dereferenceable(1) %p").replace("ptr i8", "ptr nuw nusw i8"),
            "nusw",
            "inbounds",
        ),
        "inbounds",
    ),
    "dereferenceable is raised": (
        changed(LOAD.replace("(ptr %p", "(ptr align 8 dereferenceable(1) %p"), "able(1)", "able(2)"),
        "dereferenceable",
    ),
    "a call does not unwind": (changed(CALL, "%a)\nret", "%a) nounwind\nret"), "nounwind"),
    "a callee returns": (changed(CALL, "(i8 signext)", "(i8 signext) willreturn"), "willreturn"),
    "a caller returns": (changed(CALL, "%a) {", "%a) willreturn {"), "willreturn"),
    "a callee does not write": (changed(PASS, "@g(ptr %p", "@g(ptr readonly %p"), "readonly"),
    "nor its caller": (changed(PASS, "@f(ptr %p", "@f(ptr readonly %p"), "readonly"),
    "a stored pointer is not captured": (changed(KEEP, "(ptr %p", "(ptr nocapture %p"), "captures"),
    "nor a returned one": (changed(STEP, "(ptr %p", "(ptr captures(address) %p"), "captures"),
    "a result is noalias": (changed(STEP, "define", "define noalias"), "noalias"),
    "nor one that is read in part": (
        changed(
            f(
                "i8 @f(ptr %p)",
                "%s = alloca ptr; store ptr %p, ptr %s; %t = getelementptr i8, ptr %s, i64 1; "
                "%r = load i8, ptr %t; ret i8 %r",
            ),
            "(ptr %p",
            "(ptr nocapture %p",
        ),
        "captures",
    ),
    "a volatile store does not synchronise": (
        changed(STORE.replace("store", "store volatile"), "a) {", "a) nosync {"),
        "nosync",
    ),
    "inrange is added": (
        changed(f("ptr @f()", "ret ptr getelementptr (i8, ptr @g, i64 1)", TWO), "ptr (", "ptr inrange(0, 1) ("),
        "inrange",
    ),
    "writeonly is read": (changed(LOAD, "(ptr %p", "(ptr writeonly %p"), "writeonly"),
    "memory(none) reads": (changed(LOAD, "%p) {", "%p) memory(none) {"), "memory"),
    "initializes is too wide": (changed(STORE, "(ptr %p", "(ptr initializes((0, 2)) %p"), "initializes"),
    "a load is speculatable": (changed(LOAD, "%p) {", "%p) speculatable {"), "speculatable"),
    "an attribute that is not known": (changed(LOAD, "%p) {", '%p) "new"="1" {'), "new"),
    "one that is dropped": (changed(LOAD, "%p) {", '%p) "old" {')[::-1], "old"),
    "a convergent call": (changed(CALL, "(i8 signext)", "(i8 signext) convergent")[::-1], "convergent"),
    "a global becomes constant": (changed(GLOBAL, "= global", "= constant"), "constant"),
    "a declaration's alignment": (
        changed(GLOBAL.replace("global [4 x i32] zeroinitializer", "external global i32"), "align 4", "align 8"),
        "alignment",
    ),
    "a narrower type": (changed(TYPED, "!tbaa !4", "!tbaa !3")[::-1], "!tbaa"),
    "another type under one number": (changed(TYPED, '"int"', '"float"'), "!tbaa"),
    "an invariant load": (changed(TYPED, "!tbaa !4", "!invariant.load !{}"), "!invariant.load"),
    "metadata that is not known": (changed(STEP, "i64 4", "i64 4, !new !{}"), "!new"),
}
PROVED = {
    "a load that is marked noundef": doubled("load i8, ptr %p, !noundef !{}"),
    "a hash of what may be undef": changed(f("i8 @f(i8 %h0)", f"{MIX}; ret i8 %h16"), "%h0, %s0", "%s0, %h0"),
    "an index into the stack that may be undef": changed(
        f(
            "i8 @f(i1 %c)",
            "%s = alloca i16; store i16 9, ptr %s; %i = zext i1 %c to i64; "
            "%q = getelementptr i8, ptr %s, i64 %i; %r = load i8, ptr %q; ret i8 %r",
        ),
        "getelementptr",
        "getelementptr inbounds",
    ),
    "a freeze is added": changed(f("i8 @f(i8 %a)", "%r = add i8 %a, 0; ret i8 %r"), "add i8 %a, 0", "freeze i8 %a"),
    "a frozen value beside undef": changed(
        f("i8 @f(i8 %a, i8 %b)", "%x = freeze i8 %a; %r = mul i8 %x, %b; ret i8 %r"), "%x, %b", "%b, %x"
    ),
    "null replaces a pointer that equals it": tuple(
        where_equal("store ptr PTR, ptr %m; ret void")[0].replace("%p, %q", "%p, null").replace("store ptr %p", new)
        for new in ("store ptr %p", "store ptr null")
    ),
    "a pointer replaces its trip through an integer": changed(
        f("ptr @f(ptr %p)", "%n = ptrtoint ptr %p to i64; %r = inttoptr i64 %n to ptr; ret ptr %r"), "ptr %r", "ptr %p"
    ),
    "a callee that does not free": speculated("", "nofree nosync", "%x = load i8, ptr %p"),
    "inbounds within what is dereferenceable": changed(
        STEP.replace("(ptr %p", "(ptr dereferenceable(4) %p"), "getelementptr", "getelementptr inbounds"
    ),
    "dereferenceable for what is loaded": changed(LOAD, "(ptr %p", "(ptr dereferenceable(1) %p"),
    "all that is inferred of a store": changed(
        STORE,
        "(ptr %p, i8 %a)",
        "(ptr writeonly captures(none) initializes((0, 1)) %p, i8 %a) local_unnamed_addr "
        "mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: write)",
    ),
    "a returned pointer is captured only so": changed(STEP, "(ptr %p", "(ptr captures(ret: address, provenance) %p"),
    "a nounwind function's calls are": changed(
        CALL.replace("%a) {", "%a) nounwind {"), "%a)\nret", "%a) nounwind\nret"
    ),
    "a new spelling": changed(PASS.replace("@g(ptr)", "@g(ptr nocapture)"), "nocapture", "captures(none)"),
    "a wider type": changed(TYPED, "!tbaa !4", "!tbaa !3"),
    "metadata is numbered anew": changed(TYPED, "!4", "!9"),
    "globals with short addresses lie apart": changed(
        f(
            "i8 @f(i32 %i)",
            "%q = getelementptr i8, ptr addrspace(3) @b, i32 %i; store i8 1, ptr addrspace(3) @a; "
            "store i8 2, ptr addrspace(3) %q; %r = load i8, ptr addrspace(3) @a; ret i8 %r",
            SHARED,
        ),
        "ret i8 %r",
        "ret i8 1",
    ),
    "a stack object with a short address": (f"{SHORT}\n{STACK}", f("i8 @f(i8 %a)", "ret i8 %a", SHORT)),
    "a choice of two globals is neither of the others": changed(
        f(
            "i8 @f(i1 %c)",
            "%q = select i1 %c, ptr @g, ptr @h; store i8 1, ptr @k; store i8 2, ptr %q; "
            "%r = load i8, ptr @k; ret i8 %r",
            f"{TWO}; @k = global i8 0",
        ),
        "ret i8 %r",
        "ret i8 1",
    ),
    "sret is aligned": changed(f("void @f(ptr sret(i32) %p)", "store i8 1, ptr %p, align 1; ret void"), "n 1", "n 4"),
    "dereferenceable_or_null": speculated("nonnull dereferenceable_or_null(1)", "nofree nosync"),
    "two functions lie apart": folded("i1 @f()", "%r = icmp eq ptr @f, @g; ret i1 %r", "i1 false", "declare void @g()"),
    "a constant through an equal pointer": changed(
        where_equal("%v = load i8, ptr PTR; ret i8 %v", "i8", "@g = constant i8 7")[0].replace("%p, %q", "%p, @g"),
        "ret i8 %v",
        "ret i8 7",
    ),
    "lanes are not padded": changed(
        f(
            "ptr @f(ptr %p)",
            "%r = getelementptr <4 x i16>, ptr %p, i64 0, i64 3; ret ptr %r",
            'target datalayout = "i16:32"',
        ),
        "<4 x i16>, ptr %p, i64 0, i64 3",
        "i8, ptr %p, i64 6",
    ),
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
    "a call's fast-math flags": changed(
        f("float @f()", "%r = call float @g(); ret float %r", "declare float @g()"), "call", "call nnan"
    ),
    "a callee may free what was loaded before": speculated(before="%x = load i8, ptr %p"),
    "a load may not pass a call that might not return": changed(
        f("void @f(ptr noundef nonnull %p)", "call void @g(); %v = load i8, ptr %p; ret void", "declare void @g()"),
        "call void @g()\n%v = load i8, ptr %p",
        "%v = load i8, ptr %p\ncall void @g()",
    ),
    "two volatile loads may differ": changed(
        f("i8 @f(ptr %p)", "%x = load volatile i8, ptr %p; %y = load volatile i8, ptr %p; ret i8 %y"), "i8 %y", "i8 %x"
    ),
    "a global is no larger than it is": changed(
        f("ptr @f()", "ret ptr @g", TWO), "define", "define dereferenceable(5)"
    ),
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
    "a plain load may reuse a volatile one": changed(
        f("i8 @f(ptr %p)", "%x = load volatile i8, ptr %p; %y = load i8, ptr %p; ret i8 %y"), "i8 %y", "i8 %x"
    ),
    "sret on a definition": changed(STORE, "(ptr %p", "(ptr sret(i8) %p"),
    "sret on a call alone": changed(PASS.replace("@g(ptr", "@g(ptr sret(i8)"), "sret(i8) %p", "%p"),
    "byval's alignment": changed(LOAD.replace("(ptr %p", "(ptr byval(i8) %p"), "(i8)", "(i8) align 4"),
    "alignstack": changed(STORE, "i8 %a)", "i8 alignstack(8) %a)"),
    "a function's linkage": changed(LOAD, "define", "define weak"),
    "its visibility": changed(LOAD, "define", "define hidden"),
    "its section": changed(LOAD, "%p) {", '%p) section "cold" {'),
    "a callee's linkage": changed(CALL, "declare", "declare extern_weak"),
    "a global's linkage": changed("@g = global i8 1", "global", "internal global"),
    "its section, even if it is internal": changed("@g = internal global i8 1", "1", '1, section "x"'),
    "its address loses its meaning": changed("@g = constant i8 1", "constant", "unnamed_addr constant"),
    "a used global becomes thread-local": changed(GLOBAL, "= global", "= thread_local global"),
    "another target": changed(NVPTX + LOAD, "nvptx64", "amdgcn"),
    "a volatile load passes a call": changed(
        f(
            "void @f(ptr %p)",
            "%v = load volatile i8, ptr %p; call void @g(); ret void",
            "declare void @g() nofree nosync",
        ),
        "%v = load volatile i8, ptr %p\ncall void @g()",
        "call void @g()\n%v = load volatile i8, ptr %p",
    ),
    "a function that breaks its own attribute": changed(
        KEEP.replace("(ptr %p", "(ptr nocapture %p"), "store ptr %p", "store ptr null"
    ),
    "spaces may overlap on other targets": reordered(1, 4),
    "and shared memory lies in a cluster's": reordered(3, 7, NVPTX),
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


@pytest.mark.parametrize("name", BOUNDED)
def test_a_pass_names_what_it_rests_on(against_ir, name):
    (before, after), word = BOUNDED[name]
    result = against_ir(before, after)
    assert result.verdict == "bounded", result.reason
    assert [word in each.text for each in result.narrowings] == [True], result.narrowings
    assert against_ir(before, before).verdict == against_ir(after, after).verdict == "proved"


def test_a_failure_that_needs_provenance_is_shown(against_ir):
    outside = against_ir(*BOUNDED["a store through an equal pointer"][0]).outside
    assert outside.inputs["p"] == outside.inputs["q"] and "another object" in outside.message and outside.replayed
