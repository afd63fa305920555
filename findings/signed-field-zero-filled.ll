define i32 @f(i32 %x) {
  %kept = and i32 %x, -64
  %r = ashr exact i32 %kept, 6
  ret i32 %r
}
