define i1 @f(float %a) {
  %r = fptoui float %a to i1
  ret i1 %r
}
