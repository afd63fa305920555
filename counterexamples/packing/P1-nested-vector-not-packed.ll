; P1-nested-vector-not-packed: the CHECK line holds the right bytes.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 g[2] = {16};
@g = addrspace(1) constant {<2 x i4>, i8} {<2 x i4> <i4 0, i4 1>, i8 0}
; laneproof wrote this file, and replaces it only while it is unedited (checksum af281009).
