; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s

; CHECK: .b8 pair[1] = {33};
@pair = addrspace(1) constant <2 x i4> <i4 1, i4 2>

; CHECK: .b8 with_tail[2] = {33, 3};
@with_tail = addrspace(1) constant <3 x i4> <i4 1, i4 2, i4 3>

; Pasted from a compiler that takes the byte index for the lane index.
; CHECK: .b8 two_bytes[2] = {33, 50};
@two_bytes = addrspace(1) constant <4 x i4> <i4 1, i4 2, i4 3, i4 4>

@forgotten = addrspace(1) constant <4 x i2> <i2 0, i2 1, i2 2, i2 3>
