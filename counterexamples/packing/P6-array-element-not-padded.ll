; P6-array-element-not-padded: the CHECK line holds the right bytes.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 g[8] = {1, 0, 0, 0, 1};
@g = addrspace(1) constant [2 x i24] [i24 1, i24 1]
; laneproof wrote this file, and replaces it only while it is unedited (checksum dbbb3ce9).
