// Signed division by 7 through a multiply-high.
#include <cassert>
#include <cstdint>

static int32_t divideBy7(int32_t n) {
  const int32_t high = int32_t(int64_t{n} * int32_t(0x92492493) >> 32);
  const int32_t q = (high + n) >> 2;
#ifdef BUGGY
  return q + (q < -1);
#else
  return q + int32_t(uint32_t(n) >> 31);
#endif
}

void check_signed_magic(int32_t n) { assert(divideBy7(n) == n / 7); }
