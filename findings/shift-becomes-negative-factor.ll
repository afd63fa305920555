define i32 @f(i16 %x) {
  %narrow = shl nsw i16 %x, 15
  %r = sext i16 %narrow to i32
  ret i32 %r
}
