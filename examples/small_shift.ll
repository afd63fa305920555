; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_80
define i32 @widened(i16 %x) {
  %narrow = shl nsw i16 %x, 3
  %r = sext i16 %narrow to i32
  ret i32 %r
}
