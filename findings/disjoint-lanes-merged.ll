define <2 x i8> @f(i16 %x) {
  %v = bitcast i16 %x to <2 x i8>
  %r = or disjoint <2 x i8> %v, <i8 1, i8 1>
  ret <2 x i8> %r
}
