; RUN: llc < %s -mtriple=nvptx -mcpu=sm_70
; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_70 -nvptx-short-ptr

@tile = internal addrspace(3) global [8 x i32] undef
@table = addrspace(4) constant [4 x i32] [i32 1, i32 2, i32 3, i32 5]
@plain = global [2 x i32] [i32 1, i32 2]

define i32 @second(ptr %p) {
  %q = getelementptr i32, ptr %p, i32 1
  %v = load i32, ptr %q
  ret i32 %v
}

define i32 @unaligned(ptr addrspace(3) %p) {
  %v = load i32, ptr addrspace(3) %p, align 1
  ret i32 %v
}

define void @pair(ptr addrspace(3) %p, i32 %a, i32 %b) {
  %q = getelementptr i32, ptr addrspace(3) %p, i32 1
  store i32 %a, ptr addrspace(3) %p, align 8
  store i32 %b, ptr addrspace(3) %q, align 4
  ret void
}

define ptx_kernel void @kernel(ptr %p, ptr addrspace(1) %in, i32 %i) {
  %q = getelementptr i32, ptr %p, i32 %i
  %v = load i32, ptr addrspace(1) %in
  store i32 %v, ptr %q
  ret void
}

define void @in_tile(i32 %i, i32 %v) {
  %q = getelementptr [8 x i32], ptr addrspace(3) @tile, i32 0, i32 %i
  store i32 %v, ptr addrspace(3) %q
  ret void
}

define i32 @in_table(i32 %i) {
  %q = getelementptr [4 x i32], ptr addrspace(4) @table, i32 0, i32 %i
  %v = load i32, ptr addrspace(4) %q
  ret i32 %v
}

define i32 @in_plain(i32 %i) {
  %q = getelementptr [2 x i32], ptr @plain, i32 0, i32 %i
  %v = load i32, ptr %q
  ret i32 %v
}

define ptr @address() {
  ret ptr @plain
}

define i32 @on_stack(i32 %i, i32 %v) {
  %a = alloca [2 x i32], align 8
  %b = getelementptr i32, ptr %a, i32 1
  store volatile i32 7, ptr %a
  store volatile i32 %v, ptr %b
  %q = getelementptr i32, ptr %a, i32 %i
  %r = load i32, ptr %q
  ret i32 %r
}

define i32 @either(i1 %c, ptr %p, ptr %q) {
  %r = select i1 %c, ptr %p, ptr %q
  %v = load i32, ptr %r
  ret i32 %v
}
