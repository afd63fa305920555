// Cut a reduction into slices that are whole tiles. No slice may be empty.
#include <algorithm>
#include <cassert>
#include <cstdint>

static int ceilDiv(int a, int b) { return (a + b - 1) / b; }

void check_split_k(int k, int slices, int tile, int slice) {
  if (k <= 0 || k > 1 << 24 || slices <= 0 || slices > 1024 || tile <= 0 || tile > 256) return;
  const int length = ceilDiv(ceilDiv(k, slices), tile) * tile;
#ifndef BUGGY
  slices = ceilDiv(k, length);
#endif
  if (slice < 0 || slice >= slices) return;
  const int begin = slice * length, end = std::min(k, begin + length);
  assert(begin < end && begin % tile == 0);
  assert(slice + 1 < slices || end == k);
}
