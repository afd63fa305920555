// Bodies for the real Type, MVT and EVT. Types live in no context here, so these serve even if the build has LLVM's.
#include "llvm/IR/DerivedTypes.h"

namespace standins::detail {
struct ScalarType : llvm::Type {
  ScalarType(llvm::LLVMContext &context, TypeID id) : Type(context, id) {}
};
inline bool is_same_type(const llvm::Type *a, const llvm::Type *b) {
  if (a->getTypeID() != b->getTypeID()) return false;
  if (!a->isVectorTy()) return !a->isIntegerTy() || a->getIntegerBitWidth() == b->getIntegerBitWidth();
  const auto *x = static_cast<const llvm::VectorType *>(a), *y = static_cast<const llvm::VectorType *>(b);
  const llvm::Type *p = x->getElementType(), *q = y->getElementType();
  return x->getElementCount() == y->getElementCount() && p->getTypeID() == q->getTypeID() &&
         p->getScalarSizeInBits() == q->getScalarSizeInBits();
}
template <class T> T *unique_type(T *made) {
  return static_cast<T *>(unique<llvm::Type, is_same_type>(made, "laneproof_same_type"));
}
} // namespace standins::detail

#ifndef LANEPROOF_NATIVE
extern "C" bool laneproof_same_type(const llvm::Type *a, const llvm::Type *b) {
  return a && b ? standins::detail::is_same_type(a, b) : a == b;
}
#endif

