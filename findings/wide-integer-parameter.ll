define i96 @f(i96 %a) {
  ret i96 %a
}
