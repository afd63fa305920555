declare void @g(<2 x i8>)

define void @f(<2 x i8> %v) {
  call void @g(<2 x i8> %v)
  ret void
}
