; RUN: llc -mtriple=nvptx64 -mcpu=sm_80 -mattr=+ptx70 < %s | FileCheck %s
; RUN: llc -mtriple=nvptx64 -mcpu=sm_80 -mattr=+ptx70 < %s | FileCheck %s --check-prefix=BOUNDS
; L8-odd-lanes-overrun-array

; No access may end past byte 15.
; BOUNDS-NOT: .param.{{[busf]8.*\[[a-z_0-9]+(\+(16|17|18|19|20|21|22|23))\]|[busf]16.*\[[a-z_0-9]+(\+(16|18|20|22))\]|[busf]32.*\[[a-z_0-9]+(\+(16|20))\]|[busf]64.*\[[a-z_0-9]+(\+(16))\]|v2.[busf]8.*\[[a-z_0-9]+(\+(16|18|20|22))\]|v2.[busf]16.*\[[a-z_0-9]+(\+(16|20))\]|v2.[busf]32.*\[[a-z_0-9]+(\+(16))\]|v2.[busf]64.*\[[a-z_0-9]+(\+(16))\]|v4.[busf]8.*\[[a-z_0-9]+(\+(16|20))\]|v4.[busf]16.*\[[a-z_0-9]+(\+(16))\]|v4.[busf]32.*\[[a-z_0-9]+(\+(16))\]}}
define <5 x i24> @identity(<5 x i24> %value) {
  ret <5 x i24> %value
}

; Lane 4 starts in byte 12.
; CHECK-LABEL: last_lane(
; CHECK: ld.param.{{[busf]8.*\[last_lane_param_0(\+(12))\]|[busf]16.*\[last_lane_param_0(\+(12))\]|[busf]32.*\[last_lane_param_0(\+(12))\]|[busf]64.*\[last_lane_param_0(\+(8))\]|v2.[busf]8.*\[last_lane_param_0(\+(12))\]|v2.[busf]16.*\[last_lane_param_0(\+(12))\]|v2.[busf]32.*\[last_lane_param_0(\+(8))\]|v2.[busf]64.*\[last_lane_param_0(\+(0))?\]|v4.[busf]8.*\[last_lane_param_0(\+(12))\]|v4.[busf]16.*\[last_lane_param_0(\+(8))\]|v4.[busf]32.*\[last_lane_param_0(\+(0))?\]}}
define void @last_lane(<5 x i24> %value) {
  %lane = extractelement <5 x i24> %value, i32 4
  store volatile i24 %lane, ptr addrspace(1) @out
  ret void
}

@out = external addrspace(1) global i64
; laneproof wrote this file, and replaces it only while it is unedited (checksum e8ebfb26).
