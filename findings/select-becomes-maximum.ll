define float @f(float %a) {
  %low = fcmp ult float %a, 0.0
  %r = select i1 %low, float 0.0, float %a
  ret float %r
}
