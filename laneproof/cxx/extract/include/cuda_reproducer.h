// Makes a harness's inputs in managed memory, for a program that nvcc compiles.
#include <cassert>
#include <cstdio>
#include <cstring>
#include <type_traits>

namespace laneproof {
template <class T> using PointerTo = T *;
template <class T> struct Bare { using type = std::remove_cv_t<T>; };
template <class T> struct Bare<T *__restrict__> { using type = T *; };
template <class T> struct Bare<T *const __restrict__> { using type = T *; };
template <class T> using Stored = typename Bare<std::remove_reference_t<T>>::type;
template <class T> using Sized = std::conditional_t<std::is_void<T>::value, unsigned char, T>;
template <class P> using ElementOf = Sized<std::remove_cv_t<std::remove_pointer_t<Stored<P>>>>;
template <class T> constexpr size_t large_enough = (size_t(1) << 28) / sizeof(T);

template <class T> T *zeroed(size_t length) {
  void *items = nullptr;
  if (length && cudaMallocManaged(&items, length * sizeof(T)) != cudaSuccess) fputs("no memory for an input\n", stderr), exit(2);
  return static_cast<T *>(items ? memset(items, 0, length * sizeof(T)) : items);
}
// What a pointer leads to, which is made on first use. Anything else is itself.
template <class T> T &at(T &x) { return x; }
template <class T> Stored<T> &at(T *&pointer) {
  if (!pointer) pointer = zeroed<Stored<T>>(1);
  return const_cast<Stored<T> &>(*pointer);
}
template <class T> void set(T &x, unsigned long long bits) { memcpy((void *)&x, &bits, sizeof x < 8 ? sizeof x : 8); }

template <class T> __host__ __device__ void print(const T &result) {
  printf("the result's bytes are");
  for (size_t i = 0; i < sizeof result; ++i) printf(" %02x", reinterpret_cast<const unsigned char *>(&result)[i]);
  printf("\n");
}
struct Nothing {};
template <class T> __host__ __device__ T operator,(T &&result, Nothing) { return static_cast<T &&>(result); }
} // namespace laneproof
