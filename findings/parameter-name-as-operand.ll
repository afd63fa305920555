define i32 @f(<4 x i32> %v, i64 %i) {
  %r = extractelement <4 x i32> %v, i64 %i
  ret i32 %r
}
