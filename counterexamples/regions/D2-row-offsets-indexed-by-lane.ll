; RUN: %opt_legacy_typed %use_old_pass_manager% -GenXSimplify -march=genx64 -mcpu=XeHPG -mtriple=spir64-unknown-unknown -S < %s | FileCheck %s
; D2-row-offsets-indexed-by-lane

declare <2 x i32> @llvm.genx.rdregioni.v2i32.v1i32.v1i16(<1 x i32>, i32, i32, i32, <1 x i16>, i32)

; CHECK-LABEL: @folded(
; CHECK-NEXT: ret <2 x i32> {{(<i32 0, i32 0>|zeroinitializer)$}}
define <2 x i32> @folded() {
  %result = call <2 x i32> @llvm.genx.rdregioni.v2i32.v1i32.v1i16(<1 x i32> <i32 0>, i32 0, i32 2, i32 0, <1 x i16> <i16 0>, i32 undef)
  ret <2 x i32> %result
}
; laneproof wrote this file, and replaces it only while it is unedited (checksum c0a8cd1b).
