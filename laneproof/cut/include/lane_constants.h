// For a specification's harness: arguments as LLVM constants, and a constant as the result.
#include "constants.h"
#include "lanes.h"

namespace laneproof {
using namespace standins;

inline Constant *scalar(unsigned argument, unsigned bits, unsigned index = 0) {
  LLVMContext context;
  const uint8_t state = laneproof_state(argument, index);
  const uint64_t number = state ? 0 : laneproof_lane(argument, index) & maxUIntN(bits);
  return Constant::make(Value::Form(state), IntegerType::get(context, bits), number);
}

inline Constant *vector(unsigned argument, unsigned bits, unsigned first, unsigned count) {
  auto **lanes = new Constant *[count];
  for (unsigned i = 0; i < count; ++i) lanes[i] = scalar(argument, bits, first + i);
  return Constant::vector(lanes, count);
}

inline Constant *vector(unsigned argument, unsigned bits) { return vector(argument, bits, 0, laneproof_lanes(argument)); }

inline void emit(const Constant *constant) {
  const bool isVector = constant->getType()->isVectorTy();
  for (unsigned i = 0; i < (isVector ? constant->partCount : 1); ++i) {
    const Constant *lane = isVector ? constant->parts[i].used : constant;
    detail::modelled(lane->form <= Value::Poison, "a result that is not yet folded");
    laneproof_emit(i, lane->number, lane->form);
  }
}
} // namespace laneproof
