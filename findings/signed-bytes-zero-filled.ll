define i1 @f(<4 x i8> %a, <4 x i8> %b) {
  %x = extractelement <4 x i8> %a, i32 1
  %y = extractelement <4 x i8> %b, i32 1
  %r = icmp sgt i8 %x, %y
  ret i1 %r
}
