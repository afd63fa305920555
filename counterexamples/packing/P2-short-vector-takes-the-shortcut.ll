; P2-short-vector-takes-the-shortcut: the CHECK line holds the right bytes.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 g[2] = {32};
@g = addrspace(1) constant <2 x i5> <i5 0, i5 1>
; laneproof wrote this file, and replaces it only while it is unedited (checksum 051d6378).
