; RUN: %opt_legacy_typed %use_old_pass_manager% -GenXSimplify -march=genx64 -mcpu=XeHPG -mtriple=spir64-unknown-unknown -S < %s | FileCheck %s
; D5-splat-shortcut-spreads-poison

declare <2 x i32> @llvm.genx.wrregioni.v2i32.i32.i16.i1(<2 x i32>, i32, i32, i32, i32, i16, i32, i1)

; CHECK-LABEL: @folded(
; CHECK-NEXT: ret <2 x i32> {{(<i32 [-0-9a-z]+, i32 (undef|-?[0-9]+)>)$}}
define <2 x i32> @folded() {
  %result = call <2 x i32> @llvm.genx.wrregioni.v2i32.i32.i16.i1(<2 x i32> <i32 undef, i32 undef>, i32 poison, i32 0, i32 1, i32 0, i16 0, i32 undef, i1 1)
  ret <2 x i32> %result
}
; laneproof wrote this file, and replaces it only while it is unedited (checksum 719b02b0).
