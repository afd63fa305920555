// Tell whether a signed product fits, from its high half.
#include <cassert>
#include <cstdint>

static int32_t multiplySaturating(int32_t a, int32_t b) {
  const int32_t low = int32_t(uint32_t(a) * uint32_t(b)), high = int32_t(int64_t{a} * b >> 32);
#ifdef BUGGY
  if (high == 0 || high == -1) return low;
#else
  if (high == low >> 31) return low;
#endif
  return (a ^ b) < 0 ? INT32_MIN : INT32_MAX;
}

void check_saturating_multiply(int32_t a, int32_t b) {
  const int64_t exact = int64_t{a} * b;
  assert(multiplySaturating(a, b) == (exact < INT32_MIN ? INT32_MIN : exact > INT32_MAX ? INT32_MAX : exact));
}
