; llvm22-lone-vector-not-packed: the CHECK line holds the right bytes.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 g[1] = {16};
@g = addrspace(1) constant <2 x i4> <i4 0, i4 1>
; laneproof wrote this file, and replaces it only while it is unedited (checksum 05ef72d4).
