define i1 @f(bfloat %a) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %r = fcmp ogt bfloat %a, 0.0
  ret i1 %r
}
