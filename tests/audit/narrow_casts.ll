; RUN: llc < %s -mtriple=nvptx -mcpu=sm_70
; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_70 -nvptx-short-ptr

@table = addrspace(4) constant [4 x i32] [i32 1, i32 2, i32 3, i32 5]

define i32 @to_shared(ptr %p) {
  %s = addrspacecast ptr %p to ptr addrspace(3)
  %q = getelementptr i32, ptr addrspace(3) %s, i32 1
  %v = load i32, ptr addrspace(3) %q
  ret i32 %v
}

define i32 @to_global(ptr %p) {
  %s = addrspacecast ptr %p to ptr addrspace(1)
  %v = load i32, ptr addrspace(1) %s
  ret i32 %v
}

define ptr @returned(ptr addrspace(5) %s) {
  %p = addrspacecast ptr addrspace(5) %s to ptr
  ret ptr %p
}

define ptr addrspace(3) @narrowed(ptr %p) {
  %s = addrspacecast ptr %p to ptr addrspace(3)
  ret ptr addrspace(3) %s
}

define i32 @in_table(i32 %i) {
  %q = getelementptr inbounds i32, ptr addrspacecast (ptr addrspace(4) @table to ptr), i32 %i
  %v = load i32, ptr %q
  ret i32 %v
}

define i32 @from_const_off(ptr addrspace(3) %s) {
  %p = addrspacecast ptr addrspace(3) %s to ptr
  %q = getelementptr i32, ptr %p, i32 1
  %v = load i32, ptr %q
  ret i32 %v
}
