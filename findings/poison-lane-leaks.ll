define i1 @f(ptr %p) {
  %a = load <2 x i64>, ptr %p, align 4
  %v = trunc nuw <2 x i64> %a to <2 x i1>
  store <2 x i1> %v, ptr %p
  %w = load volatile <2 x i1>, ptr %p
  %e = extractelement <2 x i1> %w, i32 1
  ret i1 %e
}
