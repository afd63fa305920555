; P5-zero-lane-written-too-wide: the CHECK line holds the right bytes.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 g[6] = {0, 0, 0, 1};
@g = addrspace(1) constant <2 x i24> <i24 0, i24 1>
; laneproof wrote this file, and replaces it only while it is unedited (checksum ccf1c38b).
