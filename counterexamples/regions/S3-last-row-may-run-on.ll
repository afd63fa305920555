; RUN: %opt_legacy_typed %use_old_pass_manager% -GenXSimplify -march=genx64 -mcpu=XeHPG -mtriple=spir64-unknown-unknown -S < %s | FileCheck %s
; S3-last-row-may-run-on

declare <5 x i32> @llvm.genx.rdregioni.v5i32.v5i32.v5i16(<5 x i32>, i32, i32, i32, <5 x i16>, i32)

; CHECK-LABEL: @folded(
; CHECK-NEXT: ret <5 x i32> <i32 10, i32 10, i32 11, i32 11, i32 11>{{$}}
define <5 x i32> @folded() {
  %result = call <5 x i32> @llvm.genx.rdregioni.v5i32.v5i32.v5i16(<5 x i32> <i32 10, i32 11, i32 12, i32 13, i32 14>, i32 0, i32 1, i32 0, <5 x i16> <i16 0, i16 0, i16 4, i16 4, i16 4>, i32 undef)
  ret <5 x i32> %result
}
; laneproof wrote this file, and replaces it only while it is unedited (checksum 73e1a6f6).
