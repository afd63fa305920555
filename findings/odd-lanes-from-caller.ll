declare void @g(<3 x i4>)

define void @f() {
  call void @g(<3 x i4> <i4 1, i4 2, i4 3>)
  ret void
}
