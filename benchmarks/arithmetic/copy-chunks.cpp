// Lower a short copy to the widest moves that its alignment allows.
#include <array>
#include <cassert>
#include <cstdint>
#include <vector>

struct Move { unsigned offset, size; };

static std::vector<Move> lower(unsigned size, unsigned align) {
  std::vector<Move> moves;
  for (unsigned done = 0; done < size;) {
    unsigned width = align < 8 ? align : 8;
#ifdef BUGGY
    while (width > size) width /= 2;
#else
    while (width > size - done) width /= 2;
#endif
    moves.push_back({done, width});
    done += width;
  }
  return moves;
}

void check_copy_chunks(unsigned size, unsigned logAlign) {
  if (size > 24 || logAlign > 4) return;
  unsigned next = 0;
  for (const Move &move : lower(size, 1u << logAlign)) {
    assert(move.offset == next && move.offset % move.size == 0);
    next += move.size;
  }
  assert(next == size);
}
