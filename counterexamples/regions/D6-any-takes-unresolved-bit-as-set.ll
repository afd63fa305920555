; RUN: %opt_legacy_typed %use_old_pass_manager% -GenXSimplify -march=genx64 -mcpu=XeHPG -mtriple=spir64-unknown-unknown -S < %s | FileCheck %s
; D6-any-takes-unresolved-bit-as-set

@anywhere = internal addrspace(1) global i8 0, align 1

declare i1 @llvm.genx.any.v1i1(<1 x i1>)

; CHECK-LABEL: @folded(
; CHECK-NEXT: call {{.*}} @llvm.genx.
define i1 @folded() {
  %result = call i1 @llvm.genx.any.v1i1(<1 x i1> <i1 ptrtoint (i8 addrspace(1)* @anywhere to i1)>)
  ret i1 %result
}
; laneproof wrote this file, and replaces it only while it is unedited (checksum 357c228f).
