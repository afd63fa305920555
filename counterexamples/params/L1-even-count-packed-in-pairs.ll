; RUN: llc -mtriple=nvptx64 -mcpu=sm_80 -mattr=+ptx70 < %s | FileCheck %s
; RUN: llc -mtriple=nvptx64 -mcpu=sm_80 -mattr=+ptx70 < %s | FileCheck %s --check-prefix=BOUNDS
; L1-even-count-packed-in-pairs

; No access may end past byte 15.
; BOUNDS-NOT: .param.{{[busf]8.*\[[a-z_0-9]+(\+(16|17|18|19|20|21|22|23))\]|[busf]16.*\[[a-z_0-9]+(\+(16|18|20|22))\]|[busf]32.*\[[a-z_0-9]+(\+(16|20))\]|[busf]64.*\[[a-z_0-9]+(\+(16))\]|v2.[busf]8.*\[[a-z_0-9]+(\+(16|18|20|22))\]|v2.[busf]16.*\[[a-z_0-9]+(\+(16|20))\]|v2.[busf]32.*\[[a-z_0-9]+(\+(16))\]|v2.[busf]64.*\[[a-z_0-9]+(\+(16))\]|v4.[busf]8.*\[[a-z_0-9]+(\+(16|20))\]|v4.[busf]16.*\[[a-z_0-9]+(\+(16))\]|v4.[busf]32.*\[[a-z_0-9]+(\+(16))\]}}
define <6 x half> @identity(<6 x half> %value) {
  ret <6 x half> %value
}

; Lane 5 starts in byte 10.
; CHECK-LABEL: last_lane(
; CHECK: ld.param.{{[busf]8.*\[last_lane_param_0(\+(10))\]|[busf]16.*\[last_lane_param_0(\+(10))\]|[busf]32.*\[last_lane_param_0(\+(8))\]|[busf]64.*\[last_lane_param_0(\+(8))\]|v2.[busf]8.*\[last_lane_param_0(\+(10))\]|v2.[busf]16.*\[last_lane_param_0(\+(8))\]|v2.[busf]32.*\[last_lane_param_0(\+(8))\]|v2.[busf]64.*\[last_lane_param_0(\+(0))?\]|v4.[busf]8.*\[last_lane_param_0(\+(8))\]|v4.[busf]16.*\[last_lane_param_0(\+(8))\]|v4.[busf]32.*\[last_lane_param_0(\+(0))?\]}}
define void @last_lane(<6 x half> %value) {
  %lane = extractelement <6 x half> %value, i32 5
  store volatile half %lane, ptr addrspace(1) @out
  ret void
}

@out = external addrspace(1) global i64
; laneproof wrote this file, and replaces it only while it is unedited (checksum 755c885c).
