// Blocks for n elements. Adding first wraps for the largest n.
#include <cassert>
#include <cstdint>

static uint32_t ceilDiv(uint32_t n, uint32_t d) {
#ifdef BUGGY
  return (n + d - 1) / d;
#else
  return n / d + (n % d != 0);
#endif
}

void check_ceil_div(uint32_t n, uint32_t d) {
  if (d == 0) return;
  const uint64_t covered = uint64_t{ceilDiv(n, d)} * d;
  assert(covered >= n);
  assert(covered - n < d);
}
