; byte-index-used-as-lane-index-i2: the CHECK line holds the right bytes.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 g[2] = {0, 64};
@g = addrspace(1) constant <8 x i2> <i2 0, i2 0, i2 0, i2 0, i2 0, i2 0, i2 0, i2 1>
; laneproof wrote this file, and replaces it only while it is unedited (checksum 7a80656c).
