define ptx_kernel void @f(ptr %p, i24 %x) {
  store i24 %x, ptr %p
  ret void
}
