; byte-index-used-as-lane-index-i1: the CHECK line holds the right bytes.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 g[2] = {0, 128};
@g = addrspace(1) constant <16 x i1> <i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1>
; laneproof wrote this file, and replaces it only while it is unedited (checksum 755441b2).
