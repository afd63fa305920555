// Split an offset into an immediate field and a remainder for a register.
#include <cassert>
#include <cstdint>

void check_split_offset(int64_t offset, unsigned bits) {
  if (bits < 11 || bits > 24) return;
  const int64_t unit = int64_t{1} << (bits - 1);
  const int64_t remainder = offset / unit * unit;
#ifdef BUGGY
  const int64_t immediate = offset & (unit - 1);
#else
  const int64_t immediate = offset - remainder;
#endif
  assert(-unit <= immediate && immediate < unit);
  assert(remainder + immediate == offset);
}
