// A 64-bit product from 32-bit multiplies.
#include <cassert>
#include <cstdint>

static uint64_t multiply(uint64_t a, uint64_t b) {
  const uint32_t aLo = uint32_t(a), aHi = uint32_t(a >> 32), bLo = uint32_t(b), bHi = uint32_t(b >> 32);
  const uint64_t low = uint64_t{aLo} * bLo;
#ifdef BUGGY
  const uint32_t high = aLo * bHi + aHi * bLo;
#else
  const uint32_t high = uint32_t(low >> 32) + aLo * bHi + aHi * bLo;
#endif
  return uint64_t{high} << 32 | uint32_t(low);
}

void check_wide_multiply(uint64_t a, uint64_t b) { assert(multiply(a, b) == a * b); }
