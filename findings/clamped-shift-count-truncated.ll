define i64 @f(i64 %x, i64 %n) {
  %over = icmp ugt i64 %n, 63
  %shifted = shl i64 %x, %n
  %r = select i1 %over, i64 0, i64 %shifted
  ret i64 %r
}
