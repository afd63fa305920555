// Signed division that rounds down, as affine index maps need.
#include <cassert>
#include <cstdint>

static int32_t floorDiv(int32_t a, int32_t b) {
#ifdef BUGGY
  return a / b - (a % b != 0 && a < 0);
#else
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
#endif
}

void check_floor_divide(int32_t a, int32_t b) {
  if (b == 0 || (a == INT32_MIN && b == -1)) return;
  const int64_t rest = a - int64_t{floorDiv(a, b)} * b;
  assert(b > 0 ? 0 <= rest && rest < b : b < rest && rest <= 0);
}
