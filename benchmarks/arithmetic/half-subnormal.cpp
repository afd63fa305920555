// Convert binary32 to binary16, to nearest with ties to even, where the result is subnormal.
#include <cassert>
#include <cstdint>

static uint32_t toHalf(uint32_t f) {
  uint32_t mantissa = (f & 0x7FFFFF) | 0x800000;
  for (unsigned exponent = f >> 23; exponent < 113; ++exponent) {
#ifdef BUGGY
    mantissa >>= 1;
#else
    mantissa = mantissa >> 1 | (mantissa & 1);
#endif
  }
  return (mantissa + 0xFFF + (mantissa >> 13 & 1)) >> 13;
}

void check_half_subnormal(uint32_t f) {
  if (f >> 23 < 90 || f >> 23 > 112) return;
  const uint64_t exact = (f & 0x7FFFFF) | 0x800000, unit = uint64_t{1} << (126 - (f >> 23));
  const uint64_t below = exact / unit, rest = exact % unit;
  assert(toHalf(f) == below + (2 * rest > unit || (2 * rest == unit && below % 2)));
}
