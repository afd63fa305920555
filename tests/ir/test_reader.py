"""The IR reader, on what clang, lit tests and opt write."""

import pytest

from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Module
from laneproof.ir.types import I32, IntType, PointerType, VectorType
from laneproof.ir.values import Local, Poison, Scalar, elements
from laneproof.support.errors import InputError, Unsupported

SAMPLE = r"""; RUN: llc < %s | FileCheck %s
target datalayout = "e-p3:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
$c = comdat any
%pair = type <{ i8, <3 x i4> }>
%"a b" = type { %pair, [2 x i16] }
%list = type { i32, %list* }

; CHECK: {1, 2} "
@lanes = addrspace(1) global <4 x i4>
    <i4 1, i4 -1, ; a comment ]
     i4 undef, i4 poison>, align 2 ; after
@text = private unnamed_addr constant [4 x i8] c"a;\22\00", section "x", comdat($c), !dbg !0
@broken = global <2 x i8> <i8 1>
@outside = external thread_local(localexec) global %"a b"
@address = global i64 add (i64 ptrtoint (ptr getelementptr inbounds nuw (i8, ptr @text, i64 1) to i64), i64 2)
@other = alias i8, ptr @text

declare !dbg !0 range(i32 0, 33) i32 @llvm.ctlz.i32(i32, i1 immarg) #0
define ptx_kernel signext i8 @f(ptr addrspace(1) noalias align 16 %p, i32 noundef, ptr byval(%pair) %q) #0 {
  %2 = add nuw nsw i32 %0, -1 ; {
  %v = load volatile <2 x i32>, ptr addrspace(1) %p, align 8, !range !1, !noundef !{}
  %c = icmp samesign ult <2 x i32> %v, splat (i32 7)
    #dbg_value(i32 %2, !0, !DIExpression(), !0)
  %n = tail call range(i32 0, 33) i32 @llvm.ctlz.i32(i32 noundef %2, i1 false) nounwind
  %new = frobnicate i32 %n, !dbg !0
  switch i32 %n, label %end [
    i32 1, label %"the other"
  ]
"the other":
  br label %end
end:
  %r = phi i8 [ 0, %1 ], [ 1, %"the other" ]
  ret i8 %r
}
define { i32, i1 } @g() { ret { i32, i1 } zeroinitializer }
attributes #0 = { nounwind memory(argmem: read) "target-cpu"="sm_90" }
!0 = distinct !DILocation(line: 3, scope: !DIFile(filename: "a, b.cpp"), flags: A | B)
!1 = !{i32 0,
       i32 5}
"""


def test_globals_keep_their_place_and_one_bad_one_spoils_nothing():
    module = Module(SAMPLE, "a.ll")
    lanes = module.globals["lanes"]
    assert lanes.location.line == 10 and lanes.text.endswith("align 2")
    assert (lanes.definition.address_space, lanes.definition.align) == (1, 2)
    assert elements(lanes.definition.initializer)[1::2] == (Scalar(IntType(4), 15), Poison(IntType(4)))
    assert module.globals["text"].definition.initializer.data == b'a;"\0'
    assert module.globals["outside"].definition.initializer is None
    assert module.globals["other"].definition.kind == "alias"
    with pytest.raises(Unsupported, match="do not make a <2 x i8>"):
        _ = module.globals["broken"].definition
    assert str(module.globals["address"].definition.initializer) in SAMPLE


