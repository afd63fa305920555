// Use the 24-bit multiplier where the operands fit it.
#include <cassert>
#include <cstdint>

static int32_t signExtend24(uint32_t v) { return int32_t(v << 8) >> 8; }

static bool fits(int32_t v) {
#ifdef BUGGY
  return v >= -(1 << 23) && v <= 1 << 23;
#else
  return v >= -(1 << 23) && v < 1 << 23;
#endif
}

void check_multiply_24(int32_t a, int32_t b) {
  if (!fits(a) || !fits(b)) return;
  assert(int64_t{signExtend24(a)} * signExtend24(b) == int64_t{a} * b);
}
