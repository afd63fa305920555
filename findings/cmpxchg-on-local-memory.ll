; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90
define i32 @f(ptr addrspace(5) %p, i32 %a) {
  %old = cmpxchg ptr addrspace(5) %p, i32 %a, i32 1 monotonic monotonic
  %r = extractvalue { i32, i1 } %old, 0
  ret i32 %r
}
