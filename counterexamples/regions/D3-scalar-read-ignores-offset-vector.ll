; RUN: %opt_legacy_typed %use_old_pass_manager% -GenXSimplify -march=genx64 -mcpu=XeHPG -mtriple=spir64-unknown-unknown -S < %s | FileCheck %s
; D3-scalar-read-ignores-offset-vector

declare i32 @llvm.genx.rdregioni.i32.v2i32.v1i16(<2 x i32>, i32, i32, i32, <1 x i16>, i32)

; CHECK-LABEL: @folded(
; CHECK-NEXT: ret i32 1{{$}}
define i32 @folded() {
  %result = call i32 @llvm.genx.rdregioni.i32.v2i32.v1i16(<2 x i32> <i32 0, i32 1>, i32 0, i32 1, i32 0, <1 x i16> <i16 4>, i32 undef)
  ret i32 %result
}
; laneproof wrote this file, and replaces it only while it is unedited (checksum 08c06b1e).
