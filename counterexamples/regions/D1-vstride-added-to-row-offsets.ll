; RUN: %opt_legacy_typed %use_old_pass_manager% -GenXSimplify -march=genx64 -mcpu=XeHPG -mtriple=spir64-unknown-unknown -S < %s | FileCheck %s
; D1-vstride-added-to-row-offsets

declare <2 x i32> @llvm.genx.rdregioni.v2i32.v1i32.v2i16(<1 x i32>, i32, i32, i32, <2 x i16>, i32)

; CHECK-LABEL: @folded(
; CHECK-NEXT: ret <2 x i32> {{(<i32 0, i32 0>|zeroinitializer)$}}
define <2 x i32> @folded() {
  %result = call <2 x i32> @llvm.genx.rdregioni.v2i32.v1i32.v2i16(<1 x i32> <i32 0>, i32 1, i32 1, i32 0, <2 x i16> <i16 0, i16 0>, i32 undef)
  ret <2 x i32> %result
}
; laneproof wrote this file, and replaces it only while it is unedited (checksum 5a4705c5).
