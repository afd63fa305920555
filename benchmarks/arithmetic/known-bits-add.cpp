// The bits of a sum that are known from those of its operands.
#include <cassert>
#include <cstdint>

void check_known_bits_add(uint64_t a, uint64_t b, uint64_t knownA, uint64_t knownB) {
  const uint64_t least = (a & knownA) + (b & knownB), most = (a | ~knownA) + (b | ~knownB);
#ifdef BUGGY
  const uint64_t known = ~(least ^ most);
#else
  const uint64_t known = ~(least ^ most) & knownA & knownB;
#endif
  assert(((a + b) & known) == (least & known));
}
