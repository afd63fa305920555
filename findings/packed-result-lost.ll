declare <{i8, <2 x i16>}> @g()

define i16 @f() {
  %s = call <{i8, <2 x i16>}> @g()
  %v = extractvalue <{i8, <2 x i16>}> %s, 1
  %e = extractelement <2 x i16> %v, i32 0
  ret i16 %e
}
