define i12 @f(ptr %p) {
  %v = load <6 x i12>, ptr %p, align 2
  %e = extractelement <6 x i12> %v, i32 1
  ret i12 %e
}
