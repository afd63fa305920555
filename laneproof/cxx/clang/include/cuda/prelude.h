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

// Clang gives these to the device alone.
#define LANEPROOF_MIN_MAX(R, A, B)                                                                                     \
  static inline __host__ R min(A a, B b) { return (R)a < (R)b ? a : b; }                                               \
  static inline __host__ R max(A a, B b) { return (R)a > (R)b ? a : b; }      
#define LANEPROOF_INTEGERS(T)                                                                                          \
  LANEPROOF_MIN_MAX(T, T, T)                                                                                           \
  LANEPROOF_MIN_MAX(unsigned T, unsigned T, unsigned T)                                                                \
  LANEPROOF_MIN_MAX(unsigned T, T, unsigned T)                                                                         \
  LANEPROOF_MIN_MAX(unsigned T, unsigned T, T)
#define LANEPROOF_FLOATS(R, A, B)                                                                                      \
  static inline __host__ R min(A a, B b) { return std::fmin(R(a), R(b)); }                                             \
  static inline __host__ R max(A a, B b) { return std::fmax(R(a), R(b)); }
LANEPROOF_INTEGERS(int)
LANEPROOF_INTEGERS(long)
LANEPROOF_INTEGERS(long long)
LANEPROOF_FLOATS(float, float, float)
LANEPROOF_FLOATS(double, double, double)
LANEPROOF_FLOATS(double, float, double)
LANEPROOF_FLOATS(double, double, float)
#undef LANEPROOF_MIN_MAX
#undef LANEPROOF_INTEGERS
#undef LANEPROOF_FLOATS

// Clang does not take this attribute's argument for a constant expression, which calls in rewritten code must be in.
namespace laneproof {
constexpr long long max_threads(long long threads, long long = 0, long long = 0) { return threads; }
template <long long N> struct LaunchBound {
  static constexpr long long value = N;
};
} // namespace laneproof
#undef __launch_bounds__
#define __launch_bounds__(...)                                                                                         \
  __attribute__((launch_bounds(::laneproof::LaunchBound<::laneproof::max_threads(__VA_ARGS__)>::value)))

// Clang has managed variables only for HIP.
#undef __managed__
#define __managed__ __device__ __attribute__((section("laneproof_managed")))

#ifndef __CUDA_ARCH__
#include "runtime.h"
#endif
#endif
