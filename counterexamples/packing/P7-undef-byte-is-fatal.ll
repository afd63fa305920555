; P7-undef-byte-is-fatal: the CHECK line holds the right bytes.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 g[2] = {};
@g = addrspace(1) constant <3 x i4> <i4 undef, i4 undef, i4 0>
; laneproof wrote this file, and replaces it only while it is unedited (checksum 390437da).
