// What a harness needs for CUDA, and the parts of CUDA's own types.
// From now on, `threadIdx` and its like are inputs.
extern "C" void laneproof_on_device();

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace laneproof {
#ifndef LANEPROOF_DEVICE_HARNESS
// Runs a device function in each thread of a launch.
template <class F> __global__ void in_threads(F function) { function(); }
#endif

// `Number` has the bits of the one field, which is `__x` in each.
template <class Number> struct CudaNumber {
  template <class V, class Whole> static void each(int place, Whole &whole) {
    if constexpr (same<V, Fill>)
      whole.__x = __builtin_bit_cast(decltype(whole.__x), V::template number<Number>(place, bits_of<Number>));
    else V::visit(place, __builtin_bit_cast(Number, whole.__x));
  }
};
template <> struct Parts<__half> : CudaNumber<_Float16> {};
template <> struct Parts<__nv_bfloat16> : CudaNumber<__bf16> {};
template <> struct Parts<__nv_fp8_e4m3> : CudaNumber<uint8_t> {};
template <> struct Parts<__nv_fp8_e5m2> : CudaNumber<uint8_t> {};

template <int Lanes> struct CudaVector {
  template <class V, class Whole> static void each(int place, Whole &whole) {
    V::visit(laneproof_field(place, "x"), whole.x);
    if constexpr (Lanes > 1) V::visit(laneproof_field(place, "y"), whole.y);
    if constexpr (Lanes > 2) V::visit(laneproof_field(place, "z"), whole.z);
    if constexpr (Lanes > 3) V::visit(laneproof_field(place, "w"), whole.w);
  }
};
#define LANEPROOF_VECTOR(name, lanes) template <> struct Parts<::name> : CudaVector<lanes> {};
#define LANEPROOF_VECTORS(name)                                                                                        \
  LANEPROOF_VECTOR(name##1, 1) LANEPROOF_VECTOR(name##2, 2) LANEPROOF_VECTOR(name##3, 3) LANEPROOF_VECTOR(name##4, 4)
LANEPROOF_VECTORS(char) LANEPROOF_VECTORS(uchar) LANEPROOF_VECTORS(short) LANEPROOF_VECTORS(ushort)
LANEPROOF_VECTORS(int) LANEPROOF_VECTORS(uint) LANEPROOF_VECTORS(long) LANEPROOF_VECTORS(ulong)
LANEPROOF_VECTORS(longlong) LANEPROOF_VECTORS(ulonglong) LANEPROOF_VECTORS(float) LANEPROOF_VECTORS(double)
LANEPROOF_VECTOR(dim3, 3) LANEPROOF_VECTOR(__half2, 2) LANEPROOF_VECTOR(__nv_bfloat162, 2)
} // namespace laneproof
