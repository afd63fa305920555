// A dot product of 4-bit weights with a zero point, which is taken out of the loop.
#include <array>
#include <cassert>
#include <cstdint>

void check_offset_dot(uint32_t weights, const std::array<int8_t, 8> &x) {
  int32_t dot = 0, sum = 0, want = 0;
  for (unsigned i = 0; i < 8; ++i) {
    const int w = weights >> (4 * i) & 15;
    dot += w * x[i];
    sum += x[i];
    want += (w - 8) * x[i];
  }
#ifdef BUGGY
  assert(dot - 8 * int8_t(sum) == want);
#else
  assert(dot - 8 * sum == want);
#endif
}
