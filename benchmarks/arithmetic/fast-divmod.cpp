// Division by a launch constant, with the multiplier that the host computes. It serves dividends below 2^31.
#include <cassert>
#include <cstdint>

struct FastDivmod {
  uint32_t divisor, multiplier = 0, shift = 0;

  explicit FastDivmod(uint32_t d) : divisor(d) {
    if (d == 1) return;
    unsigned log = 0;
    while ((1u << log) < d) ++log;
    multiplier = uint32_t(((uint64_t{1} << (31 + log)) + d - 1) / d);
    shift = log - 1;
  }

  uint32_t quotient(uint32_t n) const { return divisor == 1 ? n : uint32_t(uint64_t{n} * multiplier >> 32) >> shift; }
};

void check_fast_divmod(uint32_t n, uint16_t d) {
  if (d == 0) return;
#ifndef BUGGY
  if (n >> 31) return;
#endif
  assert(FastDivmod(d).quotient(n) == n / d);
}
