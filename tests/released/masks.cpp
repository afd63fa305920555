#include <cassert>
enum class Width { Byte, Half, Word };
struct Field { unsigned char offset, bits; };
static const unsigned sizes[] = {1, 2};

unsigned low_mask(unsigned bits) {
  unsigned top = 1u << bits;
  return top - 1;
}
unsigned size_of(Width width, const Field *field) { return sizes[(int)width] + field->bits; }
unsigned bytes(unsigned bits) { return (bits + 7) / 8; }

void check_field(Field field, bool wide) { assert(!wide || field.offset + field.bits < 300); }
