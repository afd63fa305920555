// Recover a thread's coordinates from its flat number.
#include <cassert>
#include <cstdint>

void check_delinearise(uint32_t x, uint32_t y, uint32_t z, uint32_t nx, uint32_t ny) {
  if (nx > 1024 || ny > 1024 || x >= nx || y >= ny || z >= 64) return;
  const uint32_t flat = (z * ny + y) * nx + x;
  assert(flat % nx == x);
#ifdef BUGGY
  assert(flat / ny % nx == y);
#else
  assert(flat / nx % ny == y);
#endif
  assert(flat / (nx * ny) == z);
}
