; RUN: %opt_legacy_typed %use_old_pass_manager% -GenXSimplify -march=genx64 -mcpu=XeHPG -mtriple=spir64-unknown-unknown -S < %s | FileCheck %s
; D6-unresolved-mask-bit-taken-as-set

@anywhere = internal addrspace(1) global i8 0, align 1

declare <1 x i32> @llvm.genx.wrregioni.v1i32.v1i32.i16.v1i1(<1 x i32>, <1 x i32>, i32, i32, i32, i16, i32, <1 x i1>)

; CHECK-LABEL: @folded(
; CHECK-NEXT: call {{.*}} @llvm.genx.
define <1 x i32> @folded() {
  %result = call <1 x i32> @llvm.genx.wrregioni.v1i32.v1i32.i16.v1i1(<1 x i32> <i32 0>, <1 x i32> <i32 1>, i32 0, i32 1, i32 0, i16 0, i32 undef, <1 x i1> <i1 ptrtoint (i8 addrspace(1)* @anywhere to i1)>)
  ret <1 x i32> %result
}
; laneproof wrote this file, and replaces it only while it is unedited (checksum a39948d4).
