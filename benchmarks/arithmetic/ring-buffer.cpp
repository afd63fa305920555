// Step a pipeline's stage and phase by many iterations at once.
#include <cassert>
#include <cstdint>

void check_ring_buffer(uint32_t count, uint32_t steps, uint32_t stages) {
  if (stages == 0 || stages > 4096 || count >> 30 || steps >> 30) return;
  uint32_t stage = count % stages, phase = count / stages & 1;
#ifdef BUGGY
  phase ^= stage + steps >= stages;
#else
  phase ^= (stage + steps) / stages & 1;
#endif
  stage = (stage + steps) % stages;
  assert(stage == (count + steps) % stages && phase == ((count + steps) / stages & 1));
}
