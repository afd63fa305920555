// Refuse an allocation whose size in bytes does not fit 32 bits.
#include <cassert>
#include <cstdint>

static bool fits(uint32_t count, uint32_t size) {
#ifdef BUGGY
  return count * size >= count;
#else
  return count <= UINT32_MAX / size;
#endif
}

void check_size_overflow(uint32_t count, uint32_t size) {
  if (size == 0) return;
  assert(fits(count, size) == (uint64_t{count} * size <= UINT32_MAX));
}
