// Read a lane of 3, 5 or 6 bits, which may straddle two words.
#include <array>
#include <cassert>
#include <cstdint>

static uint32_t lane(const std::array<uint32_t, 6> &words, unsigned index, unsigned bits) {
  const unsigned first = index * bits, word = first / 32, offset = first % 32;
  uint32_t value = words[word] >> offset;
#ifdef BUGGY
  if (offset + bits > 33) value |= words[word + 1] << (32 - offset);
#else
  if (offset + bits > 32) value |= words[word + 1] << (32 - offset);
#endif
  return value & ((1u << bits) - 1);
}

void check_straddling_lanes(const std::array<uint32_t, 6> &words, unsigned index, unsigned bits) {
  if (index >= 32 || (bits != 3 && bits != 5 && bits != 6)) return;
  uint32_t want = 0;
  for (unsigned k = 0; k < bits; ++k) {
    const unsigned p = index * bits + k;
    want |= (words[p / 32] >> p % 32 & 1) << k;
  }
  assert(lane(words, index, bits) == want);
}
