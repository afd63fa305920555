; P4-wide-lanes-rounded-to-bytes: the CHECK line holds the right bytes.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 g[3] = {0, 16};
@g = addrspace(1) constant <2 x i12> <i12 0, i12 1>
; laneproof wrote this file, and replaces it only while it is unedited (checksum 52e5f667).
