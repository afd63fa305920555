// Correct a quotient that an approximate reciprocal left up to two short.
#include <cassert>
#include <cstdint>

void check_reciprocal_refine(uint32_t n, uint32_t d, uint32_t error) {
  if (d == 0 || error > 2 || error > n / d) return;
  uint32_t q = n / d - error, r = n - q * d;
  if (r >= d) ++q, r -= d;
#ifndef BUGGY
  if (r >= d) ++q, r -= d;
#endif
  assert(q == n / d && r == n % d);
}
