define i32 @twice(i32 %x) {
  %y = shl i32 %x, 1
  ret i32 %y
}
define i32 @half(i32 %x) {
  %y = ashr i32 %x, 1
  ret i32 %y
}
