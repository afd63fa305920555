// The high half of a 32-bit product from 16-bit multiplies.
#include <cassert>
#include <cstdint>

static uint32_t multiplyHigh(uint32_t a, uint32_t b) {
  const uint32_t a0 = a & 0xFFFF, a1 = a >> 16, b0 = b & 0xFFFF, b1 = b >> 16;
  const uint32_t t = a1 * b0 + (a0 * b0 >> 16);
#ifdef BUGGY
  return a1 * b1 + ((t + a0 * b1) >> 16);
#else
  return a1 * b1 + (t >> 16) + (((t & 0xFFFF) + a0 * b1) >> 16);
#endif
}

void check_multiply_high(uint32_t a, uint32_t b) { assert(multiplyHigh(a, b) == uint64_t{a} * b >> 32); }
