; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_100 -mattr=+ptx87 | FileCheck %s
; RUN: %if ptxas %{ llc < %s -mtriple=nvptx64 -mcpu=sm_80 | %ptxas-verify %}
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%pair = type { i8, <2 x i16> }

@table = internal addrspace(4) constant [4 x i16] [i16 1, i16 2, i16 3, i16 -1], align 2
@counter = addrspace(1) global i32 7
@address = addrspace(1) global ptr addrspace(1) @counter
@scratch = internal addrspace(3) global [8 x i32] zeroinitializer
@unset = addrspace(1) global i32 undef

; CHECK-LABEL: lookup(
define zeroext i16 @lookup(i32 noundef %i) #0 {
  %p = getelementptr inbounds [4 x i16], ptr addrspace(4) @table, i32 0, i32 %i
  %v = load i16, ptr addrspace(4) %p, align 2, !tbaa !0
  ret i16 %v
}

define ptx_kernel void @per_thread(ptr noalias readonly %in, ptr %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at = zext i32 %tid to i64
  %p = getelementptr inbounds <4 x i8>, ptr %in, i64 %at
  %v = load <4 x i8>, ptr %p
  %r = shufflevector <4 x i8> %v, <4 x i8> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %q = getelementptr inbounds <4 x i8>, ptr %out, i64 %at
  store <4 x i8> %r, ptr %q
  ret void
}

define i32 @permute(i32 %a, i32 %b, i32 %c) {
  %x = call i32 @llvm.nvvm.prmt(i32 %a, i32 %b, i32 %c)
  ret i32 %x
}

define %pair @branches(%pair %v, i1 %c) {
entry:
  br i1 %c, label %count, label %done
count:
  store i32 1, ptr addrspace(1) @counter
  %w = insertvalue %pair %v, i8 9, 0
  br label %done
done:
  %r = phi %pair [ %v, %entry ], [ %w, %count ]
  ret %pair %r
}

define i16 @by_value(ptr byval(%pair) align 4 %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 6
  %v = load i16, ptr %q
  ret i16 %v
}

define i8 @calls(<4 x i16> %v) {
  %r = call <3 x i8> @callee(<4 x i16> %v, i8 signext -1)
  %e = extractelement <3 x i8> %r, i32 2
  ret i8 %e
}

define float @adds_floats(float %a, float %b) {
  %r = fadd float %a, %b
  ret float %r
}

define i32 @always_poison(i8 %x) {
  %v = insertelement <4 x i8> poison, i8 %x, i32 0
  %r = bitcast <4 x i8> %v to i32
  ret i32 %r
}

declare <3 x i8> @callee(<4 x i16>, i8 signext)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.prmt(i32, i32, i32)

attributes #0 = { nounwind memory(read) }

!0 = !{!1, !1, i64 0}
!1 = !{!"short", !2, i64 0}
!2 = !{!"root"}
