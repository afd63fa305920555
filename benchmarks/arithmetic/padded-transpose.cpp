// Padding each row by one element keeps a tile's elements apart.
#include <cassert>
#include <cstdint>

static uint32_t slot(uint32_t row, uint32_t column, uint32_t columns) {
#ifdef BUGGY
  return row * ((columns - 1) | 1) + column;
#else
  return row * (columns | 1) + column;
#endif
}

void check_padded_transpose(uint32_t a, uint32_t b, uint32_t columns) {
  if (columns == 0 || columns > 4096 || a >> 24 || b >> 24 || a == b) return;
  assert(slot(a / columns, a % columns, columns) != slot(b / columns, b % columns, columns));
}
