define <2 x i32> @f(<2 x i32> %a) {
  %r = call <2 x i32> @llvm.bswap.v2i32(<2 x i32> %a)
  ret <2 x i32> %r
}
