; P3-lanes-do-not-straddle-bytes: the CHECK line holds the right bytes.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 g[2] = {64};
@g = addrspace(1) constant <3 x i3> <i3 0, i3 0, i3 1>
; laneproof wrote this file, and replaces it only while it is unedited (checksum e0b28e2c).
