define void @f(<2 x i16> %a, ptr %p) {
  %v = trunc <2 x i16> %a to <2 x i1>
  store <2 x i1> %v, ptr %p
  ret void
}
