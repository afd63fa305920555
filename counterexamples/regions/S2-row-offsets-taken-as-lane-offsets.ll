; RUN: %opt_legacy_typed %use_old_pass_manager% -GenXSimplify -march=genx64 -mcpu=XeHPG -mtriple=spir64-unknown-unknown -S < %s | FileCheck %s
; S2-row-offsets-taken-as-lane-offsets

declare <2 x i32> @llvm.genx.rdregioni.v2i32.v3i32.v1i16(<3 x i32>, i32, i32, i32, <1 x i16>, i32)

; CHECK-LABEL: @folded(
; CHECK-NEXT: ret <2 x i32> <i32 11, i32 12>{{$}}
define <2 x i32> @folded() {
  %result = call <2 x i32> @llvm.genx.rdregioni.v2i32.v3i32.v1i16(<3 x i32> <i32 10, i32 11, i32 12>, i32 0, i32 2, i32 1, <1 x i16> <i16 4>, i32 undef)
  ret <2 x i32> %result
}
; laneproof wrote this file, and replaces it only while it is unedited (checksum 5895be4a).
