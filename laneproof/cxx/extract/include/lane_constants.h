// For a specification's harness: arguments as LLVM constants, and a constant as the result.
#include "constants.h"
#include "lanes.h"

namespace laneproof {
using namespace standins;

inline Constant *scalar(unsigned argument, unsigned bits) {
  const uint64_t number = laneproof_lane(argument) & UINT64_MAX >> (64 - bits);
  return Constant::make(Value::Form(laneproof_state(argument)), Type::at(0, bits), number);
}

inline Constant *vector(unsigned argument, unsigned bits, unsigned first, unsigned count) {
  LANEPROOF_MODELLED(count < 2 * standins::detail::most_elements, "a constant of more than 2047 lanes");
  auto **lanes = standins::detail::storage<Constant *>(count);
  Type *type = Type::at(0, bits);
  const uint64_t mask = UINT64_MAX >> (64 - bits);
  for (unsigned i = 0; i < count; ++i)
    lanes[i] = Constant::make(Value::Form(laneproof_state(argument, first + i)), type,
                              laneproof_lane(argument, first + i) & mask);
  return Constant::vector(lanes, count);
}

inline Constant *vector(unsigned argument, unsigned bits) {
  return vector(argument, bits, 0, laneproof_lanes(argument));
}

// For an argument of any length. The caller must know that LLVM would keep it as a ConstantVector.
inline ConstantVector *long_vector(unsigned argument, unsigned bits) {
  const unsigned count = laneproof_lanes(argument);
  return (ConstantVector *)Constant::make(Value::Lanes, Type::at(count, bits), argument, count);
}

inline void emit(const Constant *constant) {
  for (unsigned i = 0; i < constant->laneCount || i == 0; ++i) {
    const Constant *lane = constant->laneCount ? constant->lane(i) : constant;
    LANEPROOF_MODELLED(lane->form <= Value::Poison, "a result that is not yet folded");
    laneproof_emit(i, lane->number, lane->form);
  }
}
} // namespace laneproof
