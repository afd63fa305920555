// Division by a small constant, for dividends below 2^31.
#include <cassert>
#include <cstdint>

void check_magic_round_up(uint32_t n, uint32_t d) {
  if (d == 0 || d > 100 || n >> 31) return;
  unsigned log = 0;
  while ((1u << log) < d) ++log;
#ifdef BUGGY
  const unsigned shift = 30 + log;
#else
  const unsigned shift = 31 + log;
#endif
  const uint64_t factor = ((uint64_t{1} << shift) + d - 1) / d;
  assert(n * factor >> shift == n / d);
}
