// The trips of `for (i = first; i < last; i += step)`.
#include <cassert>
#include <cstdint>

static uint32_t trips(int32_t first, int32_t last, int32_t step) {
  if (first >= last) return 0;
  const uint32_t span = uint32_t(last) - uint32_t(first);
#ifdef BUGGY
  return (span + uint32_t(step) - 1) / uint32_t(step);
#else
  return (span - 1) / uint32_t(step) + 1;
#endif
}

void check_trip_count(int32_t first, int32_t last, int32_t step) {
  if (step <= 0) return;
  const int64_t count = trips(first, last, step);
  assert(first + count * step >= last);
  assert(count == 0 || first + (count - 1) * step < last);
}
