// Divide by shifting and subtracting, as a target without a divider does.
#include <cassert>
#include <cstdint>

void check_restoring_divide(uint16_t n, uint16_t d) {
  if (d == 0) return;
  uint32_t q = 0, r = 0;
  for (int bit = 15; bit >= 0; --bit) {
    r = r << 1 | (n >> bit & 1);
#ifdef BUGGY
    if (r > d) r -= d, q |= 1u << bit;
#else
    if (r >= d) r -= d, q |= 1u << bit;
#endif
  }
  assert(q == uint32_t(n / d) && r == uint32_t(n % d));
}
