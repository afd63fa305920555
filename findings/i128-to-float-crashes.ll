define float @f(i128 %x) {
  %r = uitofp i128 %x to float
  ret float %r
}
