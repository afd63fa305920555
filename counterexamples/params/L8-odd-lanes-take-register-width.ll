; RUN: llc -mtriple=nvptx64 -mcpu=sm_80 -mattr=+ptx70 < %s | FileCheck %s
; RUN: llc -mtriple=nvptx64 -mcpu=sm_80 -mattr=+ptx70 < %s | FileCheck %s --check-prefix=BOUNDS
; L8-odd-lanes-take-register-width

; No access may end past byte 7.
; BOUNDS-NOT: .param.{{[busf]8.*\[[a-z_0-9]+(\+(8|9|10|11|12|13|14|15))\]|[busf]16.*\[[a-z_0-9]+(\+(8|10|12|14))\]|[busf]32.*\[[a-z_0-9]+(\+(8|12))\]|[busf]64.*\[[a-z_0-9]+(\+(8))\]|v2.[busf]8.*\[[a-z_0-9]+(\+(8|10|12|14))\]|v2.[busf]16.*\[[a-z_0-9]+(\+(8|12))\]|v2.[busf]32.*\[[a-z_0-9]+(\+(8))\]|v2.[busf]64.*\[[a-z_0-9]+(\+(0))?\]|v4.[busf]8.*\[[a-z_0-9]+(\+(8|12))\]|v4.[busf]16.*\[[a-z_0-9]+(\+(8))\]|v4.[busf]32.*\[[a-z_0-9]+(\+(0))?\]}}
define <2 x i24> @identity(<2 x i24> %value) {
  ret <2 x i24> %value
}

; Lane 1 starts in byte 3.
; CHECK-LABEL: last_lane(
; CHECK: ld.param.{{[busf]8.*\[last_lane_param_0(\+(3))\]|[busf]64.*\[last_lane_param_0(\+(0))?\]|v2.[busf]8.*\[last_lane_param_0(\+(2))\]|v2.[busf]64.*\[last_lane_param_0(\+(0))?\]|v4.[busf]8.*\[last_lane_param_0(\+(0))?\]}}
define void @last_lane(<2 x i24> %value) {
  %lane = extractelement <2 x i24> %value, i32 1
  store volatile i24 %lane, ptr addrspace(1) @out
  ret void
}

@out = external addrspace(1) global i64
; laneproof wrote this file, and replaces it only while it is unedited (checksum e76021e7).
