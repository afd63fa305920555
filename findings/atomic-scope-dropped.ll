; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx80
define i32 @f(ptr %p, i32 %v) {
  %r = atomicrmw add ptr %p, i32 %v monotonic
  ret i32 %r
}

define i32 @ordered(ptr %p, i32 %v) {
  %r = atomicrmw add ptr %p, i32 %v syncscope("device") seq_cst
  ret i32 %r
}
