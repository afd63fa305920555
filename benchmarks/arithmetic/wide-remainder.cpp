// A 64-bit division by a 16-bit divisor, from 32-bit divisions.
#include <cassert>
#include <cstdint>

void check_wide_remainder(uint64_t n, uint32_t d) {
#ifdef BUGGY
  if (d == 0 || d > 0x10001) return;
#else
  if (d == 0 || d > 0x10000) return;
#endif
  uint64_t q = 0;
  uint32_t r = 0;
  for (int shift = 48; shift >= 0; shift -= 16) {
    const uint32_t part = r << 16 | uint16_t(n >> shift);
    q = q << 16 | part / d;
    r = part % d;
  }
  assert(q == n / d && r == n % d);
}
