; RUN: %opt_legacy_typed %use_old_pass_manager% -GenXSimplify -march=genx64 -mcpu=XeHPG -mtriple=spir64-unknown-unknown -S < %s | FileCheck %s
; D4-scalar-write-ignores-mask

declare <1 x i32> @llvm.genx.wrregioni.v1i32.i32.i16.i1(<1 x i32>, i32, i32, i32, i32, i16, i32, i1)

; CHECK-LABEL: @folded(
; CHECK-NEXT: ret <1 x i32> {{(<i32 0>|zeroinitializer)$}}
define <1 x i32> @folded() {
  %result = call <1 x i32> @llvm.genx.wrregioni.v1i32.i32.i16.i1(<1 x i32> <i32 0>, i32 1, i32 0, i32 1, i32 0, i16 0, i32 undef, i1 0)
  ret <1 x i32> %result
}
; laneproof wrote this file, and replaces it only while it is unedited (checksum a7358797).
