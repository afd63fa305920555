// Lay out stack slots, each at its own alignment.
#include <array>
#include <cassert>
#include <cstdint>

static uint32_t alignUp(uint32_t v, uint32_t a) { return (v + a - 1) / a * a; }

void check_frame_layout(const std::array<uint16_t, 4> &sizes, const std::array<uint8_t, 4> &logs) {
  std::array<uint32_t, 4> offsets{};
  uint32_t end = 0;
  for (unsigned i = 0; i < 4; ++i) {
    if (logs[i] > 7) return;
#ifdef BUGGY
    offsets[i] = end;
    end += alignUp(sizes[i], 1u << logs[i]);
#else
    offsets[i] = alignUp(end, 1u << logs[i]);
    end = offsets[i] + sizes[i];
#endif
  }
  for (unsigned i = 0; i < 4; ++i) {
    assert(offsets[i] % (1u << logs[i]) == 0);
    assert(offsets[i] + sizes[i] <= (i < 3 ? offsets[i + 1] : end));
  }
}
