// An inclusive prefix sum across a warp, by shuffles.
#include <array>
#include <cassert>
#include <cstdint>

void check_warp_scan(const std::array<uint32_t, 16> &in, unsigned width) {
  if (width != 4 && width != 8 && width != 16) return;
  std::array<uint32_t, 16> v = in;
  for (unsigned step = 1; step < width; step *= 2) {
    const auto old = v;
    for (unsigned lane = 0; lane < 16; ++lane)
#ifdef BUGGY
      if (lane >= step) v[lane] += old[lane - step];
#else
      if (lane % width >= step) v[lane] += old[lane - step];
#endif
  }
  uint32_t sum = 0;
  for (unsigned lane = 0; lane < 16; ++lane) {
    sum = (lane % width ? sum : 0) + in[lane];
    assert(v[lane] == sum);
  }
}
