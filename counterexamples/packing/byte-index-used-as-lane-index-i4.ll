; byte-index-used-as-lane-index-i4: the CHECK line holds the right bytes.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 g[2] = {0, 16};
@g = addrspace(1) constant <4 x i4> <i4 0, i4 0, i4 0, i4 1>
; laneproof wrote this file, and replaces it only while it is unedited (checksum a70fabc4).