namespace llvm {
#ifdef LLVM_IR_LLVMCONTEXT_H
inline LLVMContext::LLVMContext() : pImpl(nullptr) {}
inline LLVMContext::~LLVMContext() {}
#endif

inline Type *Type::getPrimitiveType(LLVMContext &context, TypeID id) {
  LANEPROOF_MODELLED(id <= VoidTyID, "a type that is no integer, float or vector");
  return standins::detail::unique_type(new standins::detail::ScalarType(context, id));
}
#define LANEPROOF_PRIMITIVE(name) inline Type *Type::get##name##Ty(LLVMContext &context) { return getPrimitiveType(context, name##TyID); }
LANEPROOF_PRIMITIVE(Half) LANEPROOF_PRIMITIVE(BFloat) LANEPROOF_PRIMITIVE(Float) LANEPROOF_PRIMITIVE(Double)
LANEPROOF_PRIMITIVE(X86_FP80) LANEPROOF_PRIMITIVE(FP128) LANEPROOF_PRIMITIVE(PPC_FP128) LANEPROOF_PRIMITIVE(Void)

inline IntegerType *IntegerType::get(LLVMContext &context, unsigned bits) {
  LANEPROOF_REQUIRE(bits - 1 < MAX_INT_BITS, "an integer type of no bits, or of too many");
  return standins::detail::unique_type(new IntegerType(context, bits));
}
inline IntegerType *Type::getIntNTy(LLVMContext &context, unsigned bits) { return IntegerType::get(context, bits); }
#define LANEPROOF_INTEGER(bits) inline IntegerType *Type::getInt##bits##Ty(LLVMContext &context) { return getIntNTy(context, bits); }
LANEPROOF_INTEGER(1) LANEPROOF_INTEGER(8) LANEPROOF_INTEGER(16) LANEPROOF_INTEGER(32) LANEPROOF_INTEGER(64) LANEPROOF_INTEGER(128)

inline VectorType::VectorType(Type *element, unsigned lanes, TypeID id)
    : Type(element->getContext(), id), ContainedType(element), ElementQuantity(lanes) {
  ContainedTys = &ContainedType, NumContainedTys = 1;
  LANEPROOF_REQUIRE(lanes && isValidElementType(element), "a vector of no lanes, or of neither integers nor floats");
}
inline bool VectorType::isValidElementType(Type *element) { return element->isIntegerTy() || element->isFloatingPointTy(); }
inline FixedVectorType *FixedVectorType::get(Type *element, unsigned lanes) {
  return standins::detail::unique_type(new FixedVectorType(element, lanes));
}
inline ScalableVectorType *ScalableVectorType::get(Type *element, unsigned lanes) {
  return standins::detail::unique_type(new ScalableVectorType(element, lanes));
}
inline VectorType *VectorType::get(Type *element, ElementCount lanes) {
  if (lanes.isScalable()) return ScalableVectorType::get(element, lanes.getKnownMinValue());
  return FixedVectorType::get(element, lanes.getKnownMinValue());
}

inline bool Type::isIntegerTy(unsigned bits) const { return isIntegerTy() && getSubclassData() == bits; }
inline bool Type::isScalableTy() const { return getTypeID() == ScalableVectorTyID; }
inline bool Type::isEmptyTy() const { return false; }
inline bool Type::isSizedDerivedType(SmallPtrSetImpl<Type *> *) const { return true; }
inline unsigned Type::getScalarSizeInBits() const {
  const Type *lane = getScalarType();
  const TypeID id = lane->getTypeID();
  if (id == IntegerTyID) return lane->getSubclassData();
  return id <= BFloatTyID ? 16 : id == FloatTyID ? 32 : id == DoubleTyID ? 64 : id == X86_FP80TyID ? 80 : id == VoidTyID ? 0 : 128;
}
inline TypeSize Type::getPrimitiveSizeInBits() const {
  const uint64_t lanes = isVectorTy() ? static_cast<const VectorType *>(this)->getElementCount().getKnownMinValue() : 1;
  return TypeSize::get(lanes * getScalarSizeInBits(), isScalableTy());
}

#ifdef LLVM_CODEGEN_MACHINEVALUETYPE_H
inline MVT MVT::getVT(Type *type, bool) {
  constexpr SimpleValueType floats[] = {f16, bf16, f32, f64, f80, f128, ppcf128, isVoid};
  const Type *lane = type->getScalarType();
  const MVT element = lane->isIntegerTy() ? getIntegerVT(lane->getScalarSizeInBits()) : floats[lane->getTypeID()];
  return type->isVectorTy() ? getVectorVT(element, cast<VectorType>(type)->getElementCount()) : element;
}
#endif

#ifdef LLVM_CODEGEN_VALUETYPES_H
inline EVT EVT::getEVT(Type *type, bool) {
  EVT made = MVT::getVT(type);
  if (!made.isSimple()) made.LLVMTy = type;
  return made;
}
inline Type *EVT::getTypeForEVT(LLVMContext &context) const {
  LANEPROOF_REQUIRE(isSimple() || LLVMTy, "a query of an EVT that has no type");
  if (!isSimple()) return LLVMTy;
  const MVT element = V.getScalarType();
  LANEPROOF_MODELLED(element.isInteger() || element.isFloatingPoint(), "the IR type of such a value type");
  constexpr Type::TypeID floats[] = {Type::BFloatTyID,   Type::HalfTyID,  Type::FloatTyID,    Type::DoubleTyID,
                                     Type::X86_FP80TyID, Type::FP128TyID, Type::PPC_FP128TyID};
  Type *lane = element.isInteger() ? Type::getIntNTy(context, element.getFixedSizeInBits())
                                   : Type::getPrimitiveType(context, floats[element.SimpleTy - MVT::bf16]);
  return V.isVector() ? VectorType::get(lane, V.getVectorElementCount()) : lane;
}
inline EVT EVT::getExtendedIntegerVT(LLVMContext &context, unsigned bits) {
  EVT made;
  return made.LLVMTy = IntegerType::get(context, bits), made;
}
inline EVT EVT::getExtendedVectorVT(LLVMContext &context, EVT element, ElementCount lanes) {
  EVT made;
  return made.LLVMTy = VectorType::get(element.getTypeForEVT(context), lanes), made;
}
inline EVT EVT::getExtendedVectorVT(LLVMContext &context, EVT element, unsigned lanes, bool scales) {
  return getExtendedVectorVT(context, element, ElementCount::get(lanes, scales));
}
#define LANEPROOF_EXTENDED(Result, name, ...)                                                                          \
  inline Result EVT::name() const {                                                                                    \
    LANEPROOF_REQUIRE(LLVMTy, "a query of an EVT that has no type");                                                   \
    return __VA_ARGS__;                                                                                                \
  }
#define LANEPROOF_EXTENDED_SIZE(bits)                                                                                  \
  LANEPROOF_EXTENDED(bool, isExtended##bits##BitVector, isVector() && getSizeInBits() == TypeSize::getFixed(bits))
LANEPROOF_EXTENDED(bool, isExtendedFloatingPoint, LLVMTy->isFPOrFPVectorTy())
LANEPROOF_EXTENDED(bool, isExtendedInteger, LLVMTy->isIntOrIntVectorTy())
LANEPROOF_EXTENDED(bool, isExtendedScalarInteger, LLVMTy->isIntegerTy())
LANEPROOF_EXTENDED(bool, isExtendedVector, LLVMTy->isVectorTy())
LANEPROOF_EXTENDED(bool, isExtendedFixedLengthVector, isa<FixedVectorType>(LLVMTy))
LANEPROOF_EXTENDED(bool, isExtendedScalableVector, isa<ScalableVectorType>(LLVMTy))
LANEPROOF_EXTENDED(EVT, getExtendedVectorElementType, getEVT(cast<VectorType>(LLVMTy)->getElementType()))
LANEPROOF_EXTENDED(unsigned, getExtendedVectorNumElements, getExtendedVectorElementCount().getKnownMinValue())
LANEPROOF_EXTENDED(ElementCount, getExtendedVectorElementCount, cast<VectorType>(LLVMTy)->getElementCount())
LANEPROOF_EXTENDED(TypeSize, getExtendedSizeInBits, LLVMTy->getPrimitiveSizeInBits())
LANEPROOF_EXTENDED(EVT, changeExtendedTypeToInteger, getIntegerVT(LLVMTy->getContext(), getSizeInBits()))
LANEPROOF_EXTENDED(EVT, changeExtendedVectorElementTypeToInteger,
                   getVectorVT(LLVMTy->getContext(), getIntegerVT(LLVMTy->getContext(), getScalarSizeInBits()),
                               getVectorElementCount()))
LANEPROOF_EXTENDED_SIZE(16) LANEPROOF_EXTENDED_SIZE(32) LANEPROOF_EXTENDED_SIZE(64) LANEPROOF_EXTENDED_SIZE(128)
LANEPROOF_EXTENDED_SIZE(256) LANEPROOF_EXTENDED_SIZE(512) LANEPROOF_EXTENDED_SIZE(1024) LANEPROOF_EXTENDED_SIZE(2048)
#endif
} // namespace llvm
