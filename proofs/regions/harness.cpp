// Builds a call with constant operands, and folds it: through IGC's dispatcher where the file has it.
namespace laneproof {
enum { Bytes, VStride, Width, Stride, Offset, PerRow, Whole, Count, Scalar, New, Mask, PerLane };
using standins::Constant;
using standins::Type;

static Constant *operand(unsigned argument, unsigned bits, bool isVector) {
  return isVector ? vector(argument, bits) : scalar(argument, bits);
}

static llvm::Instruction *call_of(Type *type, standins::ArrayRef<Constant *> operands) {
  auto *uses = standins::detail::storage<standins::Use>(operands.size());
  for (unsigned i = 0; i < operands.size(); ++i) uses[i].used = operands[i];
  return new llvm::Instruction{{{standins::Value::Call, type, operands.size(), 0, uses, nullptr}}};
}

static bool give(Constant *folded, Type *type) {
  if (!folded) return false;
  if (folded->getType() != type) laneproof_fail("the call is folded to a constant of another type");
  emit(folded);
  return true;
}

#ifdef LANEPROOF_HAS_ConstantFoldGenXIntrinsic
#define LANEPROOF_FOLD(id, direct)                                                                                     \
  llvm::ConstantFoldGenXIntrinsic(llvm::GenXIntrinsic::id, type, operands, call_of(type, operands), layout)
#else
#define LANEPROOF_FOLD(id, direct) direct
#endif
#define LANEPROOF_REGION type, operands, vc::CMRegion(call_of(type, operands)), layout
#define LANEPROOF_SHAPE                                                                                                \
  scalar(VStride, 32), scalar(Width, 32), scalar(Stride, 32), operand(Offset, 16, laneproof_lane(PerRow)),             \
      standins::UndefValue::get(Type::at(0, 32))
static const standins::DataLayout layout;

#ifdef LANEPROOF_HAS_constantFoldRdRegion
extern "C" bool fold_read() {
  const unsigned bits = 8 * laneproof_lane(Bytes);
  Type *type = Type::at(laneproof_lane(Scalar) ? 0 : laneproof_lane(Count), bits);
  Constant *operands[] = {vector(Whole, bits), LANEPROOF_SHAPE};
  return give(LANEPROOF_FOLD(genx_rdregioni, constantFoldRdRegion(LANEPROOF_REGION)), type);
}
#endif

#ifdef LANEPROOF_HAS_constantFoldWrRegion
extern "C" bool fold_write() {
  const unsigned bits = 8 * laneproof_lane(Bytes);
  Constant *operands[] = {vector(Whole, bits), operand(New, bits, !laneproof_lane(Scalar)), LANEPROOF_SHAPE,
                          operand(Mask, 1, laneproof_lane(PerLane))};
  Type *type = operands[0]->getType();
  return give(LANEPROOF_FOLD(genx_wrregioni, constantFoldWrRegion(LANEPROOF_REGION)), type);
}
#endif

#define LANEPROOF_REDUCTION(name, id, function)                                                                        \
  extern "C" bool name() {                                                                                             \
    Type *type = Type::at(0, 1);                                                                                       \
    Constant *operands[] = {vector(0, 1)};                                                                             \
    return give(LANEPROOF_FOLD(id, function(type, operands[0])), type);                                                \
  }
#ifdef LANEPROOF_HAS_constantFoldAll
LANEPROOF_REDUCTION(fold_all, genx_all, constantFoldAll)
#endif
#ifdef LANEPROOF_HAS_constantFoldAny
LANEPROOF_REDUCTION(fold_any, genx_any, constantFoldAny)
#endif
} // namespace laneproof
