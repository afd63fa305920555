// Multiply by a constant of the form 2^a + 2^b or 2^a - 2^b with two shifts.
#include <cassert>
#include <cstdint>

void check_mul_by_shifts(uint32_t x, unsigned a, unsigned b, bool minus) {
  if (a >= 32 || b >= a) return;
  const uint32_t factor = minus ? (1u << a) - (1u << b) : (1u << a) + (1u << b);
  const uint32_t inner = x << (a - b);
#ifdef BUGGY
  assert((minus ? x - inner : inner + x) << b == x * factor);
#else
  assert((minus ? inner - x : inner + x) << b == x * factor);
#endif
}
