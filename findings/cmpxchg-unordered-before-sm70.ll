; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_60
define i32 @f(ptr %lock, ptr %data) {
  %old = cmpxchg ptr %lock, i32 0, i32 1 syncscope("device") acquire acquire
  %r = load i32, ptr %data
  ret i32 %r
}
