// Insert a bit field, then extract it again.
#include <cassert>
#include <cstdint>

static uint64_t ones(unsigned width) {
#ifdef BUGGY
  return (uint64_t{1} << (width & 63)) - 1;
#else
  return ~uint64_t{0} >> (64 - width);
#endif
}

void check_field_insert(uint64_t word, uint64_t value, unsigned offset, unsigned width) {
  if (width == 0 || width > 64 || offset > 64 - width) return;
  const uint64_t mask = ones(width) << offset;
  const uint64_t merged = (word & ~mask) | (value << offset & mask);
  const unsigned above = 64 - width;
  assert(merged << (above - offset) >> above == value << above >> above);
  assert(((merged ^ word) & ~mask) == 0);
}
