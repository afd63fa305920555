// A 64-bit arithmetic shift from 32-bit halves.
#include <cassert>
#include <cstdint>

static int64_t shiftRight(int64_t v, unsigned n) {
  const uint32_t lo = uint32_t(v);
  const int32_t hi = int32_t(v >> 32);
  if (n >= 32) return int64_t(uint64_t(uint32_t(hi >> 31)) << 32 | uint32_t(hi >> (n - 32)));
#ifdef BUGGY
  const uint32_t carried = uint32_t(hi) << (-n & 31);
#else
  const uint32_t carried = uint32_t(hi) << 1 << (31 - n);
#endif
  return int64_t(uint64_t(uint32_t(hi >> n)) << 32 | carried | lo >> n);
}

void check_funnel_shift(int64_t v, unsigned n) {
  if (n < 64) assert(shiftRight(v, n) == v >> n);
}
