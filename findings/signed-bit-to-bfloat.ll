define bfloat @f(i1 %a) {
  %r = sitofp i1 %a to bfloat
  ret bfloat %r
}
