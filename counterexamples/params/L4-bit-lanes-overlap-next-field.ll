; RUN: llc -mtriple=nvptx64 -mcpu=sm_80 -mattr=+ptx70 < %s | FileCheck %s
; RUN: llc -mtriple=nvptx64 -mcpu=sm_80 -mattr=+ptx70 < %s | FileCheck %s --check-prefix=BOUNDS
; L4-bit-lanes-overlap-next-field

; No access may end past byte 1.
; BOUNDS-NOT: .param.{{[busf]8.*\[[a-z_0-9]+(\+(2|3|4|5|6|7|8|9))\]|[busf]16.*\[[a-z_0-9]+(\+(2|4|6|8))\]|[busf]32.*\[[a-z_0-9]+(\+(0|4|8))?\]|[busf]64.*\[[a-z_0-9]+(\+(0|8))?\]|v2.[busf]8.*\[[a-z_0-9]+(\+(2|4|6|8))\]|v2.[busf]16.*\[[a-z_0-9]+(\+(0|4|8))?\]|v2.[busf]32.*\[[a-z_0-9]+(\+(0|8))?\]|v2.[busf]64.*\[[a-z_0-9]+(\+(0))?\]|v4.[busf]8.*\[[a-z_0-9]+(\+(0|4|8))?\]|v4.[busf]16.*\[[a-z_0-9]+(\+(0|8))?\]|v4.[busf]32.*\[[a-z_0-9]+(\+(0))?\]}}
define {<2 x i1>, <1 x i8>} @identity({<2 x i1>, <1 x i8>} %value) {
  ret {<2 x i1>, <1 x i8>} %value
}

; Lane 1 starts in byte 0.
; CHECK-LABEL: last_lane(
; CHECK: ld.param.{{[busf]8.*\[last_lane_param_0(\+(0))?\]|[busf]16.*\[last_lane_param_0(\+(0))?\]|[busf]32.*\[last_lane_param_0(\+(0))?\]|[busf]64.*\[last_lane_param_0(\+(0))?\]|v2.[busf]8.*\[last_lane_param_0(\+(0))?\]|v2.[busf]16.*\[last_lane_param_0(\+(0))?\]|v2.[busf]32.*\[last_lane_param_0(\+(0))?\]|v2.[busf]64.*\[last_lane_param_0(\+(0))?\]|v4.[busf]8.*\[last_lane_param_0(\+(0))?\]|v4.[busf]16.*\[last_lane_param_0(\+(0))?\]|v4.[busf]32.*\[last_lane_param_0(\+(0))?\]}}
define void @last_lane({<2 x i1>, <1 x i8>} %value) {
  %vector = extractvalue {<2 x i1>, <1 x i8>} %value, 0
  %lane = extractelement <2 x i1> %vector, i32 1
  store volatile i1 %lane, ptr addrspace(1) @out
  ret void
}

@out = external addrspace(1) global i64
; laneproof wrote this file, and replaces it only while it is unedited (checksum 8de75da7).
