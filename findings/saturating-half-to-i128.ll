define i128 @f(half %x) {
  %r = call i128 @llvm.fptoui.sat.i128.f16(half %x)
  ret i128 %r
}
declare i128 @llvm.fptoui.sat.i128.f16(half)
