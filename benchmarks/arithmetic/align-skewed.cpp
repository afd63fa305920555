// Round up to a multiple plus a skew. A mask serves only for powers of two.
#include <cassert>
#include <cstdint>

static uint64_t alignTo(uint64_t value, uint64_t align, uint64_t skew) {
  skew %= align;
#ifdef BUGGY
  return ((value + align - 1 - skew) & ~(align - 1)) + skew;
#else
  return (value + align - 1 - skew) / align * align + skew;
#endif
}

void check_align_skewed(uint64_t value, uint32_t align, uint32_t skew) {
  if (align == 0 || value >> 62) return;
  const uint64_t got = alignTo(value, align, skew);
  assert(got >= value && got - value < align);
  assert(got % align == skew % align);
}
