; RUN: %opt_legacy_typed %use_old_pass_manager% -GenXSimplify -march=genx64 -mcpu=XeHPG -mtriple=spir64-unknown-unknown -S < %s | FileCheck %s
; S1-row-advances-only-once

declare <6 x i32> @llvm.genx.rdregioni.v6i32.v2i32.i16(<2 x i32>, i32, i32, i32, i16, i32)

; CHECK-LABEL: @folded(
; CHECK-NEXT: ret <6 x i32> <i32 0, i32 1, i32 0, i32 1, i32 0, i32 1>{{$}}
define <6 x i32> @folded() {
  %result = call <6 x i32> @llvm.genx.rdregioni.v6i32.v2i32.i16(<2 x i32> <i32 0, i32 1>, i32 0, i32 2, i32 1, i16 0, i32 undef)
  ret <6 x i32> %result
}
; laneproof wrote this file, and replaces it only while it is unedited (checksum 6c37b9ee).
