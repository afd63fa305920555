define bfloat @f(i128 %x) {
  %r = uitofp i128 %x to bfloat
  ret bfloat %r
}