def test_functions():
    module = Module(SAMPLE)
    function = module.functions["f"]
    signature = function.signature
    assert [p.name for p in signature.parameters] == ["p", "0", "q"]
    assert signature.parameters[0].attributes == {"noalias": "", "align": 16}
    assert signature.parameters[2].attributes["byval"].packed
    assert "signext" in signature.attributes and signature.function_attributes["target-cpu"] == "sm_90"
    assert list(function.blocks) == ["1", "the other", "end"]
    add, load, compare, call, new, switch = function.blocks["1"].instructions
    assert (add.flags, add.operands, add.line) == ({"nuw", "nsw"}, [Local(I32, "0"), Scalar(I32, 2**32 - 1)], 21)
    assert SAMPLE[slice(*add.span)] == "%2 = add nuw nsw i32 %0, -1"
    assert (load.align, load.metadata, load.operands[0].type) == (8, {"range": "!1", "noundef": "!{}"}, PointerType(1))
    assert (compare.predicate, compare.type) == ("ult", VectorType(2, IntType(1)))
    assert (call.callee_name, call.attributes["range"]) == ("llvm.ctlz.i32", (0, 33))
    assert (new.op, new.name, new.metadata) == ("unreadable", "new", {"dbg": "!0"}) and "frobnicate" in new.problem
    assert switch.labels == ["end", "the other"]
    assert [i.op for i in module.functions["g"].instructions()] == ["ret"]
    assert not module.functions["llvm.ctlz.i32"].is_defined


def test_metadata():
    module = Module(SAMPLE)
    assert module.node("!1").items == ["i32 0", "i32 5"]
    assert module.node(module.node("!0").fields["scope"]).string("filename") == "a, b.cpp"


@pytest.mark.parametrize(
    ("literal", "bits"),
    [
        ("float 1.5", 0x3FC00000),
        ("float 0x7FF8000000000000", 0x7FC00000),
        ("float 0x36A0000000000000", 1),
        ("float 1.000000e-01", 0x3DCCCCCD),
        ("float -qnan", 0xFFC00000),
        ("float f0x00000002", 2),
        ("half -2.0e+00", 0xC000),
        ("half 0xH3C01", 0x3C01),
        ("bfloat 1.0", 0x3F80),
        ("double -0.0", 1 << 63),
        ("fp128 0xL00000000000000013FFF000000000000", 0x3FFF << 112 | 1),
        ("i128 -1", 2**128 - 1),
        ("i16 u0xBEEF", 0xBEEF),
    ],
)
def test_literals_and_their_spelling(literal, bits):
    value = Module(f"@x = global {literal}").globals["x"].definition.initializer
    assert value.bits == bits
    assert Module(f"@x = global {value}").globals["x"].definition.initializer == value


@pytest.mark.parametrize(
    ("type_", "sizes"),
    [
        ("<3 x i4>", (2, 2, 2)),
        ("i24", (3, 4, 4)),
        ("<3 x i32>", (12, 16, 16)),
        ("{ i8, i64, i8 }", (24, 24, 8)),
        ("<{ i8, i64 }>", (9, 9, 1)),
        ("[3 x ptr addrspace(3)]", (12, 12, 4)),
        ("i256", (32, 32, 8)),
    ],
)
def test_layout(type_, sizes):
    layout, parsed = (
        DataLayout("e-p3:32:32-i64:64"),
        Module(f"@g = external global {type_}\n").globals["g"].definition.type,
    )
    assert str(parsed) == type_
    assert (layout.store_size(parsed), layout.alloc_size(parsed), layout.alignment(parsed)) == sizes


DOUBLING = "%t0 = type {}\n" + "".join(f"%t{n + 1} = type {{%t{n}, %t{n}}}\n" for n in range(21))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("define void @f() {\n  ret void\n", "cut off"),
        ("define void @f(i32 %a", "cut off"),
        ("@x = global <2 x i8> <i8 1, i8", "cut off"),
        ('@x = global [2 x i8] c"a', "cut off"),
        ("@x = global " + "[1 x " * 1000, "levels of nesting"),
        ("@x = global <4000000000 x i8> zeroinitializer", "lanes in a vector"),
        ("@x = global [4000000000 x i8] zeroinitializer", "elements in a type"),
        ("@x = global i8 0\n@x = global i8 1", "defined twice"),
        ("int main() {}", "expected LLVM IR"),
        ("@a = global i8 1\n@te", "cut off"),
        ("@a = global <2 x i2> <i2 0, i", "cut off"),
        ("@a = global i8 1 /* a comment\n@b = global i8 2\n", "cut off"),
        (DOUBLING + "@x = global %t21 undef", "fields in a type"),
    ],
    ids=range(13),
)
def test_bad_files_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        Module(text)
