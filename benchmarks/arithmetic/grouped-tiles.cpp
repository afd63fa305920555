// Visit a grid of tiles in groups of rows. The last group may be short.
#include <algorithm>
#include <cassert>
#include <cstdint>

struct Tile { uint32_t row, column; };

static Tile tileFor(uint32_t id, uint32_t rows, uint32_t columns, uint32_t group) {
  const uint32_t perGroup = group * columns, first = id / perGroup * group;
#ifdef BUGGY
  const uint32_t height = group;
#else
  const uint32_t height = std::min(rows - first, group);
#endif
  return {first + id % perGroup % height, id % perGroup / height};
}

void check_grouped_tiles(uint16_t rows, uint16_t columns, uint8_t group, uint32_t id) {
  if (group == 0 || id >= uint32_t{rows} * columns) return;
  const Tile tile = tileFor(id, rows, columns, group);
  assert(tile.row < rows && tile.column < columns);
}
