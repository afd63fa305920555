; The vector belongs at byte 16, where loads look for it. The CHECK line holds the right words.
; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

@base = external addrspace(1) global i32

; CHECK: .u64 g[4] = {base, 0, 1, 0};
@g = addrspace(1) global {ptr addrspace(1), <2 x i64>} {ptr addrspace(1) @base, <2 x i64> <i64 1, i64 0>}
