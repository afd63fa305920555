// With a swizzle, the threads that read one column meet in no bank.
#include <cassert>
#include <cstdint>

static unsigned bank(unsigned row, unsigned column, unsigned pitch) {
#ifdef BUGGY
  return (row * pitch + (column ^ row % 16)) % 32;
#else
  return (row * pitch + (column ^ row % 32)) % 32;
#endif
}

void check_bank_conflict(unsigned first, unsigned a, unsigned b, unsigned column, unsigned pitch) {
  if (pitch == 0 || pitch % 32 || column >= pitch || a >= 32 || b >= a) return;
  assert(bank(first + a, column, pitch) != bank(first + b, column, pitch));
}
