define i32 @f(i4 %x) {
  %r = zext i4 %x to i32
  ret i32 %r
}
