// The parts of NVPTXAsmPrinter that its vector packer calls, for integer constants, as LLVM 23 has them.
#include "lane_constants.h"

namespace laneproof {
class AggBuffer {
  unsigned size, position = 0;

public:
  explicit AggBuffer(unsigned size) : size(size) {
    if (size) laneproof_emit(size - 1, 0);
  }
  unsigned getBufferSize() const { return size; }
  unsigned getCurpos() const { return position; }
  void skipTo(unsigned end) { position = position < end ? end : position; }
  void addByte(uint8_t byte) {
    if (position >= size) laneproof_fail("a byte is written past the end of the global");
    laneproof_emit(position++, byte);
  }
  void addZeros(unsigned count) {
    for (unsigned i = 0; i < count; ++i) addByte(0);
  }
  void addBytes(const unsigned char *bytes, unsigned count, unsigned slot) {
    for (unsigned i = 0; i < count; ++i) addByte(bytes[i]);
    if (slot > count) addZeros(slot - count);
  }
};

struct LaneproofBase {
  using AggBuffer = laneproof::AggBuffer;
  const DataLayout &getDataLayout() const {
    static DataLayout layout;
    return layout;
  }
  // A zero or undefined integer takes its allocation size, and any other its store size.
  void bufferLEByte(const Constant *constant, int slot, AggBuffer *buffer) const {
    const unsigned bytes = (constant->type->bits + 7) / 8;
    if ((bytes == 1) & (slot == 0) & !constant->laneCount) return buffer->addByte(constant->number);
    LANEPROOF_MODELLED(!constant->laneCount && bytes <= 8, "bufferLEByte of a vector or of more than 64 bits");
    for (unsigned i = 0; i < bytes; ++i) buffer->addByte(constant->number >> 8 * i);
    const bool widened = bytes & (bytes - 1) && (isa<UndefValue>(constant) || constant->isNullValue());
    const unsigned room = slot ? slot : widened ? PowerOf2Ceil(bytes) : bytes;
    if (room > bytes) buffer->addZeros(room - bytes);
  }
};
} // namespace laneproof
