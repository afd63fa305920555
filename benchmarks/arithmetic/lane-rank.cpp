// A lane's rank among the active lanes, from two 32-bit counts.
#include <cassert>
#include <cstdint>

static unsigned count(uint32_t v) {
  v -= v >> 1 & 0x55555555;
  v = (v & 0x33333333) + (v >> 2 & 0x33333333);
  return ((v + (v >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
}

void check_lane_rank(uint16_t active, unsigned lane) {
  if (lane >= 16) return;
#ifdef BUGGY
  const uint32_t below = (2u << lane) - 1;
#else
  const uint32_t below = (1u << lane) - 1;
#endif
  unsigned want = 0;
  for (unsigned other = 0; other < lane; ++other) want += active >> other & 1;
  assert(count(active & below) == want);
}
