; llvm22-nested-vector-not-padded: the CHECK line holds the right bytes.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 g[8] = {0, 0, 1, 0, 1};
@g = addrspace(1) constant {<3 x i8>, i8} {<3 x i8> <i8 0, i8 0, i8 1>, i8 1}
; laneproof wrote this file, and replaces it only while it is unedited (checksum 2bfc4539).
