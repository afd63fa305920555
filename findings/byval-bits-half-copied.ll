declare void @g(ptr byval({ i1, i1 }) align 4)
define void @f(ptr %a) {
  call void @g(ptr byval({ i1, i1 }) align 4 %a)
  ret void
}
