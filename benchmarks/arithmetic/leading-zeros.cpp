// Count a 64-bit word's leading zeros by halving.
#include <cassert>
#include <cstdint>

static unsigned leadingZeros(uint64_t v) {
  unsigned count = 0;
  for (unsigned step = 32; step; step /= 2)
    if (v >> (64 - step) == 0) count += step, v <<= step;
#ifdef BUGGY
  return count;
#else
  return count + (v == 0);
#endif
}

void check_leading_zeros(uint64_t v) {
  unsigned want = 64;
  for (uint64_t rest = v; rest; rest >>= 1) --want;
  assert(leadingZeros(v) == want);
}
