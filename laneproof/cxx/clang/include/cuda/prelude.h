// Comes before every CUDA file, as cuda_runtime.h does under nvcc.
#ifndef LANEPROOF_CUDA_PRELUDE_H
#define LANEPROOF_CUDA_PRELUDE_H
#pragma GCC system_header
#include <__clang_cuda_runtime_wrapper.h>

#include <assert.h>
#include <cstdint>

#ifndef __CUDACC_VER_MAJOR__
#define __CUDACC_VER_MAJOR__ (CUDA_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDA_VERSION % 1000 / 10)
#define __CUDACC_VER_BUILD__ 0
#endif

// Clang has managed variables only for HIP.
#undef __managed__
#define __managed__ __device__ __attribute__((section("laneproof_managed")))

#ifndef __CUDA_ARCH__
#include "runtime.h"
#endif
#endif
