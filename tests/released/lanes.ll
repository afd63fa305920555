define i32 @twice(i32 %x) {
  %y = add i32 %x, %x
  ret i32 %y
}
define i32 @half(i32 %x) {
  %y = sdiv i32 %x, 2
  ret i32 %y
}
