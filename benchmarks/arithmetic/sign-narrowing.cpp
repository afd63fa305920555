// Use the 24-bit multiplier where the operands have enough sign bits.
#include <cassert>
#include <cstdint>

static unsigned signBits(int32_t v) {
  unsigned count = 1;
  while (count < 32 && (v >> (31 - count) & 1) == (v >> 31 & 1)) ++count;
  return count;
}

static int64_t multiply24(int32_t a, int32_t b) {
  return int64_t{int32_t(uint32_t(a) << 8) >> 8} * (int32_t(uint32_t(b) << 8) >> 8);
}

void check_sign_narrowing(int32_t a, int32_t b) {
#ifdef BUGGY
  if (signBits(a) < 8 || signBits(b) < 8) return;
#else
  if (signBits(a) < 9 || signBits(b) < 9) return;
#endif
  assert(multiply24(a, b) == int64_t{a} * b);
}
