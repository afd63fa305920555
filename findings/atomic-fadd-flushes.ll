; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx80
define float @f(ptr addrspace(1) %p, float %v) {
  %r = atomicrmw fadd ptr addrspace(1) %p, float %v syncscope("device") monotonic
  ret float %r
}
