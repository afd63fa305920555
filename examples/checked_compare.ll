; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 | FileCheck %s
; The CHECK lines take the byte with zeros above it, and then compare it as signed.
define i1 @is_negative(<4 x i8> %v) {
; CHECK-LABEL: is_negative(
; CHECK:       {
; CHECK-NEXT:    .reg .pred %p<2>;
; CHECK-NEXT:    .reg .b32 %r<4>;
; CHECK-EMPTY:
; CHECK-NEXT:  // %bb.0:
; CHECK-NEXT:    ld.param.b32 %r1, [is_negative_param_0];
; CHECK-NEXT:    prmt.b32 %r2, %r1, 0, 0x7771U;
; CHECK-NEXT:    setp.lt.s32 %p1, %r2, 0;
; CHECK-NEXT:    selp.b32 %r3, -1, 0, %p1;
; CHECK-NEXT:    st.param.b32 [func_retval0], %r3;
; CHECK-NEXT:    ret;
  %byte = extractelement <4 x i8> %v, i32 1
  %r = icmp slt i8 %byte, 0
  ret i1 %r
}
