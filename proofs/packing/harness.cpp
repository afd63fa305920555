// Prints a global that holds some vectors of one type side by side, between bytes that the printer gets right.
namespace laneproof {
enum { Size, Bits, Slot, Vectors, Lanes, Before, After };

static void print_vector(Constant *whole, AggBuffer &buffer) {
  LANEPROOF_OWNER printer;
  if (isa<UndefValue>(whole) | whole->isNullValue()) return;
  if (auto *lanes = dyn_cast<ConstantVector>(whole)) return printer.bufferAggregateConstVec(lanes, &buffer);
  for (unsigned i = 0; i < whole->laneCount; ++i)
    printer.LaneproofBase::bufferLEByte(whole->getAggregateElement(i), 0, &buffer);
}

extern "C" bool print_global() {
  AggBuffer buffer(laneproof_lane(Size));
  const unsigned vectors = laneproof_lane(Vectors), length = laneproof_lanes(Lanes) / vectors;
  for (unsigned i = 0; i < laneproof_lanes(Before); ++i) buffer.addByte(laneproof_lane(Before, i));
  for (unsigned i = 0; i < vectors; ++i) {
    const unsigned end = buffer.getCurpos() + laneproof_lane(Slot);
    print_vector(vector(Lanes, laneproof_lane(Bits), i * length, length), buffer);
    buffer.skipTo(end);
  }
  for (unsigned i = 0; i < laneproof_lanes(After); ++i) buffer.addByte(laneproof_lane(After, i));
  return true;
}

// Its arguments are the global's size, a lane's bits, and lanes that are not all zero.
extern "C" bool print_long_vector() {
  AggBuffer buffer(laneproof_lane(0));
  LANEPROOF_OWNER printer;
  printer.bufferAggregateConstVec(long_vector(2, laneproof_lane(1)), &buffer);
  return true;
}
} // namespace laneproof
