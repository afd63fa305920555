define i8 @f() {
  %v = insertelement <2 x i12> zeroinitializer, i12 -1, i32 0
  %b = bitcast <2 x i12> %v to <3 x i8>
  %e = extractelement <3 x i8> %b, i32 1
  ret i8 %e
}
