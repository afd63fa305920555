define half @f(half %a) {
  %r = frem half %a, 1.0
  ret half %r
}
